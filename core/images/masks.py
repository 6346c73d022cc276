"""Mask files, however they were saved."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from dermotrace.core.errors import Flaw, UserError
from dermotrace.core.geometry import raster
from dermotrace.core.images.lesion_label import LESION, is_background, lesion_among, quoted
from dermotrace.core.images.mask_background import (
    background_of,
    check_blank,
    check_like_the_others,
    check_way_up,
)
from dermotrace.core.images.mask_levels import BLACK, WHITE, Level, Levels, read_levels
from dermotrace.core.images.read import reading
from dermotrace.core.picture import Mask, Size

COLOUR_LEGEND = "labelmap.txt"
LEGENDS = (COLOUR_LEGEND, "class_names.txt", "label_names.txt")
LEGEND_DEPTH = 3
"""How many folders above a mask are searched for the names of its labels."""
VOID = 255


@dataclass
class LabelledMask:
    """A mask for each label in a file. One with no name is called by its number or colour.

    `numbered` labels have no names, and count parts of the lesion. `declared` are all the names in
    the legend, used here or not.
    """

    masks: dict[str, Mask]
    size: Size
    numbered: bool = False
    declared: list[str] = field(default_factory=list)


def read_mask(path: str | PathLike[str], image: str | PathLike[str] | None = None) -> Mask:
    """Read the lesion from a mask file.

    Parameters
    ----------
    path
        A PNG, BMP, TIFF, WebP or JPEG file of grey levels, colours, palette indices or alpha.
    image
        The picture that it was drawn on. It is looked at only if the mask leaves doubt about
        which side of the border is the lesion, or if it is stored turned.

    Returns
    -------
    Height × width booleans, all false for "no lesion".

    Raises
    ------
    UserError
        If the file is a photograph, only a line, or has several labels and none is the lesion.

    Examples
    --------
    >>> read_mask("demo/masks/synthetic_01_segmentation.png").shape
    (960, 1280)
    """
    with reading(Path(path)):
        found = read_labels(Path(path), Path(image) if image else None)
        if not found.masks:
            return np.zeros(found.size[::-1], bool)
        labels = lesion_among(found.masks, numbered=found.numbered, declared=found.declared)
        if not labels:
            raise Flaw(
                f"it marks {quoted(found.masks)}, and it is unclear which is the lesion. Import it "
                "and choose one, or save the lesion alone"
            )
        lesion: Mask = reduce(np.logical_or, (found.masks[label] for label in labels))
        if image:
            check_way_up(lesion, Path(image))
        return lesion


def read_labels(path: Path, image: Path | None = None) -> LabelledMask:
    """Every label in a mask file. Call it within `reading`."""
    levels = read_levels(path)
    legend = {} if levels.ours else _legend_for(path)
    found = labels_of(levels, image, legend)
    if LESION in found.masks and not legend:
        check_like_the_others(levels, found.masks[LESION], path)
    if found.masks or levels.lossy:  # a legend may have said that it is all background
        check_blank(levels, path)
    return found


def labels_of(levels: Levels, image: Path | None, legend: Mapping[Level, str]) -> LabelledMask:
    """Each level but the background, under its name in the legend if it has one."""
    names = {
        level: name
        for level in levels.masks
        if (name := legend.get(levels.colours.get(level, level)) or legend.get(level))
    }
    backgrounds: list[Level | None] = [
        level for level, name in names.items() if is_background(name)
    ]
    unmarked = backgrounds or [background_of(levels, image)]
    marked = {level: mask for level, mask in levels.masks.items() if level not in unmarked}
    if len(levels.masks) == 1 and not names and any(map(_is_colour, marked)):
        raise Flaw("it is all of one colour. Save the lesion as white on black")
    if VOID not in names and _has_void(marked):
        del marked[VOID]
    named = any(level in names for level in marked)
    coloured = len(marked) > 1 and bool(levels.colours)  # a palette's colours tell classes apart
    numbered = not named and not coloured and levels.are_numbers(marked)
    masks: dict[str, Mask] = {}
    for level, mask in marked.items():
        plain = len(marked) == 1 and not numbered and not _is_colour(level)
        name = names.get(level) or (LESION if plain else _name_of(level))
        masks[name] = masks[name] | mask if name in masks else mask
    if len(masks) == 1 and not named and not levels.ours and _is_line(*masks.values()):
        raise Flaw("the mask is only a line. Fill the area inside it, and save it again")
    return LabelledMask(masks, levels.size, numbered, list(legend.values()))


def _is_colour(level: Level) -> bool:
    return isinstance(level, tuple) and level not in (BLACK, WHITE)


def _name_of(level: Level) -> str:
    return f"#{bytes(level).hex()}" if isinstance(level, tuple) else f"{level:g}"


def _has_void(marked: Mapping[Level, Mask]) -> bool:
    """Whether 255 is Pascal VOC's band of undecided pixels, which runs round the labels."""
    others = [mask for level, mask in marked.items() if level != VOID]
    if VOID not in marked or not others:
        return False
    void, labels = marked[VOID], reduce(np.logical_or, others)
    touching = (void[1:] & labels[:-1]).any() or (void[:-1] & labels[1:]).any()
    return bool(touching and 2 * _thickness(void) < _thickness(labels))


