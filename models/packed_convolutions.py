"""Quicker convolutions for inference on Intel and AMD processors.

Plain torch rearranges a convolution's weights for oneDNN on every call, and applies the ReLU in a
second pass. These are the operators with which `torch.compile` avoids both, without its minutes
of compiling and its need for a C++ compiler.
"""

import torch
from torch import Tensor, nn

from dermotrace.models.nets.layers import CBR


def pack(network: nn.Module) -> None:
    """Make a folded network's convolutions use them. Its weights must not change afterwards."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (x86 and hasattr(torch.ops.mkldnn, "_convolution_pointwise")):
        return
    for layer in network.modules():
        if isinstance(layer, CBR):
            layer.forward = PackedConvolution(layer.conv, relu=layer.relu)  # type: ignore[method-assign]
        elif isinstance(layer, nn.Conv2d):
            layer.forward = PackedConvolution(layer, relu=False)  # type: ignore[method-assign, assignment]


class PackedConvolution:
    """Stands in for a layer's `forward`.

    oneDNN's choice of layout depends on the input's shape and on the number of threads. Weights
    in another layout are rearranged on every call, which doubles the time, so each has its own.
    """

    def __init__(self, conv: nn.Conv2d, *, relu: bool) -> None:
        self._weight, self._bias = conv.weight, conv.bias
        self._geometry = conv.padding, conv.stride, conv.dilation, conv.groups
        self._activation = "relu" if relu else "none"
        self._packed: dict[tuple[torch.Size, int], Tensor] = {}

    def __call__(self, x: Tensor) -> Tensor:
        operators, case = torch.ops.mkldnn, (x.shape, torch.get_num_threads())
        if case not in self._packed:
            self._packed[case] = operators._reorder_convolution_weight(
                self._weight, *self._geometry, x.shape
            )
        answer: Tensor = operators._convolution_pointwise.default(
            x, self._packed[case], self._bias, *self._geometry, self._activation, [], ""
        )
        return answer
