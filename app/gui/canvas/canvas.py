"""The image with its outlines. It zooms and pans by itself, and hands other input to the tool."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEnterEvent,
    QFocusEvent,
    QInputDevice,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPointingDevice,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.canvas import overlays
from dermotrace.app.gui.canvas.background import Background
from dermotrace.app.gui.canvas.key_pointer import KeyPointer
from dermotrace.app.gui.canvas.painting import BACKDROP, Pen
from dermotrace.app.gui.canvas.pyramid import Pyramid
from dermotrace.app.gui.canvas.tools.tool import CUT_KEYS, Gesture, Tool
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.common.widgets import TextBox, TextField, claimable
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.editing.draft import Draft
from dermotrace.core.picture import Size
from dermotrace.core.study.labels import colour_of

Button = Qt.MouseButton
LEEWAY = 40
"""Pixels by which a tool's drawing is expected to move, at most, from one frame to the next."""
THICKEST = 4
"""The width of the thickest line, in pixels."""


class Canvas(QWidget):
    """`preview` is shown in place of the document's draft while the slider is held."""

    stepped = Signal(int)

    def __init__(self, state: WindowState, tool: Tool) -> None:
        super().__init__()
        document, scores, options = state.document, state.scores, state.options
        self.document, self.scores, self.options, self.tool = document, scores, options, tool
        self.view = Viewport()
        self.keys = KeyPointer(self)
        self.preview: Draft | None = None
        self.pyramid = Pyramid(state, self._pixels_across)
        # True while it fits the lesion, False the image, and None once the reader has moved it.
        self._framing: bool | None = False
        self._framed = False
        self._background = Background(self, state, self.pyramid)
        self._panning: QPointF | None = None
        self._space = False
        self._words_top = 0
        self._painted = QRectF()
        self._repaint_area: QRect | None = None
        self.setAccessibleName("Image and outline")
        self.setMinimumSize(320, 240)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setCursor(Qt.CursorShape.CrossCursor)
        document.moved.connect(self._take_image)
        document.changed.connect(self._follow)
        scores.changed.connect(self._redraw)
        options.changed.connect(self._redraw)
        self.pyramid.sharpened.connect(self._redraw)

    @property
    def image_size(self) -> Size:
        return self.pyramid.size

    @property
    def in_gesture(self) -> bool:
        return self.tool.gesture is not None or self._panning is not None

    def write_below(self, top: int) -> None:
        """Keep the words at the top clear of what lies over the picture."""
        self._words_top = top
        self.update()

    def use(self, tool: Tool) -> None:
        self.tool.cancel()
        self.tool, tool.pointer, tool.view = tool, self.tool.pointer, self.view
        self.update()

    def frame(self, *, lesion: bool) -> None:
        """Fit the whole image, or the lesion with some skin around it."""
        self._framing, draft = lesion, self.document.lesion
        bounds = np.array([0, 0, *self.image_size], float)
        self._framed = bool(draft and not draft.outline.is_empty)
        if lesion and draft and self._framed:
            box = np.array(draft.outline.shape.bounds)
            margin = 0.35 * (box[2:] - box[:2]).max() + 0.02 * max(self.image_size)
            bounds = np.clip(
                box + margin * np.array([-1, -1, 1, 1]), 0, np.tile(self.image_size, 2)
            )
        self._look_through(Viewport.fitting(tuple(bounds), self.size()))

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        widest = min(Viewport.fitting((0, 0, *self.image_size), self.size()).scale / 2, 0.5)
        self._framing = None
        about = about or self.keys.at or QRectF(self.rect()).center()
        self._look_through(self.view.zoomed(factor, about, widest))

    def pan(self, by: QPointF) -> None:
        self._framing = None
        self._look_through(self.view.panned(by))

    def actual_size(self) -> None:
        self.zoom(1 / (self.view.scale * self.devicePixelRatioF()))

    def paintEvent(self, event: QPaintEvent) -> None:
        document, look, area = self.document, self.options.look, QRectF(self.rect())
        with QPainter(self) as painter:
            if not self.pyramid.pixels:
                painter.fillRect(area, QColor(BACKDROP, BACKDROP, BACKDROP))
                painter.setPen(QColor("#EEEEEE"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                error = self.pyramid.image.error if self.pyramid.image else ""
                words = overlays.OPENING if document.glimpse else error
                painter.drawText(area.adjusted(60, 0, -60, 0), flags, words)
                return
            draft, label = None if look.hidden else document.draft, document.active_label
            drawn = (
                None if self.tool.replaces_outline else self.preview or self.tool.preview or draft
            )
            line = (drawn.outline, colour_of(label)) if drawn and label else None
            frame = self._background.frame(self.view, line, is_moving=drawn is not draft)
            painter.drawImage(0, 0, frame)
            pen = Pen(painter, self.view, area)
            if draft:
                if drawn:
                    overlays.paint_draft(pen, drawn, look, document)
                    document.shown = draft.outline
                self.tool.paint(pen, draft)
                self.keys.paint(pen)
            else:
                document.shown = None
            self._repaint_if_clipped(pen.extent)
            overlays.paint_labels(pen, area.adjusted(0, self._words_top, 0, 0), document, look)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._framing is None:
            grown = event.size() - event.oldSize()
            self.pan(QPointF(grown.width(), grown.height()) / 2)
        else:
            self.frame(lesion=self._framing)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self.view.to_image(event.position())
        if event.button() == Button.MiddleButton or self._space:
            self._panning = event.position()
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif self.options.look.hidden:
            self.options.set("hidden", False)
        elif (draft := self.document.draft) and event.buttons() == event.button():
            right = event.button() == Button.RightButton
            eraser = event.pointingDevice().pointerType() == QPointingDevice.PointerType.Eraser
            cuts = right or eraser or bool(event.modifiers() & CUT_KEYS)
            snaps = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            if event.button() == Button.LeftButton or (right and self.tool.right_drags):
                self.tool.begin(Gesture(draft, [point], cuts, snaps, right))
            elif right:
                self.tool.right_click(draft, point)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.tool.finish():
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.keys.put_away()
        if self._panning is not None:
            ratio = self.devicePixelRatioF()
            by = QPointF(((event.position() - self._panning) * ratio).toPoint()) / ratio
            self.pan(by)  # by whole pixels of the screen, which need no resampling
            self._panning += by
        else:
            self.tool.point_at(self.view.to_image(event.position()))
            area = self.rect() if self.document.label else _around(self._painted, LEEWAY)
            self._repaint_area = area
            self.update(area)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._panning is not None and (
            event.button() == Button.MiddleButton or not self.tool.gesture
        ):
            self._panning = None
            self._hold_space(self._space)
        elif (gesture := self.tool.gesture) and event.button() == (
            Button.RightButton if gesture.right else Button.LeftButton
        ):
            self.tool.point_at(self.view.to_image(event.position()))
            self.tool.end()
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        touchpad = (
            event.device().type() == QInputDevice.DeviceType.TouchPad
            and not event.pixelDelta().isNull()
        )
        if touchpad and not event.modifiers():
            self.pan(QPointF(event.pixelDelta()))
        else:
            self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom(1 + event.value(), event.position())
            return True
        if (key := claimable(event)) and self.keys.wants(key):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.keys.wants(event):
            self.keys.press(event)
        elif event.key() == Qt.Key.Key_Space:
            self._hold_space(True)
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.stepped.emit(1 if event.key() == Qt.Key.Key_Down else -1)
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self.keys.release(event)
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.keys.put_away()
        self._hold_space(False)

    def enterEvent(self, event: QEnterEvent) -> None:
        """Space must pan, not press whichever button was used last. Typing is left in peace."""
        if not isinstance(self.window().focusWidget(), TextField | TextBox):
            self.setFocus()

    def leaveEvent(self, event: QEvent) -> None:
        self.tool.pointer = None
        self.update()

    def _hold_space(self, held: bool) -> None:
        self._space = held
        self.setCursor(Qt.CursorShape.OpenHandCursor if held else Qt.CursorShape.CrossCursor)

    def _take_image(self) -> None:
        """Until the next image is ready, the last picture stays, without outlines: no flicker."""
        self.tool.cancel()
        self.preview = None
        if (image := self.document.image or self.document.glimpse) or not self.document.name:
            self.pyramid.show(image)
            self.frame(lesion=self.options.look.zoom_to_lesion)

    def _follow(self) -> None:
        image = self.pyramid.image
        untouched = image and not image.standing.draft and not self.tool.gesture
        if self._framing and not self._framed and untouched:
            self.frame(lesion=True)
        if self.tool.gesture and self.tool.gesture.draft != self.document.draft:
            self.tool.cancel()  # what it began on has gone, by an undo or a late proposal
        self._redraw()

    def _look_through(self, view: Viewport) -> None:
        self.view = self.tool.view = view.kept_in_sight(self.image_size, self.size())
        self.pyramid.sharpen_soon()
        self._redraw()

    def _pixels_across(self) -> float:
        return self.image_size[0] * self.view.scale * self.devicePixelRatioF()

    def _repaint_if_clipped(self, painted: QRectF) -> None:
        """A move of the pointer repaints only a small area. If the tool drew beyond it, do all."""
        area, self._repaint_area, self._painted = self._repaint_area, None, painted
        needed = _around(painted, THICKEST) & self.rect()
        if area is not None and not area.contains(needed):
            self.update()

    def _redraw(self) -> None:
        self._background.discard()
        self.update()


def _around(area: QRectF, margin: int) -> QRect:
    return area.toAlignedRect().adjusted(-margin, -margin, margin, margin)
