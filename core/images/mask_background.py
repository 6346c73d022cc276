"""Which of a mask's levels is the skin, and what the picture says of how a mask lies."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from dermotrace.core.errors import Flaw, UserError
from dermotrace.core.geometry import raster
from dermotrace.core.images.file_names import MASK_WORD, split_attribute
from dermotrace.core.images.mask_levels import Level, Levels, looks_like_mask, read_levels
from dermotrace.core.images.read import orientation_of, read_preview, reading
from dermotrace.core.picture import Mask

SIDE, BAND = 128, 21
"""The side of the small copies that are compared, and the width of the band along their border."""
DARKER, MUCH_DARKER = 0.9, 0.7
"""The brightness of a lesion, as a share of the skin's, that settles some doubt and much."""
STEPS = 0.0002
"""Bays that take less of the frame than this are only the steps of a straight border."""
HOLLOWER = 1.5
"""One side of a border is hollow if its bays are this many times as large as the other's."""
CLEARLY_BETTER = 0.2
"""How much more a mask must correlate with the picture's darkness when it lies another way."""
FIELD_STOP = 40
"""What is darker than this in every colour, and reaches the edge, is the dermatoscope's rim."""
MOST_FILES, MOST_SIBLINGS = 60, 6
"""How many files beside a blank mask are looked at, and how many drawn masks among them."""
WHICH_SIDE = "which side of the border is the lesion. Save the lesion as 1 and the skin as 0"
DISAGREEMENT = f"it and the picture disagree on {WHICH_SIDE}"


def background_of(levels: Levels, image: Path | None) -> Level | None:
    """The level that is the skin: the usual blank one, unless another lies round it."""
    masks, blank = levels.masks, levels.blank
    if len(masks) == 1 or levels.ours:
        return blank
    if blank == 0 and levels.are_numbers(masks):
        if len(masks) == 2 and image and _surrounds_something_darker(~masks[0], image):
            raise Flaw(
                "it seems to mark the skin, and to leave the lesion at 0. Swap its two values, or "
                "make the skin transparent"
            )
        return blank
    outer = max(masks, key=lambda level: _edge_share(masks[level]))
    if blank is None or blank not in masks:
        blank = outer
    if len(masks) > 2:
        surrounded = _edge_share(masks[blank]) < 0.1 and _edge_share(masks[outer]) > 0.6
        return outer if surrounded else blank
    other = next(level for level in masks if level != blank)
    return other if _is_skin(masks[other], image) else blank


def check_blank(levels: Levels, path: Path) -> None:
    """Refuse a mask of one value if its format, or the masks beside it, make it doubtful."""
    if len(levels.masks) > 1 or levels.ours:
        return
    fills_the_frame = levels.blank not in levels.masks and not levels.are_numbers(levels.masks)
    if levels.lossy and 0 in levels.masks:
        if not any(sibling.lossy for sibling in _drawn_beside(path)):
            raise Flaw(
                "it is all black, but lossy compression such as JPEG's can wipe out a mask of 0 "
                "and 1. Save it from the original as PNG, also if there is no lesion"
            )
    elif fills_the_frame and any(map(_is_on_a_ground, _drawn_beside(path))):
        raise Flaw(
            "it is blank, and masks beside it are not drawn on black, so it may mean no lesion or "
            "one that fills the frame. Save it as all 0 for the first, or all 1 for the other"
        )


def check_like_the_others(levels: Levels, lesion: Mask, path: Path) -> None:
    """Refuse a white lesion that reaches a corner, if most masks beside it are drawn on white.

    It may be the skin round a large pale lesion, which neither shape nor picture would show.
    """
    if levels.ours or len(levels.masks) != 2 or levels.are_numbers(levels.masks):
        return
    if _corners(lesion) and _is_bright(levels, lesion):
        grounds = [_is_on_a_ground(other) for other in _drawn_beside(path)]
        if sum(grounds) > max(len(grounds) / 2, 1):
            raise Flaw(
                "it seems to be drawn on black, but the masks beside it are not, so it is unclear "
                f"{WHICH_SIDE}"
            )


def _drawn_beside(path: Path) -> Iterator[Levels]:
    """A few of the masks of its kind that are not blank. Those of case1/mask.png are in case2."""
    files: Iterator[Path] = path.parent.glob(f"*{glob.escape(path.suffix)}")
    if MASK_WORD.fullmatch(path.stem):
        files = chain(files, path.parent.parent.glob(f"*/{glob.escape(path.name)}"))

    def drawn() -> Iterator[Levels]:
        for file in islice(files, MOST_FILES):
            if (
                file != path
                and file.is_file()
                and not split_attribute(file.name)[1]
                and looks_like_mask(file)
            ):
                with suppress(UserError), reading(file):
                    if len((levels := read_levels(file)).masks) > 1 and not levels.ours:
                        yield levels

    return islice(drawn(), MOST_SIBLINGS)


def _is_on_a_ground(levels: Levels) -> bool:
    """Whether white, or any other shade or colour but black, lies round what is drawn."""
    return any(_surrounds(mask) and _is_bright(levels, mask) for mask in levels.masks.values())


def _is_bright(levels: Levels, mask: Mask) -> bool:
    """Whether one of the levels' masks has any shade or colour but black."""
    level = next(level for level, own in levels.masks.items() if own is mask)
    return bool(np.max(levels.colours.get(level, level)) > FIELD_STOP)


