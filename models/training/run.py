"""A whole training run: the loop, with validation, checkpoints and resuming."""

import hashlib
import math
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import torch

from dermotrace.core.atomic import replacing
from dermotrace.core.errors import UserError
from dermotrace.models import distributed
from dermotrace.models.card import Card, model_hash, now
from dermotrace.models.devices import gpu_failures
from dermotrace.models.library import locate
from dermotrace.models.model import Model
from dermotrace.models.nets import build
from dermotrace.models.segmenter import Segmenter
from dermotrace.models.training.loop import Loop, Step
from dermotrace.models.training.recipe import Recipe
from dermotrace.models.training.samples import Sample
from dermotrace.models.training.validation import unbiased_threshold

CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Run:
    """With `minutes`, the run lasts that long rather than the recipe's epochs.

    `follows` is the model of the stage before, which takes the place of `start`.
    """

    training: Sequence[Sample]
    validation: Sequence[Sample]
    recipe: Recipe
    output: Path
    start: Path | None = None
    minutes: float | None = None
    seed: int = 0
    follows: Path | None = None

    @classmethod
    def stages(
        cls,
        recipes: Sequence[Recipe],
        training: Sequence[Sample],
        minutes: float | None,
        **shared: Any,
    ) -> list["Run"]:
        """A run for each recipe, on the samples that it asks for. Their epochs share the time."""
        epochs = sum(recipe.epochs for recipe in recipes)
        runs = []
        for recipe in recipes:
            offered = [s for s in training if s.folder < (recipe.folders or math.inf)]
            if not (usable := [s for s in offered if recipe.teacher or not s.taught]):
                raise UserError("A stage without a teacher needs images with masks.")
            share = minutes and minutes * recipe.epochs / epochs
            runs.append(cls(usable, recipe=recipe, minutes=share, **shared))
        return runs

    @property
    def checkpoint(self) -> Path:
        return self.output.with_name(f"{self.output.name}.resume")

    @property
    def identity(self) -> str:
        """A checkpoint is resumed only by a run with the same data, settings and models."""
        samples = [(s.name, s.weight) for s in (*self.training, *self.validation)]
        teacher = locate(self.recipe.teacher) if self.recipe.teacher else None
        # A run that replaces its own start model changes it at the first check.
        start = self.start if self.start and self.start.resolve() != self.output.resolve() else None
        models = [model_hash(file) for file in (self.follows or start, teacher) if file]
        return hashlib.sha256(
            repr((samples, self.recipe, self.minutes, self.seed, models)).encode()
        ).hexdigest()


def train_stages(
    stages: Sequence[Run],
    device: torch.device,
    watch: Callable[[Step], None],
    say: Callable[[str], None],
) -> list[dict[str, float]]:
    """Train each stage from the best model of the one before. Returns the last one's checks.

    Those models lie beside the output until the end, so that a finished stage is not repeated.
    """
    output, first_rank = stages[-1].output, distributed.rank() == 0
    finished: list[Path] = []
    for number, stage in enumerate(stages, 1):
        stage = replace(stage, follows=finished[-1] if finished else None)
        if len(stages) > 1 and first_rank:
            say(f"Stage {number} of {len(stages)}.")
        if number == len(stages):
            break
        done = output.with_name(f"{output.name}.stage-{number}-{stage.identity[:8]}")
        if not distributed.from_first_rank(done.exists()):
            unfinished = done.with_name(f"{done.name}.unfinished")
            train(replace(stage, output=unfinished), device, watch, say)
            if first_rank:
                unfinished.replace(done)
        finished.append(cast(Path, distributed.from_first_rank(done)))  # waits for the file
    history = train(stage, device, watch, say)
    for file in finished if first_rank else ():
        file.unlink()
    return history


