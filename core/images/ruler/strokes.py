"""Short straight lines in a picture: what a ruler's ticks might be."""

from dataclasses import dataclass

import cv2
import numpy as np

BLUR = 1.0
FAINTEST = 1.2
"""Grey levels of curvature across a line, below which it is taken for noise."""
RIDGE_SHARE = 0.035
"""Only this share of the pixels, the most sharply curved, is examined for each shade."""
BEND = np.radians(14)
"""Neighbouring pixels whose directions differ by more belong to different strokes."""
FEWEST_PIXELS = 3
WOBBLE = 0.35
"""Pixels by which a straight stroke may stray from its line, as a root mean square."""


@dataclass(frozen=True)
class Strokes:
    """One row for each stroke, the strongest first. `normal` is a unit vector across it."""

    centre: np.ndarray
    normal: np.ndarray
    length: np.ndarray
    strength: np.ndarray

    def __len__(self) -> int:
        return len(self.length)

    def __getitem__(self, rows: np.ndarray | slice) -> "Strokes":
        return Strokes(self.centre[rows], self.normal[rows], self.length[rows], self.strength[rows])


def find_strokes(grey: np.ndarray) -> tuple[Strokes, Strokes]:
    """The dark and the light strokes up to about four pixels wide. Pixel centres are whole."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (7, 7), BLUR)
    curvature = cv2.Laplacian(smooth, -1)
    curvature[[0, -1]] = curvature[:, [0, -1]] = 0
    low, high = np.quantile(curvature[::5, ::5], [RIDGE_SHARE, 1 - RIDGE_SHARE])
    dark = np.flatnonzero(curvature > max(high, FAINTEST))
    light = np.flatnonzero(curvature < min(low, -FAINTEST))
    return _strokes(smooth, dark, 1), _strokes(smooth, light, -1)


def _strokes(smooth: np.ndarray, pixels: np.ndarray, sign: int) -> Strokes:
    pixels, points, angle, strength = _ridge_points(smooth, pixels, sign)
    labels = _joined(pixels, angle, smooth.shape[1])
    count = np.bincount(labels)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(labels, values) / count)

    centre = np.column_stack([mean(points[:, 0]), mean(points[:, 1])])
    x, y = (points - centre[labels]).T
    facing = np.arctan2(mean(strength * np.sin(2 * angle)), mean(strength * np.cos(2 * angle))) / 2
    normal = np.column_stack([np.cos(facing), np.sin(facing)])
    cos, sin = normal[labels].T
    length = np.sqrt(12 * mean((y * cos - x * sin) ** 2) + 1)
    straight = np.sqrt(mean((x * cos + y * sin) ** 2)) < WOBBLE + 0.008 * length
    strokes = Strokes(centre, normal, length, mean(strength))[straight & (count >= FEWEST_PIXELS)]
    return strokes[np.argsort(-strokes.strength * np.sqrt(np.minimum(strokes.length, 12)))]


def _ridge_points(smooth: np.ndarray, pixels: np.ndarray, sign: int) -> tuple[np.ndarray, ...]:
    """Those of the pixels that hold a line's crest, with its exact place, normal and curvature.

    This is Steger's test: across the line, the slope must vanish inside the pixel.
    """
    width, flat = smooth.shape[1], smooth.ravel()

    def at(right: int, down: int) -> np.ndarray:
        return np.asarray(sign * flat[pixels + (down * width + right)])

    middle, left, right, up, down = at(0, 0), at(-1, 0), at(1, 0), at(0, -1), at(0, 1)
    xx, yy = left + right - 2 * middle, up + down - 2 * middle
    xy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4
    spread = np.hypot((xx - yy) / 2, xy)
    across, along = (xx + yy) / 2 + spread, (xx + yy) / 2 - spread
    angle = np.arctan2(2 * xy, xx - yy) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    shift = ((left - right) * cos + (up - down) * sin) / (2 * across)
    keep = (np.abs(shift) < 0.75) & (np.abs(along) < 0.5 * across)
    pixels, shift = pixels[keep], shift[keep]
    points = np.column_stack(
        [pixels % width + shift * cos[keep], pixels // width + shift * sin[keep]]
    )
    return pixels, points, angle[keep], across[keep]


def _joined(pixels: np.ndarray, angle: np.ndarray, width: int) -> np.ndarray:
    """A label for each pixel, shared by neighbours that run the same way."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    links = []
    for step in (1, width - 1, width, width + 1):
        other = np.minimum(np.searchsorted(pixels, pixels + step), len(pixels) - 1)
        first = np.flatnonzero(pixels[other] == pixels + step)
        first = first[np.abs(np.sin(angle[first] - angle[other[first]])) < np.sin(BEND)]
        links.append(np.array([first, other[first]]))
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(pixels),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])
