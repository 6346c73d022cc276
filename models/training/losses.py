"""Losses per image, on N×H×W logits and targets from 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional

SIDE_WEIGHT = 0.5


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, target, reduction="none").mean(
        (1, 2)
    )


def soft_dice(logits: Tensor, target: Tensor, epsilon: float) -> Tensor:
    lesion = logits.sigmoid()
    return (2 * (lesion * target).sum((1, 2)) + epsilon) / ((lesion + target).sum((1, 2)) + epsilon)


def border_loss(logits: Tensor, target: Tensor) -> Tensor:
    """How much the two borders differ in their detail, whatever the lesion's size.

    It is one minus the soft Dice of what sticks out of, or is missing from, a blurred copy.
    """
    maps = torch.stack([logits.sigmoid(), target], 1)
    ours, theirs = (maps - functional.avg_pool2d(maps, 5, 1, 2, count_include_pad=False)).unbind(1)
    return (ours - theirs).square().sum((1, 2)) / (
        (ours.square() + theirs.square()).sum((1, 2)) + 1
    )


def loss(name: str, logits: Tensor, sides: list[Tensor], target: Tensor) -> Tensor:
    """The recipe's loss on the output, plus cross-entropy on any side outputs."""
    if name == "log-dice":
        total = -soft_dice(logits, target, 1e-5).log()
    else:
        # A few pixels of slack give a frame of plain skin a useful gradient.
        total = 1 - soft_dice(logits, target, 1e-3 * target[0].numel())
    if name == "ce+dice":
        total = total + cross_entropy(logits, target)
    for side in sides:
        total = total + SIDE_WEIGHT * cross_entropy(side, target)
    return total
