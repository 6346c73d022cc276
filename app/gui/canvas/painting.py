"""Drawing pixels and geometry through a viewport."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF
from shapely import Geometry

from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.core.geometry.outline import Point, polygons
from dermotrace.core.picture import Pixels, Size

BACKDROP = 58
SHARP_ENOUGH = 0.9
"""A picture may have this share of the pixels that the screen has for it."""
HALO = QColor(15, 15, 15, 200)


def render(
    levels: Sequence[Pixels],
    size: Size,
    view: Viewport,
    canvas: QSize,
    ratio: float,
    tone: np.ndarray | None,
) -> QImage:
    """The canvas's picture in device pixels, from the smallest of `levels` that is sharp enough."""
    needed = size[0] * view.scale * ratio
    source = next(
        (level for level in levels if level.shape[1] >= SHARP_ENOUGH * needed), levels[-1]
    )
    step = np.multiply(size, view.scale * ratio) / source.shape[1::-1]
    corner = np.multiply((view.x, view.y), ratio)
    full = np.ceil(np.multiply((canvas.width(), canvas.height()), ratio)).astype(int)
    start, end = (
        np.clip(np.round(c), 0, full).astype(int)
        for c in (corner, corner + step * source.shape[1::-1])
    )
    image = QImage(int(full[0]), int(full[1]), QImage.Format.Format_RGB32)
    image.fill(QColor(BACKDROP, BACKDROP, BACKDROP))
    if (end > start).all():
        matrix = np.column_stack([np.diag(step), corner - start + step / 2 - 0.5])
        part = cv2.warpAffine(
            source, matrix, (end - start).tolist(), None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        )
        target = np.frombuffer(image.bits(), np.uint8).reshape(full[1], full[0], 4)
        part = part if tone is None else cv2.LUT(part, tone)
        cv2.cvtColor(part, cv2.COLOR_RGB2BGRA, dst=target[start[1] : end[1], start[0] : end[0]])
    image.setDevicePixelRatio(ratio)
    return image


class Pen:
    """Draws in image coordinates, with widths in the screen's pixels."""

    def __init__(self, painter: QPainter, view: Viewport, area: QRectF) -> None:
        self.painter, self.view = painter, view
        self._box = area.adjusted(-8, -8, 8, 8).getCoords()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def line(
        self, lines: Geometry, colour: str, width: float = 1.6, *, dashed: bool = False
    ) -> None:
        """A thin line on a dark halo, so that it shows on any skin."""
        parts = [
            shapely.get_coordinates(part) for part in shapely.get_parts(self._on_screen(lines))
        ]
        pen = QPen(QColor(colour), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.SquareCap)
        halo = QPen(HALO, width + 1.6, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap)
        if dashed:
            for stroke in (halo, pen):
                stroke.setCapStyle(Qt.PenCapStyle.FlatCap)
                stroke.setDashPattern([8 / stroke.widthF(), 6 / stroke.widthF()])
                self.painter.setPen(stroke)
                for part in parts:
                    self.painter.drawPolyline(_polygon(part))
            return
        # Separate segments are drawn several times quicker than one path.
        segments = [
            QLineF(*row) for part in parts for row in np.hstack([part[:-1], part[1:]]).tolist()
        ]
        for stroke in (halo, pen) if segments else ():
            self.painter.setPen(stroke)
            self.painter.drawLines(segments)

    def path(self, points: Sequence[Point] | np.ndarray, colour: str, width: float = 1.6) -> None:
        if len(points) > 1:
            self.line(shapely.LineString(points), colour, width)

    def fill(self, shape: Geometry, colour: str, opacity: float) -> None:
        path = QPainterPath()
        on_screen = shapely.transform(shape, self.view.project).simplify(
            0.4, preserve_topology=False
        )
        for part in polygons(on_screen):
            for ring in (part.exterior, *part.interiors):
                path.addPolygon(_polygon(shapely.get_coordinates(ring)))
        shade = QColor(colour)
        shade.setAlphaF(opacity)
        self.painter.fillPath(path, shade)

    def dot(self, point: Point, colour: str, radius: float = 4.5) -> None:
        self.painter.setPen(QPen(HALO, 1.4))
        self.painter.setBrush(QColor(colour))
        self.painter.drawEllipse(self.view.to_canvas(point), radius, radius)

    def circle(self, point: Point, radius: float, colour: str) -> None:
        self.painter.setBrush(Qt.BrushStyle.NoBrush)
        for stroke in (QPen(HALO, 3), QPen(QColor(colour), 1.2)):
            self.painter.setPen(stroke)
            self.painter.drawEllipse(self.view.to_canvas(point), radius, radius)

    def tag(self, corner: QPointF, text: str) -> None:
        """Plain text on a dark plate, whose bottom left corner is given in the canvas's pixels."""
        metrics = self.painter.fontMetrics()
        plate = QRectF(0, 0, metrics.horizontalAdvance(text) + 16, metrics.height() + 8)
        plate.moveBottomLeft(corner)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(QColor(0, 0, 0, 160))
        self.painter.drawRoundedRect(plate, 4, 4)
        self.painter.setPen(QColor("white"))
        self.painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)

    def _on_screen(self, lines: Geometry) -> Geometry:
        projected = shapely.transform(lines, self.view.project)
        return shapely.clip_by_rect(projected, *self._box).simplify(0.3, preserve_topology=False)  # type: ignore[misc]


def _polygon(points: np.ndarray) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])
