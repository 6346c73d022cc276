"""The one-click fine-tune. It changes nothing by itself: `outcome.conclude` does that."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dermotrace.core.picture import Mask
from dermotrace.core.study import holdout
from dermotrace.core.wording import counted
from dermotrace.models import library
from dermotrace.models.card import model_hash, now
from dermotrace.models.devices import GpuFailed
from dermotrace.models.segmenter import Segmenter
from dermotrace.models.training.loop import Step
from dermotrace.models.training.samples import Sample
from dermotrace.models.tuning.accepted import Accepted, gather
from dermotrace.models.tuning.adapting import adapt
from dermotrace.models.tuning.check import check, proposed_mask, reweighted, tolerance
from dermotrace.models.tuning.mistakes import find_mistakes
from dermotrace.models.tuning.outcome import (
    CHECKING,
    FINISHING,
    LEARNING,
    Outcome,
    Place,
    Request,
    Role,
    Status,
    too_few,
)

Watch = Callable[[Status], None]
SECONDS = (40, 400), (44, 170)
"""Training time by the number of outlines. A slow computer takes fewer steps, not more time."""
AFTER_CHECK = 0.27
"""The share of that time that is kept for learning from the held-out outlines too."""
CLOSE_ENOUGH = 0.93
PLENTY = 100
KEPT = " The current model was kept."


def tune(request: Request, watch: Watch = lambda _: None) -> Outcome:
    """Train a new model, or take the request's candidate, and check it against the one in use."""
    problems: list[str] = []
    accepted = gather(
        request,
        problems,
        lambda n, of: watch(Status("Reading the outlines", 0.05 * n / max(of, 1))),
    )
    if request.candidate:
        outcome = _check_candidate(request, accepted, watch)
    elif reason := too_few(len(accepted)):
        outcome = Outcome(reason)
    else:
        try:
            outcome = _finetune(request, accepted, watch)
        except GpuFailed:
            outcome = _finetune(replace(request, device="cpu"), accepted, watch)
    return replace(outcome, problems=tuple(problems))


def _finetune(request: Request, accepted: list[Accepted], watch: Watch) -> Outcome:
    base = Segmenter.load(library.base().path, request.device)
    sound, set_aside = _sift(base, accepted, watch)
    if len(set_aside) > len(accepted) / 3:
        reason = (
            f"{len(set_aside)} of the {len(accepted)} outlines look like mistakes, which is too "
            "many to trust the rest."
        )
        advice = "Correct them or, in the window, confirm those that are right."
        return Outcome(reason + KEPT, set_aside=set_aside, advice=advice)
    training, held = (
        [sound[i] for i in side] for side in holdout.split([one.case for one in sound])
    )
    if min(len(held), len(training)) < holdout.FEWEST:
        reason = (
            f"A fair check needs {holdout.FEWEST} images to hold back, and as many to learn from, "
            "that share no patient (or subfolder) and no near-duplicate."
        )
        advice = "Accept outlines from more patients."
        return Outcome(reason + KEPT, set_aside=set_aside, advice=advice)
    seconds = request.seconds or float(np.interp(len(accepted), *SECONDS))
    first, last = (1 - AFTER_CHECK) * seconds, AFTER_CHECK * seconds
    learning = _stage(watch, "Learning from your outlines", LEARNING, CHECKING, last + 6)
    tuned = adapt(base, _samples(training), first, learning)

    watch(Status("Checking the new model", CHECKING, last + 4))
    current = base if library.in_use().hash == base.hash else Segmenter.load(device=request.device)
    samples, drawn = reweighted(_samples(sound), _samples(held)), _drawn(tuned, held)
    outcome = replace(
        check(samples, _drawn(current, held), drawn),
        set_aside=set_aside,
        roles=(*_roles(training, held_out=False), *_roles(held, held_out=True)),
        device=tuned.device,
    )
    if not outcome.better:
        return replace(outcome, reason=outcome.reason + KEPT, advice=_advice(outcome, sound))

    data = f"{counted(len(training), 'outline')} to learn from, {len(held)} held out"
    finishing = _stage(watch, "It is better. Learning from the rest", FINISHING, 0.98, 2)
    fresh = [replace(sample, weight=2 * sample.weight) for sample in _samples(held)]
    final = adapt(tuned, [*_samples(training), *fresh], last, finishing, again=True)
    # Having learnt from them, it must draw these at least as well, or something went wrong.
    if not check(samples, _drawn(final, held), drawn).better:
        tuned, data = final, f"{data} for the check and learnt from after it"
        learnt = (
            replace(role, unseen=one.as_outline(mask))
            for role, one, mask in zip(_roles(held, held_out=True), held, drawn, strict=True)
        )
        outcome = replace(outcome, roles=(*_roles(training, held_out=False), *learnt))
    scores = {"dice_before": outcome.before or 0.0, "dice_after": outcome.after or 0.0}
    tuned.model.card = replace(
        tuned.card, created=now(), parent=base.hash, data=data, outlines=len(sound), scores=scores
    )
    return replace(outcome, weights=tuned.model.to_bytes())


