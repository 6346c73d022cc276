"""Scoring a model on held-out samples, and choosing its threshold there."""

from collections.abc import Sequence

import numpy as np

from dermotrace.models.card import Card
from dermotrace.models.preprocess import Run, logit_map, resized
from dermotrace.models.training.samples import Sample

THRESHOLDS = np.arange(-2, 2.01, 0.1).round(1)
FEWEST_DRAWN = 30


def jaccard_curve(
    logits: np.ndarray, truth: np.ndarray, levels: np.ndarray = THRESHOLDS
) -> np.ndarray:
    """Jaccard of what is above each level."""
    union = truth.sum() + _above(logits[~truth], levels)
    return np.where(union, _above(logits[truth], levels) / np.maximum(union, 1), 1)


def unbiased_threshold(run: Run, card: Card, samples: Sequence[Sample]) -> tuple[float, float]:
    """The threshold at which the median outline has its mask's area, and the mean Jaccard there.

    Our users draw by hand, so masks that a program traced set the size only if few were drawn.
    Every sample counts the same towards the Jaccard.
    """
    jaccards, ratios = [], []
    for sample in samples:
        image, mask = sample.load()
        logits, truth = resized(logit_map(run, image, card), *mask.shape), mask > 127
        jaccards.append(jaccard_curve(logits, truth))
        ratios.append((_above(logits.ravel(), THRESHOLDS) + 1) / (truth.sum() + 1))
    drawn = [ratio for ratio, sample in zip(ratios, samples, strict=True) if not sample.traced]
    bias = np.abs(np.log(np.median(drawn if len(drawn) >= FEWEST_DRAWN else ratios, axis=0)))
    # The slight pull to zero keeps a flat curve from giving an extreme threshold.
    best = int((bias + 1e-3 * THRESHOLDS**2).argmin())
    return float(THRESHOLDS[best]), float(np.mean(jaccards, axis=0)[best])


def _above(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return values.size - np.searchsorted(np.sort(values), levels, "right")
