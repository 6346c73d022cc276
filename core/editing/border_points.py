"""Edits that move the whole outline: border points, and tighter or looser.

Both add a smooth correction to the outline's field, chosen (as a Gaussian process would) to be
just enough at the reader's points and nothing along the stretches that they set by hand.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np
import shapely
from shapely import Geometry

from dermotrace.core.editing import leftovers
from dermotrace.core.editing.distance_field import (
    Grid,
    Guide,
    corrected,
    round_shape,
    steered,
)
from dermotrace.core.editing.draft import ON_BORDER, BorderPoint, Draft
from dermotrace.core.editing.pigment import colours, pigment
from dermotrace.core.editing.spots import blob_at, ringed_spot, seed_through
from dermotrace.core.geometry.outline import Outline, Point, polygons
from dermotrace.core.geometry.rings import Ring, bump, map_rings
from dermotrace.core.picture import Pixels

# These were fitted with tests/benchmarks/effort.py, on training and validation images.
REACH = 0.55
"""How far a point's correction carries, in radii of the lesion."""
RADII_PER_LOGIT, STEEPEST = 0.06, 3.0
TRUSTED_MISS, DOUBT, MOST_DOUBT = 0.3, 0.5, 0.85
"""A click that misses by more radii than this casts doubt on the outline's whole shape."""
FAR_SIDE = 0.8, 1.3
"""Radii from a later or deep click between which it stops pulling the outline into the pigment."""
DEEP = 0.3
"""A first click that misses by fewer radii may tighten the outline all round, even in pigment."""
BEYOND = 0.25
"""What lies beyond a deep click counts as this many radii farther from it."""
WRONG = 0.38
"""Only once a point has moved the border by so many radii may a whole piece of the outline go."""
AT_FRAME = 0.008
"""A point within this share of the picture's longer side from its edge is on that edge."""
HELD_SAMPLES = 96
LOOSEST = 0.6
"""At the slider's end, the outline moves by up to this share of the lesion's radius."""


def click(draft: Draft, point: Point, guide: Guide) -> Draft:
    """Bend the outline through a border point, or add the separate lesion that was clicked on."""
    return add_spot(draft, point, guide) or through(draft, [point], guide)


def add_spot(draft: Draft, point: Point, guide: Guide) -> Draft | None:
    """Add the separate spot that was clicked on, found by its colour. None if there is none."""
    outline = draft.outline
    if (blob := blob_at(outline, outline.clamp(point), guide)) is None:
        return None
    return draft.reshaped(outline.with_shape(outline.shape | blob), by_hand=not outline.is_empty)


def through(draft: Draft, points: Iterable[Point], guide: Guide) -> Draft:
    """Bend the outline through each point in turn, and through the earlier ones."""
    for point in map(draft.outline.clamp, points):
        if draft.outline.is_empty:
            draft = Draft(seed_through(draft.outline, point, guide))
        earlier = [other.at for other in draft.points]
        if point in earlier:
            continue
        spots = [*earlier, point]
        if draft.held.is_empty and (spot := ringed_spot(draft.outline, np.array(spots), guide)):
            draft = Draft(spot)
        for at in spots[len(draft.points) :]:
            draft = _bend(draft, BorderPoint(at, draft.outline.nearest(at)), guide)
    return draft


def move_point(draft: Draft, index: int, to: Point, guide: Guide) -> Draft:
    """Move one of the draft's points, and bend the outline to follow it."""
    moved = replace(draft.points[index], at=draft.outline.clamp(to))
    return _bend(_without(draft, index), moved, guide)


def remove_point(draft: Draft, index: int, guide: Guide) -> Draft:
    """The outline goes back to about where it was there before the point was set."""
    back = move_point(draft, index, draft.points[index].origin, guide)
    return replace(back, points=tuple(p for p in back.points if p.at != draft.points[index].origin))


class Offset:
    """One move of the slider, from -1 (tightest) to 1 (loosest). It is quick to ask repeatedly."""

    def __init__(self, draft: Draft, guide: Guide) -> None:
        self.start = self.draft = draft
        radius = draft.outline.radius
        self.grid = grid = _grid_around(draft.outline, [], 1.2 * LOOSEST * radius)
        self.field = _field(grid, draft.outline, guide, radius)
        self.freedom: np.ndarray | float = 1.0
        if draft.all_held:
            self.draft = replace(draft, held=shapely.MultiLineString())
        if len(anchors := _anchors(self.draft)):
            self.freedom = 1 - np.exp(
                -((grid.distances(anchors).min(axis=2) / (0.35 * radius)) ** 2)
            )

    def at(self, amount: float) -> Draft:
        """The draft with the slider at `amount`."""
        if not amount:
            return self.start
        # Tightening stops short of the field's peak, so that the lesion never vanishes.
        full = LOOSEST if amount > 0 else min(LOOSEST, 0.8 * float(self.field.max()))
        moved = _settle(self.draft, self.grid, self.field + amount * full * self.freedom)
        return replace(moved, held=moved.outline.border) if self.start.all_held else moved


