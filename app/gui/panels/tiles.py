"""The queue's images as rows or as a grid, painted only where they are in sight."""

from PySide6.QtCore import (
    QModelIndex,
    QStringListModel,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QListView

from dermotrace.app.gui.common.widgets import ENTER
from dermotrace.app.gui.panels.tile_painter import TilePainter
from dermotrace.app.gui.state.window_state import WindowState

NO_MATCH = "No image matches the search and the filter."


class Tiles(QListView):
    chosen = Signal(str)
    """By a double click, or by Enter where that does not accept an outline."""

    def __init__(self, state: WindowState, *, grid: bool) -> None:
        super().__init__()
        self.queue, self.thumbnails = queue, thumbnails = state.queue, state.thumbnails
        self.painter = TilePainter(self, state, grid=grid)
        self._names = QStringListModel(self)
        self.setModel(self._names)
        self.setItemDelegate(self.painter)
        self.setUniformItemSizes(True)
        self.setFrameShape(QListView.Shape.NoFrame)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if grid:
            self.setFlow(QListView.Flow.LeftToRight)
            self.setWrapping(True)
            self.setResizeMode(QListView.ResizeMode.Adjust)
            self.setSelectionRectVisible(True)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.doubleClicked.connect(self._choose)
        queue.arranged.connect(self._fill)
        # Not at once: the canvas comes first, and many of these arrive together.
        self._soon = QTimer(self, singleShot=True, interval=30)
        self._soon.timeout.connect(self.repaint_tiles)
        for signal in (thumbnails.arrived, queue.document.changed, state.prefetcher.outlined):
            signal.connect(lambda *_: self._soon.isActive() or self._soon.start())
        queue.document.moved.connect(self._soon.start)  # and not at all while a key is held

    def repaint_tiles(self) -> None:
        self.viewport().update()

    def selected(self) -> list[str]:
        selection = self.selectionModel().selection()
        ranges = (selection.at(index) for index in range(selection.count()))
        return [
            name for part in ranges for name in self.queue.names[part.top() : part.bottom() + 1]
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.queue.document.session and not self.queue.names:
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(12, 24, -12, 0), flags, NO_MATCH)

    def showEvent(self, event: QShowEvent) -> None:
        if self._names.rowCount() != len(self.queue.names):
            self._fill()
        super().showEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self._choose(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Letters are the window's shortcuts."""

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self.queue.names[index.row()])

    def _fill(self) -> None:
        """A hidden grid waits until it is shown."""
        self.painter.seen = {}
        is_wanted = self.isVisible() or not self.isWrapping()
        self._names.setStringList(self.queue.names if is_wanted else [])

    def _scrolled(self) -> None:
        self.thumbnails.look_away()
        self._soon.start()
