"""Between arrays of pixels and a network."""

import torch
from torch import Tensor

from dermotrace.core.picture import Pixels
from dermotrace.models.devices import mixed_precision
from dermotrace.models.nets.contract import Network
from dermotrace.models.views import Logits, Run


def network_input(views: Tensor, device: torch.device) -> Tensor:
    """N×H×W×3 bytes as N×3×H×W in -1..1, still channels-last in memory."""
    return views.to(device).permute(0, 3, 1, 2) / 127.5 - 1


def runner(network: Network) -> Run:
    """Runs a network as it is, without the preparation that `Runtime` spends on a finished one."""
    device = next(network.parameters()).device

    def run(views: Pixels) -> Logits:
        with torch.no_grad(), mixed_precision(device):
            return network(network_input(torch.from_numpy(views), device)).float().cpu().numpy()

    return run
