"""The queue's images as rows or as a grid, painted only where they are in sight."""

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QRectF,
    QSize,
    QStringListModel,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QColor, QIcon, QImage, QKeyEvent, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from dermotrace.app.gui import theme
from dermotrace.app.gui.painting import BACKDROP, Pen
from dermotrace.app.gui.queue import Queue
from dermotrace.app.gui.thumbnails import Sketch, Thumbnails
from dermotrace.app.gui.viewport import Viewport
from dermotrace.app.gui.widgets import ENTER
from dermotrace.core import drawing, proposals
from dermotrace.core.arranging import sent_back
from dermotrace.core.listing import short_name
from dermotrace.core.proposal import NEEDS_A_LOOK
from dermotrace.core.records import State

Index = QModelIndex | QPersistentModelIndex
VERDICT_SYMBOLS = {
    "To review": State.NEW,
    "Approved": State.ACCEPTED,
    "Not approved": State.FLAGGED,
}
NO_MATCH = "No image matches the search and the filter."
ROW, CELL = QSize(150, 58), QSize(200, 200)


class Tiles(QListView):
    """`seen` holds each outline that the grid has really put on the screen."""

    chosen = Signal(str)
    """By a double click, or by Enter where that does not accept an outline."""

    def __init__(self, queue: Queue, thumbnails: Thumbnails, *, grid: bool) -> None:
        super().__init__()
        self.queue, self.thumbnails, self.grid = queue, thumbnails, grid
        self.seen: dict[str, Sketch] = {}
        self.ready = False
        self._names = QStringListModel(self)
        self.setModel(self._names)
        self.setItemDelegate(TilePainter(self))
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
        for signal in (thumbnails.arrived, queue.document.changed, queue.document.sheets.outlined):
            signal.connect(lambda *_: self._soon.isActive() or self._soon.start())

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
        if not self.queue.names:
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(12, 24, -12, 0), flags, NO_MATCH)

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
        self.seen = {}
        self._names.setStringList(self.queue.names)

    def _scrolled(self) -> None:
        self.thumbnails.look_away()
        self.repaint_tiles()


class TilePainter(QStyledItemDelegate):
    def __init__(self, tiles: Tiles) -> None:
        super().__init__(tiles)
        self.tiles = tiles
        self._icons: dict[State, QIcon] = {}

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        text = 2 * option.fontMetrics.height()
        return (
            QSize(CELL.width(), 157 + text)
            if self.tiles.grid
            else QSize(ROW.width(), max(ROW.height(), text + 12))
        )

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        tiles, document = self.tiles, self.tiles.queue.document
        if not document.study or index.row() >= len(tiles.queue.names):
            return
        name = tiles.queue.names[index.row()]
        box = option.rect.adjusted(6, 5, -6, -5)
        palette = option.palette
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        if selected:
            painter.fillRect(
                option.rect.adjusted(1, 1, -1, -1) if tiles.grid else option.rect,
                palette.highlight(),
            )
        if tiles.grid:
            frame, text = QRect(box.topLeft(), QSize(box.width(), 141)), box.adjusted(0, 145, 0, 0)
        else:
            frame, text = QRect(box.topLeft(), QSize(64, box.height())), box.adjusted(72, 0, 0, 0)
        picture = tiles.thumbnails.picture(name) if tiles.ready else None
        self._paint_picture(painter, frame, name, picture)
        state, metrics = document.study.state(name), option.fontMetrics
        words, urgent = (
            ("Cannot be read", True)
            if picture is not None and picture.isNull()
            else self._remark(name, state)
        )
        state = VERDICT_SYMBOLS.get(words, state)
        top = text.center().y() - metrics.height()
        first, second = (
            QRect(text.left(), top + n * (metrics.height() + 1), text.width(), metrics.height())
            for n in (0, 1)
        )
        painter.setPen(
            palette.color(
                QPalette.ColorRole.HighlightedText if selected else QPalette.ColorRole.Text
            )
        )
        painter.drawText(
            first,
            0,
            metrics.elidedText(short_name(name), Qt.TextElideMode.ElideMiddle, first.width()),
        )
        if not selected:
            painter.setPen(
                QColor(theme.WARNING)
                if urgent
                else palette.color(QPalette.ColorRole.PlaceholderText)
            )
        painter.drawText(
            second.adjusted(19, 0, 0, 0),
            0,
            metrics.elidedText(words, Qt.TextElideMode.ElideRight, second.width() - 19),
        )
        if tiles.ready:
            if state not in self._icons:
                self._icons[state] = theme.icon(*theme.STATES[state])
            symbol = theme.icon(theme.STATES[state][0], "white") if selected else self._icons[state]
            symbol.paint(
                painter,
                QRect(second.topLeft() + QPoint(0, (second.height() - 15) // 2), QSize(15, 15)),
            )
        painter.restore()

    def _paint_picture(
        self, painter: QPainter, frame: QRect, name: str, picture: QImage | None
    ) -> None:
        painter.fillRect(frame, QColor(BACKDROP, BACKDROP, BACKDROP))
        if picture is None or picture.isNull():
            return
        target = QRect(
            QPoint(), picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        target.moveCenter(frame.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target, picture)
        if self.tiles.grid and (sketch := self.tiles.thumbnails.sketch(name)) and sketch.outline:
            view = Viewport(target.width() / sketch.outline.size[0], target.left(), target.top())
            Pen(painter, view, QRectF(target)).line(sketch.outline.border, drawing.OUTLINE, 1.2)
            self.tiles.seen[name] = sketch

    def _remark(self, name: str, state: State) -> tuple[str, bool]:
        """The tile's second line, and whether it calls for attention."""
        document = self.tiles.queue.document
        study = document.study
        assert study
        if document.reviewing and (theirs := study.work(name, document.reviewing)):
            verdict = study.verdicts(name, theirs.accepted).get(study.reader)
            return (
                "To review" if not verdict else "Approved" if verdict.approved else "Not approved"
            ), False
        if sent_back(study, name):
            return "Sent back", True
        if document.hides(name):
            return state.title(), False
        if (
            state == State.NEW
            and (confidence := proposals.confidence(study, name, document.outliner.hash))
            is not None
        ):
            unsure = confidence < NEEDS_A_LOOK
            return f"{'Needs a look' if unsure else 'New'} · {confidence:.2f}", unsure
        return state.title(), False
