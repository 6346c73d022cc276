"""The one-click fine-tune. It changes nothing by itself: `outcome.conclude` does that."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from dermotrace.core.study import holdout
from dermotrace.core.wording import counted
from dermotrace.models import library
from dermotrace.models.card import model_hash, now
from dermotrace.models.model import Model
from dermotrace.models.segmenter import Segmenter
from dermotrace.models.training.loop import Loop
from dermotrace.models.training.recipe import load_recipe
from dermotrace.models.training.samples import Sample
from dermotrace.models.tuning.calibration import calibrated, without_margin
from dermotrace.models.tuning.check import check, proposed_mask, standing_for, tolerance
from dermotrace.models.tuning.lessons import Outlined, gather
from dermotrace.models.tuning.mistakes import find_mistakes
from dermotrace.models.tuning.outcome import Outcome, Request, Status, too_few

Watch = Callable[[Status], None]
SECONDS = (40, 400), (75, 170)
"""Training time by the number of outlines. A slow computer takes fewer steps, not more time."""
BACK_TO_BASE = 0.4
"""The share of the way that the trained weights are moved back, against overfitting."""
GPU_EPOCHS = 120
RATE_SHARES = {"msfnet": 1.0, "dinov2": 0.5, "ddn": 0.25}
KEPT = " The current model was kept."


def tune(request: Request, watch: Watch = lambda _: None) -> Outcome:
    """Train a new model, or take the request's candidate, and check it against the one in use."""
    problems: list[str] = []
    outlined = gather(
        request,
        problems,
        lambda n, of: watch(Status("Reading the outlines", 0.05 * n / max(of, 1))),
    )
    if request.candidate:
        outcome = _check_candidate(request, outlined, watch)
    elif reason := too_few(len(outlined)):
        outcome = Outcome(reason)
    else:
        outcome = _finetune(request, outlined, watch)
    return replace(outcome, problems=tuple(problems))


def _finetune(request: Request, outlined: list[Outlined], watch: Watch) -> Outcome:
    base = Segmenter.load(library.base().path, request.device)
    sound, set_aside = _sift(base, outlined, watch)
    if len(set_aside) > len(outlined) / 3:
        reason = (
            f"{len(set_aside)} of the {len(outlined)} outlines look like mistakes, which is too "
            "many to trust the rest."
        )
        return Outcome(reason + KEPT, set_aside=set_aside)
    training, held = (
        [sound[i] for i in side] for side in holdout.split([one.case for one in sound])
    )
    if min(len(held), len(training)) < holdout.FEWEST:
        reason = (
            f"A fair check needs {holdout.FEWEST} images to hold back, and as many to learn from, "
            "that share no patient (or subfolder) and no near-duplicate. Accept outlines from more "
            "patients."
        )
        return Outcome(reason + KEPT, set_aside=set_aside)
    seconds = float(np.interp(len(outlined), *SECONDS))
    tuned = adapt(base, [one.sample for one in training], seconds, watch)
    watch(Status("Checking the new model", 0.97))
    current = Segmenter.load(device=request.device)
    unseen = standing_for([one.sample for one in sound], [one.sample for one in held])
    outcome = check(current, Segmenter(tuned, torch.device(base.device)), unseen)
    scores = {"dice_before": outcome.before or 0.0, "dice_after": outcome.after or 0.0}
    data = f"{counted(len(training), 'outline')} to learn from, {len(held)} held out"
    tuned.card = replace(
        tuned.card, created=now(), parent=base.hash, data=data, outlines=len(sound), scores=scores
    )
    return replace(
        outcome,
        reason=outcome.reason + ("" if outcome.better else KEPT),
        set_aside=set_aside,
        roles={one.place: False for one in training} | {one.place: True for one in held},
        weights=tuned.to_bytes() if outcome.better else b"",
    )


def adapt(base: Segmenter, samples: Sequence[Sample], seconds: float, watch: Watch) -> Model:
    """A copy of the base model, fitted to the samples.

    The threshold and the margin take up what they can first, so the weights need move only a
    little. That is what keeps the model from forgetting.
    """
    device, recipe = torch.device(base.device), load_recipe("finetune")
    model = Model(base.model.copy().network, card := calibrated(base.run, base.card, samples))
    recipe = replace(recipe, size=card.size, rate=RATE_SHARES[card.arch] * recipe.rate)
    if device.type != "cpu":
        recipe = replace(recipe, epochs=GPU_EPOCHS)
    targets = [without_margin(sample, card.margin) for sample in samples]
    torch.manual_seed(0)
    loop = Loop(model.network, targets, recipe, device, seconds=seconds, threshold=card.threshold)
    for step in loop:
        share = 0.12 + 0.83 * step.progress
        watch(Status("Learning from your outlines", share, step.seconds_left + 8, step.loss))
    learnt, original = model.network.cpu().eval().own_weights(), base.model.network.own_weights()
    for name, weight in learnt.items():
        if weight.is_floating_point():
            weight.lerp_(original[name], BACK_TO_BASE)
    return Model(model.network, calibrated(Segmenter(model, device).run, card, samples))


def _check_candidate(request: Request, outlined: list[Outlined], watch: Watch) -> Outcome:
    assert request.candidate
    new, current = (Segmenter.load(name, request.device) for name in (request.candidate, None))
    unseen = [
        one for one in outlined if not one.taught & {current.hash, model_hash(request.candidate)}
    ]
    sound, set_aside = _sift(current, unseen[:: 1 + len(unseen) // 200], watch)
    if len(sound) < holdout.FEWEST or len(set_aside) > len(sound) / 2:
        reason = (
            f"It was not checked: that needs {holdout.FEWEST} sound outlines that neither model "
            "learnt from."
        )
        return Outcome(reason, set_aside=set_aside)
    watch(Status("Checking the new model", 0.5))
    return replace(check(current, new, [one.sample for one in sound]), set_aside=set_aside)


def _sift(judge: Segmenter, outlined: list[Outlined], watch: Watch) -> tuple[list[Outlined], dict]:
    """The outlines that look sound or were confirmed, and why each other one was set aside."""
    proposed = []
    for done, one in enumerate(outlined):
        watch(Status("Looking for mistakes", 0.05 + 0.07 * done / len(outlined)))
        proposed.append(proposed_mask(judge, one.sample))
    doubts = find_mistakes([one.sample for one in outlined], proposed)
    set_aside = {
        one.place: why
        for one, why in zip(outlined, doubts, strict=True)
        if why and not one.confirmed
    }
    own = [(o.sample, mask) for o, mask in zip(outlined, proposed, strict=True) if not o.unchanged]
    cap = tolerance([sample for sample, _ in own], [mask for _, mask in own])
    sound = [
        replace(one, sample=replace(one.sample, cap=cap)) if one.unchanged else one
        for one in outlined
        if one.place not in set_aside
    ]
    return sound, set_aside
