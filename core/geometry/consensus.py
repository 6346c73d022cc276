"""One outline from those of several readers."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline, valid_area

GRID = 768
"""Cells along the longer side of the grid on which a tied border is placed."""
STAPLE_TOLERANCE, STAPLE_ROUNDS = 1e-7, 10_000


def majority(outlines: Sequence[Outline]) -> Outline:
    """What more than half of the outlines cover. Where the vote is tied, the border lies midway.

    A separate part that just half of them drew has no midway, and is left out.
    """
    covered = [MultiPolygon()] * (len(outlines) // 2 + 1)  # covered[n]: by more than n so far
    for outline in outlines:
        gained = [outline.shape, *(valid_area(area & outline.shape) for area in covered[:-1])]
        covered = [area | more for area, more in zip(covered, gained, strict=True)]
    won = outlines[0].with_shape(covered[-1])
    if len(outlines) % 2 or won.is_empty:
        return won
    return _midway(won, won.with_shape(covered[-2]))


def staple(outlines: Sequence[Outline]) -> Outline:
    """The pixels that STAPLE finds more likely lesion than not (Warfield, Zou and Wells, 2004).

    It weighs each reader by the sensitivity and specificity that it estimates for them on this
    image. As in ITK, the prior is the readers' mean share of the whole image.
    """
    width, height = size = outlines[0].size
    starts, lengths, votes = _stretches(outlines)
    if not len(starts):
        return Outline.empty(size)
    patterns, kinds = np.unique(votes, axis=0, return_inverse=True)
    pixels = np.bincount(kinds.ravel(), lengths)
    chances = _lesion_chances(
        np.vstack([patterns, np.zeros(len(outlines), bool)]),
        np.append(pixels, width * height - pixels.sum()),
    )
    kept = chances[kinds.ravel()] > 0.5
    rows, columns = np.divmod(starts[kept], width + 1)
    return Outline.from_mask(
        raster.fill(np.column_stack([rows, columns, columns + lengths[kept]]), size)
    )


def _midway(inner: Outline, outer: Outline) -> Outline:
    """What is nearer to `inner` than to the skin around `outer`."""
    bounds = np.reshape(outer.shape.bounds, (2, 2))
    scale = min(GRID / np.ptp(bounds, axis=0).max(), 2.0)
    corner, far = np.clip(bounds + np.array([[-2], [2]]) / scale, 0, outer.size)
    width, height = np.maximum((far - corner) * scale, 1).astype(int).tolist()

    def on_grid(shape: Geometry) -> np.ndarray:
        starts, ends = ((points - corner) * scale for points in raster.segments(shape))
        return raster.fill(raster.runs(starts, ends, (width, height)), (width, height))

    beyond_inner, within_outer = ~on_grid(inner.shape), on_grid(outer.shape)
    if within_outer.all():  # the picture's edge is then the only border that it has
        within_outer[[0, -1]] = within_outer[:, [0, -1]] = False
    to_skin, to_inner = (
        cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for mask in (within_outer, beyond_inner)
    )
    lead = cv2.GaussianBlur(np.clip(to_skin - to_inner, -8, 8), (0, 0), 1)
    traced = shapely.transform(raster.level_set(lead), lambda points: points / scale + corner)
    return inner.with_shape(valid_area(valid_area(traced) & outer.shape) | inner.shape)


def _stretches(outlines: Sequence[Outline]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The runs of pixels that some reader covers and on which no vote changes.

    Returns their starts, as row × (width + 1) + column, their lengths, and each reader's vote.
    """
    stride = outlines[0].size[0] + 1
    edges = [(o.runs[:, :1] * stride + o.runs[:, 1:]).ravel() for o in outlines]
    cuts = np.unique(np.concatenate(edges))
    votes = np.column_stack([np.searchsorted(own, cuts[:-1], "right") % 2 == 1 for own in edges])
    covered = votes.any(axis=1)
    return cuts[:-1][covered], np.diff(cuts)[covered], votes[covered]


def _lesion_chances(votes: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Expectation and maximisation, over patterns of votes with their numbers of pixels."""
    chances = votes.mean(axis=1)
    prior = np.average(chances, weights=pixels)
    skills = np.zeros((2, votes.shape[1]))
    for _ in range(STAPLE_ROUNDS if prior < 1 else 0):
        lesion, skin, before = pixels * chances, pixels * (1 - chances), skills
        skills = np.array([lesion @ votes / lesion.sum(), skin @ ~votes / skin.sum()]).clip(0, 1)
        sensitivity, specificity = skills
        if_lesion = prior * np.where(votes, sensitivity, 1 - sensitivity).prod(axis=1)
        if_skin = (1 - prior) * np.where(votes, 1 - specificity, specificity).prod(axis=1)
        chances = if_lesion / np.maximum(if_lesion + if_skin, np.finfo(float).tiny)
        if np.abs(skills - before).max() < STAPLE_TOLERANCE:
            break
    return np.asarray(chances)
