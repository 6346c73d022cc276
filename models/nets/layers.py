"""Layers that several networks use."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval


class CBR(nn.Module):
    """Convolution, batch norm and (unless switched off) ReLU, keeping the size."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, *, bias: bool = True, relu: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=bias)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x))
        return x.relu_() if self.relu else x

    def fold(self) -> None:
        """Merge the batch norm into the convolution, for inference."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


def resize(x: Tensor, size: Sequence[int]) -> Tensor:
    """Bilinear scaling of N×C×H×W maps to (height, width)."""
    if tuple(x.shape[-2:]) == tuple(size):
        return x
    return functional.interpolate(x, tuple(size), mode="bilinear")


def lesion_logit(scores: Tensor) -> Tensor:
    """N×2×H×W scores for background and lesion as N×H×W logits: the softmax's own log odds."""
    return scores[:, 1].float() - scores[:, 0].float()


def imagenet_scale(images: Tensor) -> Tensor:
    """Images in -1..1 as the ImageNet-pretrained encoders expect them.

    It uses plain numbers, as a tensor of them would be a copy from the host on every call.
    """
    channels = zip(images.unbind(1), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), strict=True)
    scaled = [(channel + (1 - 2 * mean)) / (2 * deviation) for channel, mean, deviation in channels]
    return torch.stack(scaled, 3).movedim(3, 1)
