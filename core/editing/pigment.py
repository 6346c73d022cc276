"""Telling a lesion's colour from the skin's, on a grid round its outline."""

import cv2
import numpy as np

from dermotrace.core.editing.distance_field import Grid
from dermotrace.core.picture import Pixels

COARSE = 48
"""Cells along the grid on which the local colours are averaged."""


def colours(grid: Grid, pixels: Pixels) -> Pixels:
    """The picture at the grid's cells. `pixels` are the whole image, at any size."""
    scale = np.divide(pixels.shape[1::-1], grid.size)
    low = np.floor(grid.origin * scale).astype(int)
    high = np.maximum(np.ceil((grid.origin + grid.counts * grid.steps) * scale), low + 1)
    if (stride := int(0.5 * grid.cell * scale.mean())) < 1:
        return grid.resample(pixels)
    crop = pixels[low[1] : int(high[1]) : stride, low[0] : int(high[0]) : stride]
    return np.asarray(cv2.resize(crop, grid.counts.tolist(), interpolation=cv2.INTER_AREA))


def pigment(
    colours: Pixels, inside: np.ndarray, outside: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """How much each cell looks like the lesion nearby, and how far the two colours are apart.

    The first is 0.5 for the colour of the cells marked `inside`, and -0.5 for those `outside`,
    both averaged over about `reach` of the grid's longer side. The second is in RGB levels.
    """
    image, size = colours.astype(np.float32), colours.shape[1::-1]
    coarse = [max(round(n * COARSE / max(size)), 2) for n in size]
    lesion, skin = (_local_mean(image, where, coarse, reach) for where in (inside, outside))
    gap = lesion - skin
    contrast = np.linalg.norm(gap, axis=2)
    weights = gap / (contrast[..., None] ** 2 + 1)
    offset = (weights * (lesion + skin) / 2).sum(axis=2)
    likeness = np.einsum("yxc,yxc->yx", image, cv2.resize(weights, size))
    return likeness - cv2.resize(offset, size), cv2.resize(contrast, size)


def _local_mean(
    image: np.ndarray, where: np.ndarray, coarse: list[int], reach: float
) -> np.ndarray:
    planes = cv2.copyTo(cv2.merge([image, np.ones_like(where, np.float32)]), where.view(np.uint8))
    small = cv2.resize(planes, coarse, interpolation=cv2.INTER_AREA)
    # Far from any marked cell, the mean of them all takes over.
    sums = cv2.GaussianBlur(small, (0, 0), reach * COARSE) + 0.02 * small.mean(axis=(0, 1))
    return sums[..., :3] / (sums[..., 3:] + np.float32(1e-9))
