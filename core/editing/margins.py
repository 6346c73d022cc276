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
    rows, columns = field.shape
    square = round(columns * math.sqrt(stretch)), round(rows / math.sqrt(stretch))
    field = cv2.resize(field, np.maximum(square, 1).tolist())
    reach = abs(margin) * math.sqrt(np.count_nonzero(field > 0) / math.pi)
    move = cv2.dilate if margin > 0 else cv2.erode
    repeats, rest = divmod(reach, WIDEST_KERNEL)
    field = move(field, _disc(WIDEST_KERNEL), iterations=int(repeats))
    near, far = (move(field, _disc(int(rest) + step)) for step in (0, 1))
    return cv2.resize(near + np.float32(rest % 1) * (far - near), (columns, rows))


def _disc(radius: int) -> np.ndarray:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(x**2 + y**2 <= (radius + 0.3) ** 2, np.uint8)
