"""Dropping what stays of a wrong outline once the reader's points have cut it from the lesion.

Fields and pictures are at the cells of one `Grid`, and `points` are N×2, with the latest last.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from dermotrace.core.editing.distance_field import Grid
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
