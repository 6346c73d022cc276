"""What the window shows while no folder is open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.widgets import button, column, empty, holder, label, row, tooltip
from dermotrace.core.settings import remembered_folders

RECENT = 6


def recent_folders() -> list[Path]:
    """Without asking the disk: a share that has gone away would take its time to say so."""
    return [Path(name) for name in reversed(remembered_folders())][:RECENT]


class Welcome(QWidget):
    choose = Signal()
    demo = Signal()
    chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self.recent = column()
        self.recent.setSpacing(2)
        start = button("Open a folder…", self.choose.emit, primary=True)
        buttons = row(start, button("Try the demo", self.demo.emit), None)
        words = (
            "Open a folder of dermoscopy images, or drop one on this window.\n"
            "Nothing leaves this computer."
        )
        page = column(label("Dermotrace", "title"), label(words, wrap=True), buttons, self.recent)
        page.setSpacing(18)
        middle = holder(page)
        middle.setFixedWidth(520)
        layout = column(None, row(None, middle, None), None)
        layout.setStretch(0, 2)
        layout.setStretch(2, 3)
        self.setLayout(layout)
        self.setFocusProxy(start)

    def list_recent(self) -> None:
        empty(self.recent)
        if folders := recent_folders():
            self.recent.addWidget(label("Recent folders", "heading"))
        for folder in folders:
            short = self.fontMetrics().elidedText(str(folder), Qt.TextElideMode.ElideLeft, 490)
            link = button(short, partial(self.chosen.emit, folder))
            link.setFlat(True)
            link.setToolTip(tooltip(str(folder)))
            link.setCursor(Qt.CursorShape.PointingHandCursor)
            link.setStyleSheet("text-align: left; padding: 4px 0; color: palette(link)")
            self.recent.addWidget(link)