def train(
    run: Run, device: torch.device, watch: Callable[[Step], None], say: Callable[[str], None]
) -> list[dict[str, float]]:
    """Write the model that validates best to `run.output`, and return one row for each check."""
    torch.manual_seed(run.seed)
    recipe = run.recipe
    teacher = Model.load(locate(recipe.teacher)) if recipe.teacher else None
    model = _starting_model(run, teacher)
    loop = Loop(
        model.network,
        run.training,
        replace(recipe, epochs=1e6) if run.minutes else recipe,
        device,
        seconds=60 * run.minutes if run.minutes else math.inf,
        teacher=teacher,
        seed=run.seed,
    )
    history: list[dict[str, float]] = []
    if state := cast(dict[str, Any], distributed.from_first_rank(_saved_state(run))):
        loop.restore(state)
        history = state["history"]
        if not distributed.rank():
            say(f"Resuming at {loop.progress:.0%}.")
    losses, saved, identity = [], time.monotonic(), run.identity
    for step in loop:
        if distributed.rank():
            continue
        watch(step)
        losses.append(step.loss)
        passed = math.floor(history[-1]["progress"] * recipe.checks) if history else 0
        if checking := math.floor(step.progress * recipe.checks) > passed:
            row = {"progress": step.progress, "steps": loop.step, "loss": sum(losses) / len(losses)}
            history.append(row | _check(run, Model(loop.averaged, model.card), device, history))
            losses = []
            say("  ".join(f"{name} {value:.4g}" for name, value in history[-1].items()))
        if step.progress < 1 and (checking or time.monotonic() - saved > CHECKPOINT_SECONDS):
            with replacing(run.checkpoint) as partial:
                torch.save(loop.state() | {"identity": identity, "history": history}, partial)
            saved = time.monotonic()
    if not distributed.rank():
        run.checkpoint.unlink(missing_ok=True)
    return history


def _starting_model(run: Run, teacher: Model | None) -> Model:
    recipe = run.recipe
    start = Model.load(file) if (file := run.follows or run.start) else None
    if start and start.card.arch != recipe.arch:
        raise UserError(
            f"The start model is {start.card.arch}, but the recipe is for {recipe.arch}."
        )
    options = (start.card.options if start else {}) | recipe.network
    try:
        network = build(recipe.arch, options)
        if start:
            if start.network.own_weights().keys() != network.own_weights().keys():
                raise ValueError("they are not those of the start model")
            network.load_state_dict(start.network.state_dict())
        else:
            network.start_from_pretrained()
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"The recipe's network settings cannot be used: {error}.") from error
    card = Card(
        recipe.arch,
        options,
        recipe.size,
        flips=recipe.flips,
        zoom=recipe.zoom,
        context=recipe.context,
        widest=recipe.widest,
        parent=model_hash(run.start) if run.start else "",
        data=f"{len(run.training)} training and {len(run.validation)} validation images",
        sources=recipe.sources,
        licence=recipe.licence,
        outlines=sum(not sample.taught for sample in run.training),
    )
    return Model(network, card.inheriting(*(other.card for other in (start, teacher) if other)))


def _saved_state(run: Run) -> dict[str, Any] | None:
    if distributed.rank() or not run.checkpoint.exists():
        return None
    try:
        state: dict[str, Any] = torch.load(run.checkpoint, "cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise UserError(f"{run.checkpoint} cannot be read. Delete it to start afresh.") from error
    if state["identity"] != run.identity:
        raise UserError(
            f"{run.checkpoint} is from an unfinished run with other data or settings. "
            "Repeat that command to resume it, or delete the file to start afresh."
        )
    return state


def _check(
    run: Run, model: Model, device: torch.device, history: list[dict[str, float]]
) -> dict[str, float]:
    with gpu_failures(device):
        segmenter = Segmenter(model, device)  # a check that the card fails need not end the run
        threshold, jaccard = unbiased_threshold(segmenter.run, model.card, run.validation)
    if all(jaccard > row["jaccard"] for row in history):
        card = replace(
            model.card,
            threshold=threshold,
            created=now(),
            scores={"val_jaccard": round(jaccard, 4)},
        )
        with replacing(run.output) as partial:
            partial.write_bytes(Model(model.network, card).to_bytes())
    return {"threshold": threshold, "jaccard": jaccard}
