"""Where a network runs, and in what precision."""

import torch

from dermotrace.core.errors import UserError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where torch sees it, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name not in ("cpu", "cuda", "mps"):
        raise UserError(f"There is no device called {name}. Choose auto, cpu, cuda or mps.")
    if not getattr(torch, name).is_available():
        raise UserError(f"This computer has no {name} device that torch can use. Choose cpu.")
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """The quickest precision. bf16 is far slower than fp32 on a CPU that only emulates it."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = fast_dtype(device)
    enabled = dtype != torch.float32
    return torch.autocast(device.type, dtype if enabled else None, enabled)
