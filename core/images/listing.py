"""Which files in a folder are images and which are masks."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.images import manifest
from dermotrace.core.images.file_names import (
    IMAGE_FOLDER,
    IMAGE_WORD,
    MASK_ENDING,
    MASK_FOLDER,
    PHOTO_SUFFIXES,
    PLAIN_SUFFIXES,
    base_name,
    directories_of,
    in_natural_order,
    split_attribute,
    stem,
    suffix,
)
from dermotrace.core.images.layouts import masks_by_folder, masks_by_prefix, unnamed_masks
from dermotrace.core.images.mask_levels import looks_like_mask
from dermotrace.core.images.read import DICOM_START, starts_as_dicom

REVIEW_FOLDER = "dermotrace-review"
DEEPEST = 100
CLUTTER = re.compile(r"\.|(__macosx|@eadir|thumbs\.db|desktop\.ini)$", re.IGNORECASE)
LEFT_OUT = re.compile(
    r"(imd\d+_roi|dicomdir|label_viz\.png|segmentation(object|classvisualization)[a-z]*)$"
    r"|.*_superpixels\.png$|isic_\d+_attribute_(?!.*\.png$)",
    re.IGNORECASE,
)
PLAIN_ENDINGS = tuple(f".{ending}" for ending in sorted(PLAIN_SUFFIXES))
MASK_LAST_LETTERS = "n", "N", "k", "K"
"""The letters that a `MASK_ENDING` ends in: a quick test that spares most names the regex."""
NO_PICTURE = re.compile(rb"1\.2\.840\.10008\.(5\.1\.4\.1\.1\.(66|88|104|11\.)|1\.3\.10)")
"""DICOM classes that are no photograph: segmentations, reports, documents, states, DICOMDIR."""


@dataclass
class Listing:
    """Paths relative to the folder, with `/`, in natural order.

    `attributes` are the masks of labels other than the lesion.
    `reviewed` are the subfolders with work of their own, and `problems` those that were unreadable.
    """

    images: list[str] = field(default_factory=list)
    masks: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    reviewed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def scan(folder: Path) -> Listing:
    """The images and masks in a folder and below it, without what was exported into it."""
    listing = Listing()
    files, exported = _pictures(folder, listing)
    _sort_out(folder, [name for name in files if name not in exported], listing)
    if exported and not listing.images:  # a folder of nothing but an export is read as it is
        _sort_out(folder, files, listing)
    return listing


def scan_masks(folder: Path) -> list[str]:
    """The masks in a folder that the user says holds masks, whatever they are called."""
    listing = Listing()
    _sort_out(folder, _pictures(folder, listing)[0], listing)
    mixed = not MASK_FOLDER.match(folder.name)
    named = {base_name(name).casefold() for name in listing.masks if mixed}

    def is_image(name: str) -> bool:
        folders = name.split("/")[:-1]
        if (
            any(IMAGE_FOLDER.match(f) or IMAGE_WORD.match(f) for f in folders)
            or stem(name).casefold() in named
        ):
            return True
        return suffix(name) in PHOTO_SUFFIXES and not looks_like_mask(folder / name)

    others = [name for name in listing.images if not (named and is_image(name))]
    return in_natural_order(listing.masks + others)


def all_files(folder: Path, problems: list[str]) -> list[str]:
    """Every file in a folder and below it, but for hidden ones and the review's own."""
    entries = _walk(folder, Listing(problems=problems), everything=True)
    return in_natural_order([prefix + entry.name for prefix, entry in entries])


