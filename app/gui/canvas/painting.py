"""Drawing geometry through a viewport."""

from collections.abc import Sequence

import numpy as np
import shapely
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF
from shapely import Geometry

from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.core.geometry.outline import Point, polygons

BACKDROP = 58
HALO = QColor(15, 15, 15, 200)


class Pen:
    """Draws in image coordinates, with widths in the screen's pixels.

    `extent` holds all that it has drawn, but for the width of the lines.
    """

    def __init__(self, painter: QPainter, view: Viewport, area: QRectF) -> None:
        self.painter, self.view = painter, view
        self.extent = QRectF()
        self._box = area.adjusted(-8, -8, 8, 8).getCoords()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def line(
        self, lines: Geometry, colour: str, width: float = 1.6, *, dashed: bool = False
    ) -> None:
        """A thin line on a dark halo, so that it shows on any skin."""
        if (lines := self._on_screen(lines)).is_empty:
            return
        self._extend(*lines.bounds)
        parts = [shapely.get_coordinates(part) for part in shapely.get_parts(lines)]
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
        segments: list[QLineF] = []
        for part in parts:
            x, y = part.T.tolist()
            segments += map(QLineF, x, y, x[1:], y[1:])
        for stroke in (halo, pen):
            self.painter.setPen(stroke)
            self.painter.drawLines(segments)

    def path(self, points: Sequence[Point] | np.ndarray, colour: str, width: float = 1.6) -> None:
        if len(points) > 1:
            self.line(shapely.LineString(points), colour, width)

    def track(self, points: Sequence[Point], colour: QColor, radius: float) -> None:
        """Where a round brush has gone."""
        ends = Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
        line = _polygon(self.view.project(np.array(points)))
        self.painter.setPen(QPen(colour, 2 * radius, *ends))
        self.painter.drawPolyline(line)
        self.extent |= line.boundingRect().adjusted(-radius, -radius, radius, radius)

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
        self.extent |= path.boundingRect()

    def dot(self, point: Point, colour: str, radius: float = 4.5) -> None:
        self.painter.setPen(QPen(HALO, 1.4))
        self.painter.setBrush(QColor(colour))
        self._round(point, radius)

    def circle(self, point: Point, radius: float, colour: str) -> None:
        self.painter.setBrush(Qt.BrushStyle.NoBrush)
        for stroke in (QPen(HALO, 3), QPen(QColor(colour), 1.2)):
            self.painter.setPen(stroke)
            self._round(point, radius)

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
        self.extent |= plate

    def _round(self, point: Point, radius: float) -> None:
        centre = self.view.to_canvas(point)
        x, y = centre.x(), centre.y()
        self.painter.drawEllipse(centre, radius, radius)
        self._extend(x - radius, y - radius, x + radius, y + radius)

    def _extend(self, left: float, top: float, right: float, bottom: float) -> None:
        self.extent |= QRectF(left, top, right - left + 1, bottom - top + 1)

    def _on_screen(self, lines: Geometry) -> Geometry:
        projected = shapely.transform(lines, self.view.project)
        return shapely.clip_by_rect(projected, *self._box).simplify(0.3, preserve_topology=False)  # type: ignore[misc]


def _polygon(points: np.ndarray) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])
