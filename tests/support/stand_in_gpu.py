"""A graphics card made of the CPU, which refuses what a real one refuses.

Tensors stay in ordinary memory, and their storage is marked with the card that it is on. Torch's
function mode makes the marks look like devices, and its dispatch mode sees every kernel. So:

- tensors on different devices cannot be mixed, nor can one on a card become a NumPy array;
- each thread has its own current card, which is what a bare `cuda` means;
- while a graph is recorded, nothing is computed, copied from or to the host, or waited for;
- a replay runs the recorded kernels on the recorded memory, and no other Python;
- memory runs out.

It cannot show speed, the driver's faults, or NCCL.
"""

import threading
import weakref
from collections import Counter
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
WAITING_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
FP32_IN_CUDA_AUTOCAST = {
    *(Tensor.sum, Tensor.softmax, Tensor.exp, Tensor.log, Tensor.pow),
    *(functional.softmax, functional.layer_norm, functional.interpolate),
}


def tensors_in(value):
    found = []
    for item in value if isinstance(value, (list, tuple)) else [value]:
        if isinstance(item, Tensor):
            found.append(item)
        elif isinstance(item, (list, tuple)):
            found += tensors_in(item)
    return found


def card_of(tensor):
    """The index of the card that a tensor is on, or None for the host. Only the modes may ask."""
    return None if tensor.is_mkldnn else getattr(tensor.untyped_storage(), "card", None)


class ThreadState(threading.local):
    current = 0
    calling = None  # the card of the torch function under way, where its scratch tensors belong
    graph = None


class StandInGpu:
    """`kernels` counts what ran, by (card, name), and `threads` holds those that launched them.

    `memory` is each card's bytes.
    """

    def __init__(self, kind="cuda", capability=(8, 0), name="Stand-in"):
        self.kind, self.capability, self.name, self.memory = kind, capability, name, 8e9
        self.threads = set()
        self.kernels, self.used, self.replays = Counter(), Counter(), 0
        self.thread = ThreadState()

    @contextmanager
    def installed(self):
        plain_run, plain_autocast = threading.Thread.run, torch.autocast

        def run(thread):
            with Functions(self), Kernels(self):
                plain_run(thread)

        with pytest.MonkeyPatch.context() as patch, Functions(self), Kernels(self):
            patch.setattr(threading.Thread, "run", run)
            patch.setattr(torch, "autocast", lambda _, *a, **k: plain_autocast("cpu", *a, **k))
            for name, value in self._module().items():
                patch.setattr(getattr(torch, self.kind), name, value)
            if self.kind == "mps":
                patch.setattr("torch.nn.utils.clip_grad._device_has_foreach_support", lambda _: 0)
            yield self

    def index(self, device):
        """The card that a device names, or None for the host."""
        device = (
            torch.device(self.kind, device) if isinstance(device, int) else torch.device(device)
        )
        if device.type != self.kind:
            return None
        return self.thread.current if device.index is None else device.index

    def claim(self, tensor, card):
        if card is None or card_of(tensor) is not None:
            return tensor
        if self.kind == "mps" and tensor.dtype == torch.float64:
            raise TypeError("the MPS framework doesn't support float64")
        storage = tensor.untyped_storage()
        if self.used[card] + storage.nbytes() > self.memory:
            raise torch.OutOfMemoryError("CUDA out of memory")
        storage.card = card
        self.used[card] += storage.nbytes()
        weakref.finalize(storage, self.used.subtract, {card: storage.nbytes()})
        return tensor

    def forbid_while_recording(self, what):
        if self.thread.graph:
            raise RuntimeError(f"operation not permitted when stream is capturing: {what}")

    def _module(self):
        if self.kind == "mps":
            return {"is_available": lambda: True}
        return {
            "is_available": lambda: True,
            "device_count": lambda: 2,
            "current_device": lambda: self.thread.current,
            "set_device": lambda device: setattr(self.thread, "current", self.index(device)),
            "device": self._on_card,
            "get_device_name": lambda *_, **__: self.name,
            "get_device_capability": lambda *_, **__: self.capability,
            "is_bf16_supported": lambda *_, **__: self.capability >= (8, 0),
            "synchronize": lambda *_, **__: self.forbid_while_recording("synchronize"),
            "is_current_stream_capturing": lambda: bool(self.thread.graph),
            "Stream": type("Stream", (Stream,), {"gpu": self}),
            "CUDAGraph": type("CUDAGraph", (Graph,), {"gpu": self}),
            "graph": self._recording,
        }

    @contextmanager
    def _on_card(self, device):
        before, self.thread.current = self.thread.current, self.index(device)
        try:
            yield
        finally:
            self.thread.current = before

    @contextmanager
    def _recording(self, graph, stream=None, **_):
        graph.card, self.thread.graph = stream.card if stream else self.thread.current, graph
        try:
            yield
        finally:
            self.thread.graph = None
        for *_, outputs in graph.steps:  # a real recording computes nothing
            for _, tensor in outputs:
                tensor.fill_(torch.nan if tensor.is_floating_point() else 0)


