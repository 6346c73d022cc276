"""Keeping Python's garbage collector, which stops every thread, away from large structures."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

MANY_OBJECTS = 30_000


@contextmanager
def long_lived() -> Iterator[None]:
    """Collect nothing meanwhile and, if many objects were made, never go through those again."""
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > MANY_OBJECTS:
            gc.freeze()
        gc.enable()


def collect_long_lived() -> None:
    """Free those of the long-lived objects that are no longer used."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
