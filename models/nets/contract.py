"""What every network promises."""

import torch
from torch import Tensor, nn


def network_input(views: Tensor, device: torch.device) -> Tensor:
    """N×H×W×3 bytes as N×3×H×W in -1..1, still channels-last in memory."""
    return views.to(device).permute(0, 3, 1, 2) / 127.5 - 1


class Network(nn.Module):
    """Maps N×3×H×W RGB in -1..1, of any size from 32×32, to N×H×W lesion logits."""

    def supervised(self, images: Tensor, traced: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The logits to train on, and any side outputs, all N×H×W.

        `traced` tells for each image whether its mask was traced by a program rather than drawn.
        """
        return self(images), []

    def coarse_features(self) -> tuple[nn.Module, int]:
        """The decoder's layer that sums up the whole scene, and its width, for distillation."""
        raise NotImplementedError

    def own_weights(self) -> dict[str, Tensor]:
        """What a model file holds: everything but a frozen encoder that is kept elsewhere."""
        return self.state_dict()

    def start_from_pretrained(self) -> None:
        """Take whatever pretrained weights a first training begins with."""
