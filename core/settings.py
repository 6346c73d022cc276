"""The user's settings: a small JSON file that the window and the commands share."""

import getpass
import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from dermotrace.core.atomic import replacing
from dermotrace.core.home import home

_lock = threading.RLock()


def read_settings() -> dict[str, Any]:
    """A missing or damaged file gives the defaults: no work is kept here."""
    try:
        return dict(json.loads((home() / "settings.json").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def change_settings(**changes: Any) -> None:
    with _lock:
        settings = read_settings()
        if (text := json.dumps(settings | changes, indent=1)) != json.dumps(settings, indent=1):
            with replacing(home() / "settings.json") as partial:
                partial.write_text(text, "ascii")


def default_reader() -> str:
    return getpass.getuser()


def remembered_folders() -> dict[str, dict[str, Any]]:
    """What is kept about each folder that was opened, by its full path, the latest last."""
    return dict(read_settings().get("folders", {}))


def folders_present() -> tuple[Path, ...]:
    """The remembered folders that can be reached now, the latest first."""
    return tuple(Path(name) for name in reversed(remembered_folders()) if os.path.isdir(name))  # noqa: PTH112


def about_folder(folder: Path) -> dict[str, Any]:
    return remembered_folders().get(str(folder), {})


def remember_folder(folder: Path, **facts: Any) -> None:
    """A full disk must not keep a folder from opening, so this may come to nothing."""
    with _lock, suppress(OSError):
        folders = remembered_folders()
        folders[str(folder)] = folders.pop(str(folder), {}) | facts
        change_settings(folders=folders)
