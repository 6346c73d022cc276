"""A reader's margin: how far outside the model's border they draw, in radii of the lesion."""

import math

import cv2
import numpy as np


def with_margin(field: np.ndarray, margin: float, stretch: float = 1.0) -> np.ndarray:
    """A field that is positive on the lesion, with its border moved out or, if negative, in.

    `stretch` is how many times wider than high one of its cells is in the image.
    """
    reach = abs(margin) * math.sqrt(np.count_nonzero(field > 0) / math.pi)
    if not reach:
        return field
    # A wide kernel is slow, and is as good as several narrow ones in a row.
    repeats = math.ceil(reach / 8)
    move, whole = cv2.dilate if margin > 0 else cv2.erode, math.floor(reach / repeats)

    def moved(radius: int) -> np.ndarray:
        y, x = np.ogrid[-2 * radius : 2 * radius + 1, -2 * radius : 2 * radius + 1]
        disc = x**2 * stretch + y**2 / stretch <= (radius + 0.3) ** 2
        disc = disc[disc.any(axis=1)][:, disc.any(axis=0)]
        return move(field, disc.astype(np.uint8), iterations=repeats)

    near = moved(whole)
    return near + np.float32(reach / repeats - whole) * (moved(whole + 1) - near)
