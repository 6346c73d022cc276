"""Edits by hand, each a pure function from draft to draft. Lengths are in image pixels."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon
from shapely.ops import substring

from dermotrace.core.editing.border_points import pinned
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Outline, Point, enclosed, filled
from dermotrace.core.geometry.rings import Grip, map_rings

SMOOTHING = 0.06
"""The blur of one `smooth`, as a share of the lesion's radius."""
WITHIN = 0.93
"""A loop with this share of its area in the outline lies inside it, rather than adding to it."""


def paint(draft: Draft, stroke: Sequence[Point], radius: float) -> Draft:
    """Add a round brush's track."""
    return _by_hand(draft, draft.outline.shape | _track(stroke, radius))


def erase(draft: Draft, stroke: Sequence[Point], radius: float) -> Draft:
    """Take away a round brush's track."""
    return _by_hand(draft, draft.outline.shape - _track(stroke, radius))


def add_loop(draft: Draft, loop: Sequence[Point]) -> Draft:
    """Add all that the loop goes round."""
    return _by_hand(draft, draft.outline.shape | area_of(loop))


def cut_loop(draft: Draft, loop: Sequence[Point]) -> Draft:
    """Take away all that the loop goes round."""
    return _by_hand(draft, draft.outline.shape - area_of(loop))


def narrow_to(draft: Draft, loop: Sequence[Point]) -> Draft | None:
    """Replace the part that a loop lies inside by the loop. None if it is inside no part."""
    area, parts = area_of(loop), draft.outline.parts
    for part in parts:
        if (part & area).area > WITHIN * area.area:
            others = MultiPolygon([other for other in parts if other is not part])
            return _by_hand(draft, others | area)
    return None


def with_found(draft: Draft, found: Geometry, instead_of: Geometry | None = None) -> Draft:
    """Add a shape that the model found. Parts that lie mostly in `instead_of` are removed."""
    parts = draft.outline.parts
    if instead_of is not None:
        parts = [part for part in parts if (part & instead_of).area < part.area / 2]
    return _keeping(draft, MultiPolygon(parts) | found)


def area_of(loop: Sequence[Point]) -> Geometry:
    """All that a loop goes round, even where it crosses itself."""
    return filled(enclosed(loop))


def redraw(draft: Draft, stroke: Sequence[Point]) -> Draft:
    """Replace the stretch between the stroke's ends by the stroke, whichever way changes less.

    An end that overshoots the outline is trimmed; one that falls short is joined to it.
    """
    if draft.outline.is_empty or len(set(stroke)) < 2:
        return add_loop(draft, stroke)
    grip = Grip(draft.outline, stroke[0])
    path = _trimmed(np.array(stroke), shapely.LineString(grip.ring.points))
    start, end = (grip.ring.locate(tuple(point)) for point in (path[0], path[-1]))
    if start == end:
        return add_loop(draft, stroke)
    ways = (
        np.vstack([path, grip.ring.stretch(end, start)]),
        np.vstack([path[::-1], grip.ring.stretch(start, end)]),
    )
    before = shapely.Polygon(grip.ring.points)
    closest = min(ways, key=lambda way: (enclosed(way) ^ before).area)
    return draft.reshaped(grip.replaced(closest), by_hand=True)


def smooth(draft: Draft) -> Draft:
    """Even out the border. Its points and held stretches stay, unless the whole of it is held."""
    outline = draft.outline
    if outline.is_empty:
        return draft
    sigma = SMOOTHING * outline.radius
    shape = map_rings(outline.shape, lambda ring: ring.smoothed(sigma, sigma / 4))
    if draft.all_held:
        return draft.reshaped(outline.with_shape(shape), by_hand=True)
    return pinned(draft, shape, sigma / 4)


def clear(draft: Draft) -> Draft:
    """Start again from no outline."""
    return draft if draft.outline.is_empty else Draft(Outline.empty(draft.outline.size))


def fill_holes(draft: Draft) -> Draft:
    return _keeping(draft, filled(draft.outline.shape))


def keep_largest(draft: Draft) -> Draft:
    return _keeping(draft, MultiPolygon(sorted(draft.outline.parts, key=shapely.area)[-1:]))


def delete_part(draft: Draft, point: Point) -> Draft:
    """Remove the part at the point, or else the one nearest to it."""
    parts = sorted(draft.outline.parts, key=shapely.Point(point).distance)
    return _keeping(draft, MultiPolygon(parts[1:]))


def _by_hand(draft: Draft, shape: Geometry) -> Draft:
    return draft.reshaped(draft.outline.with_shape(shape), by_hand=True)


def _keeping(draft: Draft, shape: Geometry) -> Draft:
    return draft.reshaped(draft.outline.with_shape(shape), by_hand=False)


def _track(stroke: Sequence[Point], radius: float) -> Geometry:
    line = shapely.LineString(stroke) if len(stroke) > 1 else shapely.Point(stroke[0])
    return line.simplify(radius / 50).buffer(radius)


def _trimmed(path: np.ndarray, ring: shapely.LineString) -> np.ndarray:
    """The path without a short lead-in or tail beyond its crossings of the ring."""
    line = shapely.LineString(path)
    crossings = line.project(shapely.points(shapely.get_coordinates(line & ring)), normalized=True)
    start = min(crossings[crossings < 0.25], default=0.0)
    end = max(crossings[crossings > 0.75], default=1.0)
    return np.asarray(shapely.get_coordinates(substring(line, start, end, normalized=True)))
