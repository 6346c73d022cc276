"""Muon: momentum whose update is made orthogonal, for the hidden kernels of a network.

torch's own always multiplies in bfloat16. A processor without that type emulates it, and a step
then takes longer than the whole forward and backward pass.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from dermotrace.models.devices import training_dtype

MOMENTUM = 0.95
ADAMW_SIZE = 0.2
"""The typical size of one weight's step under AdamW. Matching it lets the two share a rate."""
QUINTIC = 3.4445, -4.775, 2.0315
"""The published coefficients that take every singular value close to 1 in five rounds."""


class Muon(Optimizer):
    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 1e-3, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                ahead = weight.grad.lerp(
                    state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM
                )
                update = _orthogonal(ahead.flatten(1))
                size = group["lr"] * ADAMW_SIZE * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=size)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values set to about 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x = matrix / matrix.norm().clamp(min=1e-7)
    if training_dtype(x.device) == torch.bfloat16:
        x = x.bfloat16()
    linear, cubic, quintic = QUINTIC
    for _ in range(5):
        gram = x @ x.T
        x = linear * x + (cubic * gram + quintic * gram @ gram) @ x
    return x
