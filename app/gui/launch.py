"""Starting the window."""

import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from dermotrace import resources
from dermotrace.app.gui.common.theme import apply_theme
from dermotrace.app.gui.window import Window

SWITCH_SECONDS = 0.0005
"""Qt lets go of the GIL at each call, and a busy lane would keep it for Python's default 5 ms."""


def start(folder: Path | None, reader: str | None = None, reference: Path | None = None) -> Window:
    """A shown window, on its way to the folder's first picture."""
    sys.setswitchinterval(SWITCH_SECONDS)
    window = Window(reader)
    sys.excepthook = lambda _kind, error, _traceback: window.messages.unexpected(error)
    icons = QTimer(window, singleShot=True)
    icons.timeout.connect(window.draw_icons)
    icons.start(600 if folder else 0)
    window.state.prefetcher.loaded.connect(lambda _: icons.isActive() and icons.start(0))
    if folder:
        window.folders.open(folder, reference)
    window.show()
    return window


def run(folder: Path | None, reader: str | None, reference: Path | None) -> int:
    app = QApplication(["dermotrace"])
    app.setApplicationName("Dermotrace")
    app.setDesktopFileName("dermotrace")
    app.setWindowIcon(QIcon(str(resources.FOLDER / "icon.svg")))
    apply_theme(app)
    window = start(folder, reader, reference)
    status = app.exec()
    window.deleteLater()
    return status
