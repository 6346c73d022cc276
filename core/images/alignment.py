"""Laying one photograph of a lesion on another. The zoom that this finds is never a scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.images.grey import reduced_grey
from dermotrace.core.picture import Pixels, Size

WORKING_PIXELS, LEAST_PIXELS = 330_000, 110_000
LANDMARKS = 2500
DISTINCT = 0.92
"""A landmark's best match must be nearer than this share of its second best."""
TOLERANCE = 0.008
"""How far a match may miss, as a share of the picture's diagonal."""
STRETCH, GRID = 4, 24
FEWEST_MATCHES, SUGGESTIONS = 5, 3
WIDEST_ZOOM = 4.0
DARK = 12
"""Grey levels up to this are the barrel of the dermatoscope, not skin."""
TILES, SMALLEST_TILE = 10, 14
LIKENESS = 0.38
"""The correlation of fine detail that the better third of the shared skin must reach."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """A turn, zoom and shift. It is false, and `matrix` is None, if the skin is not the same.

    Attributes
    ----------
    matrix
        2×3, from the first picture's pixels to the second's, as `cv2.warpAffine` takes it:
        the centre of the first pixel is (0, 0).
    """

    matrix: np.ndarray | None = None

    def __bool__(self) -> bool:
        return self.matrix is not None

    @classmethod
    def through(cls, earlier: Sequence[Point], later: Sequence[Point]) -> "Alignment":
        """The one that takes two points of the earlier picture to two of the later."""
        (a, b), (c, d) = ([complex(x - 0.5, y - 0.5) for x, y in ps] for ps in (earlier, later))
        if min(abs(b - a), abs(d - c)) < 5:
            raise UserError("The two points are too close together. Choose marks far apart.")
        turn = (d - c) / (b - a)
        shift = c - turn * a
        return cls(
            np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        )

    @property
    def for_points(self) -> np.ndarray:
        """3×3, for an outline's coordinates, in which the first pixel's centre is (0.5, 0.5)."""
        if self.matrix is None:
            raise UserError("The two pictures are not aligned.")
        linear = self.matrix[:, :2]
        return np.vstack(
            [np.column_stack([linear, self.matrix[:, 2] + 0.5 - linear @ (0.5, 0.5)]), (0, 0, 1)]
        )

    def zoomed(self, earlier: float, later: float) -> "Alignment":
        """The same for copies of the two pictures that are so many times as large."""
        if self.matrix is None:
            return self
        whole = (
            np.diag([later, later, 1]) @ self.for_points @ np.diag([1 / earlier, 1 / earlier, 1])
        )
        linear = whole[:2, :2]
        return Alignment(np.column_stack([linear, whole[:2, 2] - 0.5 + linear @ (0.5, 0.5)]))

    def carry(self, outline: Outline, size: Size) -> Outline:
        """An outline of the earlier picture, on the same skin in the later one."""
        return moved(outline, self.for_points, size)


def moved(outline: Outline, matrix: np.ndarray, size: Size) -> Outline:
    """The outline under a 3×3 matrix, cut to a picture of `size`."""
    shape = shapely.transform(outline.shape, lambda xy: xy @ matrix[:2, :2].T + matrix[:2, 2])
    return Outline.empty(size).with_shape(shape)


def align(earlier: Pixels, later: Pixels) -> Alignment:
    """Find the turn, zoom and shift that lay one photograph of some skin on another.

    Parameters
    ----------
    earlier, later
        The pictures, height × width × 3 (RGB) or height × width, as uint8. Sizes may differ.

    Returns
    -------
    Alignment
        Its `matrix` is 2×3, from the first picture's pixels to the second's, or None if they do
        not show the same skin.

    Examples
    --------
    >>> found = align(earlier, later)
    >>> laid_on_later = cv2.warpAffine(earlier, found.matrix, later.shape[1::-1])
    """
    return matched(Landmarks.of(earlier), Landmarks.of(later))


@dataclass(frozen=True, eq=False)
class Landmarks:
    """What is compared of one picture. `to_picture` is 3×3, from `grey`'s pixels to its own."""

    points: np.ndarray
    descriptors: np.ndarray
    grey: np.ndarray
    to_picture: np.ndarray

    @classmethod
    def of(cls, pixels: Pixels) -> "Landmarks":
        grey, shrink = reduced_grey(pixels, WORKING_PIXELS)
        if grey.size < LEAST_PIXELS:
            zoom = min(math.sqrt(LEAST_PIXELS / grey.size), 2)
            grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
            shrink /= zoom
        even = cv2.createCLAHE(3.0, (6, 6)).apply(grey)
        sift = cv2.SIFT.create(LANDMARKS, contrastThreshold=0.015)
        found, descriptors = sift.detectAndCompute(even, None)
        if descriptors is None:
            descriptors = np.empty((0, 128), np.float32)
        rooted = np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(1))
        # SIFT doubles the picture first, which leaves its points a quarter of a pixel too far.
        points = np.array([point.pt for point in found], np.float32).reshape(-1, 2) - 0.25
        offset = (shrink - 1) / 2
        return cls(
            points, rooted, grey, np.array([[shrink, 0, offset], [0, shrink, offset], [0, 0, 1]])
        )


