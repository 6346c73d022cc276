"""How well one mask agrees with a reference."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike

from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.picture import Mask, Spacing

FAILURE = 0.65
"""ISIC counts a Jaccard index under this as a failure, and as 0 in the thresholded index."""


@dataclass(frozen=True)
class Scores:
    """Ratios run from 0 to 1. Distances are in `unit`, and None if just one mask is empty."""

    dice: float
    jaccard: float
    thresholded_jaccard: float
    precision: float
    recall: float
    assd: float | None
    hd95: float | None
    unit: str

    def as_dict(self) -> dict[str, float | str | None]:
        return asdict(self)


def compare(mask: ArrayLike, reference: ArrayLike, spacing: Spacing | None = None) -> Scores:
    """Score a mask against a reference mask.

    A border is a mask minus its 4-connected erosion. ASSD is the mean, and HD95 the 95th
    percentile, of the distances in both directions pooled.

    Parameters
    ----------
    mask, reference
        Height × width arrays of one shape, nonzero on the lesion.
    spacing
        Millimetres per pixel along x and y. Without it, distances are in pixels.

    Returns
    -------
    Scores
        Two empty masks agree perfectly. If just one is empty, the distances are None.

    Examples
    --------
    >>> compare([[1, 1, 0]], [[0, 1, 1]]).dice
    0.5
    """
    ours, theirs = np.asarray(mask, dtype=bool), np.asarray(reference, dtype=bool)
    if ours.shape != theirs.shape or ours.ndim != 2:
        raise ValueError(f"Masks must be 2-D and alike, but are {ours.shape} and {theirs.shape}.")
    our_box, their_box = raster.bounds(ours), raster.bounds(theirs)
    found, wanted = int(np.count_nonzero(ours[our_box])), int(np.count_nonzero(theirs[their_box]))
    unit = "mm" if spacing else "px"
    if not found and not wanted:
        return Scores(1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, unit)
    if not found or not wanted:
        return Scores(0.0, 0.0, 0.0, 0.0, 0.0, None, None, unit)
    shared = int(np.count_nonzero(ours[our_box] & theirs[our_box]))
    jaccard = shared / (found + wanted - shared)
    step = (spacing or (1.0, 1.0))[::-1]
    a, b = (
        (border_points(m[box]) + [side.start for side in box]) * step
        for m, box in ((ours, our_box), (theirs, their_box))
    )
    distances = np.concatenate([nearest_distances(a, b), nearest_distances(b, a)])
    return Scores(
        dice=2 * shared / (found + wanted),
        jaccard=jaccard,
        thresholded_jaccard=jaccard if jaccard >= FAILURE else 0.0,
        precision=shared / found,
        recall=shared / wanted,
        assd=float(distances.mean()),
        hd95=float(np.percentile(distances, 95)),
        unit=unit,
    )


def compare_outlines(
    outline: Outline, reference: Outline, spacing: Spacing | None = None
) -> Scores:
    """`compare` on the full-size masks, of which only the part around the outlines is drawn."""
    both = np.vstack([outline.runs, reference.runs])
    top, left, _ = both.min(axis=0, initial=max(outline.size))
    bottom, _, right = both.max(axis=0, initial=0)
    size = max(int(right - left), 1), max(int(bottom - top) + 1, 1)
    ours, theirs = (raster.fill(o.runs - (top, left, left), size) for o in (outline, reference))
    return compare(ours, theirs, spacing)


def border_points(mask: Mask) -> np.ndarray:
    """The indices of the lesion's pixels that have a neighbour outside it along some axis."""
    core = (slice(1, -1),) * mask.ndim
    inner = np.zeros_like(mask)
    inner[core] = mask[core]
    for axis in range(mask.ndim):
        for side in (slice(2, None), slice(None, -2)):
            inner[core] &= mask[(*core[:axis], side, *core[axis + 1 :])]
    inner ^= mask
    return np.column_stack(np.unravel_index(np.flatnonzero(inner), mask.shape))


def nearest_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree  # a quarter of a second that the first picture need not wait

    return np.asarray(KDTree(others, leafsize=64, balanced_tree=False).query(points)[0])
