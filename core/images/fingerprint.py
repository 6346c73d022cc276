"""Recognising a picture by its pixels, whatever its file is called or tagged with."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from dermotrace.core.picture import Pixels

SIDE = 24
SAME_WITHIN = 3
"""Grey levels. Saving a JPEG again moves a cell's mean by less; moving the camera by more."""
NEAR = 0.985


def fingerprint(pixels: Pixels) -> bytes:
    """The mean colours of a 24×24 grid."""
    return Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BOX).tobytes()


def same_picture(a: bytes, b: bytes) -> bool:
    difference = np.frombuffer(a, np.uint8).astype(np.int16) - np.frombuffer(b, np.uint8)
    return bool(np.abs(difference).max() <= SAME_WITHIN)


def near_duplicates(ours: Sequence[bytes], theirs: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Index pairs of pictures that are alike but for exposure, a quarter turn or a mirroring."""
    if not ours or not theirs:
        return
    others = _detail(theirs).reshape(len(theirs), -1).T
    for index, grid in enumerate(_detail(ours)):
        views = [np.rot90(side, turns).ravel() for side in (grid, grid.T) for turns in range(4)]
        for other in np.flatnonzero((np.array(views) @ others).max(0) > NEAR):
            yield index, int(other)


def _detail(prints: Sequence[bytes]) -> np.ndarray:
    """Each cell against its neighbours, to unit length: most lesions look alike in outline."""
    grey = np.frombuffer(b"".join(prints), np.uint8).reshape(-1, SIDE, SIDE, 3).mean(3, np.float32)
    around = grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1] + grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:]
    detail = 4 * grey[:, 1:-1, 1:-1] - around
    return detail / (np.linalg.norm(detail, axis=(1, 2), keepdims=True) + 1e-6)
