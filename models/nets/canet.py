"""The decoder of CA-Net (Gu et al., 2021), on which MSF-Net is built."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dermotrace.models.nets.layers import CBR, resize


class Up(nn.Module):
    """Doubles a coarse map and halves its width. An odd size repeats the edge."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.ConvTranspose2d(2 * width, width, 2, stride=2)

    def forward(self, coarse: Tensor, size: Sequence[int]) -> Tensor:
        x = self.conv(coarse)
        rows, columns = size[0] - x.shape[2], size[1] - x.shape[3]
        return functional.pad(x, (0, columns, 0, rows), "replicate") if rows or columns else x


class NonLocal(nn.Module):
    """Spatial attention of the coarsest decoder level: every place looks at every other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Conv2d(width, width // 4, 1) for _ in range(3))
        self.out = CBR(width // 4, width, 1, relu=False)
        nn.init.zeros_(self.out.get_parameter("norm.weight"))

    def forward(self, x: Tensor) -> Tensor:
        query = self.query(x)
        key, value = (functional.max_pool2d(f(x), 2).flatten(2) for f in (self.key, self.value))
        attention = (query.flatten(2).transpose(1, 2) @ key).softmax(-1)
        gathered = attention @ value.transpose(1, 2)
        return x + self.out(gathered.transpose(1, 2).reshape(query.shape))


class AttentionGate(nn.Module):
    """One path of the dual gate: the coarser map says where the skip matters."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.skip = nn.Conv2d(width, width, 1)
        self.coarse = nn.Conv2d(2 * width, width, 1)
        self.score = nn.Conv2d(width, 1, 1)
        self.out = CBR(width, width, 1, relu=False)

    def forward(self, skip: Tensor, coarse: Tensor) -> Tensor:
        joined = self.skip(skip) + resize(self.coarse(coarse), skip.shape[2:])
        return self.out(skip * self.score(joined.relu_()).sigmoid())


class DualGate(nn.Module):
    """Spatial attention of the finer decoder levels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.paths = nn.ModuleList([AttentionGate(width), AttentionGate(width)])
        self.merge = CBR(2 * width, width, 1)

    def forward(self, skip: Tensor, coarse: Tensor) -> Tensor:
        return self.merge(torch.cat([path(skip, coarse) for path in self.paths], 1))


class PooledMLP(nn.Sequential):
    """One perceptron applied to a map's global mean and to its global maximum: 2×N×C."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width))

    def forward(self, x: Tensor) -> Tensor:
        pooled = functional.adaptive_avg_pool2d(x, 1), functional.adaptive_max_pool2d(x, 1)
        return super().forward(torch.stack(pooled).flatten(2))


class ChannelAttention(nn.Module):
    """Takes the 2C channels of a skip and an upsampled map to C, weighing each channel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            CBR(2 * width, width, 3, bias=False), CBR(width, 2 * width, 3, bias=False, relu=False)
        )
        self.gain = PooledMLP(2 * width)
        self.shortcut = CBR(2 * width, 2 * width, 1, bias=False, relu=False)
        self.out = CBR(2 * width, width, 3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        features = self.features(x)
        gain = self.gain(features).sigmoid().sum(0)[..., None, None]
        return self.out(torch.addcmul(self.shortcut(x), features, gain).relu_())


class ScaleAttention(nn.Module):
    """Weighs the decoder levels against each other, per image and per place: N×2×H×W scores."""

    CHANNELS = 4

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        levels, joined = len(widths), self.CHANNELS * len(widths)
        self.taps = nn.ModuleList(nn.Conv2d(width, self.CHANNELS, 1) for width in widths)
        self.gain = PooledMLP(joined)
        self.spatial = nn.Sequential(
            CBR(joined, levels, 3, bias=False),
            nn.Conv2d(levels, levels, 1, bias=False),
            nn.ReLU(),
            nn.Sigmoid(),
        )
        self.out = nn.Sequential(
            CBR(joined, self.CHANNELS, 3, bias=False), nn.Conv2d(self.CHANNELS, 2, 1)
        )

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        size = levels[0].shape[2:]
        x = torch.cat(
            [resize(t(level), size) for t, level in zip(self.taps, levels, strict=True)], 1
        )
        gain = self.gain(x).sum(0).unflatten(1, (-1, self.CHANNELS)).mean(2).sigmoid()
        y = x * gain.repeat_interleave(self.CHANNELS, 1)[..., None, None]
        # Repeating along the last axis keeps the maps channels-last.
        places = self.spatial(y).movedim(1, 3).repeat_interleave(self.CHANNELS, 3).movedim(3, 1)
        return self.out(torch.addcmul(x + y, y, places).relu_())
