"""Exact conversion between shapes and pixels, and tracing between pixels.

Pixel (row r, column c) covers [c, c+1] × [r, r+1], and is inside if its centre is.
"""

import numpy as np
import shapely
from shapely import Geometry

from dermotrace.core.errors import UserError
from dermotrace.core.geometry.marching_squares import zero_lines
from dermotrace.core.picture import Mask, Size

MOST_RUNS = 200_000
MOST_SPECKS = 10_000
THINNING = 0.02
"""Cells by which a traced line may move when vertices are dropped from it."""


class Speckled(UserError):
    """A mask that would take minutes to trace, and is no outline that anybody drew."""

    def __init__(self, cause: str) -> None:
        self.cause = f"too speckled to be an outline: {cause}. Save it again without dithering"
        super().__init__(f"The mask is {self.cause}.")


def segments(shape: Geometry) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends, each N×2, of the edges of a polygon or multipolygon."""
    points, ring = shapely.get_coordinates(
        shapely.get_rings(shapely.get_parts(shape)), return_index=True
    )
    joined = ring[1:] == ring[:-1]
    return points[:-1][joined], points[1:][joined]


def runs(starts: np.ndarray, ends: np.ndarray, size: Size) -> np.ndarray:
    """Row, first column and end column of each stretch of pixels inside closed edges: N×3."""
    low, high = np.sort([starts[:, 1], ends[:, 1]], axis=0)
    first, last = (np.clip(np.ceil(y - 0.5), 0, size[1]).astype(int) for y in (low, high))
    counts = last - first
    edge = np.repeat(np.arange(len(starts)), counts)
    rows = first[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    (x0, y0), (x1, y1) = starts[edge].T, ends[edge].T
    crossings = x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0)
    columns = np.clip(np.ceil(crossings - 0.5), 0, size[0]).astype(int)
    order = np.lexsort((columns, rows))
    return np.column_stack([rows[order][::2], columns[order].reshape(-1, 2)])


def fill(stretches: np.ndarray, size: Size) -> Mask:
    mask = np.zeros(size[::-1], bool)
    for row, start, end in stretches.tolist():
        mask[row, start:end] = True
    return mask


def bounds(mask: Mask) -> tuple[slice, slice]:
    """The rows and columns that hold any lesion. Both are empty for an empty mask."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not rows.size:
        return slice(0, 0), slice(0, 0)
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def staircase(mask: Mask) -> Geometry:
    """The shape that covers exactly the mask's pixels."""
    rows, columns = bounds(mask)
    padded = np.pad(mask[rows, columns], ((0, 0), (1, 1)))
    changes = padded[:, 1:] != padded[:, :-1]
    if np.count_nonzero(changes) > 2 * MOST_RUNS:
        raise Speckled(f"its rows break into over {MOST_RUNS:,} pieces")
    places, width = np.flatnonzero(changes), changes.shape[1]
    starts, ends = places[::2], places[1::2]
    # A run with no run above it begins a speck, and one under two runs closes a hole.
    above = np.searchsorted(starts, ends - width) - np.searchsorted(ends, starts - width, "right")
    if np.abs(above - 1).sum() > MOST_SPECKS:
        raise Speckled(f"it has over {MOST_SPECKS:,} specks and holes")
    y, left = np.divmod(starts, width)
    stacked = _stacked(y + rows.start, left + columns.start, ends % width + columns.start)
    return shapely.union_all(stacked).simplify(0)


def _stacked(y: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """One box for each pile of equal runs."""
    order = np.lexsort((y, right, left))
    y, left, right = y[order], left[order], right[order]
    first = np.ones(len(y), bool)
    first[1:] = (np.diff(y) != 1) | (np.diff(left) != 0) | (np.diff(right) != 0)
    return shapely.box(left[first], y[first], right[first], y[np.roll(first, -1)] + 1)


def level_set(field: np.ndarray) -> Geometry:
    """Where a field is above zero, traced between pixel centres. It overhangs the field's edge."""
    padded = np.pad(np.pad(np.where(field == 0, -1e-6, field), 2, "edge"), 1, constant_values=-1)
    rings = [_thinned(_round_corners(ring - 2.5)) for ring in zero_lines(padded) if len(ring) > 5]
    return shapely.build_area(shapely.MultiLineString(rings))


def _thinned(ring: np.ndarray) -> Geometry:
    """With fewer vertices. The slow way is needed only if the quick one makes it cross itself."""
    line = shapely.linestrings(ring)
    quick = line.simplify(THINNING, preserve_topology=False)
    return quick if quick.is_simple else line.simplify(THINNING)


def _round_corners(ring: np.ndarray) -> np.ndarray:
    """One step of Chaikin's corner cutting on a closed ring, so that it is smooth at any zoom."""
    a, b = ring[:-1], ring[1:]
    cut = np.stack([0.75 * a + 0.25 * b, 0.25 * a + 0.75 * b], axis=1).reshape(-1, 2)
    return np.vstack([cut, cut[:1]])
