"""The user's settings, for a GUI thread that touches no file."""

from dataclasses import replace
from typing import Any

from dermotrace.app.gui.common.workers import Workers
from dermotrace.core.settings import read_settings, remember


class Preferences:
    """`now` is read as the window starts, and holds what the window has changed since."""

    def __init__(self, workers: Workers) -> None:
        self.now = read_settings()
        self._lane = workers.lane("settings", local=True)
        self._unwritten: dict[str, Any] = {}

    def remember(self, **changes: Any) -> None:
        """Set fields of `Settings`. They are written in a lane."""
        self.now = replace(self.now, **changes)
        self._unwritten.update(changes)
        self._lane.submit(self.write, key="write")

    def take_folders(self, folders: dict[str, dict[str, Any]]) -> None:
        """Note the remembered folders, which a lane has just read."""
        self.now = replace(self.now, folders=folders)

    def write(self) -> None:
        """Write what has been changed, in the calling thread."""
        changes = {name: self._unwritten.pop(name) for name in list(self._unwritten)}
        remember(**changes)
