"""Which of a mask's levels is the skin."""

from pathlib import Path

import numpy as np
from PIL import Image

from dermotrace.core.errors import Flaw
from dermotrace.core.images.mask_levels import Level, Levels
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Mask

SIDE, BAND = 128, 21
DARKER, MUCH_DARKER = 0.9, 0.7
"""The brightness of a lesion, as a share of the skin's, that settles some doubt and much."""
FIELD_STOP = 40
"""What is darker than this in every colour, and reaches the edge, is the dermoscope's rim."""


def background_of(levels: Levels, image: Path | None) -> Level | None:
    """The blank level, unless it lies as a lesion does and another lies round it as skin does."""
    masks, blank = levels.masks, levels.blank
    if len(masks) == 1 or levels.ours or (blank == 0 and levels.are_numbers(masks)):
        return blank
    outer = max(masks, key=lambda level: _edge_share(masks[level]))
    if blank is None or blank not in masks:
        blank = outer
    if len(masks) > 2:
        surrounded = _edge_share(masks[blank]) < 0.1 and _edge_share(masks[outer]) > 0.6
        return outer if surrounded else blank
    other = next(level for level in masks if level != blank)
    return other if _is_skin(masks[other], image) else blank


def _is_skin(marked: Mask, image: Path | None) -> bool:
    """Whether what the file seems to mark is the skin, as in a black drawing on white.

    A large lesion also reaches the edges, but holds less of them than it does of the whole frame.
    """
    edge, corners = _edge_share(marked), int(marked[[0, 0, -1, -1], [0, -1, 0, -1]].sum())
    if edge < 0.5 and corners < 3:
        return False
    area = np.count_nonzero(marked) / marked.size
    around = edge > area and corners >= 2
    ratio = _brightness_of_the_rest(marked, image) if image else None
    if ratio and around and ratio < DARKER:
        return True
    if ratio and corners >= 2 and ratio < MUCH_DARKER and _is_one_piece(~marked):
        return True  # a lesion that the frame cuts through
    if not around or area > 0.998 or (ratio and ratio > 1 / DARKER):
        return False
    if image and corners < 4:
        raise Flaw(
            "neither it nor the picture shows which side of the border is the lesion. Save the "
            "lesion as 1 and the skin as 0"
        )
    return corners == 4


def _is_one_piece(mask: Mask) -> bool:
    from scipy import ndimage

    step = 1 + max(mask.shape) // SIDE
    return bool(ndimage.label(mask[::step, ::step], np.ones((3, 3)))[1] == 1)


def _edge_share(mask: Mask) -> float:
    return float(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean())


def _brightness_of_the_rest(marked: Mask, image: Path) -> float | None:
    """As a share of the marked part's, near their border, so that shading matters little.

    None where either side is too small, or the rest may be the shadow of the dermoscope's rim.
    """
    from scipy import ndimage

    picture = Image.fromarray(read_preview(image, SIDE).pixels)
    pixels = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BOX), float)
    inside = np.asarray(Image.fromarray(marked).resize((SIDE, SIDE), Image.Resampling.NEAREST))
    near = ndimage.maximum_filter(inside, BAND) != ndimage.minimum_filter(inside, BAND)
    dark = pixels.max(axis=2) < FIELD_STOP
    edges = np.pad(np.zeros((SIDE - 2, SIDE - 2), bool), 1, constant_values=True)
    near &= ~ndimage.binary_propagation(dark & edges, mask=dark)
    sides = pixels[near & ~inside], pixels[near & inside]
    if min(map(len, sides)) < 16:
        return None
    rest, own = (np.median(side, axis=0) for side in sides)
    in_corners = _edge_share(~marked) > np.mean(~inside)
    # Pigment is brown, while a shadow only dims the colours.
    browner = rest[0] / max(rest[2], 1) > 1.1 * own[0] / max(own[2], 1)
    if in_corners and rest.sum() < own.sum() and not browner:
        return None
    return float(max(rest.sum(), 1) / max(own.sum(), 1))
