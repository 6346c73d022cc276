"""One image as a row or a cell: its thumbnail, its name and how it stands."""

from functools import cache

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from dermotrace.app.gui.canvas.painting import BACKDROP, Pen
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.common import theme
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.analysis.sort_filter import doubt, sent_back
from dermotrace.core.editing.draft import Draft
from dermotrace.core.images.file_names import short_name
from dermotrace.core.storage.records import State
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.final import final_of
from dermotrace.core.study.labels import colour_of
from dermotrace.core.study.reading import LoadedImage, ReadingSession

Index = QModelIndex | QPersistentModelIndex
VERDICT_SYMBOLS = {
    "To review": State.NEW,
    "Approved": State.ACCEPTED,
    "Corrected": State.EDITED,
    "Sent back": State.FLAGGED,
    "Settled": State.ACCEPTED,
    "Final": State.ACCEPTED,
}
ROW, SYMBOL = QSize(150, 58), QSize(15, 15)
NARROWEST_CELL = 200
TINT = 0.16
"""Of a selected tile: faint, so that it casts no colour on the skin beside it."""


class TilePainter(QStyledItemDelegate):
    """`seen` holds each image that the grid has really put on the screen, with that outline.

    Until it is `ready` it leaves out thumbnails and symbols, so that the canvas comes first.
    """

    def __init__(self, view: QWidget, state: WindowState, *, grid: bool) -> None:
        super().__init__(view)
        self._view, self._state, self._grid = view, state, grid
        self.seen: dict[str, tuple[LoadedImage, Draft]] = {}
        self.ready = False

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        text = 2 * option.fontMetrics.height()
        if not self._grid:
            return QSize(ROW.width(), max(ROW.height(), text + 12))
        scroll_bar = self._view.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent)
        room = max(self._view.width() - scroll_bar - 2, NARROWEST_CELL)
        width = room // (room // NARROWEST_CELL)
        return QSize(width, _picture_height(width - 12) + 20 + text)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        session, names = self._state.document.session, self._state.queue.names
        if not session or index.row() >= len(names):
            return
        name = names[index.row()]
        box = option.rect.adjusted(6, 5, -6, -5)
        palette = option.palette
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            self._paint_selection(painter, option)
        if self._grid:
            frame = QRect(box.topLeft(), QSize(box.width(), _picture_height(box.width())))
            text = box.adjusted(0, frame.height() + 4, 0, 0)
        else:
            frame, text = QRect(box.topLeft(), QSize(64, box.height())), box.adjusted(72, 0, 0, 0)
        is_pictured = self.ready and not session.conceals_repeats
        picture = self._state.thumbnails.picture(name) if is_pictured else None
        if session.conceals_repeats and not self._grid:
            text = box.adjusted(6, 0, 0, 0)
        else:
            self._paint_picture(painter, frame, name, picture)
        state, metrics = session.study.state(name), option.fontMetrics
        words, urgent = (
            ("Cannot be read", True)
            if picture is not None and picture.isNull()
            else _remark(session, name, state)
        )
        state = VERDICT_SYMBOLS.get(words, state)
        if session.reviewing:
            dice = self._state.queue.agreement.get(name)
            words += "" if dice is None else f" · {dice:.2f}"
        top = text.center().y() - metrics.height()
        first, second = (
            QRect(text.left(), top + n * (metrics.height() + 1), text.width(), metrics.height())
            for n in (0, 1)
        )
        painter.setPen(palette.text().color())
        painter.drawText(
            first,
            0,
            metrics.elidedText(
                short_name(session.title(name)), Qt.TextElideMode.ElideMiddle, first.width()
            ),
        )
        painter.setPen(theme.warning_text(palette) if urgent else palette.placeholderText().color())
        painter.drawText(
            second.adjusted(19, 0, 0, 0),
            0,
            metrics.elidedText(words, Qt.TextElideMode.ElideRight, second.width() - 19),
        )
        if self.ready:
            symbol = _symbol(state, self._view.devicePixelRatioF())
            painter.drawPixmap(second.left(), second.center().y() - SYMBOL.height() // 2, symbol)
        painter.restore()

    def _paint_selection(self, painter: QPainter, option: QStyleOptionViewItem) -> None:
        accent = option.palette.link().color()
        tint = QColor(accent)
        tint.setAlphaF(TINT)
        if self._grid:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(accent, 2))
            painter.setBrush(tint)
            painter.drawRoundedRect(option.rect.adjusted(2, 2, -2, -2), 4, 4)
        else:
            painter.fillRect(option.rect, tint)
            painter.fillRect(QRect(option.rect.topLeft(), QSize(3, option.rect.height())), accent)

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
        image = self._state.thumbnails.image(name) if self._grid else None
        if image and (draft := self._state.document.show_tile(image)):
            view = Viewport(target.width() / draft.outline.size[0], target.left(), target.top())
            colour = self._state.document.colour_on(image)
            pen = Pen(painter, view, QRectF(target))
            pen.line(draft.outline.border, colour, 1.2)
            self._paint_labels(pen, frame, image)
            self.seen[name] = image, draft

    def _paint_labels(self, pen: Pen, frame: QRect, image: LoadedImage) -> None:
        """They are accepted with the lesion. A row of dots, hollow for absent, lists them."""
        document = self._state.document
        markings = document.session.markings(image) if document.session else {}
        for place, label in enumerate(own for own in document.labels if own.key in markings):
            outline, colour = markings[label.key].draft.outline, colour_of(label)
            pen.line(outline.border, colour, 1.0)
            pen.painter.setPen(QPen(QColor(colour), 1.5))
            pen.painter.setBrush(QColor("black" if outline.is_empty else colour))
            pen.painter.drawEllipse(frame.bottomLeft() + QPoint(9 + 13 * place, -8), 4, 4)


def _picture_height(width: int) -> int:
    return 3 * width // 4


def _remark(session: ReadingSession, name: str, state: State) -> tuple[str, bool]:
    """The tile's second line, and whether it calls for attention."""
    if session.reviewing:
        if verdict := session.own_verdict(name):
            return verdict.judgement.capitalize(), False
        return "Settled" if session.is_settled(name) else "To review", False
    if sent_back(session, name):
        return "Sent back", True
    if verdicts := list(session.verdicts_on(name).values()):
        return verdicts[-1].judgement.capitalize(), False
    is_at_rest = state in (State.NEW, State.ACCEPTED)
    if is_at_rest and session.coordinates and final_of(session.study, name):
        return "Final", False
    if state == State.NEW and not (session.hides_proposal(name) or session.conceals_repeats):
        confidence = proposal_cache.confidence(session.study, name, session.model)
        if why := doubt(session, name, confidence):
            return f"Needs a look · {why}", True
        if confidence is not None:
            return f"New · {confidence:.2f}", False
    return state.title(), False


@cache
def _symbol(state: State, ratio: float) -> QPixmap:
    """Drawn once: an icon is painted by Python code, which is slow for a list full of them."""
    return theme.icon(*theme.STATES[state]).pixmap(SYMBOL, ratio)
