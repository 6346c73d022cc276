"""One image as a row or a cell: its thumbnail, its name and how it stands."""

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QImage, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from dermotrace.app.gui.canvas.painting import BACKDROP, Pen
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.common import theme
from dermotrace.core.analysis.sort_filter import sent_back
from dermotrace.core.editing.proposal import NEEDS_A_LOOK
from dermotrace.core.images import drawing
from dermotrace.core.images.listing import short_name
from dermotrace.core.storage.records import State
from dermotrace.core.study import proposal_cache

if TYPE_CHECKING:
    from dermotrace.app.gui.panels.tiles import Tiles

Index = QModelIndex | QPersistentModelIndex
VERDICT_SYMBOLS = {
    "To review": State.NEW,
    "Approved": State.ACCEPTED,
    "Not approved": State.FLAGGED,
}
ROW, CELL, SYMBOL = QSize(150, 58), QSize(200, 200), QSize(15, 15)


class TilePainter(QStyledItemDelegate):
    def __init__(self, tiles: "Tiles") -> None:
        super().__init__(tiles)
        self.tiles = tiles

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
            symbol = _symbol(state, selected, tiles.devicePixelRatioF())
            painter.drawPixmap(second.left(), second.center().y() - SYMBOL.height() // 2, symbol)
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
            and (confidence := proposal_cache.confidence(study, name, document.outliner.hash))
            is not None
        ):
            unsure = confidence < NEEDS_A_LOOK
            return f"{'Needs a look' if unsure else 'New'} · {confidence:.2f}", unsure
        return state.title(), False


@cache
def _symbol(state: State, selected: bool, ratio: float) -> QPixmap:
    """Drawn once: an icon is painted by Python code, which is slow for a list full of them."""
    name, colour = theme.STATES[state]
    return theme.icon(name, "white" if selected else colour).pixmap(SYMBOL, ratio)
