"""Random views of a training pair. Images are H×W×3 and masks H×W, both in 0..255."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from dermotrace.core.images import artefacts
from dermotrace.core.picture import Pixels
from dermotrace.models.preprocess import resized

Pair = tuple[Pixels, Pixels]
Shape = tuple[int, int]


def paper(image: Pixels, mask: Pixels, shape: Shape, rng: Generator) -> Pair:
    """MSF-Net's: a crop of seven eighths, flips, and a turn of up to 30 degrees."""
    centre = 0.5 + rng.uniform(-1 / 16, 1 / 16, 2)
    return _view(image, mask, shape, rng, centre, 7 / 8, rng.uniform(-30, 30), cv2.BORDER_CONSTANT)


def quarter_turns(image: Pixels, mask: Pixels, shape: Shape, rng: Generator) -> Pair:
    """Dense Deconvolution Net's."""
    turns = int(rng.integers(4))
    image, mask = (resized(np.rot90(plane, turns).copy(), *shape) for plane in (image, mask))
    return image, mask


def light(image: Pixels, mask: Pixels, shape: Shape, rng: Generator) -> Pair:
    """New framing only, which keeps a clinic's own colours and scale."""
    centre, side = 0.5 + rng.normal(0, 0.03, 2), rng.uniform(0.85, 1.05)
    return _view(image, mask, shape, rng, centre, side, rng.normal(0, 8), cv2.BORDER_REFLECT)


def clinic(image: Pixels, mask: Pixels, shape: Shape, rng: Generator) -> Pair:
    """What other clinics bring: framing, colours, skin, hair, rulers, ink, dark corners, blur."""
    centre, side = _framing(mask, rng)
    angle = rng.uniform(-180, 180) if rng.random() < 0.35 else rng.normal(0, 8)
    image, mask = _view(image, mask, shape, rng, centre, side, angle, cv2.BORDER_REFLECT)
    if rng.random() < 0.15:
        artefacts.add_hair(image, rng, int(rng.integers(2, 25)))
    if rng.random() < 0.08:
        artefacts.add_ruler(image, rng, shape[1] * rng.uniform(0.015, 0.05))
    if rng.random() < 0.08:
        artefacts.add_ink(image, rng, mask)
    if rng.random() < 0.7:
        image = recolour(image, rng)
    if rng.random() < 0.15:
        image = shade(image, rng)
    if rng.random() < 0.2:
        mask = mask * (artefacts.add_dark_corners(image, rng) > 0.25)
    if rng.random() < 0.12:
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), shape[1] * rng.uniform(0.002, 0.008)))
    return image, mask


def recolour(image: Pixels, rng: Generator) -> Pixels:
    """Another light source, tone curve and saturation, and now and then darker skin."""
    gain = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.07, 3))
    gamma = np.exp(rng.normal(0, 0.18) + rng.normal(0, 0.05, 3))
    if rng.random() < 0.15:
        gain *= np.array([0.62, 0.48, 0.4]) ** rng.uniform(0.5, 1.3)
    mean = np.array(cv2.mean(image)[:3]) / 255
    levels = mean + (np.linspace(0, 1, 256)[:, None] - mean) * np.exp(rng.normal(0, 0.15))
    table = np.clip(255 * gain * np.clip(levels, 0, 1) ** gamma, 0, 255).astype(np.uint8)
    saturation = np.exp(rng.normal(0, 0.2))
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    return np.asarray(cv2.transform(cv2.LUT(image, table[None]), mix))


def shade(image: Pixels, rng: Generator) -> Pixels:
    """Uneven light, as on a curved part of the body."""
    coarse = np.exp(rng.normal(-0.05, 0.18, (2, 3))).astype(np.float32)
    light = cv2.resize(coarse, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return np.clip(image * light[..., None], 0, 255).astype(np.uint8)


def _framing(mask: Pixels, rng: Generator) -> tuple[np.ndarray, float]:
    """The view's centre and side, as shares of the frame."""
    x, y, w, h = np.array(cv2.boundingRect(mask)) / (*mask.shape[::-1], *mask.shape[::-1])
    kind = rng.random()
    if w and kind < 0.3:  # closer, up to a lesion that fills the frame
        side = float(np.clip(max(w, h) * np.exp(rng.uniform(-0.15, 1.1)), 0.3, 1))
        centre = np.array([x + w / 2, y + h / 2]) + rng.normal(0, 0.06 * side, 2)
        return np.clip(centre, side / 2, 1 - side / 2), side
    if w and kind < 0.33 and (gap := max(x, 1 - x - w)) > 0.3:  # plain skin beside the lesion
        side = gap - 0.05
        return np.array([side / 2 if x == gap else 1 - side / 2, rng.uniform(0.3, 0.7)]), side
    if w and kind > 0.92 and (gap := min(x, y, 1 - x - w, 1 - y - h)) > 0.05:
        # From further away, but not so far that the mirrored frame shows the lesion again.
        return np.array([0.5, 0.5]), 1 + 2 * gap * rng.uniform(0.5, 1)
    return 0.5 + rng.normal(0, 0.04, 2), float(np.exp(rng.uniform(-0.25, 0.18)))


def _view(
    image: Pixels,
    mask: Pixels,
    shape: Shape,
    rng: Generator,
    centre: np.ndarray,
    side: float,
    degrees: float,
    border: int,
) -> Pair:
    """A randomly mirrored, turned window on the pair, squeezed into `shape`."""
    height, width = shape
    # Shrink first, because warping alone would alias fine texture.
    source = [min(round(n / side), have) for n, have in zip(shape, mask.shape, strict=True)]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    linear = (
        np.diag([side * source[1] / width, side * source[0] / height])
        @ np.array([[cos, -sin], [sin, cos]])
        @ np.diag(rng.choice([-1, 1], 2))
    )
    shift = centre * source[::-1] - 0.5 - linear @ (np.array([width, height]) / 2 - 0.5)
    matrix, flags = np.column_stack([linear, shift]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

    def warp(plane: Pixels) -> Pixels:
        small = resized(plane, *source)
        return np.asarray(cv2.warpAffine(small, matrix, (width, height), None, flags, border))

    return warp(image), warp(mask)


AUGMENTATIONS: dict[str, Callable[[Pixels, Pixels, Shape, Generator], Pair]] = {
    "clinic": clinic,
    "light": light,
    "paper": paper,
    "quarter-turns": quarter_turns,
}
