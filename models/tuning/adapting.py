"""Fitting a model to a reader's outlines: its threshold and margin, and then its weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from dermotrace.core.editing.calibration import error_table, fit
from dermotrace.core.editing.distance_field import depth
from dermotrace.core.geometry.framing import Frame
from dermotrace.core.geometry.outline import Outline
from dermotrace.models.card import Card
from dermotrace.models.model import Model
from dermotrace.models.preprocess import CLOSEST, logit_map
from dermotrace.models.segmenter import Segmenter
from dermotrace.models.training.loop import Loop, Step
from dermotrace.models.training.recipe import load_recipe
from dermotrace.models.training.samples import Sample

MOST_CALIBRATED = 48
BACK_TO_START = 0.1
"""The share of the way that the trained weights are moved back, against overfitting."""
GPU_EPOCHS = 120
RATE_SHARES = {"msfnet": 1.0, "dinov2": 0.3, "ddn": 0.1}


def adapt(
    start: Segmenter,
    samples: Sequence[Sample],
    seconds: float,
    watch: Callable[[Step], None],
    *,
    again: bool = False,
) -> Segmenter:
    """A copy of a model, fitted to the samples in at most about `seconds` of training.

    The threshold and the margin take up what they can first, so the weights need move only a
    little, which keeps the model from forgetting. `again` goes on, more gently, from a model that
    this function has made.
    """
    card = start.card if again else calibrated(start, samples)
    recipe, strength = load_recipe("finetune"), 0.5 if again else 1.0
    views = [_without_margin(view, card.margin) for view in _views(samples, card)]
    epochs = recipe.epochs if start.device == "cpu" else GPU_EPOCHS
    recipe = replace(
        recipe,
        size=card.size,
        rate=strength * RATE_SHARES[card.arch] * recipe.rate,
        epochs=strength * epochs * len(samples) / len(views),
    )
    network = start.model.copy().network
    torch.manual_seed(0)
    for step in Loop(
        network, views, recipe, start.place, seconds=seconds, threshold=card.threshold
    ):
        watch(step)
    original = start.model.network.own_weights()
    for name, weight in network.cpu().eval().own_weights().items():
        if weight.is_floating_point():
            weight.lerp_(original[name], BACK_TO_START)
    trained = Segmenter(Model(network, card), start.place)
    trained.card = trained.model.card = calibrated(trained, samples)
    return trained


def calibrated(segmenter: Segmenter, samples: Sequence[Sample]) -> Card:
    """The model's card, with the threshold and the margin that fit the samples best."""
    card, tables, weights = segmenter.card, [], []
    for sample in samples[:: 1 + (len(samples) - 1) // MOST_CALIBRATED]:
        image, mask = sample.load()
        if not (outline := Outline.from_mask(mask > 127)).is_empty:
            logits = logit_map(segmenter.run, image, card) - np.float32(card.threshold)
            tables.append(np.maximum(error_table(logits, outline), 1 - sample.cap))
            weights.append(sample.weight)
    if not tables:
        return card
    shift, margin = fit(tables, weights)
    return replace(card, threshold=round(card.threshold + shift, 2), margin=margin)


def _views(samples: Sequence[Sample], card: Card) -> list[Sample]:
    """The samples, and the close-ups of small lesions that the model will also be shown in use."""
    views = list(samples)
    for sample in samples if card.zoom else ():
        planes = np.dstack(sample.load())
        frame = Frame.around_mask(planes[..., 3] > 127, card.context, CLOSEST)
        if frame.side < card.widest:
            views.append(replace(sample, source=planes[frame.slices(planes.shape)]))
    return views


def _without_margin(sample: Sample, margin: float) -> Sample:
    """The sample with the mask that the network must give for the margin to do the rest."""
    image, mask = sample.load()
    inset = margin / (1 + margin) * np.sqrt(np.count_nonzero(mask > 127) / np.pi)
    target = np.clip(depth(mask > 127) - inset + 0.5, 0, 1) * 255
    return replace(sample, source=np.dstack([image, target.astype(np.uint8)]))
