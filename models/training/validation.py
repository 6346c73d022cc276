"""Scoring a model on held-out samples, and choosing its threshold there."""

from collections.abc import Sequence

import numpy as np

from dermotrace.models.card import Card
from dermotrace.models.preprocess import Run, logit_map, resized
from dermotrace.models.training.samples import Sample

THRESHOLDS = np.arange(-2, 2.01, 0.1).round(1)
FEWEST_DRAWN = 30
MOST_BIAS = 0.015
"""How far the median outline's area may be from its mask's."""


def jaccard_curve(
    logits: np.ndarray, truth: np.ndarray, levels: np.ndarray = THRESHOLDS
) -> np.ndarray:
    """Jaccard of what is above each level."""
    union = truth.sum() + _above(logits[~truth], levels)
    return np.where(union, _above(logits[truth], levels) / np.maximum(union, 1), 1)


def unbiased_threshold(run: Run, card: Card, samples: Sequence[Sample]) -> tuple[float, float]:
    """The best threshold that gives the median outline its mask's area, and the Jaccard there.

    Our users draw by hand, so masks that a program traced choose it only if few were drawn.
    Every sample counts the same towards the mean Jaccard that is returned.
    """
    jaccards, ratios = [], []
    for sample in samples:
        image, mask = sample.load()
        logits, truth = resized(logit_map(run, image, card), *mask.shape), mask > 127
        jaccards.append(jaccard_curve(logits, truth))
        ratios.append((_above(logits.ravel(), THRESHOLDS) + 1) / (truth.sum() + 1))
    drawn = np.array([not sample.traced for sample in samples])
    drawn |= drawn.sum() < FEWEST_DRAWN
    bias = np.abs(np.log(np.median(np.array(ratios)[drawn], axis=0)))
    # The slight pull to zero keeps a flat curve from giving an extreme threshold.
    scores = np.array(jaccards)[drawn].mean(axis=0) - 1e-4 * THRESHOLDS**2
    best = int(np.where(bias <= max(MOST_BIAS, bias.min()), scores, -1).argmax())
    return float(THRESHOLDS[best]), float(np.mean(jaccards, axis=0)[best])


def _above(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return values.size - np.searchsorted(np.sort(values), levels, "right")
