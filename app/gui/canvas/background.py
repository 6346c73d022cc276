"""All on the canvas that stays put during a gesture: the picture, and what it is compared with."""

from PySide6.QtCore import QObject, QRectF, QTimer
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.canvas import overlays
from dermotrace.app.gui.canvas.label_lines import LabelLines
from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.picture_layer import PictureLayer, blank
from dermotrace.app.gui.canvas.pyramid import Pyramid
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.geometry.outline import Outline

IDLE_MS = 100
Line = tuple[Outline, str]


class Background(QObject):
    """It is kept until `discard`. In an idle moment, the next image's picture is rendered too."""

    def __init__(self, canvas: QWidget, state: WindowState, pyramid: Pyramid) -> None:
        super().__init__(canvas)
        self._canvas, self._state, self._pyramid = canvas, state, pyramid
        self._picture, self._ahead = PictureLayer(), PictureLayer()
        self._label_lines = LabelLines()
        self._image = QImage()
        self._drawn_for: object = None
        self._idle = QTimer(self, singleShot=True, interval=IDLE_MS)
        self._idle.timeout.connect(self._render_ahead)
        for signal in (state.document.moved, state.prefetcher.loaded):
            signal.connect(lambda *_: self._idle.start())

    def discard(self) -> None:
        self._drawn_for = None

    def frame(self, view: Viewport, label: Line | None, *, is_moving: bool) -> QImage:
        """With the active `label`'s outline in its colour, which a gesture may be moving."""
        still = None if is_moving else label
        if self._drawn_for != (wanted := (bool(still), self._canvas.devicePixelRatioF())):
            self._drawn_for = wanted
            self._draw(view, still)
        if label and is_moving:
            self._label_lines.draw(frame := self._image.copy(), view, [label], bold=True)
            return frame
        return self._image

    def _draw(self, view: Viewport, label: Line | None) -> None:
        canvas, state, pyramid = self._canvas, self._state, self._pyramid
        document, facts, look = state.document, state.scores.facts, state.options.look
        if self._ahead.shows(pyramid.pixels[0]):
            self._picture, self._ahead = self._ahead, self._picture
        picture = self._picture.render(pyramid.pixels, pyramid.size, view, canvas, look)
        self._image = image = blank(self._image, picture.size())
        image.bits()[:] = picture.constBits()  # type: ignore[index]
        image.setDevicePixelRatio(canvas.devicePixelRatioF())
        if not look.hidden and document.image:
            others = overlays.other_labels(document, facts, look)
            self._label_lines.draw(image, view, others, bold=False)
            with QPainter(image) as painter:
                pen = Pen(painter, view, QRectF(canvas.rect()))
                overlays.paint_comparisons(pen, document, facts, look)
        if label:
            self._label_lines.draw(image, view, [label], bold=True)

    def _render_ahead(self) -> None:
        image, look = self._state.prefetcher.upcoming, self._state.options.look
        if image and image.picture and self._canvas.isVisible() and not look.zoom_to_lesion:
            size = image.picture.header.size
            view = Viewport.fitting((0, 0, *size), self._canvas.size())
            self._ahead.render([image.picture.pixels], size, view, self._canvas, look)
