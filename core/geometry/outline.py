"""A lesion's border as geometry, in the pixels of its image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import Geometry, MultiPolygon, Polygon

from dermotrace.core.geometry import raster
from dermotrace.core.picture import Mask, Size

Point = tuple[float, float]
CRUMB = 1e-3
"""Square pixels. Smaller parts and holes are rounding errors."""
_NOTHING = MultiPolygon()


@dataclass(frozen=True)
class Outline:
    """A lesion's border: always valid and inside its image.

    It may have holes and several parts, or be empty, which means "no lesion". Pixel (row r,
    column c) covers [c, c+1] × [r, r+1], and is in the mask if its centre is inside.

    Attributes
    ----------
    shape
        The area, as a shapely MultiPolygon in image pixels.
    size
        The image's (width, height).

    Examples
    --------
    >>> outline = Outline.from_mask([[0, 1, 1], [0, 1, 0]])
    >>> outline.shape.area, outline.size
    (3.0, (3, 2))
    """

    shape: MultiPolygon
    size: Size

    @classmethod
    def empty(cls, size: Size) -> "Outline":
        return cls(_NOTHING, size)

    @classmethod
    def from_mask(cls, mask: ArrayLike) -> "Outline":
        """The exact staircase around the nonzero pixels of a height × width array."""
        pixels = np.asarray(mask, dtype=bool)
        if pixels.ndim != 2:
            raise ValueError(
                f"A mask is height × width, but this one has the shape {pixels.shape}."
            )
        return cls(MultiPolygon(polygons(raster.staircase(pixels))), pixels.shape[::-1])

    def to_mask(self) -> Mask:
        """Height × width booleans: the pixels whose centres are inside."""
        return raster.fill(self.runs, self.size)

    def with_shape(self, shape: Geometry) -> "Outline":
        """Any geometry, mended and cut to the image."""
        area, frame = valid_area(shape), shapely.box(0, 0, *self.size)
        parts = polygons(area if frame.covers(area.envelope) else area & frame)
        return Outline(
            MultiPolygon([_without_crumbs(p) for p in parts if p.area > CRUMB]), self.size
        )

    @property
    def is_empty(self) -> bool:
        return bool(self.shape.is_empty)

    @property
    def parts(self) -> list[Polygon]:
        return list(self.shape.geoms)

    @property
    def radius(self) -> float:
        """That of a disc of the same area."""
        return float(np.sqrt(self.shape.area / np.pi))

    @property
    def runs_off(self) -> bool:
        """Whether it reaches the picture's edge, so that its sizes are only lower bounds."""
        left, top, right, bottom = self.shape.bounds
        gap = min(left, top, self.size[0] - right, self.size[1] - bottom)
        return bool(gap < 0.5)

    @cached_property
    def border(self) -> Geometry:
        """All rings as lines, indexed for quick distances."""
        lines = shapely.MultiLineString() if self.is_empty else self.shape.boundary
        shapely.prepare(lines)
        return lines

    @cached_property
    def runs(self) -> np.ndarray:
        """Its mask as N×3: the row, first column and end column of each stretch of pixels."""
        return raster.runs(*raster.segments(self.shape), self.size)

    def distance(self, point: Point) -> float:
        """From a point to the border. It is infinite if the outline is empty."""
        return np.inf if self.is_empty else float(self.border.distance(shapely.Point(point)))

    def nearest(self, point: Point) -> Point:
        x, y = shapely.shortest_line(self.border, shapely.Point(point)).coords[0]
        return x, y

    def clamp(self, point: Point) -> Point:
        """The nearest point in the image."""
        x, y = np.clip(np.asarray(point, float), 0, self.size).tolist()
        return x, y


def polygons(shape: Geometry) -> list[Polygon]:
    """The polygons in any geometry, without its points and lines."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, Polygon) and not part.is_empty]


def valid_area(shape: Geometry) -> Geometry:
    """The polygons in any geometry, mended if they cross themselves or each other."""
    area = MultiPolygon(polygons(shape))
    return (
        area
        if area.is_valid
        else shapely.make_valid(area, method="structure", keep_collapsed=False)
    )


def enclosed(path: Sequence[Point] | np.ndarray) -> Geometry:
    """All that a closed path goes round, even where it crosses itself."""
    return valid_area(Polygon(path)) if len(path) > 2 else MultiPolygon()


def filled(shape: Geometry) -> Geometry:
    """The shape without its holes."""
    return shapely.union_all([Polygon(part.exterior) for part in polygons(shape)])


def _without_crumbs(part: Polygon) -> Polygon:
    if not part.interiors:
        return part
    return Polygon(part.exterior, [hole for hole in part.interiors if Polygon(hole).area > CRUMB])