def pinned(draft: Draft, shape: Geometry, margin: float) -> Draft:
    """The draft with a new shape, made to pass exactly through its points and held stretches."""
    outline = draft.outline.with_shape(shape)
    if outline.is_empty:
        outline = draft.outline
    if draft.points:
        spots = np.array([point.at for point in draft.points])
        misses = shapely.distance(outline.border, shapely.points(spots))
        outline = outline.with_shape(
            map_rings(outline.shape, lambda ring: _snapped(ring, spots, misses, margin))
        )
    if not draft.held.is_empty:
        outline = outline.with_shape(draft.protect(outline.shape, margin))
    for point in draft.points:
        outline = _reach(outline, point.at, margin)
    return draft.reshaped(outline, by_hand=False)


def _bend(draft: Draft, point: BorderPoint, guide: Guide) -> Draft:
    outline = draft.outline
    miss = outline.distance(point.at)
    radius = max(outline.radius, miss, 1.0)
    grid = _grid_around(outline, [point.at], 1.5 * miss + 0.15 * radius)
    foot, touch = shapely.Point(outline.nearest(point.at)), 4 * grid.cell
    if draft.held.dwithin(foot, touch):
        draft = draft.released(foot.buffer(2 * miss + 2 * touch))
    draft = replace(draft, points=(*draft.points, point))
    field, spots = _field(grid, outline, guide, radius), np.array([p.at for p in draft.points])
    before, picture = field > 0, _picture(grid, guide)
    floor = _floor(field, picture) if len(spots) > 1 or miss > DEEP * radius else None
    far = _far_side(grid, point.at, outline.nearest(point.at), radius)
    doubt = min(DOUBT * (miss / outline.radius - TRUSTED_MISS), MOST_DOUBT)
    if len(spots) > 1 and doubt > 0 and draft.held.is_empty:
        field += np.float32(doubt) * (round_shape(grid, spots) / np.float32(radius) - field)
    anchors = _without_cut_off(_anchors(draft), grid, field)
    if not len(anchors):
        return pinned(draft, outline.shape, grid.cell)
    wrong = any(math.dist(p.at, p.origin) > WRONG * outline.radius for p in draft.points)
    # A correction that is too local can tear an island off. A broader one keeps the lesion whole.
    torn, single = [], len(outline.parts) == 1 and draft.held.is_empty
    for breadth in (1, 2, 4):
        bent = corrected(grid, field, anchors, breadth * REACH * radius)
        if floor is not None:
            # The guard fades out just beyond the pigment, so that it leaves no step there.
            bent += far * np.clip(1 + floor / 0.1, 0, 1) * np.maximum(floor - bent, 0)
        if single and wrong:
            bent = leftovers.without_offshoots(grid, bent, anchors, before, picture)
        if cv2.connectedComponents((bent > 0).view(np.uint8))[0] - 1 <= len(outline.parts):
            break
        torn.append(bent)
    else:
        bent = max(torn, key=lambda one: np.count_nonzero(one > 0))
        if single and wrong and picture is not None:
            bent = leftovers.without_islands(grid, bent, spots, picture)
    if wrong and picture is not None and draft.held.is_empty:
        bent = leftovers.unpinched(grid, bent, spots, before, picture)
    return _settle(draft, grid, bent)


def _far_side(grid: Grid, click: Point, foot: Point, radius: float) -> np.ndarray:
    """From 0 to 1, how clearly each cell is on a side that a click did not touch.

    A deep click is near every side, so what lies beyond it, seen from the border, is far too.
    """
    away, from_foot = np.moveaxis(grid.distances(np.array([click, foot])), 2, 0) / np.float32(
        radius
    )
    if (miss := math.dist(click, foot) / radius) > DEEP:
        away = np.maximum(away, from_foot - miss + BEYOND)
    return np.asarray(np.clip((away - FAR_SIDE[0]) / (FAR_SIDE[1] - FAR_SIDE[0]), 0, 1))


def _picture(grid: Grid, guide: Guide) -> Pixels | None:
    """The colours at the grid's cells. None without logits, as in blind reading."""
    return None if guide.logits is None or guide.pixels is None else colours(grid, guide.pixels)


