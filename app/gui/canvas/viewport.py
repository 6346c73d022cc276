"""Which part of the image is on the canvas, and how large."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QSize

from dermotrace.core.geometry.outline import Point
from dermotrace.core.picture import Size

CLOSEST = 32.0
MARGIN = 10


@dataclass(frozen=True)
class Viewport:
    """An image point is drawn at `point * scale + (x, y)`, in the canvas's own pixels."""

    scale: float = 1.0
    x: float = 0.0
    y: float = 0.0

    @classmethod
    def fitting(cls, bounds: tuple[float, float, float, float], canvas: QSize) -> "Viewport":
        left, top, right, bottom = bounds
        room = np.maximum((canvas.width() - 2 * MARGIN, canvas.height() - 2 * MARGIN), 1)
        scale = min(room[0] / max(right - left, 1), room[1] / max(bottom - top, 1), CLOSEST)
        x, y = canvas.width() - scale * (left + right), canvas.height() - scale * (top + bottom)
        return cls(float(scale), float(x / 2), float(y / 2))

    def to_image(self, position: QPointF) -> Point:
        return (position.x() - self.x) / self.scale, (position.y() - self.y) / self.scale

    def to_canvas(self, point: Point) -> QPointF:
        return QPointF(point[0] * self.scale + self.x, point[1] * self.scale + self.y)

    def project(self, points: np.ndarray) -> np.ndarray:
        return points * self.scale + (self.x, self.y)

    def on_screen(self, ratio: float) -> "Viewport":
        """The same view in device pixels, of which there are `ratio` to each of the canvas's."""
        return Viewport(self.scale * ratio, self.x * ratio, self.y * ratio)

    def zoomed(self, factor: float, about: QPointF, widest: float) -> "Viewport":
        scale = float(np.clip(self.scale * factor, widest, CLOSEST))
        x, y = self.to_image(about)
        return Viewport(scale, about.x() - x * scale, about.y() - y * scale)

    def panned(self, by: QPointF) -> "Viewport":
        return replace(self, x=self.x + by.x(), y=self.y + by.y())

    def kept_in_sight(self, image: Size, canvas: QSize) -> "Viewport":
        """Some of the image always reaches the middle of the canvas."""
        across, down = canvas.width() / 2, canvas.height() / 2
        x = min(max(self.x, across - image[0] * self.scale), across)
        y = min(max(self.y, down - image[1] * self.scale), down)
        return Viewport(self.scale, x, y)