def _thickness(mask: Mask) -> float:
    """About the width of a line in pixels, or the radius of a disc."""
    steps = np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    return 2.5 * int(mask.sum()) / max(int(steps), 1)


def _is_line(mask: Mask) -> bool:
    def is_thin(part: Mask) -> bool:
        sparse = np.count_nonzero(part) < 0.3 * part.size and min(part.shape) > 20
        widest = min(0.08 * min(part.shape), max(10, 0.015 * max(mask.shape)))
        return bool(sparse and _thickness(part) < widest)

    if not is_thin(box := mask[raster.bounds(mask)]):
        return False
    from scipy import ndimage

    parts = ndimage.label(box, np.ones((3, 3)))[0]  # scattered dots are thin too, but not each one
    largest = parts == np.bincount(parts[box]).argmax()
    line = largest[raster.bounds(largest)]
    if not is_thin(line):
        return False
    # A pen keeps its width, which a ragged ring of pigment does not.
    widest = 2 * ndimage.distance_transform_edt(np.pad(line, 1)).max()
    return bool(widest < 1.5 * _thickness(line) + 2)


def _legend_for(path: Path) -> dict[Level, str]:
    """The names of colours and indices, from CVAT's labelmap.txt or labelme's list of names."""
    for folder in Path(os.path.normpath(path.absolute())).parents[:LEGEND_DEPTH]:
        for name in LEGENDS:
            if (folder / name).is_file():
                with reading(folder / name):
                    text = (folder / name).read_text("utf-8-sig")
                    return _legend_in(text, with_colours=name == COLOUR_LEGEND)
    return {}


def _legend_in(text: str, *, with_colours: bool) -> dict[Level, str]:
    """Each line is a name, or `with_colours` a name and more, as in `lesion:250,50,83::`."""
    legend: dict[Level, str] = {}
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    for index, line in enumerate(lines):
        name, colour, *_ = f"{line.strip()}:".split(":") if with_colours else (line.strip(), "")
        legend[index] = name
        if colour:
            channels = tuple(map(int, colour.split(",")))
            legend[channels] = name
            if len(set(channels)) == 1:  # a mask with only greys is read as one channel
                legend[channels[0]] = name
    return legend


def check_fit(mask: Size, image: Size, mask_name: str, image_name: str) -> None:
    """Pass a mask of the image's size, or a smaller one of the same proportions."""
    skew = abs(mask[0] * image[1] - mask[1] * image[0])
    if mask[0] <= image[0] and mask[1] <= image[1] and skew <= max(image):
        return
    turned = (mask[0] - mask[1]) * (image[0] - image[1]) < 0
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
