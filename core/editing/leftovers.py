"""Dropping what stays of a wrong outline once the reader's points have cut it from the lesion.

Fields and pictures are at the cells of one `Grid`, and `points` are N×2, with the latest last.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import shapely

from dermotrace.core.editing.distance_field import Grid
from dermotrace.core.geometry.outline import Outline, enclosed
from dermotrace.core.geometry.rings import Grip
from dermotrace.core.picture import Mask, Pixels

NECK = 0.24
"""A lobe is pinched off if its neck is this share of the lesion's thickness."""
WIDE_NECK = 2.0
"""Only a neck that was this many times as wide before a click has been pinched by it."""
AT_NECK = 4.0
"""A point is at a neck if the lobe beyond is within this many necks of being its nearest."""
AS_DARK = 0.7
"""A lobe with this share of the other's contrast to the skin is lesion too."""
UNLIKE = 0.2
"""A piece is something else if its colour is this far from the lesion's, the skin's being 1."""
FAINTEST = 8
"""What is within this many RGB levels of the skin is a notch, and no lesion to compare with."""
TINY = 0.03
PINCH = 0.1
"""A neck at a point that is narrower than this many radii is an accident."""
BULGE = 3.0
"""A stretch between two points is a lobe if it is this many times as long as the way across."""
FEWEST_ROUND, RINGED = 4, 0.2
"""So many points stand round an area if their hull covers this share of it."""


def without_offshoots(
    grid: Grid, field: np.ndarray, anchors: np.ndarray, before: Mask, picture: Pixels | None
) -> np.ndarray:
    """Drop the lobes that the points have pinched off, or all but, from the part they are on.

    A lobe that already hung by a narrow neck `before` is the lesion's own shape, and stays,
    unless a point is at that neck and the `picture` shows the lobe to be paler than the rest.
    """
    inside = (field > 0).view(np.uint8)
    thickness = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    neck = max(NECK * float(thickness.max()), 1)
    count, cores = cv2.connectedComponents((thickness > neck).view(np.uint8))
    if count < 3:
        return field
    away = np.stack(
        [
            cv2.distanceTransform((cores != n).view(np.uint8), cv2.DIST_L2, 3)
            for n in range(1, count)
        ]
    )
    reach = np.stack([grid.sample(distance, anchors) for distance in away])
    # A point in a neck is as near to one lobe as to the other, and speaks for neither.
    nearest, second = np.sort(reach, axis=0)[:2]
    claimed = reach.argmin(axis=0)[second > 1.5 * nearest + 2 * neck]
    if not claimed.size:
        return field
    peaks = [int(np.where(cores == n, thickness, 0).argmax()) for n in range(1, count)]
    wide = cv2.distanceTransform(before.view(np.uint8), cv2.DIST_L2, 3) > WIDE_NECK * neck
    bodies = cv2.connectedComponents(wide.view(np.uint8))[1].flat[peaks]
    own = before.flat[peaks] & ~np.isin(bodies, bodies[claimed][bodies[claimed] > 0])
    if picture is not None and not before.all():
        skin = np.median(picture[~before], axis=0)
        shades = np.linalg.norm(
            [picture[cores == n].mean(axis=0) - skin for n in range(1, count)], axis=1
        )
        untouched = (reach - nearest).min(axis=1) > AT_NECK * neck
        own &= untouched | (shades > AS_DARK * shades[claimed].max())
    kept = np.union1d(claimed, np.flatnonzero(own))
    return np.where(np.isin(away.argmin(axis=0), kept), field, -np.abs(field))


def without_islands(
    grid: Grid, field: np.ndarray, points: np.ndarray, picture: Pixels
) -> np.ndarray:
    """Drop the pieces that were torn from the one that has the points, unless they look like it."""
    count, labels = cv2.connectedComponents((field > 0).view(np.uint8))
    near = grid.distances(points) < 2.5 * grid.cell
    marked = [n for n in range(1, count) if near[labels == n].any(axis=0).sum() > 1]
    return _keeping(marked, range(1, count), labels, field, picture) if marked else field


