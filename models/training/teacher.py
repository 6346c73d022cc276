"""Distillation: a larger model's answers, and its coarse features, as targets for a smaller one."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dermotrace.models.model import Model
from dermotrace.models.nets.contract import Network
from dermotrace.models.nets.layers import resize
from dermotrace.models.runtime import Runtime


class Tap:
    """Keeps the latest output of a network's `coarse_features` layer."""

    def __init__(self, network: Network) -> None:
        self._output = torch.empty(0)
        network.coarse_features()[0].register_forward_hook(self._keep)

    def take(self) -> Tensor:
        """It lets go of the output, as a network that holds part of a graph cannot be copied."""
        output, self._output = self._output, torch.empty(0)
        return output

    def _keep(self, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
        self._output = output


class Teacher:
    """`weight` is the share of each target that the model's answer makes up."""

    def __init__(self, model: Model, weight: float, device: torch.device) -> None:
        self.width = model.network.coarse_features()[1]
        self._threshold, self._weight = model.card.threshold, weight
        self._runtime = Runtime(model.network, device, hooks=True)
        self._tap = Tap(self._runtime.network)

    def teach(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The batch with the teacher's answers blended into its masks, and its features added."""
        logits = torch.from_numpy(self._runtime(batch["teacher"].numpy()))
        features = self._tap.take().float().clone()
        masks = batch["masks"]
        taught = (resize(logits[:, None], masks.shape[1:])[:, 0] - self._threshold).sigmoid()
        # A traced mask is not the style to learn, so there the teacher counts for more.
        own = (1 - self._weight) * torch.where(batch["traced"], 0.5, 1.0)
        return batch | {
            "masks": (255 * taught).lerp(masks.float(), own[:, None, None]),
            "features": functional.batch_norm(features, None, None, training=True),
        }


class FeatureLoss(nn.Module):
    """How badly the student's coarse features predict the teacher's. It is not saved."""

    def __init__(self, student: Network, width: int) -> None:
        super().__init__()
        self._tap = Tap(student)
        self.predict = nn.Conv2d(student.coarse_features()[1], width, 1)

    def forward(self, features: Tensor) -> Tensor:
        return functional.mse_loss(
            resize(self.predict(self._tap.take()).float(), features.shape[2:]), features
        )
