"""This process's place among those that `torchrun` started. Without it, there is one rank."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from dermotrace.models.devices import CPU, process_backend


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if world_size() > 1 else 0


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    if world_size() == 1:
        yield
        return
    distributed.init_process_group(process_backend(device))
    try:
        yield
    finally:
        distributed.destroy_process_group()


def from_first_rank(value: object) -> object:
    """Rank 0's value, on every rank."""
    box = [value]
    if distributed.is_available() and distributed.is_initialized():
        distributed.broadcast_object_list(box, device=CPU)
    return box[0]
