"""An even margin round a lesion, in radii of a disc of the lesion's area."""

import math

import cv2
import numpy as np

WIDEST_KERNEL = 5
"""A wide kernel is slow, and several narrow ones in a row are as good."""


def with_margin(field: np.ndarray, margin: float, stretch: float = 1.0) -> np.ndarray:
    """A field that is positive on the lesion, with its border moved out or, if negative, in.

    `stretch` is how many times wider than high one of its cells is in the image.
    """
    left = abs(margin) * math.sqrt(np.count_nonzero(field > 0) / math.pi)
    move = cv2.dilate if margin > 0 else cv2.erode
    if (repeats := int(left // WIDEST_KERNEL)) > 0:
        field = move(field, _disc(WIDEST_KERNEL, stretch), iterations=repeats)
    if not (left := left % WIDEST_KERNEL):
        return field
    near, far = (move(field, _disc(int(left) + step, stretch)) for step in (0, 1))
    return near + np.float32(left % 1) * (far - near)


def _disc(radius: int, stretch: float) -> np.ndarray:
    y, x = np.ogrid[-2 * radius : 2 * radius + 1, -2 * radius : 2 * radius + 1]
    disc = x**2 * stretch + y**2 / stretch <= (radius + 0.3) ** 2
    return np.asarray(disc[disc.any(axis=1)][:, disc.any(axis=0)], np.uint8)
