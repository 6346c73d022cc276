"""Lengths on the skin, given an image's scale."""

import math

import numpy as np
import shapely

from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.picture import Spacing


def length_of(start: Point, end: Point, spacing: Spacing | None) -> float:
    """In millimetres, or with no scale in pixels."""
    return math.hypot(*np.subtract(end, start) * (spacing or 1))


def bar_length(most: float) -> float:
    """The longest round length, such as 1, 2 or 5, that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(n * power for n in (0.5, 1, 2, 5) if n * power <= most)


def margin_round(outline: Outline, spacing: Spacing, millimetres: float) -> shapely.Geometry:
    """The line so many millimetres from the outline. It may leave the picture."""
    step = np.array(spacing)
    on_skin = shapely.transform(outline.shape.simplify(1), lambda points: points * step)
    return shapely.transform(on_skin.buffer(millimetres).boundary, lambda points: points / step)
