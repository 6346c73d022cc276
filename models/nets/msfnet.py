"""MSF-Net (Biomedicines, 2023): CA-Net with the S-conv, MDC and MFF blocks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dermotrace.models.nets.canet import ChannelAttention, DualGate, NonLocal, ScaleAttention, Up
from dermotrace.models.nets.contract import Network
from dermotrace.models.nets.layers import CBR, lesion_logit

WIDTHS = (16, 32, 64, 128, 256)


class SConv(nn.Module):
    """An encoder block, weighed place by place from its input unless `gated` is off."""

    def __init__(self, inputs: int, width: int, gated: bool) -> None:
        super().__init__()
        self.block = nn.Sequential(CBR(inputs, width, 3), CBR(width, width, 3))
        self.gate = nn.Conv2d(inputs, 1, 1) if gated else None

    def forward(self, x: Tensor) -> Tensor:
        return self.block(x) if self.gate is None else self.block(x) * self.gate(x).sigmoid()


class MFF(nn.Module):
    """Multi-scale feature fusion on a skip: receptive fields of 1, 3 and 5 side by side."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(CBR(width, part, 1), *(CBR(part, part, 3) for _ in range(depth)))
            for depth, part in enumerate((width // 4, width // 2, width // 4))
        )
        self.merge = CBR(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.merge(torch.cat([branch(x) for branch in self.branches], 1))


class F(nn.Module):
    """MDC's fusion of two maps: a per-place choice between them, plus a gated mix of both."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.choice = nn.Sequential(CBR(2 * width, width, 1), CBR(width, 2, 3))
        self.gate = nn.Conv2d(2 * width, 1, 1)
        self.mix = CBR(2 * width, width, 1)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        z = torch.cat([a, b], 1)
        scores = self.choice(z)
        share = (scores[:, :1] - scores[:, 1:]).sigmoid()  # a softmax over two
        return torch.lerp(b, a, share) + self.mix(z * self.gate(z).sigmoid())


class MDC(nn.Module):
    """Multi-scale dilated convolution: one kernel at several rates, fused pair by pair."""

    def __init__(self, width: int, rates: Sequence[int]) -> None:
        super().__init__()
        if not rates or not all(isinstance(rate, int) and rate > 0 for rate in rates):
            raise ValueError("rates must be a list of whole numbers above 0")
        self.rates = tuple(rates)
        self.kernel = nn.Conv2d(width, width, 3)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for _ in rates)
        self.fusions = nn.ModuleList(F(width) for _ in rates[1:])
        self.folded = nn.ModuleList()

    def fold(self) -> None:
        """Give each rate a kernel of its own with its batch norm merged in, for inference."""
        for rate, norm in zip(self.rates, self.norms, strict=True):
            branch = CBR(1, 1, 3)
            branch.conv, branch.norm = self.kernel, norm
            branch.eval().fold()
            branch.conv.padding = branch.conv.dilation = (rate, rate)
            self.folded.append(branch)

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.kernel.weight, self.kernel.bias
        maps = [branch(x) for branch in self.folded] or [
            norm(functional.conv2d(x, weight, bias, padding=rate, dilation=rate)).relu_()
            for rate, norm in zip(self.rates, self.norms, strict=True)
        ]
        for fusion in self.fusions:
            maps = [*maps[2:], fusion(maps[0], maps[1])]
        return x + maps[0]


class MSFNet(Network):
    """With all three blocks off, this is CA-Net."""

    def __init__(
        self,
        sconv: bool = True,
        mff: bool = True,
        mdc: bool = True,
        rates: Sequence[int] = (1, 2, 4, 10),
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        skips = WIDTHS[:-1]
        self.encoder = nn.ModuleList(
            SConv(inputs, width, sconv) for inputs, width in zip((3, *skips), WIDTHS, strict=True)
        )
        self.mdc = nn.ModuleList(MDC(width, rates) if mdc else nn.Identity() for width in skips)
        self.mff = nn.ModuleList(MFF(width) if mff else nn.Identity() for width in skips)
        self.dropout = nn.Dropout2d(dropout)
        self.up = nn.ModuleList(Up(width) for width in skips)
        self.non_local = NonLocal(2 * skips[-1])
        self.gates = nn.ModuleList(DualGate(width) for width in skips[:-1])
        self.decoder = nn.ModuleList(ChannelAttention(width) for width in skips)
        self.output = ScaleAttention(skips)

    def coarse_features(self) -> tuple[nn.Module, int]:
        return self.decoder[3], WIDTHS[3]

    def forward(self, images: Tensor) -> Tensor:
        x, skips = images, []
        for level in range(4):
            x = self.encoder[level](x)
            x = self.mdc[level](self.dropout(x) if level == 3 else x)
            skips.append(self.mff[level](x))
            x = functional.max_pool2d(x, 2)
        x = self.dropout(self.encoder[4](x))

        x = self.non_local(torch.cat([skips[3], self.up[3](x, skips[3].shape[2:])], 1))
        levels = [self.dropout(self.decoder[3](x))]
        for level in (2, 1, 0):
            skip, coarse = skips[level], levels[0]
            parts = [self.gates[level](skip, coarse), self.up[level](coarse, skip.shape[2:])]
            levels.insert(0, self.decoder[level](torch.cat(parts, 1)))
        return lesion_logit(self.output(levels))
