"""Snap to the pigment: moving a border to the nearby edge between the lesion's and skin's colours.

It works by region, not along the line, so it follows a notch as far in as its reach allows.
"""

import cv2
import numpy as np
import shapely
from shapely import Geometry

from dermotrace.core.editing.border_points import pinned
from dermotrace.core.editing.distance_field import Grid, depth
from dermotrace.core.editing.draft import Draft, patched
from dermotrace.core.editing.pigment import colours, pigment
from dermotrace.core.geometry.outline import Outline, filled, polygons
from dermotrace.core.picture import Pixels

REACH_OUT, REACH_IN = 0.3, 0.55
"""How far the border may move, in radii of its part. A notch goes deeper than a lobe."""
MOST_CELLS, ROUGH_CELLS = 1600, 160
HAIR = 0.013
"""The widest hair, or crossing of hairs, as a share of the image's longer side."""
GRAIN = 0.012
"""Detail finer than this, in radii, is the skin's texture rather than the border's shape."""
LOCAL = 0.06
"""The two colours are averaged over about this share of the grid."""
TAPER = 1.4
"""A snapped stretch stays this many times nearer to itself than to the rest, so its ends slope."""
MOSTLY = 0.7
"""If more than this share of the border was drawn by hand, all of it is snapped."""
FAINT, CLEAR = 5.0, 14.0
"""RGB levels between lesion and skin at which the border starts to move, and moves fully."""


def snap(draft: Draft, pixels: Pixels, stretch: Geometry | None = None) -> Draft:
    """Move the border, or only the `stretch` of it, to the edge of the pigment.

    `pixels` are the whole image, best at full size. Border points stay, and so does what was
    drawn by hand, unless that is most of the border or the very stretch. Where there is no clear
    edge nearby, nothing moves.
    """
    outline = draft.outline
    if outline.is_empty or (stretch is not None and stretch.is_empty):
        return draft
    moving = stretch
    if stretch is not None:
        loose = draft.released(stretch.buffer(0.02 * outline.radius))
    elif draft.held.is_empty or draft.held.length > MOSTLY * outline.border.length:
        loose = Draft(outline, draft.points)
    else:
        # If the colours moved the border under a held stretch, that would be left as an island.
        loose, moving = draft, outline.border - draft.held.buffer(0.02 * outline.radius)
    shapes = [_snapped_part(outline, part, pixels, moving) for part in outline.parts]
    moved = outline.with_shape(shapely.union_all(shapes))
    if (moved.shape ^ outline.shape).area < 1e-4 * outline.border.length * outline.radius:
        return draft
    result = pinned(loose, moved.shape, max(0.01 * outline.radius, 0.5))
    # The reader asked for this very stretch, so later clicks leave it alone.
    return draft.reshaped(result.outline, by_hand=True) if stretch is not None else result


def _snapped_part(
    outline: Outline, part: shapely.Polygon, pixels: Pixels, stretch: Geometry | None
) -> Geometry:
    if stretch is not None and not part.dwithin(stretch, 1):
        return part
    own = Outline(shapely.MultiPolygon([part]), outline.size)
    radius = own.radius
    zone = None if stretch is None else _zone(own, stretch)
    if zone is not None and zone.is_empty:
        return part
    corners = np.reshape(part.bounds if zone is None else zone.bounds, (2, 2))
    low, high = corners[0] - 0.6 * radius - 2, corners[1] + 0.6 * radius + 2
    detail = float((high - low).max()) * pixels.shape[1] / outline.size[0]
    grid = Grid(low, high, outline.size, int(np.clip(detail, 64, MOST_CELLS)))
    hair = min(HAIR * max(outline.size), 0.3 * radius)
    picture = _without_hair(colours(grid, pixels), hair / grid.cell)
    distance = grid.signed_distance(own, finer=1) / np.float32(radius)
    likeness, contrast = pigment(picture, *_sides(picture, distance, radius / grid.cell), LOCAL)
    likeness = cv2.GaussianBlur(likeness, (0, 0), max(GRAIN * radius / grid.cell, 0.6))
    trust = np.clip((contrast - FAINT) / (CLEAR - FAINT), 0, 1)
    if zone is not None:
        inside = grid.signed_distance(outline.with_shape(zone), finer=1)
        trust *= np.clip(inside / min(0.08 * radius, inside.max() / 3 + 0.1), 0, 1)
    if not trust[np.abs(distance) < 0.05].any():
        return part
    traced = grid.trace(_field(distance, likeness, trust).astype(np.float32))
    shape = _tidied(traced, part, radius)
    if zone is not None:
        shape = _tidied(patched(part, shape, zone), part, radius)
    return part if shape.is_empty else shape


