"""All that differs between a processor and a graphics card. Other code is the same on both."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from dermotrace.core.errors import UserError

CPU = torch.device("cpu")
Forward = Callable[[Tensor], Tensor]
_recording = threading.Lock()
"""CUDA allows a process one recording at a time."""


class GpuFailed(UserError):
    """The graphics card could not do a job that the processor may still do."""


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where torch sees it, and otherwise the CPU.

    A CUDA device always has its index, because a bare `cuda` means another card in each thread.
    Under `torchrun`, each process on a computer gets a card of its own.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name not in ("cpu", "cuda", "mps"):
        raise UserError(f"There is no device called {name}. Choose auto, cpu, cuda or mps.")
    if not getattr(torch, name).is_available():
        raise UserError(f"This computer has no {name} device that torch can use. Choose cpu.")
    if name != "cuda":
        return torch.device(name)
    return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())


def training_dtype(device: torch.device) -> torch.dtype:
    """The quickest precision. Half precision is slower than fp32 where it is only emulated."""
    if device.type == "cuda":
        generation = torch.cuda.get_device_capability(device)[0]
        # The GTX 16 series has no tensor cores, and its fp16 convolutions can give NaN.
        if generation < 7 or "GTX 16" in torch.cuda.get_device_name(device):
            return torch.float32
        return torch.bfloat16 if generation >= 8 else torch.float16
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    usable = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if usable else torch.float32


def inference_dtype(device: torch.device) -> torch.dtype:
    """A CUDA card with bf16 has fp16 too, which is finer."""
    dtype = training_dtype(device)
    return torch.float16 if device.type == "cuda" and dtype == torch.bfloat16 else dtype


def gradient_scaler(device: torch.device) -> torch.amp.GradScaler:
    """Only fp16 needs it, but unlike cards that average their gradients must scale them alike."""
    return torch.amp.GradScaler(enabled=device.type == "cuda")


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = training_dtype(device)
    enabled = dtype != torch.float32
    return torch.autocast(device.type, dtype if enabled else None, enabled)


def process_backend(device: torch.device) -> str:
    """How the processes under `torchrun` exchange tensors.

    NCCL uses the current card. Windows lacks it, and it refuses two processes on one card.
    """
    if device.type != "cuda":
        return "gloo"
    torch.cuda.set_device(device)
    own_cards = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) <= torch.cuda.device_count()
    return "cpu:gloo,cuda:nccl" if own_cards and torch.distributed.is_nccl_available() else "gloo"


@contextmanager
def gpu_failures(device: torch.device) -> Iterator[None]:
    """Turns torch's errors on a graphics card into a `GpuFailed` that a user can read."""
    try:
        yield
    except (RuntimeError, AssertionError) as error:  # torch asserts when built without CUDA
        if device.type == "cpu":
            raise
        if isinstance(error, torch.OutOfMemoryError):
            raise GpuFailed("The graphics card ran out of memory.") from error
        cause = str(error).partition("\n")[0]
        raise GpuFailed(f"The graphics card failed ({cause}).") from error


def replaying(forward: Forward, device: torch.device) -> Forward:
    """`forward`, which on CUDA is recorded as a graph for each shape of input, and replayed.

    So it must not copy from the host or wait for a value, and its hooks run only while recording.
    The answer is overwritten by the next call.
    """
    if device.type != "cuda":
        return forward
    graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def record(given: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        forward(given)  # lets cuDNN choose its kernels first
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
        with _recording, torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            return graph, given, forward(given)

    def replay(images: Tensor) -> Tensor:
        with torch.cuda.device(device):
            if images.shape not in graphs:
                graphs[images.shape] = record(images.clone())
            graph, given, answer = graphs[images.shape]
            given.copy_(images)
            graph.replay()
        return answer

    return replay
