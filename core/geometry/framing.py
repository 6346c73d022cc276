"""A closer view of part of a picture, with the picture's own proportions."""

from dataclasses import dataclass

import numpy as np

from dermotrace.core.geometry import raster
from dermotrace.core.picture import Mask, Size

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(frozen=True)
class Frame:
    """A window on a picture. All three are shares of the picture, so it fits a copy of any size."""

    left: float = 0.0
    top: float = 0.0
    side: float = 1.0

    @classmethod
    def around(cls, bounds: Bounds, size: Size, context: float, closest: float = 0.0) -> "Frame":
        """The frame that is `context` times as large as a box in a picture of that size.

        It is centred on the box as far as the picture's edges allow, and its side is at least
        `closest`.
        """
        low, high = np.reshape(bounds, (2, 2)) / size
        side = float(np.clip(context * (high - low).max(), closest, 1))
        left, top = np.clip((low + high - side) / 2, 0, 1 - side).tolist()
        return cls(left, top, side)

    @classmethod
    def around_mask(cls, mask: Mask, context: float, closest: float = 0.0) -> "Frame":
        """The same for what a mask covers. An empty mask gives the whole picture."""
        rows, columns = raster.bounds(mask)
        if not rows.stop:
            return cls()
        bounds = columns.start, rows.start, columns.stop, rows.stop
        return cls.around(bounds, (mask.shape[1], mask.shape[0]), context, closest)

    def slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Its rows and columns in an array of that shape: at least one of each."""

        def along(start: float, count: int) -> slice:
            first = min(round(start * count), count - 1)
            return slice(first, min(first + max(round(self.side * count), 1), count))

        return along(self.top, shape[0]), along(self.left, shape[1])
