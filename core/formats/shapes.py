"""The shapes that annotation tools save, gathered into an outline for each label."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import shapely
import shapely.affinity
from numpy.typing import ArrayLike
from shapely import Geometry

from dermotrace.core.errors import Flaw
from dermotrace.core.formats.found import Regions
from dermotrace.core.geometry.outline import Outline, enclosed, valid_area
from dermotrace.core.images.lesion_label import (
    LESION,
    is_background,
    is_lesion,
    label_key,
    lesion_among,
)
from dermotrace.core.picture import Mask, Size, check_size

FARTHEST = 1e7
MOST_WINDING = 200
"""A border that is longer than this many times round its own box is a scribble."""
LARGEST_GAP = 0.15
"""A line is closed if its ends are no further apart than this share of its length."""


class Shapes:
    """Collects one image's shapes, and joins them by label in `regions`.

    Whatever is added ends up in an outline, a flaw or a note: nothing is dropped in silence.
    """

    def __init__(self, size: Size, declared: Iterable[str] = ()) -> None:
        self.size, self._declared = size, list(declared)
        self._spellings: dict[str, str] = {}
        self._areas: dict[str, list[Geometry]] = defaultdict(list)
        self._rectangles: dict[str, list[Geometry]] = defaultdict(list)
        self._unused: dict[str, list[str]] = defaultdict(list)
        self._boxed: set[str] = set()
        self._flaws: dict[str, str] = {}

    def area(self, label: object, shape: Geometry) -> None:
        """A shape labelled as background is cut out of those before it, as in labelme and CVAT."""
        if is_background(name := self._name(label)):
            for areas in (*self._areas.values(), *self._rectangles.values()):
                areas[:] = [valid_area(area - shape) for area in areas]
        elif shape.is_empty:
            self.mark(label, "shape with no area")
        elif np.abs(shape.bounds).max() <= 1 and shape.area < 1:
            self.flaw(label, "its coordinates run from 0 to 1. Export it with them in pixels")
        elif (shape & shapely.box(0, 0, *self.size)).area < shape.area / 2:
            self.flaw(label, "it lies mostly off the image. Was it drawn at another size?")
        else:
            self._areas[name].append(shape)

    def polygon(self, label: object, points: np.ndarray) -> None:
        if _length(points) > MOST_WINDING * 2 * np.ptp(points, axis=0).sum():
            self.flaw(label, "its points jump to and fro, and make no outline. Draw it again")
        else:
            self.area(label, enclosed(points))

    def line(self, label: object, points: np.ndarray) -> None:
        """Add a polyline, which counts as a polygon if it comes back to its start."""
        gap = np.linalg.norm(points[0] - points[-1])
        if len(points) > 3 and gap <= LARGEST_GAP * _length(points):
            self.polygon(label, points)
        else:
            self.mark(label, "line that is not closed")

    def ellipse(self, label: object, centre: ArrayLike, radii: ArrayLike, turn: float = 0) -> None:
        (x, y), (across, down) = points_in([centre, radii])
        shape = shapely.affinity.scale(shapely.Point(x, y).buffer(1, 64), across, down)
        self.area(label, valid_area(shapely.affinity.rotate(shape, turn)))

    def pixels(self, label: object, mask: Mask, left: int = 0, top: int = 0) -> None:
        self.area(label, shapely.affinity.translate(Outline.from_mask(mask).shape, left, top))

    def rectangle(self, label: object, shape: Geometry) -> None:
        """Add a rectangle. It is an area, unless it is the box round a shape of the same label."""
        if is_background(name := self._name(label)):
            self.area(label, shape)
        else:
            self._rectangles[name].append(shape)

    def box(self, label: object) -> None:
        """A bounding box, which says where a lesion is but not its shape."""
        self._boxed.add(self._name(label))
        self.mark(label, "box")

    def mark(self, label: object, kind: str) -> None:
        """A point, a line or anything else that has no area."""
        self._unused[self._name(label)].append(kind)

    def unknown(self, label: object, kind: object) -> None:
        self.flaw(label, f"shapes of the type “{kind}” are not supported. Draw it as a polygon")

    def flaw(self, label: object, cause: str) -> None:
        self._flaws.setdefault(self._name(label), cause)

    def regions(self) -> Regions:
        rectangular = self._settle_rectangles()
        result = Regions(flaws=dict(self._flaws), declared=self._declared)
        result.notes += [
            f"“{label}” is an upright rectangle. Check that it is not just a bounding box"
            for label in rectangular
            if lesion_among([label])
        ]
        for label, areas in self._areas.items():
            outline = Outline.empty(self.size).with_shape(shapely.union_all(areas))
            if not (outline.runs[:, 2] > outline.runs[:, 1]).any():
                result.flaws.setdefault(label, "it covers no pixel. Draw it again")
            elif label not in result.flaws:
                result.outlines[label] = outline
        drawn = result.labels
        for label, kinds in self._unused.items():
            if label not in drawn and (not drawn or is_lesion(label) or label in self._boxed):
                result.flaws[label] = f"it is only a {kinds[0]}. Draw the outline as a polygon"
            else:
                result.notes += [
                    f"a {k} labelled “{label}” was left out" for k in sorted(set(kinds))
                ]
        if self._spellings and not result.labels:
            raise Flaw("it marks only the background. Draw the lesion as a polygon")
        return result

    def _settle_rectangles(self) -> list[str]:
        """Make each rectangle an area or a mark. Returns the labels that gained such an area."""
        rectangular = []
        for label, rectangles in self._rectangles.items():
            drawn = shapely.get_parts(self._areas.get(label, []) or shapely.MultiPolygon())
            for rectangle in rectangles:
                if (shapely.area(drawn & rectangle) > 0.8 * shapely.area(drawn)).any():
                    self.mark(label, "rectangle round an outline")
                else:
                    self.area(label, rectangle)
                    rectangular.append(label)
        return list(dict.fromkeys(rectangular))

    def _name(self, label: object) -> str:
        name = ("" if label is None else str(label).strip()) or "unnamed"
        return self._spellings.setdefault(label_key(name), name)


def no_lesion(size: Size) -> Regions:
    return Regions({LESION: Outline.empty(size)})


def with_absent(regions: Regions, size: Size, absent: Iterable[object]) -> Regions:
    """Add an empty outline for each `absent` label, and for the lesion if it has none.

    Only Dermotrace's own files list their absent labels.
    """
    lesion = [] if any(map(is_lesion, regions.labels)) else [LESION]
    for label in (*lesion, *map(str, absent)):
        if label not in regions.flaws:
            regions.outlines.setdefault(label, Outline.empty(size))
    return regions


def points_in(numbers: object) -> np.ndarray:
    """N×2 from pairs or a flat list."""
    try:
        values = np.array(numbers, float)
    except (TypeError, ValueError, OverflowError):
        raise Flaw("a shape's points are not all numbers. Export it again") from None
    paired = values.size % 2 == 0 and (values.ndim == 1 or values.shape[-1:] == (2,))
    if not (values.size and paired and (np.abs(values) < FARTHEST).all()):
        raise Flaw("a shape's points are not pairs of x and y. Export it again")
    return values.reshape(-1, 2)


def size_in(width: object, height: object, otherwise: Size) -> Size:
    """The image's size as a file gives it. Some leave it out, or give 0."""
    if not width and not height:
        return otherwise
    try:
        size = int(float(str(width))), int(float(str(height)))
    except (ValueError, OverflowError):
        size = 0, 0
    if min(size) < 1:
        raise Flaw(f"it gives the image's size as {width} by {height}. Export it again")
    return check_size(size)


def from_runs(counts: ArrayLike, pixels: int) -> Mask:
    """A flat mask from the lengths of its runs, which begin with background."""
    runs = np.array(counts, float)
    if runs.ndim != 1 or (runs < 0).any() or (runs % 1).any() or runs.sum() != pixels:
        raise Flaw("a run-length mask does not fit its image. Export it again")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs.astype(int))


def _length(points: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