def _zone(own: Outline, stretch: Geometry) -> Geometry:
    """The places within reach that are clearly nearer to the stretch than to the rest."""
    step = min(own.radius / 20, max(stretch.length / 8, 1))
    reach, rest = REACH_IN * own.radius + 1, own.border - stretch.buffer(step)
    corners = np.reshape(stretch.bounds, (2, 2))
    grid = Grid(corners[0] - 1.2 * reach, corners[1] + 1.2 * reach, own.size)
    cells = np.stack(np.meshgrid(grid.x, grid.y), axis=-1)
    from scipy.spatial import KDTree  # slow to import

    to_stretch, to_rest = (
        KDTree(shapely.get_coordinates(line.segmentize(step))).query(cells, eps=0.02)[0]
        for line in (stretch, rest)
    )
    return grid.trace(np.minimum(to_rest / TAPER, reach) - to_stretch)


def _without_hair(picture: Pixels, width: float) -> Pixels:
    """Dark lines up to `width` cells wide are closed over, and then thin light ones evened out."""
    if (reach := round(width / 2)) < 1:
        return picture
    # A square and a diamond in turn make an octagon: nearly a disc, and many times quicker.
    diagonal = round(0.58 * reach)
    square = np.ones((2 * (reach - diagonal) + 1,) * 2, np.uint8)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    for move in (cv2.dilate, cv2.erode):
        picture = np.asarray(move(move(picture, square), cross, iterations=diagonal))
    return np.asarray(cv2.medianBlur(picture, max(reach | 1, 3)))


def _sides(picture: Pixels, distance: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """The cells from which to take the lesion's colour and the skin's. `radius` is in cells.

    They lie to each side of the edge, which is not known yet, so a few rough rounds find it.
    """
    size, scale = distance.shape[::-1], min(ROUGH_CELLS / max(distance.shape), 1)
    small, start = (
        cv2.resize(plane, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for plane in (picture, distance)
    )
    deep = start
    for _ in range(3):
        likeness, _ = pigment(np.asarray(small), *_bands(deep), LOCAL)
        lesion = _field(start, cv2.GaussianBlur(likeness, (0, 0), 1), np.float32(1)) > 0
        deep = depth(lesion) / np.float32(radius * scale)
    return _bands(cv2.resize(deep, size))


def _bands(deep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells just inside a border and just outside it, given each one's depth in radii."""
    return (deep > 0.02) & (deep < 0.3), (deep < -0.02) & (deep > -0.25)


def _field(
    distance: np.ndarray, likeness: np.ndarray, trust: np.ndarray | np.float32
) -> np.ndarray:
    """Positive on the lesion: by colour near the present border, and as it is beyond the reach."""
    share = distance / np.where(distance > 0, np.float32(REACH_IN), np.float32(REACH_OUT))
    squared = share * share
    by_colour = np.clip(likeness, -0.5, 0.5) + 0.5 * share * squared * squared
    return np.asarray(trust * by_colour + (1 - trust) * 4 * distance)


def _tidied(shape: Geometry, before: shapely.Polygon, radius: float) -> Geometry:
    """Without the specks, and the holes, that the colours made where there were none."""
    pieces = [piece for piece in polygons(shape) if piece.intersects(before)]
    largest = max((piece.area for piece in pieces), default=0)
    old_holes = filled(before) - before
    return shapely.union_all(
        [
            shapely.Polygon(
                piece.exterior,
                [
                    hole
                    for hole in piece.interiors
                    if (shapely.Polygon(hole) & old_holes).area > (0.05 * radius) ** 2
                ],
            )
            for piece in pieces
            if piece.area > 0.05 * largest
        ]
    )