def _stage(
    watch: Watch, words: str, start: float, end: float, rest: float
) -> Callable[[Step], None]:
    """Reports training as one stretch of the whole job, after which `rest` seconds remain."""
    return lambda step: watch(
        Status(words, start + (end - start) * step.progress, step.seconds_left + rest)
    )


def _samples(accepted: Sequence[Accepted]) -> list[Sample]:
    return [one.sample for one in accepted]


def _roles(accepted: Sequence[Accepted], *, held_out: bool) -> list[Role]:
    return [Role(one.place[0], one.key, held_out, owner=one.owner) for one in accepted]


def _drawn(model: Segmenter, held: Sequence[Accepted]) -> list[Mask]:
    """What a model draws on held-out images or, if it has learnt from one, what it drew before."""
    return [
        one.as_mask(one.unseen[model.hash])
        if model.hash in one.unseen
        else proposed_mask(model, one.sample)
        for one in held
    ]


def _advice(outcome: Outcome, sound: Sequence[Accepted]) -> str:
    """What would help, when the new model was no better."""
    corrected = sum(not one.unchanged for one in sound)
    if (outcome.before or 0) >= CLOSE_ENOUGH or corrected < len(sound) / 3:
        return (
            "The model already draws much as you do. It learns from the outlines that you "
            f"correct, and has {corrected} of those: try again after about 20 more."
        )
    if len(sound) < PLENTY:
        return (
            f"More outlines would help most: try again with about {2 * len(sound)}, from as many "
            "patients as you can, and with the kinds of image that the model gets wrong."
        )
    return (
        "More outlines of the same kind are unlikely to help. If these come from different "
        "cameras, or were drawn by different rules, fine-tune on one kind of folder only."
    )


def _check_candidate(request: Request, accepted: list[Accepted], watch: Watch) -> Outcome:
    assert request.candidate
    new, current = (Segmenter.load(name, request.device) for name in (request.candidate, None))
    unseen = [
        one for one in accepted if not one.taught & {current.hash, model_hash(request.candidate)}
    ]
    sound, set_aside = _sift(current, unseen[:: 1 + len(unseen) // 200], watch)
    if len(sound) < holdout.FEWEST or len(set_aside) > len(sound) / 2:
        reason = (
            f"It was not checked: that needs {holdout.FEWEST} sound outlines that neither model "
            "learnt from."
        )
        return Outcome(reason, set_aside=set_aside)
    watch(Status("Checking the new model", 0.5))
    outcome = check(_samples(sound), _drawn(current, sound), _drawn(new, sound))
    return replace(outcome, set_aside=set_aside)


def _sift(
    judge: Segmenter, accepted: list[Accepted], watch: Watch
) -> tuple[list[Accepted], dict[Place, str]]:
    """The outlines that look sound or were confirmed, and why each other one was set aside."""
    proposed = []
    for done, one in enumerate(accepted):
        watch(Status("Looking for mistakes", 0.05 + 0.07 * done / len(accepted)))
        proposed.append(proposed_mask(judge, one.sample))
    doubts = find_mistakes([one.sample for one in accepted], proposed)
    set_aside = {
        one.place: why
        for one, why in zip(accepted, doubts, strict=True)
        if why and not one.confirmed
    }
    own = [(o.sample, mask) for o, mask in zip(accepted, proposed, strict=True) if not o.unchanged]
    cap = tolerance([sample for sample, _ in own], [mask for _, mask in own])
    sound = [
        replace(one, sample=replace(one.sample, cap=cap)) if one.unchanged else one
        for one in accepted
        if one.place not in set_aside
    ]
    return sound, set_aside
