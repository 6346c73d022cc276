"""One closed line of an outline, addressed by the distance along it."""

from collections.abc import Callable

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon, Polygon

from dermotrace.core.geometry.outline import Outline, Point, enclosed, valid_area


class Ring:
    """`points` is N×2 and ends on its first point. Distances along it wrap around."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self.along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
        self.length = float(self.along[-1])

    def locate(self, point: Point) -> float:
        return float(shapely.LineString(self.points).project(shapely.Point(point)))

    def at(self, distances: np.ndarray) -> np.ndarray:
        wrapped = distances % self.length
        return np.column_stack([np.interp(wrapped, self.along, axis) for axis in self.points.T])

    def stretch(self, start: float, end: float) -> np.ndarray:
        """The way forwards from `start` to `end`, with every vertex between."""
        offsets = np.sort((self.along[:-1] - start) % self.length)
        span = (end - start) % self.length
        return self.at(
            start + np.concatenate([[0], offsets[(offsets > 0) & (offsets < span)], [span]])
        )

    def smoothed(self, sigma: float, step: float) -> np.ndarray:
        """Vertices about `step` apart, after a Gaussian blur along the ring."""
        count = max(round(self.length / step), 16)
        points = self.at((np.arange(count) + 0.5) * self.length / count)
        frequency = np.fft.rfftfreq(count, self.length / count)[:, None]
        gain = np.exp(-2 * (np.pi * min(sigma, self.length / 24) * frequency) ** 2)
        # Blurring shrinks a curve; adding back the blur of what it lost undoes most of that.
        return np.fft.irfft(np.fft.rfft(points, axis=0) * gain * (2 - gain), count, axis=0)


class Grip:
    """The ring of an outline that is nearest to a point, and the place on it."""

    def __init__(self, outline: Outline, point: Point) -> None:
        self.outline = outline
        lines, owners = shapely.get_rings(outline.parts, return_index=True)
        nearest = int(shapely.distance(lines, shapely.Point(point)).argmin())
        self._part = int(owners[nearest])
        self._index = nearest - int(np.searchsorted(owners, self._part))
        self._others = list(np.delete(lines, nearest))
        self.ring = Ring(shapely.get_coordinates(lines[nearest]))
        self.place = self.ring.locate(point)

    def border_with(self, points: np.ndarray) -> Geometry:
        """The lines of `replaced`, unmended: quick enough to show during a drag."""
        return shapely.MultiLineString([shapely.LinearRing(points), *self._others])

    def replaced(self, points: np.ndarray) -> Outline:
        """The outline with this ring swapped for another closed path."""
        parts = self.outline.parts
        part = parts.pop(self._part)
        areas = [Polygon(ring) for ring in (part.exterior, *part.interiors)]
        areas[self._index] = enclosed(points)
        changed = areas[0] - shapely.union_all(areas[1:]) if areas[1:] else areas[0]
        return self.outline.with_shape(
            valid_area(changed) | MultiPolygon(parts) if parts else changed
        )


def map_rings(shape: Geometry, change: Callable[[Ring], np.ndarray]) -> Geometry:
    """The shape with every ring's vertices changed. It may need mending afterwards."""

    def changed(line: shapely.LinearRing) -> np.ndarray:
        return change(Ring(shapely.get_coordinates(line)))

    return MultiPolygon(
        [Polygon(changed(p.exterior), [changed(hole) for hole in p.interiors]) for p in shape.geoms]
    )


def bump(share: np.ndarray) -> np.ndarray:
    """Falls smoothly from 1 at 0 to nothing at 1 and beyond."""
    return np.where(share < 1, np.cos(np.pi / 2 * share) ** 2, 0)