class Stream:
    def __init__(self, device="cuda"):
        self.card = self.gpu.index(device)


class Graph:
    def __init__(self):
        self.steps, self.card = [], None

    def replay(self):
        self.gpu.replays += 1
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            for kernel, args, kwargs, outputs in self.steps:
                results = tensors_in(kernel(*args, **kwargs))
                for position, tensor in outputs:
                    tensor.copy_(results[position])


class Functions(TorchFunctionMode):
    """What Python sees: devices, moves between them, and what a card's tensor cannot do."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        gpu, kwargs = self.gpu, dict(kwargs or {})
        cards = [card_of(tensor) for tensor in tensors_in(args)]
        card = next((card for card in cards if card is not None), None)
        if function is Tensor.to:
            return self._move(*args, **kwargs)
        if function is Tensor.cpu:
            return self._move(args[0], "cpu")
        if function is torch._C._nn._parse_to:
            return function(*args, **kwargs)
        if card is not None:
            facts = {
                "device": torch.device(gpu.kind, card),
                "is_cpu": False,
                f"is_{gpu.kind}": True,
            }
            if (name := getattr(getattr(function, "__self__", None), "__name__", "")) in facts:
                return facts[name]
            if function in (Tensor.numpy, Tensor.__array__):
                raise TypeError(f"can't convert {gpu.kind}:{card} device type tensor to numpy")
            if function is Tensor.tolist:
                gpu.forbid_while_recording("tolist")
            if function is Tensor.__deepcopy__:
                return args[0].clone()
            if function in FP32_IN_CUDA_AUTOCAST and torch.is_autocast_enabled("cpu"):
                args = (args[0].float(), *args[1:])
        if kwargs.get("device") is not None:
            card = gpu.index(kwargs["device"])
            kwargs["device"] = kwargs["device"] if card is None else "cpu"
        before, gpu.thread.calling = gpu.thread.calling, card
        try:
            return function(*args, **kwargs)
        finally:
            gpu.thread.calling = before

    def _move(self, tensor, *args, copy=False, **kwargs):
        if args and isinstance(other := args[0], Tensor):
            dtype, layout, target = other.dtype, None, card_of(other)
        else:
            device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
            target = card_of(tensor) if device is None else self.gpu.index(device)
        options = {"dtype": dtype or tensor.dtype, "memory_format": layout or torch.preserve_format}
        if target == card_of(tensor):
            return tensor.to(copy=copy, **options)
        self.gpu.forbid_while_recording("a copy between devices")
        with torch.utils._python_dispatch._disable_current_modes():
            return self.gpu.claim(tensor.to(copy=True, **options), target)


class Kernels(TorchDispatchMode):
    """What the card sees: every kernel, with the memory that it reads and writes."""

    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, kernel, _types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            return self._launch(kernel, args, kwargs or {})

    def _launch(self, kernel, args, kwargs):
        gpu, inputs = self.gpu, tensors_in([args, list(kwargs.values())])
        cards = [card_of(tensor) for tensor in inputs]
        if kernel is aten.copy_.default and len(set(cards)) > 1:
            gpu.forbid_while_recording("a copy between devices")
            return kernel(*args, **kwargs)
        from_python = kernel is aten.lift_fresh.default
        if from_python and gpu.thread.calling is not None:
            gpu.forbid_while_recording("a copy from the host")
        # A single number on the host may be used with any card.
        places = {on for on, t in zip(cards, inputs, strict=True) if on is not None or t.ndim}
        if len(places) > 1:
            raise RuntimeError(f"Expected all tensors to be on the same device in {kernel}")
        card = gpu.thread.calling if from_python or not inputs else next(iter(places), None)
        result = kernel(*args, **kwargs)
        if card is None:
            return result
        fresh = [(n, t) for n, t in enumerate(tensors_in(result)) if card_of(t) is None]
        for _, tensor in fresh:
            gpu.claim(tensor, card)
        gpu.kernels[card, kernel.overloadpacket.__name__] += 1
        gpu.threads.add(threading.get_ident())
        if graph := gpu.thread.graph:
            if card != graph.card or WAITING_TAGS & set(kernel.tags) or not tensors_in(result):
                gpu.forbid_while_recording(f"{kernel} on card {card}")
            graph.steps.append((kernel, args, kwargs, fresh))
        return result
