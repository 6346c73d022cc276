"""One training pair, at reduced size."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from dermotrace.core.picture import Mask, Pixels
from dermotrace.models.preprocess import landscape, resized, working_copy

SIDE = 384
ROUGHEST_DRAWING = 1.035
"""On ISIC 2017's training masks, roughness has two clear groups with a gap here."""


@dataclass(frozen=True)
class Sample:
    """`source` is a landscape H×W×4 array, RGB and the mask in 0..255, or a file that holds one."""

    name: str
    source: Pixels | Path
    traced: bool = False
    weight: float = 1.0
    cap: float = 0.95
    """The Dice beyond which agreeing with this mask proves nothing more."""
    taught: bool = False
    """Whether the mask is a teacher's, as the image had none. It is then never validated on."""
    folder: int = 0
    """Which of a run's folders it is from."""

    def load(self) -> tuple[Pixels, Pixels]:
        planes = np.load(self.source) if isinstance(self.source, Path) else self.source
        return np.ascontiguousarray(planes[..., :3]), np.ascontiguousarray(planes[..., 3])


def pack(pixels: Pixels, mask: Mask) -> Pixels:
    """An image and its mask, which may differ in size, as one small array."""
    small = working_copy(pixels, SIDE)
    return landscape(np.dstack([small, resized(mask.astype(np.uint8) * 255, *small.shape[:2])]))


def is_traced(mask: Pixels) -> bool:
    """Whether a program traced the mask (a flood fill, or a staircase) rather than a hand.

    A traced border is rough: it gets much shorter when it is smoothed.
    """
    binary = (resized(mask, 192, 256) > 127).astype(np.uint8)
    contours = cv2.findContours(binary, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not contours or len(border := max(contours, key=len).astype(np.float32)) < 30:
        return False
    fine, coarse = (
        cv2.arcLength(gaussian_filter1d(border, sigma, axis=0, mode="wrap"), closed=True)
        for sigma in (0.8, 3)
    )
    return fine > ROUGHEST_DRAWING * coarse
