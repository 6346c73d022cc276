"""The optimisers that a recipe asks for."""

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from dermotrace.models.training.recipe import Recipe

NARROWEST_MATRIX = 8


def optimizers(objective: nn.Module, recipe: Recipe) -> list[Optimizer]:
    """Each group of weights has its `full_rate`. Zero the gradients in place, never to None."""
    by_rate: dict[float, list[nn.Parameter]] = {}
    matrices = []
    for name, weight in objective.named_parameters():
        if weight.requires_grad:
            pretrained = name.startswith("network.resnet.")
            rate = recipe.encoder_rate if pretrained and recipe.encoder_rate else recipe.rate
            hidden = name.startswith("network.") and _is_wide(weight)
            if recipe.optimizer == "muon" and hidden and not pretrained:
                matrices.append(_as_matrix(weight))
            else:
                by_rate.setdefault(rate, []).append(weight)
    groups = [{"params": weights, "full_rate": rate} for rate, weights in by_rate.items()]
    decay = recipe.weight_decay
    if recipe.optimizer == "sgd":
        return [torch.optim.SGD(groups, momentum=0.9, weight_decay=decay)]
    kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
    chosen: list[Optimizer] = [kind(groups, weight_decay=decay, fused=True)]
    if matrices:
        group = {"params": matrices, "full_rate": recipe.rate}
        chosen.append(torch.optim.Muon([group], weight_decay=decay, adjust_lr_fn="match_rms_adamw"))
    return chosen


def _is_wide(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) >= NARROWEST_MATRIX


def _as_matrix(weight: Tensor) -> Tensor:
    """Muon takes only matrices: a view of a channels-last kernel, with one of its gradient."""
    weight.grad = torch.zeros_like(weight)
    matrix, gradient = (t.movedim(1, -1).view(len(t), -1) for t in (weight.detach(), weight.grad))
    matrix.grad = gradient
    return matrix
