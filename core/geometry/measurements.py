"""A lesion's size. Nothing here suggests a diagnosis."""

from dataclasses import dataclass

import numpy as np
import shapely

from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.geometry.rings import Ring
from dermotrace.core.picture import Spacing

CHORDS = 400
"""How many widths are tried along the longest diameter."""


@dataclass(frozen=True, slots=True)
class Measurements:
    """Lengths are in `unit`, the area in its square, and the lines' ends in image pixels.

    `across` is the lesion's greatest width at right angles to `longest`.
    """

    area: float
    perimeter: float
    longest: float
    across: float
    unit: str
    lines: tuple[tuple[Point, Point], ...] = ()

    def as_dict(self) -> dict[str, float | str]:
        return {
            "area": self.area,
            "perimeter": self.perimeter,
            "longest_diameter": self.longest,
            "diameter_across": self.across,
            "unit": self.unit,
        }


def measure(outline: Outline, spacing: Spacing | None = None) -> Measurements:
    """Measure a lesion's area, perimeter and diameters.

    Parameters
    ----------
    outline
        The area and the perimeter are of all its parts, and the diameters of the largest.
    spacing
        Millimetres per pixel along x and y. Without it, sizes are in pixels.

    Returns
    -------
    Measurements
        All zero for an empty outline.

    Examples
    --------
    >>> size = measure(Outline.from_mask(np.ones((20, 40))), spacing=(0.5, 0.5))
    >>> size.area, size.unit
    (200.0, 'mm')
    """
    step, unit = np.array(spacing or (1.0, 1.0)), "mm" if spacing else "px"
    if outline.is_empty:
        return Measurements(0.0, 0.0, 0.0, 0.0, unit)
    parts = shapely.get_parts(outline.shape)
    lines, owners = shapely.get_rings(parts, return_index=True)
    rings = [shapely.linearrings(_without_steps(line) * step) for line in lines]
    largest = shapely.polygons(rings[np.searchsorted(owners, shapely.area(parts).argmax())])
    longest = _longest(largest)
    across = _across(largest, longest)
    return Measurements(
        area=float(outline.shape.area * step.prod()),
        perimeter=float(sum(ring.length for ring in rings)),
        longest=float(np.linalg.norm(longest[1] - longest[0])),
        across=float(np.linalg.norm(across[1] - across[0])),
        unit=unit,
        lines=tuple((tuple(a), tuple(b)) for a, b in (np.array([longest, across]) / step).tolist()),
    )


def _without_steps(line: shapely.LinearRing) -> np.ndarray:
    """A ring's vertices. A staircase is evened out, as it overstates lengths by a quarter."""
    points = shapely.get_coordinates(line)
    steps = (np.diff(points, axis=0) == 0).any(axis=1)
    return Ring(points).smoothed(4.0, 1.0) if len(steps) > 12 and steps.mean() > 0.5 else points


def _longest(part: shapely.Polygon) -> np.ndarray:
    hull = shapely.get_coordinates(part.convex_hull.simplify(1e-5 * part.length))
    across, down = (axis[:, None] - axis for axis in hull.T)
    distances = np.sqrt(across**2 + down**2)
    return hull[list(np.unravel_index(distances.argmax(), distances.shape))]


def _across(part: shapely.Polygon, longest: np.ndarray) -> np.ndarray:
    """Scans the part in rows at right angles to the longest diameter."""
    along = longest[1] - longest[0]
    fine = 10**5
    axes = np.array([[-along[1] / fine, along[0] / fine], along / CHORDS])
    origin = longest[0] - fine * axes[0]
    starts, ends = ((p - origin) @ np.linalg.inv(axes) for p in raster.segments(part))
    rows, first, last = raster.runs(starts, ends, (2 * fine, CHORDS)).T
    left, right = np.full(CHORDS, 2 * fine), np.zeros(CHORDS)
    np.minimum.at(left, rows, first)
    np.maximum.at(right, rows, last)
    row = (right - left).argmax()
    return np.array([[left[row], row + 0.5], [right[row], row + 0.5]]) @ axes + origin
