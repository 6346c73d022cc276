"""An outline being corrected, with what the reader has decided about it so far."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from shapely import Geometry, MultiLineString

from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import CRUMB, Outline, Point, polygons, valid_area

ON_BORDER = 1e-4
"""Pixels within which a point counts as lying on a line."""


@dataclass(frozen=True)
class BorderPoint:
    """A place that the reader clicked, and where the outline was before, to go back to."""

    at: Point
    origin: Point


@dataclass(frozen=True)
class Draft:
    """The points and the `held` stretches, which were set by hand, lie on the outline's border."""

    outline: Outline
    points: tuple[BorderPoint, ...] = ()
    held: MultiLineString = field(default_factory=MultiLineString)

    @property
    def all_held(self) -> bool:
        """Whether the whole border was drawn by hand, so that no stretch is to be spared."""
        return bool(self.held.length > 0.99 * self.outline.border.length)

    def reshaped(self, outline: Outline, *, by_hand: bool) -> "Draft":
        """With a new outline. Points and held stretches that no longer lie on it are dropped.

        If the change was made by hand, the new border is held from now on. If the outline is
        the same but for rounding, this is the very same draft.
        """
        settled = all(self.outline.distance(p.at) <= ON_BORDER for p in self.points)
        if settled and _same_shape(outline, self.outline):
            return self
        starts, ends = raster.segments(outline.shape)
        middles = (starts + ends) / 2
        held = lie_on(self.held, middles)
        if by_hand:
            held |= ~lie_on(self.outline.border, middles)
        lines = shapely.multilinestrings(np.stack([starts[held], ends[held]], axis=1))
        joined = shapely.get_parts(shapely.line_merge(lines)) if held.any() else []
        points = tuple(p for p in self.points if outline.distance(p.at) <= ON_BORDER)
        return Draft(outline, points, MultiLineString(list(joined)))

    def released(self, zone: Geometry) -> "Draft":
        """With the stretches inside `zone` no longer held."""
        parts = shapely.get_parts(self.held - zone)
        return replace(self, held=MultiLineString([line for line in parts if line.length]))

    def protect(self, shape: Geometry, margin: float) -> Geometry:
        """`shape`, with the present outline put back within `margin` of every held stretch."""
        loops = [shapely.Polygon(line.coords) for line in self.held.geoms if line.is_ring]
        band = self.held.simplify(margin / 8).buffer(margin, quad_segs=2)
        zone = shapely.union_all([band, *loops])
        pieces = patched(valid_area(shape), self.outline.shape, zone)
        # Where the new shape runs just outside the zone, it leaves slivers beside it.
        return shapely.MultiPolygon(
            [
                p
                for p in polygons(pieces)
                if p.area > margin * p.length
                or p.dwithin(self.held, ON_BORDER)
                or not p.dwithin(zone, margin)
            ]
        )

    def to_bytes(self) -> bytes:
        points = MultiLineString([(point.at, point.origin) for point in self.points])
        parts = [shapely.Point(self.outline.size), self.outline.shape, points, self.held]
        return zlib.compress(shapely.to_wkb(shapely.geometrycollections(parts), byte_order=1), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Draft":
        size, shape, points, held = shapely.from_wkb(zlib.decompress(data)).geoms
        outline = Outline(shape, (int(size.x), int(size.y)))
        return cls(outline, tuple(BorderPoint(*line.coords) for line in points.geoms), held)


def patched(shape: Geometry, patch: Geometry, zone: Geometry) -> Geometry:
    """`shape` outside `zone`, and `patch` inside it.

    What both cover is never cut along the zone's edge, as rounding would leave a slit there.
    """
    return valid_area(valid_area(shape - valid_area(zone - patch)) | valid_area(patch & zone))


def _same_shape(a: Outline, b: Outline) -> bool:
    rounding = CRUMB + ON_BORDER * a.shape.length
    return abs(a.shape.area - b.shape.area) < rounding and (a.shape ^ b.shape).area < rounding


def lie_on(lines: Geometry, points: np.ndarray) -> np.ndarray:
    """For each of N×2 points, whether it is on the lines."""
    found = np.zeros(len(points), bool)
    if not lines.is_empty:
        corners, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
        steps = np.stack([corners[:-1], corners[1:]], axis=1)[line[1:] == line[:-1]]
        tree = shapely.STRtree(shapely.linestrings(steps))
        found[tree.query(shapely.points(points), "dwithin", ON_BORDER)[0]] = True
    return found
