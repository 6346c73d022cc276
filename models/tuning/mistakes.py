"""Outlines that look like accidents: inverted, or on the wrong image."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from dermotrace.core.editing.distance_field import depth
from dermotrace.core.picture import Mask, Pixels
from dermotrace.models.preprocess import resized
from dermotrace.models.training.samples import Sample

INVERTED = "It covers the skin and leaves out the lesion. Is it inverted?"
ELSEWHERE = "It does not follow anything in the picture. Is it another image's?"
SHAPE = (96, 128)
UNCHANGED = 0.95
AGREES = 0.6
"""Jaccard with the model, allowing for the reader's usual margin, that needs no more proof."""
FOLLOWS = 0.8
"""The share of the model's own contrast at which an outline counts as following something real."""


def find_mistakes(samples: Sequence[Sample], proposed: Sequence[Mask]) -> list[str]:
    """For each sample, why it looks wrong, or "". `proposed` are the base model's masks.

    Disagreeing with the model is not enough, as the model may have missed the lesion. The
    outline must also have much less contrast with the skin around it than the model's has.
    """
    pairs = [[resized(plane, *SHAPE) for plane in sample.load()] for sample in samples]
    drawn = [mask > 127 for _, mask in pairs]
    models = [resized(mask.astype(np.uint8) * 255, *SHAPE) > 127 for mask in proposed]
    # A proposal that was accepted as it stood says nothing about the reader's own margin.
    own = [(a, b) for a, b in zip(drawn, models, strict=True) if 0 < _jaccard(a, b) < UNCHANGED]
    ratios = [a.sum() / b.sum() for a, b in own]
    margin = float(np.clip(np.median(ratios), 0.4, 2.5)) if ratios else 1.0
    return list(map(partial(_judge, margin=margin), (image for image, _ in pairs), drawn, models))


def _judge(image: Pixels, drawn: Mask, model: Mask, margin: float) -> str:
    if not drawn.any():
        return ""
    rim = np.concatenate([drawn[0], drawn[-1], drawn[:, 0], drawn[:, -1]]).mean()
    if rim > 0.6 and (
        _jaccard(~drawn, model) > _jaccard(drawn, model) or (rim > 0.98 and not drawn.all())
    ):
        return INVERTED
    if (
        not model.any()
        or max(_jaccard(drawn, model), _jaccard(drawn, _grown(model, margin))) > AGREES
    ):
        return ""
    lab = cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return "" if _contrast(lab, drawn) >= FOLLOWS * _contrast(lab, model) else ELSEWHERE


def _jaccard(a: Mask, b: Mask) -> float:
    return float((a & b).sum() / max((a | b).sum(), 1))


def _grown(mask: Mask, ratio: float) -> Mask:
    """With an even margin that multiplies its area by `ratio`."""
    inside = depth(mask)
    return np.asarray(inside >= np.quantile(inside, max(1 - ratio * mask.mean(), 0)))


def _contrast(lab: np.ndarray, mask: Mask) -> float:
    """How far the colour just inside the border is from that just outside, against their spread."""
    deep, band = depth(mask), max(0.5 * np.sqrt(mask.sum() / np.pi), 2)
    inside, outside = lab[mask & (deep <= band)], lab[~mask & (deep >= -band)]
    if not len(inside) or not len(outside):
        return 0.0
    gap = np.linalg.norm(np.median(inside, axis=0) - np.median(outside, axis=0))
    return float(gap / (2 + np.sqrt(inside.var(axis=0).sum() + outside.var(axis=0).sum())))
