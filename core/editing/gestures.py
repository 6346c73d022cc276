"""What a path of the pointer means, judged by its shape and by where it lies.

`pixel` is the length of one screen pixel in the image, since a hand is only so exact on a screen.
"""

import math
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
import shapely
from shapely.ops import substring

from dermotrace.core.geometry.outline import Outline, Point, enclosed
from dermotrace.core.geometry.rings import Grip

WOBBLE = 5
"""Screen pixels that a pointer, or a pen, may move during what is still a click."""
GRAB = 9
"""Screen pixels within which a press takes hold of a point or of the outline."""
NEAR_PIXELS, NEAR_RADII = 30, 0.35
"""A path's end belongs to the outline if it is within either of these."""
NARROWEST_LOOP = 16
"""Screen pixels. Anything narrower is a shaky click, or a drag that was put back."""
FAR_RADII = 2.0
"""A click that is farther than this from the outline is more often a slip than its border."""


class Meaning(Enum):
    DRAG = auto()
    """Across the border: it moves to where the path ends."""
    STROKE = auto()
    """From the border back to it: the path replaces that stretch."""
    LOOP = auto()
    """Back to its own start."""
    STRAY = auto()
    """Nothing that concerns the outline."""


def meaning(outline: Outline, path: Sequence[Point], pixel: float) -> Meaning:
    """What the reader wants, if the path ends here. It has at least two different points."""
    if _is_loop(outline, path, pixel):
        return Meaning.LOOP
    if outline.is_empty:
        return Meaning.LOOP if goes_round(path) else Meaning.STRAY
    ring, near = _nearest_ring(outline, path, pixel)
    line = shapely.LineString(path)
    start, end = shapely.points([path[0], path[-1]])
    if _leads_across(ring, path, pixel):
        reaches = ring.dwithin(start, near) or ring.dwithin(line, GRAB * pixel)
        return Meaning.DRAG if reaches else Meaning.STRAY
    stroke = shapely.points(trimmed(outline, path, pixel)[[0, -1]])
    if shapely.dwithin(ring, stroke, near).all():
        return Meaning.STROKE
    held = ring.dwithin(start, GRAB * pixel) and not ring.dwithin(end, near)
    return Meaning.DRAG if held else Meaning.STRAY


def may_be_a_slip(outline: Outline, click: Point, pixel: float) -> bool:
    """Whether a click is so far outside the outline, or the picture, that it should be repeated."""
    off_picture = math.dist(click, outline.clamp(click)) > GRAB * pixel
    radii = NEAR_RADII if off_picture else FAR_RADII
    reach = max(radii * outline.radius, NEAR_PIXELS * pixel)
    return not (outline.is_empty or outline.shape.dwithin(shapely.Point(click), reach))


def goes_round(path: Sequence[Point]) -> bool:
    """Whether closing the path would enclose a real area, rather than a sliver."""
    return bool(enclosed(path).area > 0.02 * shapely.LineString(path).length ** 2)


def grabbed(outline: Outline, path: Sequence[Point], pixel: float) -> Point:
    """Where a drag takes hold: at its start, or if that is far off, where it meets the border."""
    ring, near = _nearest_ring(outline, path, pixel)
    start = shapely.Point(path[0])
    met = start if ring.dwithin(start, near) else shapely.LineString(path)
    x, y = shapely.shortest_line(ring, met).coords[0]
    return x, y


def trimmed(outline: Outline, path: Sequence[Point], pixel: float) -> np.ndarray:
    """A stroke without the long ends that it has beyond crossing the border twice."""
    ring, near = _nearest_ring(outline, path, pixel)
    line = shapely.LineString(path)
    crossings = line.project(shapely.points(shapely.get_coordinates(line & ring)))
    if len(crossings) < 2 or np.ptp(crossings) < 2 * GRAB * pixel:
        return np.array(path)
    start = 0.0 if ring.dwithin(shapely.Point(path[0]), near) else crossings.min()
    end = line.length if ring.dwithin(shapely.Point(path[-1]), near) else crossings.max()
    return np.asarray(shapely.get_coordinates(substring(line, start, end)))


def _nearest_ring(
    outline: Outline, path: Sequence[Point], pixel: float
) -> tuple[shapely.LinearRing, float]:
    """The ring that is nearest to the path's start, and how far from it still counts as near."""
    ring = shapely.LinearRing(Grip(outline, path[0]).ring.points)
    radius = math.sqrt(shapely.Polygon(ring).area / math.pi)
    return ring, max(NEAR_PIXELS * pixel, NEAR_RADII * radius)


def _is_loop(outline: Outline, path: Sequence[Point], pixel: float) -> bool:
    length, gap = shapely.LineString(path).length, math.dist(path[-1], path[0])
    on_border = all(outline.distance(path[end]) <= GRAB * pixel for end in (0, -1))
    if gap >= (2 * GRAB * pixel if on_border else 0.25 * length):
        return False
    if gap >= 2 * GRAB * pixel and _is_open_to_border(outline, path, pixel):
        return False
    area = enclosed(path)
    width = 4 * area.area / area.length if area.area else 0
    return bool(area.area > 0.015 * length**2 and width >= NARROWEST_LOOP * pixel)


def _is_open_to_border(outline: Outline, path: Sequence[Point], pixel: float) -> bool:
    """Whether it is a U with both ends near the border, as round a deep notch or a long lobe."""
    mouth = np.subtract(path[-1], path[0])
    near = all(outline.distance(path[end]) <= NEAR_PIXELS * pixel for end in (0, -1))
    return bool(near and mouth @ mouth > 0.75 * np.ptp(np.array(path) @ mouth))


def _leads_across(ring: shapely.LinearRing, path: Sequence[Point], pixel: float) -> bool:
    """Whether the path leads in or out, rather than along the border or back to it elsewhere."""
    ends = shapely.points([path[0], path[-1]])
    feet = shapely.get_coordinates(shapely.shortest_line(ring, ends))[::2]
    inside = shapely.contains(shapely.Polygon(ring), ends)
    heights = shapely.distance(ring, ends) * np.where(inside, -1, 1)
    along, chord = math.dist(*feet), math.dist(path[0], path[-1])
    if along <= 2 * GRAB * pixel:
        return True
    if abs(heights[0]) <= GRAB * pixel and along <= 4 * GRAB * pixel:
        # What was taken hold of may be moved a little sideways too.
        return bool(abs(heights[1]) > GRAB * pixel or along <= 3 * GRAB * pixel)
    straight = shapely.LineString(path).length < 1.15 * chord
    return bool(straight and abs(heights[1] - heights[0]) > 0.45 * chord)
