"""Recognising a picture by its pixels, whatever its file is called or tagged with."""

from collections import defaultdict
from itertools import product
from typing import Generic, TypeVar

import numpy as np
from PIL import Image

from dermotrace.core.picture import Pixels

SIDE = 24
SAME_WITHIN = 3
"""Grey levels. Saving a JPEG again moves a cell's mean by less; moving the camera by more."""
PROBES = [
    3 * (SIDE * row + column) + row % 3
    for row, column in ((12, 12), (10, 14), (14, 9), (4, 6), (5, 18), (18, 5), (19, 17))
]
"""The bytes of a fingerprint by which an index files it."""

Item = TypeVar("Item")


def fingerprint(pixels: Pixels) -> bytes:
    """The mean colours of a 24×24 grid."""
    return Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BOX).tobytes()


def difference(a: bytes, b: bytes) -> int:
    """The most that any cell of two fingerprints differs by, in grey levels."""
    return int(
        np.abs(np.frombuffer(a, np.uint8).astype(np.int16) - np.frombuffer(b, np.uint8)).max()
    )


def same_picture(a: bytes, b: bytes) -> bool:
    return difference(a, b) <= SAME_WITHIN


class PictureIndex(Generic[Item]):
    """Items filed by fingerprint. `find` agrees with `same_picture`, without trying them all."""

    STEP = 2 * SAME_WITHIN

    def __init__(self) -> None:
        self._bins: dict[tuple[int, ...], list[tuple[bytes, Item]]] = defaultdict(list)

    def add(self, colours: bytes, item: Item) -> None:
        self._bins[tuple(colours[at] // self.STEP for at in PROBES)].append((colours, item))

    def find(self, colours: bytes) -> list[Item]:
        lowest = [(colours[at] - SAME_WITHIN) // self.STEP for at in PROBES]
        bins = (self._bins.get(key, ()) for key in product(*((low, low + 1) for low in lowest)))
        return [item for near in bins for other, item in near if same_picture(colours, other)]
