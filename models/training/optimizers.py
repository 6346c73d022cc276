"""The optimisers that a recipe asks for."""

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from dermotrace.models.training.muon import Muon
from dermotrace.models.training.recipe import Recipe

NARROWEST_MATRIX = 8


def optimizers(objective: nn.Module, recipe: Recipe) -> list[Optimizer]:
    """Each group of weights has its `full_rate`."""
    by_rate: dict[float, list[nn.Parameter]] = {}
    matrices = []
    for name, weight in objective.named_parameters():
        if weight.requires_grad:
            pretrained = name.startswith("network.resnet.")
            rate = recipe.encoder_rate if pretrained and recipe.encoder_rate else recipe.rate
            hidden = name.startswith("network.") and _is_wide(weight)
            if recipe.optimizer == "muon" and hidden and not pretrained:
                matrices.append(weight)
            else:
                by_rate.setdefault(rate, []).append(weight)
    groups = [{"params": weights, "full_rate": rate} for rate, weights in by_rate.items()]
    decay = recipe.weight_decay
    if recipe.optimizer == "sgd":
        return [torch.optim.SGD(groups, momentum=0.9, weight_decay=decay)]
    kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
    chosen: list[Optimizer] = [kind(groups, weight_decay=decay, fused=True)]
    if matrices:
        chosen.append(Muon([{"params": matrices, "full_rate": recipe.rate}], decay))
    return chosen


def _is_wide(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) >= NARROWEST_MATRIX
