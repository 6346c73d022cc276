"""A finished network, made ready to answer quickly on one device."""

import copy
import threading
from contextlib import nullcontext

import numpy as np
import torch
from torch import nn

from dermotrace.core.picture import Pixels
from dermotrace.models.devices import inference_dtype, replaying
from dermotrace.models.nets.contract import Network, network_input
from dermotrace.models.packed_convolutions import pack
from dermotrace.models.preprocess import Logits


class Runtime:
    """Batch norms folded, weights channels-last in the device's quickest precision.

    Any thread may call it. Ask for `hooks` if hooks on `network` must run on every call, which
    is slower on CUDA.
    """

    def __init__(self, network: Network, device: torch.device, *, hooks: bool = False) -> None:
        self.device, self.dtype = device, inference_dtype(device)
        self.network = copy.deepcopy(network).eval().requires_grad_(False)
        for layer in list(self.network.modules()):
            if fold := getattr(layer, "fold", None):
                fold()
        # A variance may be beyond fp16's range, and its channel would then silently go blank.
        wide = {
            layer: layer.state_dict()
            for layer in self.network.modules()
            if isinstance(layer, nn.BatchNorm2d) and self.dtype == torch.float16
        }
        self.network.to(device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for norm, state in wide.items():
            norm.float().load_state_dict(state)
        if device.type == "cpu":
            pack(self.network)
        self._forward = self.network if hooks else replaying(self.network, device)
        self._turn = nullcontext() if device.type == "cpu" else threading.Lock()

    @torch.inference_mode()
    def __call__(self, views: Pixels) -> Logits:
        with self._turn:
            images = network_input(torch.from_numpy(views), self.device).to(self.dtype)
            logits = self._forward(images).float().cpu().numpy()
        if not np.isfinite(logits).all():
            raise RuntimeError("the network's answer is not a number")
        return logits
