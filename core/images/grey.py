"""The grey, reduced copy of a picture in which rulers and landmarks are looked for."""

import math

import cv2
import numpy as np

from dermotrace.core.picture import Pixels


def reduced_grey(pixels: Pixels, most: int) -> tuple[np.ndarray, float]:
    """A copy of about `most` pixels or fewer, and how many of the picture's span one of its own."""
    shape = getattr(pixels, "shape", ())
    if len(shape) < 2 or shape[2:] not in ((), (3,)) or pixels.dtype != np.uint8 or 0 in shape:
        raise ValueError("A picture is an array of uint8, height × width × 3 or height × width.")
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    shrink = math.sqrt(grey.size / most)
    if shrink <= 1 or min(shape[:2]) < 2 * shrink:
        return grey, 1.0
    left = shrink
    while left >= 2:  # halving is many times quicker than any other reduction
        grey, left = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), left / 2
    return cv2.resize(grey, None, fx=1 / left, fy=1 / left, interpolation=cv2.INTER_AREA), shrink
