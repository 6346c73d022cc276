"""A finished network, made ready to answer quickly on one device."""

import copy

import torch
from torch import Tensor

from dermotrace.core.picture import Pixels
from dermotrace.models.devices import fast_dtype
from dermotrace.models.nets.contract import Network, network_input
from dermotrace.models.preprocess import Logits


class Runtime:
    """Batch norms folded, weights channels-last in the device's quickest precision.

    On CUDA, each shape of input is recorded once as a graph and then replayed.
    """

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self.dtype = torch.float16 if device.type == "cuda" else fast_dtype(device)
        self.network = copy.deepcopy(network).eval().requires_grad_(False)
        for layer in list(self.network.modules()):
            if fold := getattr(layer, "fold", None):
                fold()
        self.network.to(device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    @torch.inference_mode()
    def __call__(self, views: Pixels) -> Logits:
        images = network_input(torch.from_numpy(views), self.device).to(self.dtype)
        logits = self._replay(images) if self.device.type == "cuda" else self.network(images)
        if not logits.isfinite().all():
            raise RuntimeError("the network's answer is not a number")
        return logits.float().cpu().numpy()

    def _replay(self, images: Tensor) -> Tensor:
        if images.shape not in self._graphs:
            graph, given = torch.cuda.CUDAGraph(), images.clone()
            self.network(given)  # lets cuDNN choose its kernels before the recording
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._graphs[images.shape] = graph, given, self.network(given)
        graph, given, answer = self._graphs[images.shape]
        given.copy_(images)
        graph.replay()
        return answer