def matched(earlier: Landmarks, later: Landmarks) -> Alignment:
    """Fit motions to the matching landmarks, and take the first under which the skin agrees too.

    Landmarks alone would not do: a ruler, dust on the glass and the barrel's edge match in any two
    pictures from one instrument.
    """
    pairs = left = _pairs(earlier, later)
    tolerance = TOLERANCE * math.hypot(*later.grey.shape)
    for _ in range(SUGGESTIONS):
        if len(left) < FEWEST_MATCHES:
            break
        matrix, agree = cv2.estimateAffinePartial2D(
            left[:, 0].copy(), left[:, 1].copy(), ransacReprojThreshold=tolerance, maxIters=4000
        )
        if matrix is None or agree.sum() < FEWEST_MATCHES:
            break
        if _likeness(earlier.grey, later.grey, matrix, pairs, tolerance) >= LIKENESS:
            whole = later.to_picture @ np.vstack([matrix, (0, 0, 1)])
            return Alignment((whole @ np.linalg.inv(earlier.to_picture))[:2])
        left = left[agree.ravel() == 0]
    return Alignment()


def _pairs(earlier: Landmarks, later: Landmarks) -> np.ndarray:
    """N×2×2: the places, in the earlier and the later picture, of landmarks that look alike."""
    if not (len(earlier.points) and len(later.points)):
        return np.empty((0, 2, 2), np.float32)
    alike = earlier.descriptors @ later.descriptors.T
    rows, best = np.arange(len(alike)), alike.argmax(axis=1)
    first = alike[rows, best]
    mutual = first >= alike.max(axis=0)[best]
    alike[rows, best] = 0
    keep = mutual & (1 - first < DISTINCT**2 * (1 - alike.max(axis=1)))
    return np.unique(np.stack([earlier.points[keep], later.points[best[keep]]], axis=1), axis=0)


def _likeness(
    earlier: np.ndarray, later: np.ndarray, matrix: np.ndarray, pairs: np.ndarray, tolerance: float
) -> float:
    """How well fine detail agrees, tile by tile, in the skin that both pictures show."""
    zoom = math.hypot(*matrix[0, :2])
    if not 1 / WIDEST_ZOOM < zoom < WIDEST_ZOOM:
        return 0.0
    if zoom > 1:  # compare in the picture that shows the skin smaller
        earlier, later, matrix = later, earlier, cv2.invertAffineTransform(matrix)
        pairs, tolerance = pairs[:, ::-1], tolerance / zoom
    places = _stretched(matrix, pairs, tolerance, later.shape)
    laid = cv2.remap(earlier, places, None, cv2.INTER_LINEAR)
    shared = cv2.erode((np.minimum(laid, later) > DARK).view(np.uint8), np.ones((11, 11), np.uint8))
    if shared.mean() < 0.04:
        return 0.0
    left, top, width, height = cv2.boundingRect(shared)
    box = np.s_[top : top + height, left : left + width]
    sigma = math.hypot(*later.shape) / 400
    a, b = (_detail(picture, sigma)[box] * shared[box] for picture in (laid, later))
    tiles = tuple(min(TILES, max(side // SMALLEST_TILE, 1)) for side in (width, height))
    ab, aa, bb, cover = (
        cv2.resize(values, tiles, interpolation=cv2.INTER_AREA)
        for values in (a * b, a * a, b * b, shared[box].astype(np.float32))
    )
    correlations = (ab / np.sqrt(aa * bb + 1e-6))[cover > 0.5]
    return float(np.quantile(correlations, 2 / 3)) if len(correlations) >= TILES else 0.0


def _stretched(
    matrix: np.ndarray, pairs: np.ndarray, tolerance: float, shape: tuple[int, ...]
) -> np.ndarray:
    """For each pixel of the later picture, its place in the earlier, as skin stretches.

    The matches that nearly agree with the matrix pull their neighbourhood along.
    """
    back, diagonal = cv2.invertAffineTransform(matrix), math.hypot(*shape)
    miss = pairs[:, 0] - (pairs[:, 1] @ back[:, :2].T + back[:, 2])
    near = np.linalg.norm(miss @ matrix[:, :2].T, axis=1) < STRETCH * tolerance
    x, y = ((np.arange(GRID) + 0.5) * side / GRID - 0.5 for side in shape[::-1])
    grid = np.stack(np.meshgrid(x, y), axis=-1)
    away = np.linalg.norm(grid[:, :, None] - pairs[near, 1], axis=-1) / (0.05 * diagonal)
    weights = 1 / (1 + away**2) ** 3
    pull = weights @ miss[near] / (weights.sum(axis=-1, keepdims=True) + 1e-4)
    pixels = np.stack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in shape[::-1])), axis=-1)
    return np.asarray(
        cv2.transform(pixels, back) + cv2.resize(pull.astype(np.float32), shape[::-1])
    )


def _detail(grey: np.ndarray, sigma: float) -> np.ndarray:
    """Without light, shade and noise, and with hairs and ticks no stronger than pores."""
    fine = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)
    band = fine - cv2.GaussianBlur(fine, (0, 0), 2.5 * sigma)
    return np.asarray(np.tanh(band / (2 * np.median(np.abs(band[::3, ::3])) + 0.05)))
