"""How well one mask agrees with a reference."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dermotrace.core.geometry import raster
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.geometry.overlap import shared_pixels
from dermotrace.core.picture import Mask, Spacing

if TYPE_CHECKING:
    from scipy.spatial import KDTree

FAILURE = 0.65
"""ISIC counts a Jaccard index under this as a failure, and as 0 in the thresholded index."""


@dataclass(frozen=True, slots=True)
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
        return {field.name: getattr(self, field.name) for field in fields(self)}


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
    one, other = (
        _Region(pixels[box], (box[0].start, box[1].start), spacing)
        for pixels, box in ((ours, our_box), (theirs, their_box))
    )
    return one.scores(other, int(np.count_nonzero(ours[our_box] & theirs[our_box])))


def compare_outlines(
    outline: Outline, reference: Outline, spacing: Spacing | None = None
) -> Scores:
    """`compare` on the full-size masks, of which only the part around the outlines is drawn."""
    return Comparable(outline, spacing).against(Comparable(reference, spacing))


class Comparable:
    """An outline made ready for `compare_outlines`, for one that is compared with several."""

    def __init__(self, outline: Outline, spacing: Spacing | None = None) -> None:
        top, left, _ = outline.runs.min(axis=0, initial=max(outline.size))
        bottom, _, right = outline.runs.max(axis=0, initial=0)
        size = max(right - left, 0), max(bottom - top + 1, 0)
        pixels = raster.fill(outline.runs - (top, left, left), size)
        self._outline, self._region = outline, _Region(pixels, (top, left), spacing)

    def against(self, reference: "Comparable") -> Scores:
        shared = shared_pixels(self._outline, reference._outline)
        return self._region.scores(reference._region, shared)


class _Region:
    """A mask's count of pixels and its border, from the part of it that begins at `corner`."""

    def __init__(self, part: Mask, corner: tuple[int, int], spacing: Spacing | None) -> None:
        self.count, self.unit = int(np.count_nonzero(part)), "mm" if spacing else "px"
        self.border = point_tree((border_points(part) + corner) * (spacing or (1.0, 1.0))[::-1])

    def scores(self, reference: "_Region", shared: int) -> Scores:
        found, wanted = self.count, reference.count
        if not found and not wanted:
            return Scores(1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, self.unit)
        if not found or not wanted:
            return Scores(0.0, 0.0, 0.0, 0.0, 0.0, None, None, self.unit)
        jaccard = shared / (found + wanted - shared)
        ours, theirs = self.border, reference.border
        distances = np.concatenate([theirs.query(ours.data)[0], ours.query(theirs.data)[0]])
        return Scores(
            dice=2 * shared / (found + wanted),
            jaccard=jaccard,
            thresholded_jaccard=jaccard if jaccard >= FAILURE else 0.0,
            precision=shared / found,
            recall=shared / wanted,
            assd=float(distances.mean()),
            hd95=float(np.percentile(distances, 95)),
            unit=self.unit,
        )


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


def point_tree(points: np.ndarray) -> "KDTree":
    """For finding the nearest of the points."""
    from scipy.spatial import KDTree  # a quarter of a second that the first picture need not wait

    return KDTree(points, leafsize=32, balanced_tree=False)
