"""Starting the window."""

import gc
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from dermotrace import resources
from dermotrace.app.gui.state.garbage import long_lived

with long_lived():  # collections would take a tenth of the time
    from dermotrace.app.gui.common.theme import apply_theme
    from dermotrace.app.gui.window import Window

SWITCH_SECONDS = 0.0005
"""Qt lets go of the GIL at each call, and a busy lane would keep it for Python's default 5 ms."""
GC_THRESHOLDS = 5000, 20, 50
"""Rarer than by default, as a full collection stalls the window."""
ICONS_MS = 30
"""The first picture is painted by then."""


def start(folder: Path | None, reader: str | None = None, reference: Path | None = None) -> Window:
    """A shown window, on its way to the folder's first picture."""
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(*GC_THRESHOLDS)
    window = Window(reader)
    sys.excepthook = lambda _kind, error, _traceback: window.messages.unexpected(error)
    icons = QTimer(window, singleShot=True)
    icons.timeout.connect(window.draw_icons)
    icons.start(600 if folder else 0)
    if folder:
        window.folders.open(folder, reference)
        window.folders.await_folder()
    window.document.moved.connect(lambda: icons.isActive() and icons.start(ICONS_MS))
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
