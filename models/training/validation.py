"""Scoring a model on held-out samples, and choosing its threshold there."""

from collections.abc import Sequence

import numpy as np

from dermotrace.models.card import Card
from dermotrace.models.training.samples import Sample
from dermotrace.models.views import Run, logit_map, resized

THRESHOLDS = np.arange(-3, 3.01, 0.25)
TRACED_SHARE = 0.25
"""Our users draw by hand, so traced masks count for a quarter of a score, however many they are."""


def jaccards(run: Run, card: Card, samples: Sequence[Sample]) -> np.ndarray:
    """Jaccard for each sample (rows) at each of `THRESHOLDS` (columns)."""
    rows = []
    for sample in samples:
        image, mask = sample.load()
        rows.append(jaccard_curve(resized(logit_map(run, image, card), *mask.shape), mask > 127))
    return np.array(rows)


def jaccard_curve(
    logits: np.ndarray, truth: np.ndarray, levels: np.ndarray = THRESHOLDS
) -> np.ndarray:
    """Jaccard of what is above each level."""

    def above(values: np.ndarray) -> np.ndarray:
        return values.size - np.searchsorted(np.sort(values), levels, "right")

    union = truth.sum() + above(logits[~truth])
    return np.where(union, above(logits[truth]) / np.maximum(union, 1), 1)


def best_threshold(run: Run, card: Card, samples: Sequence[Sample]) -> tuple[float, float, float]:
    """The best threshold, the style-balanced Jaccard there, and the plain mean Jaccard."""
    table = jaccards(run, card, samples)
    traced = np.array([sample.traced for sample in samples])
    weights = np.where(
        traced, TRACED_SHARE / max(traced.sum(), 1), (1 - TRACED_SHARE) / max((~traced).sum(), 1)
    )
    scores = np.average(table, axis=0, weights=weights)
    # The slight pull to zero keeps a flat curve from giving an extreme threshold.
    best = int((scores - 1e-3 * THRESHOLDS**2).argmax())
    return float(THRESHOLDS[best]), float(scores[best]), float(table[:, best].mean())
