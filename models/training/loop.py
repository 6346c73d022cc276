"""The one training loop."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim import swa_utils

from dermotrace.core.batch import THREADS, each
from dermotrace.core.errors import UserError
from dermotrace.models import distributed
from dermotrace.models.devices import (
    GpuFailed,
    gpu_failures,
    gradient_scaler,
    mixed_precision,
    training_dtype,
)
from dermotrace.models.model import Model
from dermotrace.models.nets.contract import Network, network_input
from dermotrace.models.training.batches import Batches
from dermotrace.models.training.losses import border_loss, loss
from dermotrace.models.training.optimizers import optimizers
from dermotrace.models.training.recipe import Recipe
from dermotrace.models.training.samples import Sample
from dermotrace.models.training.teacher import FeatureLoss, Teacher

FEATURE_WEIGHT = 0.7
AVERAGE_EVERY = 4


@dataclass(frozen=True)
class Step:
    progress: float
    loss: float
    seconds_left: float


class Objective(nn.Module):
    """A batch's loss. DistributedDataParallel sees only what goes through one `forward`."""

    def __init__(
        self, network: Network, recipe: Recipe, threshold: float, teacher: Teacher | None
    ) -> None:
        super().__init__()
        self.network, self.recipe, self.threshold = network, recipe, threshold
        self.features = FeatureLoss(network, teacher.width) if teacher else None

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        device = batch["images"].device
        with mixed_precision(device):
            logits, sides = self.network.supervised(
                network_input(batch["images"], device), batch["traced"]
            )
            extra = FEATURE_WEIGHT * self.features(batch["features"]) if self.features else 0
        logits, target = logits - self.threshold, batch["masks"] / 255
        total = loss(self.recipe.loss, logits, sides, target)
        if self.recipe.border_weight:
            total = total + self.recipe.border_weight * border_loss(logits, target)
        return total.mean() + extra


class Loop:
    """Trains `network` in place, for the recipe's epochs or for `seconds`, whichever ends first.

    The schedule follows the share of the run that is done, so it fits itself to either.
    `threshold` is the logit that the network is to give on the border.
    """

    def __init__(
        self,
        network: Network,
        samples: Sequence[Sample],
        recipe: Recipe,
        device: torch.device,
        *,
        seconds: float = math.inf,
        teacher: Model | None = None,
        threshold: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.recipe, self.device, self.seconds = recipe, device, seconds
        with gpu_failures(device):
            self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._average = (
                swa_utils.AveragedModel(network, multi_avg_fn=self._blend, use_buffers=True)
                if recipe.average
                else None
            )
            self.teacher = Teacher(teacher, recipe.teacher_weight, device) if teacher else None
            self.objective = Objective(network, recipe, threshold, self.teacher)
            self.objective.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.optimizers = optimizers(self.objective, recipe)
            shared = distributed.world_size() > 1
            self._loss_of = (
                nn.parallel.DistributedDataParallel(self.objective) if shared else self.objective
            )
        teacher_size = (recipe.teacher_size or teacher.card.size) if teacher else None
        self.batches = Batches(samples, recipe, teacher_size, seed, distributed.rank())
        self.total = math.ceil(
            recipe.epochs * len(samples) / recipe.batch / distributed.world_size()
        )
        self.step, self.elapsed = 0, 0.0
        self.scaler = gradient_scaler(device)

    @property
    def averaged(self) -> Network:
        """The network to validate and keep: the moving average, if the recipe has one."""
        return cast(Network, self._average.module) if self._average else self.network

    @property
    def progress(self) -> float:
        return min(max(self.step / self.total, self.elapsed / self.seconds), 1.0)

    def __iter__(self) -> Iterator[Step]:
        """Yields after every step. What the caller does meanwhile counts towards the time."""
        # Threads make the next batches meanwhile. A fine-tune's process may not start processes.
        # They leave the device alone, teacher and all: Apple's cannot take two threads at once.
        threads = min(torch.get_num_threads(), THREADS)
        coming = each(range(self.step, self.total), self.batches.__getitem__, [], threads=threads)
        clock = time.monotonic()
        with closing(coming), gpu_failures(self.device):
            for _, batch in coming:
                value = self._learn(self.teacher.teach(batch) if self.teacher else batch)
                now = time.monotonic()
                elapsed = self.elapsed + now - clock
                self.elapsed, clock = cast(float, distributed.from_first_rank(elapsed)), now
                self.step += 1
                yield Step(self.progress, value, self.elapsed * (1 / self.progress - 1))
                if self.progress >= 1:
                    return

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "elapsed": self.elapsed,
            "network": self.network.own_weights(),
            "features": self.objective.features and self.objective.features.state_dict(),
            "averaged": self.averaged.own_weights(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step, self.elapsed = state["step"], state["elapsed"]
        self.network.load_state_dict(state["network"], strict=False)
        self.averaged.load_state_dict(state["averaged"], strict=False)
        if self._average:
            self._average.n_averaged.fill_(self.step)
        if self.objective.features:
            self.objective.features.load_state_dict(state["features"])
        if state["scaler"]:  # empty if the run began on the CPU
            self.scaler.load_state_dict(state["scaler"])
        with gpu_failures(self.device):
            for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
                optimizer.load_state_dict(saved)

    def _learn(self, batch: dict[str, Tensor]) -> float:
        self.network.train()
        for layer in self.network.modules() if self.recipe.freeze_norm else ():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        for optimizer in self.optimizers:
            optimizer.zero_grad()
            for group in optimizer.param_groups:
                group["lr"] = group["full_rate"] * self.recipe.rate_share(self.progress)
        value = self._loss_of({name: tensor.to(self.device) for name, tensor in batch.items()})
        if not value.isfinite():
            if training_dtype(self.device) == torch.float16:
                raise GpuFailed("The numbers outgrew this graphics card's half precision.")
            raise UserError("Training broke down: the loss is not a number. Try a lower rate.")
        self.scaler.scale(value).backward()
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        # Clipping spreads one overflow to every gradient, so no optimiser may take that step.
        if nn.utils.clip_grad_norm_(self.network.parameters(), 2.0).isfinite():
            for optimizer in self.optimizers:
                self.scaler.step(optimizer)
        self.scaler.update()
        if self._average and self.step % AVERAGE_EVERY == 0:
            self._average.update_parameters(self.network)
        return value.item()

    def _blend(self, means: Any, weights: Any, count: Tensor | int) -> None:
        """An exponential moving average, with a short memory while the run is young."""
        decay = min(self.recipe.average, self.step / (self.step + 10)) ** AVERAGE_EVERY
        swa_utils.get_ema_multi_avg_fn(decay)(means, weights, count)