def _walk(
    folder: Path, listing: Listing, *, everything: bool = False
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file, with the relative path of its folder. Problems go into `listing`."""
    if not folder.is_dir():
        raise UserError(
            f"{folder} is not a folder." if folder.exists() else f"{folder} is missing."
        )
    seen: set[str] = set()
    waiting = [(os.path.realpath(folder), "")]
    while waiting:
        real, prefix = waiting.pop()
        if real in seen:
            continue
        seen.add(real)
        if prefix.count("/") > DEEPEST:
            listing.problems.append(
                f"The folders in {prefix.partition('/')[0]} go more than {DEEPEST} deep, and "
                "what lies deeper is left out. Move it further up."
            )
            continue
        try:
            entries = list(os.scandir(real))
        except OSError as error:
            listing.problems.append(
                f"The folder {prefix or folder} cannot be read: {error.strerror}."
            )
            continue
        for entry in entries:
            if (name := entry.name) == REVIEW_FOLDER:
                listing.reviewed.append(prefix)
            elif CLUTTER.match(name) or (not everything and LEFT_OUT.match(name)):
                continue
            elif entry.is_dir(follow_symlinks=False):
                waiting.append((entry.path, f"{prefix}{name}/"))
            elif entry.is_symlink() and os.path.isdir(entry.path):  # noqa: PTH112 - Path's may raise
                # Links go last, so that a file is listed under its real name, and never upwards.
                if not Path(real).is_relative_to(target := os.path.realpath(entry.path)):
                    waiting.insert(0, (target, f"{prefix}{name}/"))
            else:
                yield prefix, entry


def _pictures(folder: Path, listing: Listing) -> tuple[list[str], set[str]]:
    """Every picture file, and the files that manifests say were exported."""
    files: list[str] = []
    exported: set[str] = set()
    for prefix, entry in _walk(folder, listing):
        if entry.name.lower().endswith(PLAIN_ENDINGS) or _is_dicom_picture(entry):
            files.append(prefix + entry.name)
        elif manifest.NAME.match(entry.name):
            exported.update(prefix + file for file in manifest.files_in(Path(entry.path)))
    return files, exported


def _is_dicom_picture(entry: os.DirEntry[str]) -> bool:
    ending = suffix(entry.name) if "." in entry.name else ""
    named_dicom = ending in ("dcm", "dicom")
    if ending.isalpha() and not named_dicom:
        return False
    # DICOM often has no suffix, or a UID for a name, so only its first bytes can tell.
    try:
        if not entry.is_file():
            return False
        with Path(entry.path).open("rb") as file:
            start = file.read(DICOM_START)
    except OSError:
        return named_dicom
    return (named_dicom or starts_as_dicom(start)) and not NO_PICTURE.search(start)


def _sort_out(folder: Path, files: list[str], listing: Listing) -> None:
    """Fill the listing's images, masks and attributes: by name first, and then by content."""
    hinted = [name for name in files if "_attribute_" in name.lower()]
    attributes = {name for name in hinted if split_attribute(name)[1]}
    listing.attributes = sorted(attributes)
    files = in_natural_order([name for name in files if name not in attributes])
    stems = [stem(name) for name in files]
    known = set(stems)
    of_masks = {d for d in directories_of(files) if any(map(MASK_FOLDER.match, d.split("/")))}
    named = set()
    for name, own in zip(files, stems, strict=True):
        if not (of_masks or own.endswith(MASK_LAST_LETTERS)):
            continue
        is_mask = bool(of_masks) and name.rpartition("/")[0] in of_masks
        if not is_mask and (ending := MASK_ENDING.search(own)):
            # "arm_lesion.jpg" may well be a photograph, unless there is an "arm" to go with it.
            photo, word = suffix(name) in PHOTO_SUFFIXES, ending[1].lower()
            partner = own[: ending.start()] in known
            sure = word == "segmentation" or (word == "mask" and (partner or not photo))
            is_mask = sure or (partner and not photo) or bool(MASK_FOLDER.match(folder.name))
        if is_mask:
            named.add(name)
    listing.images, listing.masks, image_stems = files, [], stems
    if named:
        listing.images = [name for name in files if name not in named]
        listing.masks = [name for name in files if name in named]
        image_stems = list(map(stem, listing.images))
    unnamed = unnamed_masks(folder, listing.images, image_stems)
    unnamed.update(masks_by_prefix(folder, listing.images, image_stems))
    unnamed.update(masks_by_folder(folder, [n for n in listing.images if n not in unnamed]))
    if unnamed:
        masks = unnamed.union(listing.masks)
        listing.images = [name for name in files if name not in masks]
        listing.masks = [name for name in files if name in masks]
