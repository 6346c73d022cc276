"""Dense Deconvolution Net (Technology and Health Care, 2018): RefineNet, learned upsampling."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import ResNetConfig, ResNetModel

from dermotrace.models.encoders import ENCODERS, WEIGHTS
from dermotrace.models.nets.contract import Network
from dermotrace.models.nets.layers import imagenet_scale, lesion_logit, resize

TAPS = (256, 512, 1024, 2048)


def conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def crop(x: Tensor, like: Tensor) -> Tensor:
    """Doubling a map whose finer neighbour has an odd size gives one row or column too many."""
    return x[..., : like.shape[-2], : like.shape[-1]]


class ResidualUnit(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(nn.ReLU(), conv(width, width), nn.ReLU(), conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class DDL(nn.Module):
    """Dense deconvolution layer: four maps, each seeing the earlier ones, interleaved to 2×."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(conv(width * seen, width) for seen in (1, 2, 3, 4))

    def forward(self, x: Tensor) -> Tensor:
        maps = [x]
        for layer in self.convs:
            # Each map starts as a copy of the input, so an untrained layer already upsamples.
            maps.append(x + layer(torch.cat(maps, 1)))
        return functional.pixel_shuffle(torch.stack(maps[1:], 2).flatten(1, 2), 2)


class ChainedResidualPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.links = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(5, stride=1, padding=2), conv(width, width))
            for _ in range(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        total = x = x.relu()
        for link in self.links:
            x = link(x)
            total = total + x
        return total


class Stage(nn.Module):
    """Refines one tap of the encoder, fused with the coarser stage if there is one."""

    def __init__(self, tap: int, width: int, coarser: int | None) -> None:
        super().__init__()
        self.adapt = nn.Sequential(conv(tap, width), ResidualUnit(width), ResidualUnit(width))
        if coarser:
            self.fine = conv(width, width)
            self.coarse = nn.Sequential(conv(coarser, width), DDL(width))
        self.refine = nn.Sequential(ChainedResidualPooling(width), ResidualUnit(width))

    def forward(self, tap: Tensor, coarser: Tensor | None) -> Tensor:
        x = self.adapt(tap)
        return self.refine(x if coarser is None else self.fine(x) + crop(self.coarse(coarser), x))


class DDN(Network):
    """`depths` counts the encoder's blocks per stride; ResNet-50 has (3, 4, 6, 3)."""

    def __init__(
        self, depths: Sequence[int] = (3, 4, 6, 3), width: int = 256, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.width = width
        config = ResNetConfig(depths=list(depths), hidden_sizes=list(TAPS))
        self.resnet = ResNetModel(config)
        widths, coarser = (2 * width, width, width, width), (None, 2 * width, width, width)
        self.stages = nn.ModuleList(map(Stage, TAPS[::-1], widths, coarser))
        self.sides = nn.ModuleList(conv(width, 2) for _ in range(2))
        self.output = nn.Sequential(nn.Dropout(dropout), conv(width, 2), DDL(2), DDL(2))

    def start_from_pretrained(self) -> None:
        # Not strict: the file has a classifier, and may have more or fewer blocks.
        self.load_state_dict(load_file(ENCODERS["ddn"].require() / WEIGHTS), strict=False)

    def coarse_features(self) -> tuple[nn.Module, int]:
        return self.stages[2], self.width

    def refined(self, images: Tensor) -> list[Tensor]:
        """Each stage's map, from coarse to fine."""
        taps = self.resnet(imagenet_scale(images), output_hidden_states=True).hidden_states[:0:-1]
        maps: list[Tensor] = []
        for stage, tap in zip(self.stages, taps, strict=True):
            maps.append(stage(tap, maps[-1] if maps else None))
        return maps

    def forward(self, images: Tensor) -> Tensor:
        return crop(lesion_logit(self.output(self.refined(images)[-1])), images)

    def supervised(self, images: Tensor, traced: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps = self.refined(images)
        sides = [
            lesion_logit(resize(side(x), images.shape[2:]))
            for side, x in zip(self.sides, maps[-2:], strict=True)
        ]
        return crop(lesion_logit(self.output(maps[-1])), images), sides
