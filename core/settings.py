"""The user's settings: a small JSON file that the window and the commands share."""

import getpass
import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dermotrace.core.atomic import replacing
from dermotrace.core.home import home

_lock = threading.RLock()


@dataclass(frozen=True)
class Settings:
    """Everything that is remembered between launches. No work is kept here.

    Attributes
    ----------
    reader
        The name last chosen in the window, or "" for the login name.
    model
        The name of the model in use, or "" for the bundled one.
    appearance
        "System", "Light" or "Dark".
    taught
        Whether the first hint has been followed or dismissed.
    look
        The view options that are remembered, by name.
    layout
        Qt's saved geometry of the window and its splitters, in base64.
    folders
        Facts about each folder that was opened, by its full path, the latest last.
    """

    reader: str = ""
    model: str = ""
    appearance: str = "System"
    taught: bool = False
    look: dict[str, bool] = field(default_factory=dict)
    layout: list[str] = field(default_factory=list)
    folders: dict[str, dict[str, Any]] = field(default_factory=dict)


def read_settings() -> Settings:
    """A setting that is missing or damaged has its default."""
    try:
        saved = dict(json.loads((home() / "settings.json").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return Settings()
    kinds = {name: type(default) for name, default in vars(Settings()).items()}
    return Settings(**{name: saved[name] for name in kinds if type(saved.get(name)) is kinds[name]})


def change_settings(**changes: Any) -> None:
    """Set fields of `Settings`, or raise `OSError`."""
    with _lock:
        before = read_settings()
        text = json.dumps(vars(replace(before, **changes)), indent=1)
        if text != json.dumps(vars(before), indent=1):  # as text, since the folders' order counts
            with replacing(home() / "settings.json") as partial:
                partial.write_text(text, "ascii")


def remember(**changes: Any) -> None:
    """Set fields that are only a convenience. A failure to write them is ignored."""
    with suppress(OSError):
        change_settings(**changes)


def default_reader() -> str:
    """The reader for the window and for every command, unless one is named."""
    return read_settings().reader or getpass.getuser()


def remembered_folders() -> dict[str, dict[str, Any]]:
    """What is kept about each folder that was opened, by its full path, the latest last."""
    return read_settings().folders


def folders_present() -> tuple[Path, ...]:
    """The remembered folders that can be reached now, the latest first."""
    return tuple(Path(name) for name in reversed(remembered_folders()) if os.path.isdir(name))  # noqa: PTH112


def about_folder(folder: Path) -> dict[str, Any]:
    return remembered_folders().get(str(folder), {})


def remember_folder(folder: Path, **facts: Any) -> None:
    """Store facts about a folder. A failure is ignored, as it must not keep it from opening."""
    with _lock, suppress(OSError):
        folders = remembered_folders()
        folders[str(folder)] = folders.pop(str(folder), {}) | facts
        change_settings(folders=folders)