def _floor(field: np.ndarray, picture: Pixels | None) -> np.ndarray:
    """The least that the field should stay, for the outline to keep the pigment that it has.

    Without the colours, all that is inside counts as pigment.
    """
    floor = np.minimum(field, np.float32(0.1))
    if picture is None:
        return floor
    likeness, contrast = pigment(picture, field > 0.1, field < -0.05, 0.15)
    return np.minimum(floor, cv2.GaussianBlur(likeness, (0, 0), 2) * np.minimum(contrast / 20, 1))


def _grid_around(outline: Outline, points: list[Point], margin: float) -> Grid:
    corners = np.vstack([np.reshape(outline.shape.bounds, (2, 2)), *points])
    return Grid(corners.min(axis=0) - margin - 2, corners.max(axis=0) + margin + 2, outline.size)


def _field(grid: Grid, outline: Outline, guide: Guide, radius: float) -> np.ndarray:
    """The signed distance in radii, steeper where the model is sure of the border."""
    field = grid.signed_distance(outline) / np.float32(radius)
    if guide.logits is None:
        return field
    evidence = RADII_PER_LOGIT * grid.resample(guide.logits)
    return field + steered(field, evidence, grid.cell / radius, STEEPEST)


def _anchors(draft: Draft) -> np.ndarray:
    """Where the field must be zero: the border points, and samples of the held stretches."""
    step = max(draft.held.length / HELD_SAMPLES, draft.outline.radius / 25)
    samples = [
        line.interpolate(np.linspace(0, line.length, 2 + int(line.length / step)))
        for line in sorted(draft.held.geoms, key=shapely.length)[-HELD_SAMPLES:]
    ]
    points = np.reshape([point.at for point in draft.points], (-1, 2))
    return np.vstack([points, *map(shapely.get_coordinates, samples)])


def _without_cut_off(anchors: np.ndarray, grid: Grid, field: np.ndarray) -> np.ndarray:
    """Where the picture's edge cuts a lesion off, a point on that edge says nothing of the rest."""
    at_frame = np.minimum(anchors, grid.size - anchors).min(axis=1) < AT_FRAME * max(grid.size)
    return np.asarray(anchors[~(at_frame & (grid.sample(field, anchors) > 0))])


def _settle(draft: Draft, grid: Grid, field: np.ndarray) -> Draft:
    """Trace the field, without the islands and holes that it grew where nobody asked for any."""
    before, points = draft.outline.shape, shapely.MultiPoint([p.at for p in draft.points])
    old_holes = shapely.MultiPolygon(
        [shapely.Polygon(h) for p in before.geoms for h in p.interiors]
    )

    def wanted(area: shapely.Polygon, earlier: Geometry) -> bool:
        return bool(area.intersects(earlier) or area.exterior.dwithin(points, grid.cell))

    parts = [
        shapely.Polygon(
            part.exterior, [h for h in part.interiors if wanted(shapely.Polygon(h), old_holes)]
        )
        for part in polygons(grid.trace(field))
        if wanted(part, before)
    ]
    return pinned(draft, shapely.MultiPolygon(parts), grid.cell)


def _snapped(ring: Ring, spots: np.ndarray, misses: np.ndarray, margin: float) -> np.ndarray:
    """The ring's vertices, nudged through those of the spots to which it is the nearest ring."""
    line, points = shapely.LineString(ring.points), shapely.points(spots)
    own = np.flatnonzero(line.distance(points) <= misses + ON_BORDER)
    places, first = np.unique(line.project(points[own]) % ring.length, return_index=True)
    along = np.union1d(ring.along[:-1], places)
    vertices, half = ring.at(along), ring.length / 2
    for place, index in zip(places, own[first], strict=True):
        gaps, offsets = (np.abs((a - place + half) % ring.length - half) for a in (places, along))
        reach = gaps.min(where=gaps > 0, initial=min(max(3 * misses[index], 2 * margin), half))
        vertices += bump(offsets / reach)[:, None] * (spots[index] - ring.at(np.array([place])))
    return vertices


def _reach(outline: Outline, point: Point, width: float) -> Outline:
    """The last resort where points contradict each other: a wedge from the border to the point."""
    if outline.is_empty or (miss := outline.distance(point)) <= ON_BORDER:
        return outline
    base = shapely.Point(outline.nearest(point)).buffer(min(width, miss / 2), quad_segs=2)
    wedge = (base | shapely.Point(point)).convex_hull
    inside = outline.shape.contains(shapely.Point(point))
    return outline.with_shape(outline.shape - wedge if inside else outline.shape | wedge)


def _without(draft: Draft, index: int) -> Draft:
    return replace(draft, points=draft.points[:index] + draft.points[index + 1 :])
