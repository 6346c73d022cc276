"""One model against another, on outlines that neither was trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dermotrace.core.geometry.framing import Frame
from dermotrace.core.geometry.metrics import compare
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import drawing
from dermotrace.core.picture import Mask
from dermotrace.core.wording import counted
from dermotrace.models.preprocess import resized
from dermotrace.models.segmenter import Segmenter
from dermotrace.models.training.samples import Sample
from dermotrace.models.tuning.outcome import Example, Outcome

EXAMPLES = 4
LEAST_GAIN = 1e-3
ORDINARY_CHANGE = 0.05
"""One image may always count for this much Dice, however little the others changed."""
WEIGHED = " (counting corrected outlines most, and all close matches as equal)"


def proposed_mask(segmenter: Segmenter, sample: Sample) -> Mask:
    """What a model draws on a sample's image."""
    return segmenter.propose(sample.load()[0]).outline.to_mask()


def tolerance(corrected: Sequence[Sample], proposed: Sequence[Mask]) -> float:
    """The Dice above which this reader no longer bothers to correct, from 0.90 to 0.95.

    An outline accepted unchanged gives its model a Dice of 1, which no successor could match.
    All that it shows is that the proposal was within this tolerance.
    """
    dice = [
        compare(mask, sample.load()[1] > 127).dice
        for sample, mask in zip(corrected, proposed, strict=True)
    ]
    return float(np.clip(np.percentile(dice, 90), 0.9, 0.95)) if dice else 0.95


def reweighted(everything: Sequence[Sample], held: Sequence[Sample]) -> list[Sample]:
    """The held-out samples, weighted so that each kind counts as much as it does in `everything`.

    Of so few, luck decides how many were corrected and how many were accepted unchanged.
    """
    in_all, in_held = (Counter(sample.weight for sample in group) for group in (everything, held))
    return [replace(s, weight=s.weight * in_all[s.weight] / in_held[s.weight]) for s in held]


def check(samples: Sequence[Sample], current: Sequence[Mask], new: Sequence[Mask]) -> Outcome:
    """Whether a new model is better, given what each model draws on the samples.

    The mean gain in Dice decides, but no one image counts for more than the next most changed.
    """
    masks = list(zip(current, new, strict=True))
    dice = np.array(
        [
            [compare(mask, sample.load()[1] > 127).dice for mask in pair]
            for sample, pair in zip(samples, masks, strict=True)
        ]
    )
    capped = np.minimum(dice, [[sample.cap] for sample in samples])
    gains, weights = capped[:, 1] - capped[:, 0], [sample.weight for sample in samples]
    limit = np.sort(np.abs(gains))[:-1].max(initial=ORDINARY_CHANGE)
    better = bool(np.average(np.clip(gains, -limit, limit), weights=weights) > LEAST_GAIN)
    means, weighed = dice.mean(axis=0), np.average(capped, axis=0, weights=weights)
    # The sentence gives the figures that explain the decision.
    if better == (means[1] > means[0]):
        change = _change(means, better)
    elif better == (weighed[1] > weighed[0] + LEAST_GAIN):
        change, means = _change(weighed, better) + WEIGHED, weighed
    else:
        odd = int(np.abs(gains).argmax())
        rest = np.average(np.delete(capped, odd, 0), axis=0, weights=np.delete(weights, odd))
        change = (
            f"{_change(rest, better)}, leaving out {samples[odd].name}, where it went from "
            f"{dice[odd, 0]:.2f} to {dice[odd, 1]:.2f}"
        )
    reason = f"On {counted(len(samples), 'image')} that it had not seen, {change}."
    # The pictures are spread evenly from the greatest gain to the least, not picked to flatter.
    order = np.argsort(dice[:, 0] - dice[:, 1])
    shown = order[np.unique(np.linspace(0, len(order) - 1, EXAMPLES).round().astype(int))]
    examples = tuple(_example(samples[i], masks[i], dice[i]) for i in shown)
    before, after = means.tolist()
    return Outcome(reason, False, better, before, after, len(samples), examples)


def _change(means: np.ndarray, better: bool) -> str:
    digits = 2 if f"{means[0]:.2f}" != f"{means[1]:.2f}" else 3
    old, new = (f"{mean:.{digits}f}" for mean in means)
    if better:
        return f"Dice rose from {old} to {new}"
    return f"the new model's Dice was {new} against {old}, no better"


def _example(sample: Sample, masks: Sequence[Mask], dice: np.ndarray) -> Example:
    image, truth = sample.load()
    box = Frame.around_mask(np.any([truth > 127, *masks], axis=0), 1.3, 0.3).slices(truth.shape)
    image, truth = image[box], truth[box]
    image = resized(image, 420 * image.shape[0] // image.shape[1], 420)
    own = Outline.from_mask(truth > 127), drawing.OUTLINE
    before, after = (
        drawing.jpeg(drawing.drawn(image, [own, (Outline.from_mask(m[box]), drawing.PROPOSAL)]))
        for m in masks
    )
    return Example(sample.name, (float(dice[0]), float(dice[1])), (before, after))
