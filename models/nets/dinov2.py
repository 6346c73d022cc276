"""A frozen DINOv2-small with low-rank adapters and a small convolutional head."""

import torch
from torch import Tensor, nn
from transformers import Dinov2Model
from transformers.utils import logging

from dermotrace.models.encoders import ENCODERS
from dermotrace.models.nets.contract import Network
from dermotrace.models.nets.layers import CBR, imagenet_scale, resize

PATCH = 14
TAPS = (3, 6, 9, 12)


class Adapter(nn.Module):
    """A low-rank term added to one frozen linear layer's output (LoRA). It starts at zero."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Linear(layer.in_features, rank, bias=False)
        self.up = nn.Linear(rank, layer.out_features, bias=False)
        nn.init.zeros_(self.up.weight)
        self._frozen = [layer]  # in a list, so that it does not count among this module's weights
        layer.register_forward_hook(self.adapt)

    def fold(self) -> None:
        """Add the term into the layer's own weights, for inference."""
        if self._frozen:
            self._frozen.pop().weight.data += self.up.weight.data @ self.down.weight.data

    def adapt(self, _layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + self.up(self.down(inputs[0])) if self._frozen else output


class Head(nn.Module):
    """Patch features, refined twice with the image's own detail, to one map per mask style."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.patches = nn.Sequential(CBR(features, 128, 1), CBR(128, 128, 3), CBR(128, 48, 1))
        self.fine = nn.Sequential(CBR(3, 16, 3), CBR(16, 16, 3))
        self.medium = nn.Sequential(nn.MaxPool2d(2), CBR(16, 32, 3))
        self.first = nn.Sequential(CBR(48 + 32, 48, 3), CBR(48, 32, 3))
        self.second = nn.Sequential(CBR(32 + 16, 16, 3), nn.Conv2d(16, 2, 1))

    def forward(self, patches: Tensor, images: Tensor) -> Tensor:
        fine = self.fine(resize(images, [side // 2 for side in images.shape[2:]]))
        medium = self.medium(fine)
        x = self.first(torch.cat([resize(self.patches(patches), medium.shape[2:]), medium], 1))
        x = self.second(torch.cat([resize(x, fine.shape[2:]), fine], 1))
        return resize(x.float(), images.shape[2:])


class Dinov2(Network):
    """Learns drawn and traced masks as two maps, so that it need not average the two styles.

    Its answer is the drawn map with `traced_share` of the other blended in. `drop_path` is how
    often training skips each of the encoder's blocks.
    """

    def __init__(self, rank: int = 16, traced_share: float = 0.25, drop_path: float = 0.0) -> None:
        super().__init__()
        logging.disable_progress_bar()
        self.encoder = Dinov2Model.from_pretrained(
            ENCODERS["dinov2"].require(),
            attn_implementation="eager",  # with so few patches, the fastest on a CPU
            drop_path_rate=drop_path,
            use_kernels=False,  # or it would fetch kernels for a graphics card from the hub
        )
        self.encoder.requires_grad_(False)
        layers = [layer for layer in self.encoder.modules() if isinstance(layer, nn.Linear)]
        self.adapters = nn.ModuleList(Adapter(layer, rank) for layer in layers)
        width = self.encoder.config.hidden_size
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in TAPS)
        self.head = Head(width * len(TAPS))
        self.traced_share = traced_share

    def styles(self, images: Tensor) -> tuple[Tensor, ...]:
        """The logits of a drawn mask and of a traced one."""
        grid = [round(side / PATCH) for side in images.shape[2:]]
        scaled = imagenet_scale(resize(images, [PATCH * cells for cells in grid]))
        states = self.encoder(scaled, output_hidden_states=True).hidden_states
        taps = [norm(states[tap][:, 1:]) for tap, norm in zip(TAPS, self.norms, strict=True)]
        return self.head(torch.cat(taps, 2).unflatten(1, grid).movedim(3, 1), images).unbind(1)

    def forward(self, images: Tensor) -> Tensor:
        drawn, traced = self.styles(images)
        return drawn.lerp(traced, self.traced_share)

    def supervised(self, images: Tensor, traced: Tensor) -> tuple[Tensor, list[Tensor]]:
        drawn_logits, traced_logits = self.styles(images)
        share = torch.where(traced, 1.0, 0.0)[:, None, None]
        return drawn_logits.lerp(traced_logits, share), []

    def coarse_features(self) -> tuple[nn.Module, int]:
        return self.head.patches[1], 128

    def own_weights(self) -> dict[str, Tensor]:
        return {k: v for k, v in self.state_dict().items() if not k.startswith("encoder.")}
