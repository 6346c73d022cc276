"""Fitting a model's threshold and margin to a reader, which needs no training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dermotrace.core.editing.distance_field import depth
from dermotrace.models.card import Card
from dermotrace.models.preprocess import Run, logit_map, resized, working_copy
from dermotrace.models.training.samples import Sample
from dermotrace.models.training.validation import jaccard_curve

SHIFTS = np.arange(-2, 2.1, 0.5)
MARGINS = np.arange(-0.45, 0.51, 0.025)
MOST_SAMPLES, SIDE = 64, 192


def calibrated(run: Run, card: Card, samples: Sequence[Sample]) -> Card:
    """The card with the pair that the check would like best, leaning slightly to no change."""
    few = samples[:: 1 + (len(samples) - 1) // MOST_SAMPLES]
    table = np.zeros((len(SHIFTS), len(MARGINS)))
    for sample in few:
        image, mask = sample.load()
        truth = working_copy(mask, SIDE) > 127
        logits = resized(logit_map(run, image, card), *truth.shape) - card.threshold
        for row, shift in zip(table, SHIFTS, strict=True):
            if (area := np.count_nonzero(logits > shift)) and truth.any():
                curve = jaccard_curve(
                    depth(logits > shift) / np.sqrt(area / np.pi), truth, -MARGINS
                )
                row += np.minimum(2 * curve / (1 + curve), sample.cap)
    scores = table / len(few) - 1e-3 * SHIFTS[:, None] ** 2 - 0.01 * np.abs(MARGINS)
    shift, margin = np.unravel_index(scores.argmax(), scores.shape)
    return replace(
        card,
        threshold=card.threshold + float(SHIFTS[shift]),
        margin=round(float(MARGINS[margin]), 3),
    )


def without_margin(sample: Sample, margin: float) -> Sample:
    """The sample with the mask that the network must give for the margin to do the rest."""
    image, mask = sample.load()
    inset = margin / (1 + margin) * np.sqrt(np.count_nonzero(mask > 127) / np.pi)
    target = np.clip(depth(mask > 127) - inset + 0.5, 0, 1) * 255
    return replace(sample, source=np.dstack([image, target.astype(np.uint8)]))
