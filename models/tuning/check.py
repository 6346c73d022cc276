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
WEIGHED = " (counting corrected outlines most, and all close matches as equal)."


def proposed_mask(segmenter: Segmenter, sample: Sample) -> Mask:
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


def standing_for(everything: Sequence[Sample], held: Sequence[Sample]) -> list[Sample]:
    """The held-out samples, weighted so that each kind counts as much as it does in `everything`.

    Of so few, luck decides how many were corrected and how many were accepted unchanged.
    """
    in_all, in_held = (Counter(sample.weight for sample in group) for group in (everything, held))
    return [replace(s, weight=s.weight * in_all[s.weight] / in_held[s.weight]) for s in held]


def check(current: Segmenter, new: Segmenter, samples: Sequence[Sample]) -> Outcome:
    masks = [[proposed_mask(model, sample) for model in (current, new)] for sample in samples]
    dice = np.array(
        [
            [compare(m, s.load()[1] > 127).dice for m in pair]
            for s, pair in zip(samples, masks, strict=True)
        ]
    )
    caps, weights = [[sample.cap] for sample in samples], [sample.weight for sample in samples]
    capped = np.average(np.minimum(dice, caps), axis=0, weights=weights)
    better = bool(capped[1] > capped[0] + 1e-3)
    # Where the cap decides, the capped figures are the ones that explain the decision.
    cap_decides = better != (dice[:, 1].mean() > dice[:, 0].mean())
    before, after = (capped if cap_decides else dice.mean(axis=0)).tolist()
    digits = 2 if f"{before:.2f}" != f"{after:.2f}" else 3
    old, now = f"{before:.{digits}f}", f"{after:.{digits}f}"
    change = (
        f"Dice rose from {old} to {now}"
        if better
        else f"the new model's Dice was {now} against {old}, no better"
    )
    reason = f"On {counted(len(samples), 'image')} that it had not seen, {change}"
    reason += WEIGHED if cap_decides else "."
    # The pictures are spread evenly from the greatest gain to the least, not picked to flatter.
    order = np.argsort(dice[:, 0] - dice[:, 1])
    shown = order[np.unique(np.linspace(0, len(order) - 1, EXAMPLES).round().astype(int))]
    examples = tuple(_example(samples[i], masks[i], dice[i]) for i in shown)
    return Outcome(reason, False, better, before, after, len(samples), examples)


def _example(sample: Sample, masks: list[Mask], dice: np.ndarray) -> Example:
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
