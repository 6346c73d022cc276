"""What reading an image gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dermotrace.core.errors import Flaw

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Size = tuple[int, int]
"""Width and height in pixels."""
Spacing = tuple[float, float]
"""Millimetres per pixel along x and along y."""

MAX_PIXELS = 150_000_000


@dataclass(frozen=True)
class Header:
    """What a file says of itself. Size and spacing are those of the upright, full-size image."""

    size: Size
    spacing: Spacing | None = None
    patient: str = ""
    camera: str = ""
    uid: str = ""


@dataclass(frozen=True)
class Picture:
    """Upright sRGB pixels, height × width × 3. A preview's are smaller than `header.size`."""

    pixels: Pixels
    header: Header

    @property
    def reduced(self) -> bool:
        return self.pixels.shape[1::-1] != self.header.size


def check_size(size: Size) -> Size:
    if size[0] * size[1] > MAX_PIXELS:
        raise Flaw(f"it is {size[0]}×{size[1]}, over the limit of {MAX_PIXELS // 10**6} megapixels")
    return size


def eight_bits(values: np.ndarray) -> Pixels:
    """16-bit values as 8-bit ones. The largest tells whether 8, 10, 12, 14 or 16 bits are used."""
    spare = max(int(values.max()).bit_length() - 8, 0)
    return (values >> (spare + spare % 2)).astype(np.uint8)
