"""What the window shows while no folder is open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QWidget

from dermotrace import resources
from dermotrace.app.gui.common.widgets import button, column, empty, holder, label, row, tooltip
from dermotrace.core.settings import Settings

RECENT, WIDTH = 6, 640
STEPS = {
    "1  Open": "Choose a folder of images, or drop one on this window. Each lesion is outlined.",
    "2  Correct": "Click where the border should be. When it is right, press Enter.",
    "3  Export": "Take masks, sizes and pictures for the record. Your images never change.",
}


def recent_folders(settings: Settings) -> list[Path]:
    """Without asking the disk: a share that has gone away would take its time to say so."""
    return [Path(name) for name in reversed(settings.folders)][:RECENT]


class Step(QFrame):
    def __init__(self, title: str, words: str) -> None:
        super().__init__()
        self.setLayout(column(label(title, "heading"), label(words, wrap=True), None, margin=14))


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
        logo = label()
        logo.setPixmap(QIcon(str(resources.FOLDER / "icon.svg")).pixmap(64))
        words = "Outline and measure lesions in dermoscopy images. Nothing leaves this computer."
        name = column(label("Dermotrace", "title"), label(words, "quiet", wrap=True))
        name.setSpacing(2)
        top = row(logo, name)
        top.setSpacing(16)
        top.setStretch(1, 1)
        steps = row()
        for step in STEPS.items():
            steps.addWidget(Step(*step), stretch=1)
        page = column(top, steps, buttons, self.recent)
        page.setSpacing(22)
        middle = holder(page)
        middle.setFixedWidth(WIDTH)
        layout = column(None, row(None, middle, None), None)
        layout.setStretch(0, 2)
        layout.setStretch(2, 3)
        self.setLayout(layout)
        self.setFocusProxy(start)

    def list_recent(self, settings: Settings) -> None:
        empty(self.recent)
        if folders := recent_folders(settings):
            self.recent.addWidget(label("Recent folders", "heading"))
        for folder in folders:
            short = self.fontMetrics().elidedText(
                str(folder), Qt.TextElideMode.ElideLeft, WIDTH - 30
            )
            link = button(short, partial(self.chosen.emit, folder))
            link.setFlat(True)
            link.setToolTip(tooltip(str(folder)))
            link.setCursor(Qt.CursorShape.PointingHandCursor)
            link.setStyleSheet("text-align: left; padding: 4px 0; color: palette(link)")
            self.recent.addWidget(link)
