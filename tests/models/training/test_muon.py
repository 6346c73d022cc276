import pytest
import torch

from dermotrace.models.training.muon import Muon


@pytest.mark.parametrize("shape", [(16, 8, 3, 3), (48, 12, 1, 1), (24, 40)])
def test_steps_agree_with_torchs_own(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = start.clone(), start.flatten(1).clone()
    if ours.ndim == 4:
        ours = ours.contiguous(memory_format=torch.channels_last)
    optimizers = (
        Muon([{"params": [ours], "lr": 0.05}], weight_decay=0.1),
        torch.optim.Muon([theirs], lr=0.05, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(5):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.flatten(1).clone()
        for optimizer in optimizers:
            optimizer.step()
    moved = (theirs - start.flatten(1)).norm()
    assert (ours.flatten(1) - theirs).norm() < 0.03 * moved
