"""Two visits side by side, under one zoom and pan."""

from dataclasses import dataclass

import numpy as np
import shapely
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.canvas.painting import BACKDROP, Pen
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.core.editing.gestures import WOBBLE
from dermotrace.core.geometry.millimetres import bar_length
from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.images import drawing
from dermotrace.core.picture import Size

GAP, PAN = 4, 40
Key = Qt.Key
ARROWS = {Key.Key_Left: (1, 0), Key.Key_Right: (-1, 0), Key.Key_Up: (0, 1), Key.Key_Down: (0, -1)}
ZOOMS = {Key.Key_Plus: 1.25, Key.Key_Equal: 1.25, Key.Key_Minus: 0.8}


@dataclass(frozen=True)
class Layer:
    """One visit. `matrix` is 3×3, from its own pixels to those that the two share.

    `millimetres` are of one shared pixel, if its scale is measured.
    """

    title: str
    levels: tuple[QImage, ...]
    size: Size
    outline: Outline | None
    matrix: np.ndarray
    millimetres: float | None

    def placed(self, shape: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shape, lambda xy: xy @ self.matrix[:2, :2].T + self.matrix[:2, 2])


class VisitView(QWidget):
    """With `flicked`, each side shows the other's picture. `marks` are points on each picture."""

    clicked = Signal(int, tuple)
    """The earlier (0) or later (1) picture, and the point in its own pixels."""

    def __init__(self, colour: str) -> None:
        super().__init__()
        self._colour = colour
        self.layers: tuple[Layer, ...] = ()
        self.marks: tuple[list[Point], list[Point]] = ([], [])
        self.view = Viewport()
        self.words = ""
        self.flicked = self.ghost = False
        self.outlines = True
        self._pressed = self._last = QPointF()
        self.setAccessibleName("The two visits")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(600, 220)

    @property
    def pane(self) -> QSize:
        return QSize((self.width() - GAP) // 2, self.height())

    def fit(self) -> None:
        """Frame both outlines with some skin round them, or else the later picture."""
        if self.layers:
            drawn = [one.placed(one.outline.shape) for one in self.layers if one.outline]
            box = shapely.GeometryCollection(drawn).envelope
            box = (
                box.buffer(box.length / 14) if box.area else shapely.box(0, 0, *self.layers[1].size)
            )
            self.view = Viewport.fitting(box.bounds, self.pane)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(QPointF(), self.pane.toSizeF())
        with QPainter(self) as painter:
            for side in (0, 1):
                painter.resetTransform()
                painter.translate(side * (area.width() + GAP), 0)
                painter.setClipRect(area)
                painter.fillRect(area, QColor(BACKDROP, BACKDROP, BACKDROP))
                if self.layers:
                    self._paint(Pen(painter, self.view, area), area, side ^ self.flicked)
                else:
                    painter.setPen(QColor("#EEEEEE"))
                    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                    painter.drawText(area.adjusted(30, 0, -30, 0), flags, self.words)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._look_through(self.view.panned(event.position() - self._last))
        self._last = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.layers and (event.position() - self._pressed).manhattanLength() <= WOBBLE:
            side, at = self._in_pane(event.position())
            which = side ^ self.flicked
            x, y, _ = np.linalg.solve(self.layers[which].matrix, (*self.view.to_image(at), 1))
            self.clicked.emit(which, (float(x), float(y)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(1.25 ** (event.angleDelta().y() / 120), self._in_pane(event.position())[1])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := ARROWS.get(Key(event.key())):
            self._look_through(self.view.panned(QPointF(*step) * PAN))
        elif factor := ZOOMS.get(Key(event.key())):
            self._zoom(factor, QPointF(self.pane.width(), self.pane.height()) / 2)
        else:
            super().keyPressEvent(event)

    def _in_pane(self, position: QPointF) -> tuple[int, QPointF]:
        side = int(position.x() > self.width() / 2)
        return side, position - QPointF(side * (self.pane.width() + GAP), 0)

    def _zoom(self, factor: float, about: QPointF) -> None:
        if self.layers:
            widest = Viewport.fitting((0, 0, *self.layers[1].size), self.pane).scale / 3
            self._look_through(self.view.zoomed(factor, about, widest))

    def _look_through(self, view: Viewport) -> None:
        if self.layers:
            self.view = view.kept_in_sight(self.layers[1].size, self.pane)
            self.update()

    def _paint(self, pen: Pen, area: QRectF, which: int) -> None:
        layer, earlier = self.layers[which], self.layers[0]
        self._paint_picture(pen.painter, layer)
        title = layer.title
        if self.outlines and which and self.ghost and earlier.outline:
            pen.line(earlier.placed(earlier.outline.border), drawing.GHOST, 1.4, dashed=True)
            title += ", with the other outline dashed"
        if self.outlines and layer.outline:
            pen.line(layer.placed(layer.outline.border), self._colour)
        for number, mark in enumerate(self.marks[which], 1):
            ((x, y),) = shapely.get_coordinates(layer.placed(shapely.Point(mark))).tolist()
            pen.dot((x, y), drawing.TICKS)
            pen.tag(self.view.to_canvas((x, y)) + QPointF(8, -4), str(number))
        pen.tag(QPointF(10, 36), title)
        if layer.millimetres:
            length = bar_length(120 * layer.millimetres / self.view.scale)
            x, y = self.view.to_image(QPointF(12, area.bottom() - 12))
            pen.path([(x, y), (x + length / layer.millimetres, y)], "white", 3)
            pen.tag(QPointF(10, area.bottom() - 20), f"{length:g} mm")

    def _paint_picture(self, painter: QPainter, layer: Layer) -> None:
        (a, b, x), (c, d, y) = layer.matrix[:2] * self.view.scale
        across = layer.size[0] * np.hypot(a, c) * self.devicePixelRatioF()
        level = next((one for one in layer.levels if one.width() >= across), layer.levels[-1])
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setTransform(QTransform(a, c, b, d, x + self.view.x, y + self.view.y), True)
        painter.drawImage(QRectF(0, 0, *layer.size), level)
        painter.restore()