def unpinched(
    grid: Grid, field: np.ndarray, points: np.ndarray, before: Mask, picture: Pixels
) -> np.ndarray:
    """Where the last point has pinched the outline into an eight, drop the half that is no lesion.

    The lesion is the half that has other points, or else the larger.
    """
    away = grid.distances(points)
    gap = grid.cell * max(PINCH * np.sqrt(before.sum() / np.pi), 2)
    clear, close = away[..., -1] > gap, away[..., -1] < gap + 2 * grid.cell
    old, labels = (
        cv2.connectedComponents((inside & clear).view(np.uint8))[1]
        for inside in (before, field > 0)
    )
    halves = np.setdiff1d(labels[close], [0])
    if len(halves) < 2 or len(np.setdiff1d(old[close], [0])) > 1:
        return field
    at_points = (away[..., :-1] < 2 * grid.cell).any(axis=2) & (away[..., -1] > 2 * gap)
    marked = np.intersect1d(labels[at_points], halves).tolist()
    largest = halves[np.bincount(labels.ravel())[halves].argmax()]
    return _keeping(marked or [largest], halves, labels, field, picture)


def without_lobe(grid: Grid, outline: Outline, points: np.ndarray, picture: Pixels) -> Outline:
    """Cut off a lobe that hangs between the last point and the next, unless it looks like lesion.

    The points must stand round the rest. Bending alone would only narrow the lobe's neck.
    """
    grip = Grip(outline, tuple(points[-1]))
    ring, line = grip.ring, shapely.LinearRing(grip.ring.points)
    own = shapely.points(points)[line.dwithin(shapely.points(points), grid.cell / 10)]
    if len(own) < FEWEST_ROUND:
        return outline
    places = np.sort((line.project(own[:-1]) - grip.place) % ring.length)
    for start, end in grip.place + np.array([(0, places[0]), (places[-1], ring.length)]):
        stretch, path = ring.stretch(start, end), ring.stretch(end, start)
        across = np.linalg.norm(stretch[0] - stretch[-1])
        if min(len(stretch), len(path)) < 4 or end - start < BULGE * across:
            continue
        lobe, rest = (outline.with_shape(enclosed(side)) for side in (stretch, path))
        outward = (lobe.shape & outline.shape).area > 0.9 * lobe.shape.area
        ringed = shapely.MultiPoint(own).convex_hull.area > RINGED * rest.shape.area
        if (
            outward
            and ringed
            and _foreign(grid.mask(lobe), grid.mask(rest), grid.mask(outline), picture)
        ):
            centre = shapely.get_coordinates(rest.shape.centroid)[0]
            return grip.replaced(np.vstack([path, _arc(path[-1], path[0], centre)]))
    return outline


def _arc(start: np.ndarray, end: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The vertices between two places, on the shorter way round a centre."""
    first, last = (complex(*(place - centre)) for place in (start, end))
    between = first * (last / first) ** np.linspace(0, 1, 18)[1:-1]
    return np.asarray(centre + np.column_stack([between.real, between.imag]))


def _keeping(
    kept: Sequence[int],
    pieces: Iterable[int],
    labels: np.ndarray,
    field: np.ndarray,
    picture: Pixels,
) -> np.ndarray:
    """The field without those of the numbered pieces that are foreign to the `kept` ones."""
    lesion = np.isin(labels, kept)
    dropped = [
        n for n in pieces if n not in kept and _foreign(labels == n, lesion, field > 0, picture)
    ]
    return np.where(np.isin(labels, dropped), -field, field)


def _foreign(piece: Mask, lesion: Mask, outlined: Mask, picture: Pixels) -> bool:
    """Whether a piece is tiny beside the lesion, or of another colour, as ink and skin are."""
    if piece.sum() < TINY * lesion.sum():
        return True
    if not lesion.any() or outlined.all():
        return False
    other, own, skin = (np.median(picture[place], axis=0) for place in (piece, lesion, ~outlined))
    contrast = np.linalg.norm(skin - own)
    return bool(contrast > FAINTEST and np.linalg.norm(other - own) > UNLIKE * contrast)