def check_way_up(mask: Mask, image: Path) -> None:
    """Refuse a mask that was drawn on the pixels as stored, even if its size fits."""
    if (orientation := orientation_of(image)) == 1:
        return
    turned = Image.fromarray(mask)
    turned.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(turned, in_place=True)
    if fits_better(np.asarray(turned), mask, image):
        raise Flaw(
            "it fits the photo only as that is stored, not as it is shown. Was it drawn in a "
            "program that ignores the camera's rotation? Turn the mask upright"
        )


def fits_better(mask: Mask, other: Mask, image: Path) -> bool:
    """Whether the first lies on what is dark in the picture clearly more than the other does."""
    if mask.shape != other.shape or np.array_equal(mask, other):
        return False
    darkness = -_small_picture(image).sum(axis=2).ravel()
    darkness -= darkness.mean()

    def correlation(own: Mask) -> float:
        inside = _small_mask(own).ravel()
        return float(np.mean(darkness * inside) / max(darkness.std() * inside.std(), 1e-9))

    return correlation(mask) > max(correlation(other), 0) + CLEARLY_BETTER


def _is_skin(marked: Mask, image: Path | None) -> bool:
    """Whether what the file seems to mark is the skin, as in a black drawing on white.

    A large lesion also reaches the edges, but holds less of them than it does of the whole frame,
    and it bulges where skin is hollow. The darker side is usually the lesion, but a lesion may be
    pale, so the picture never overrules a clear shape. Raises if the two disagree or neither tells.
    """
    corners, area = _corners(marked), np.count_nonzero(marked) / marked.size
    around = bool(_edge_share(marked) > area)
    if not corners and not around:
        return False
    if corners == 4 and _is_margin(marked):
        raise Flaw("it has a margin, as a figure does. Save the mask alone, at its image's size")
    suspect = _may_be_skin(marked, around)
    if not suspect and corners < 2:
        return False
    ratio = (_brightness_of_the_rest(marked, image) if image else None) or 1
    if ratio < DARKER and (suspect or around):
        return True
    if ratio < MUCH_DARKER and _is_one_piece(~marked):  # a lesion that the frame cuts through
        if _is_clearly_skin(~marked):
            raise Flaw(DISAGREEMENT)
        return True
    if not suspect:
        return False
    # Dark corners round a large pale part may be the dermatoscope's shadow.
    darker = ratio > 1 / DARKER if corners < 3 else ratio > 1 / MUCH_DARKER and area > 0.5
    if corners == 4:
        if ratio >= 1 / DARKER:  # a pale lesion, or a gap in one that fills the frame
            raise Flaw(DISAGREEMENT)
        if around and area < 0.998:
            return True
    elif darker:
        if _is_clearly_skin(marked):
            raise Flaw(DISAGREEMENT)
        return False
    if image:
        raise Flaw(f"neither it nor the picture shows {WHICH_SIDE}")
    raise Flaw(f"it does not show {WHICH_SIDE}, or give the picture too, as with score's --images")


def _may_be_skin(marked: Mask, around: bool) -> bool:
    """By its shape alone. It lies `around` if it holds more of the edges than of the frame."""
    corners, bays, bulges = _corners(marked), _wrapped_by(marked), _wrapped_by(~marked)
    if bays < STEPS:
        return around and corners > 2
    if around:
        return corners > 1 or bays > bulges
    return corners > 1 and bays > (2 if corners > 2 else 8) * bulges


def _is_clearly_skin(mask: Mask) -> bool:
    """Whether it is in pieces or hollow, as what a large lesion leaves of the frame is."""
    hollow = _wrapped_by(mask) > max(HOLLOWER * _wrapped_by(~mask), STEPS)
    return hollow or not _is_one_piece(mask)


def _surrounds_something_darker(marked: Mask, image: Path) -> bool:
    return _surrounds(marked) and (_brightness_of_the_rest(marked, image) or 1) < DARKER


def _surrounds(marked: Mask) -> bool:
    return _corners(marked) == 4 and bool(_edge_share(marked) > np.mean(marked))


def _corners(mask: Mask) -> int:
    return int(mask[[0, 0, -1, -1], [0, -1, 0, -1]].sum())


def _is_margin(marked: Mask) -> bool:
    box = marked[raster.bounds(~marked)]
    return box.size > 0.5 * marked.size and box.size < marked.size and not _edge_share(box)


def _wrapped_by(mask: Mask) -> float:
    """The share of the frame that lies in the bays and holes of its parts."""
    import cv2

    step = 1 + max(mask.shape) // (2 * SIDE)
    small = mask[::step, ::step].astype(np.uint8)
    borders = cv2.findContours(small, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hulls = np.zeros_like(small)
    for border in borders:
        cv2.fillConvexPoly(hulls, cv2.convexHull(border), (1,))
    return float(np.mean(hulls > small))


def _is_one_piece(mask: Mask) -> bool:
    from scipy import ndimage

    step = 1 + max(mask.shape) // SIDE
    return bool(ndimage.label(mask[::step, ::step], np.ones((3, 3)))[1] == 1)


def _edge_share(mask: Mask) -> float:
    return float(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean())


def _small_picture(image: Path) -> np.ndarray:
    picture = Image.fromarray(read_preview(image, SIDE).pixels)
    return np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BOX), float)


def _small_mask(mask: Mask) -> Mask:
    return np.asarray(Image.fromarray(mask).resize((SIDE, SIDE), Image.Resampling.NEAREST))


def _brightness_of_the_rest(marked: Mask, image: Path) -> float | None:
    """As a share of the marked part's, near their border, so that shading matters little.

    None where either side is too small, or the rest may be the shadow of the dermatoscope's rim.
    """
    from scipy import ndimage

    pixels, inside = _small_picture(image), _small_mask(marked)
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
