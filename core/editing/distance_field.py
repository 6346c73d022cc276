"""An outline as a field on a small grid around it: positive inside, zero on the border."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely import Geometry

from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, valid_area
from dermotrace.core.picture import Mask, Pixels, Size

CELLS = 128
FINER = 3
"""Distances are measured on a grid that is this many times finer, and then averaged."""
EVERYWHERE = 0.2
"""The part of a correction that is the same all round, so that one click can tighten it all."""


@dataclass(frozen=True, eq=False)
class Guide:
    """What may guide an edit, each covering the whole frame at any resolution.

    `logits` are the model's, zero on its own border.
    """

    pixels: Pixels | None = None
    logits: np.ndarray | None = None


class Grid:
    """Square cells over a box in the image, with `cells` of them along its longer side."""

    def __init__(self, low: np.ndarray, high: np.ndarray, size: Size, cells: int = CELLS) -> None:
        self.size = size
        self.origin = np.clip(low, 0, np.subtract(size, 1))
        extent = np.maximum(np.minimum(high, size) - self.origin, 1)
        self.counts = np.maximum(np.round(cells * extent / extent.max()), 4).astype(int)
        self.steps = extent / self.counts
        self.cell = float(self.steps.mean())
        self.x, self.y = (
            (start + (np.arange(count) + 0.5) * step).astype(np.float32)
            for start, count, step in zip(self.origin, self.counts, self.steps, strict=True)
        )

    def mask(self, outline: Outline, finer: int = 1) -> Mask:
        """The cells inside an outline, each cell being split into `finer` × `finer`."""
        edges = ((p - self.origin) * finer / self.steps for p in raster.segments(outline.shape))
        size = (int(finer * self.counts[0]), int(finer * self.counts[1]))
        return raster.fill(raster.runs(next(edges), next(edges), size), size)

    def signed_distance(self, outline: Outline, finer: int = FINER) -> np.ndarray:
        """In image pixels. Where the image's edge cuts a lesion off, that is no border."""
        mask = self.mask(outline, finer)
        distance = depth(np.pad(mask, 1))[1:-1, 1:-1] if mask.all() else depth(mask)
        coarse = cv2.resize(distance, self.counts.tolist(), interpolation=cv2.INTER_AREA)
        return coarse * np.float32(self.cell / finer)

    def resample(self, frame: np.ndarray) -> np.ndarray:
        """A map of the whole image, at the grid's cells."""
        scale = np.divide(frame.shape[1::-1], self.size)
        shift = (self.origin + self.steps / 2) * scale - 0.5
        matrix = np.column_stack([np.diag(self.steps * scale), shift])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            frame, matrix, self.counts.tolist(), None, flags, cv2.BORDER_REPLICATE
        )

    def sample(self, field: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The field's values at N×2 image points."""
        cells = ((points - self.origin) / self.steps - 0.5).astype(np.float32)
        return cv2.remap(field, cells[None], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]

    def distances(self, points: np.ndarray) -> np.ndarray:
        """From each cell to each of N×2 points: rows × columns × N."""
        x, y = points.astype(np.float32).T
        return np.sqrt((self.x[:, None] - x) ** 2 + ((self.y[:, None] - y) ** 2)[:, None])

    def trace(self, field: np.ndarray) -> Geometry:
        """Where a field is positive, as a shape in the image."""
        return valid_area(
            shapely.transform(raster.level_set(field), lambda p: self.origin + p * self.steps)
        )


def depth(mask: Mask) -> np.ndarray:
    """Each pixel's distance from a mask's border, positive inside. The frame is no border."""
    inward, outward = (
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for side in (mask, ~mask)
    )
    return np.clip(np.where(mask, inward - 0.5, 0.5 - outward), -sum(mask.shape), sum(mask.shape))


def steered(distance: np.ndarray, evidence: np.ndarray, cell: float, steepest: float) -> np.ndarray:
    """How `evidence` differs from its value on the nearby border, as a field with the same border.

    It is flat where the evidence is, so added to the distance it lets the outline move freely
    there and holds it where the evidence falls sharply. Its slope is at most `steepest`.
    """
    near = np.exp(-((distance / cell) ** 2)) + np.float32(1e-6)
    small = [cv2.resize(m, (32, 32), interpolation=cv2.INTER_AREA) for m in (near * evidence, near)]
    total, weight = (cv2.GaussianBlur(m, (0, 0), 3) for m in small)
    level = cv2.resize(total / weight, distance.shape[::-1])
    side = np.sign(distance)
    return side * np.clip(side * (evidence - level), 0, steepest * np.abs(distance))


def corrected(grid: Grid, field: np.ndarray, anchors: np.ndarray, reach: float) -> np.ndarray:
    """The field plus the likeliest smooth correction that makes it zero at the anchors."""

    def kernel(distances: np.ndarray) -> np.ndarray:
        scaled = distances / np.float32(reach)
        return EVERYWHERE + (1 + scaled / 2) * np.exp(-scaled)

    between = kernel(np.linalg.norm(anchors[:, None] - anchors, axis=2))
    weights = np.linalg.solve(between + 1e-4 * np.eye(len(anchors)), -grid.sample(field, anchors))
    return field + kernel(grid.distances(anchors)) @ weights.astype(np.float32)


def round_shape(grid: Grid, spots: np.ndarray) -> np.ndarray:
    """The signed distance to a circle around the points: the best guess from them alone."""
    centre = (spots.min(axis=0) + spots.max(axis=0) + 2 * spots.mean(axis=0)) / 4
    return (
        np.float32(np.linalg.norm(spots - centre, axis=1).mean())
        - grid.distances(centre[None])[..., 0]
    )
