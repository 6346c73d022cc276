"""The pixels that outlines cover and share, counted without drawing their masks."""

import numpy as np

from dermotrace.core.geometry.outline import Outline


def pixel_count(outline: Outline) -> int:
    return int((outline.runs[:, 2] - outline.runs[:, 1]).sum())


def shared_pixels(one: Outline, other: Outline) -> int:
    """For two outlines on one image."""
    if not (len(one.runs) and len(other.runs)):
        return 0
    ours, theirs = (o.runs[:, :1] * o.size[0] + o.runs[:, 1:] for o in (one, other))
    # With the rows laid end to end, this is how many of the other's pixels lie before each end.
    lengths = theirs[:, 1] - theirs[:, 0]
    before = np.cumsum(lengths) - lengths
    run = np.maximum(np.searchsorted(theirs[:, 0], ours, "right") - 1, 0)
    counted = before[run] + np.clip(ours - theirs[run, 0], 0, lengths[run])
    return int((counted[:, 1] - counted[:, 0]).sum())


def share_of(outline: Outline, whole: Outline) -> float | None:
    """How much of `whole` it covers. None if that is empty."""
    return shared_pixels(outline, whole) / total if (total := pixel_count(whole)) else None


def dice_of(one: Outline, other: Outline) -> float:
    """The same as `compare` gives for their masks, but quick for hundreds of patches."""
    total = pixel_count(one) + pixel_count(other)
    return 2 * shared_pixels(one, other) / total if total else 1.0
