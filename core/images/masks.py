"""Mask files, however they were saved."""

from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from dermotrace.core.errors import UserError
from dermotrace.core.images.read import FORMATS, reading
from dermotrace.core.picture import Mask, Size, check_size

LAST_LABEL = 15
"""A file whose values go no higher holds labels, and every label but 0 is lesion."""


def read_mask(path: str | PathLike[str]) -> Mask:
    """The lesion as height × width booleans: what is bright, or what is not transparent."""
    with reading(Path(path)), Image.open(path, formats=FORMATS) as image:
        check_size(image.size)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        values = _strength(image)
        top = values.max()
        if top <= LAST_LABEL and image.mode != "F":
            return values > 0
        sample = values[:: 1 + len(values) // 200]
        between = sample[(sample > 0.2 * top) & (sample < 0.8 * top)]
        if between.size > 0.2 * sample.size and len(np.unique(between)) > LAST_LABEL:
            raise ValueError("it has many shades, so it is a photograph rather than a mask")
        return values > (top / 2 if image.mode == "F" else top // 2)


def _strength(image: Image.Image) -> np.ndarray:
    if image.mode in ("L", "I", "F") or image.mode.startswith("I;16"):
        return np.asarray(image)
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    red, green, blue, alpha = map(np.asarray, image.convert("RGBA").split())
    colour = np.maximum(np.maximum(red, green), blue)
    if alpha.min() > 0:
        return colour
    shown = np.where(alpha > alpha.max() // 2, colour, 0)
    return shown if shown.any() else alpha


def check_fit(mask: Size, image: Size, mask_name: str, image_name: str) -> None:
    """Pass a mask of the image's size, or a smaller one of the same proportions."""
    skew = abs(mask[0] * image[1] - mask[1] * image[0])
    if mask[0] <= image[0] and mask[1] <= image[1] and skew <= max(image):
        return
    turned = (mask[0] > mask[1]) != (image[0] > image[1])
    hint = (
        "Was the mask drawn before the photo was rotated?"
        if turned
        else "Was one of them cropped or resized?"
    )
    raise UserError(
        f"{mask_name} is {mask[0]}×{mask[1]} but {image_name} is {image[0]}×{image[1]}. {hint}"
    )


def size_of(mask: np.ndarray) -> Size:
    return mask.shape[1], mask.shape[0]


def scale_mask(mask: Mask, size: Size) -> Mask:
    """The mask at another size, with a smooth border rather than enlarged steps."""
    if size_of(mask) == size:
        return mask
    grey = Image.fromarray(mask.astype(np.uint8) * 255)
    return np.asarray(grey.resize(size, Image.Resampling.BILINEAR)) > 127
