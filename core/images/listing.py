"""Which files in a folder are images and which are masks, told from their names."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.images import manifest

REVIEW_FOLDER = "dermotrace-review"
PHOTO_SUFFIXES = {"jpg", "jpeg", "jpe", "jfif", "mpo", "heic", "heif", "dcm", "dicom"}
SUFFIXES = PHOTO_SUFFIXES | {"png", "bmp", "tif", "tiff", "webp"}
MASK_ENDING = re.compile(r"[_-](segmentation|mask|lesion)$", re.IGNORECASE)
MASK_FOLDER = re.compile(r"(masks?|.*ground[ _-]?truth.*|imd\d+_lesion)$", re.IGNORECASE)
IMAGE_FOLDER = re.compile(r"(images?|imgs?|isic.*_(data|input).*|.*_dermoscopic_image)$", re.I)
LEFT_OUT = re.compile(
    r"^(__macosx|@eadir|imd\d+_roi|dicomdir)$|_superpixels\.png$|^isic_\d+_attribute_",
    re.IGNORECASE,
)
DIGITS = re.compile(r"\d+")


@dataclass
class Listing:
    """Paths relative to the folder, with `/`, in natural order.

    `reviewed` are the subfolders with work of their own, and `problems` those that were unreadable.
    """

    images: list[str] = field(default_factory=list)
    masks: list[str] = field(default_factory=list)
    reviewed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def scan(folder: Path) -> Listing:
    """The images and masks in a folder and below it, without what was exported into it."""
    listing = Listing()
    files, exported = _walk(folder, listing)
    _sort_out(folder, [name for name in files if name not in exported], listing)
    if exported and not listing.images:  # a folder of nothing but an export is read as it is
        _sort_out(folder, files, listing)
    return listing


def scan_masks(folder: Path) -> list[str]:
    """The masks in a folder that the user says holds masks, whatever they are called."""
    listing = Listing()
    _sort_out(folder, _walk(folder, listing)[0], listing)
    mixed = not MASK_FOLDER.match(folder.name)
    named = {base_name(name).casefold() for name in listing.masks if mixed}

    def is_image(name: str) -> bool:
        among_images = any(map(IMAGE_FOLDER.match, name.split("/")[:-1]))
        return among_images or suffix(name) in PHOTO_SUFFIXES or stem(name).casefold() in named

    others = [name for name in listing.images if not (named and is_image(name))]
    return sorted(listing.masks + others, key=natural_key)


def natural_key(name: str) -> str:
    """Sorts img2 before img10."""
    return DIGITS.sub(lambda digits: digits[0].zfill(12), name.casefold())


def canonical(name: str) -> str:
    """One spelling of accents, as macOS and other systems store them differently."""
    return unicodedata.normalize("NFC", name)


def suffix(name: str) -> str:
    return name.rpartition(".")[2].lower()


def stem(name: str) -> str:
    """The file's name without its folders and picture suffix. Other dots stay."""
    file = name.rpartition("/")[2]
    return file.rpartition(".")[0] if "." in file and suffix(file) in SUFFIXES else file


def prefix_of(name: str) -> str:
    """All that comes before the file's own name, with its last `/`."""
    return name[: name.rfind("/") + 1]


def short_name(name: str) -> str:
    """For display: without the folders that only say that they hold images."""
    *levels, file = name.split("/")
    return "/".join([*(level for level in levels if not IMAGE_FOLDER.match(level)), file])


def base_name(mask: str) -> str:
    """The stem of the image that a mask's name points to."""
    return MASK_ENDING.sub("", stem(mask))


def _walk(folder: Path, listing: Listing) -> tuple[list[str], set[str]]:
    """Every picture file, and the files that manifests say were exported."""
    if not folder.is_dir():
        raise UserError(
            f"{folder} is not a folder." if folder.exists() else f"{folder} is missing."
        )
    files: list[str] = []
    exported: set[str] = set()
    seen: set[Path] = set()
    waiting = [(folder, "")]
    while waiting:
        directory, prefix = waiting.pop()
        if (real := directory.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = list(os.scandir(directory))
        except OSError as error:
            listing.problems.append(
                f"The folder {prefix or folder} cannot be read: {error.strerror}."
            )
            continue
        for entry in entries:
            if (name := entry.name) == REVIEW_FOLDER:
                listing.reviewed.append(prefix)
            elif name[0] == "." or LEFT_OUT.search(name):
                continue
            elif entry.is_dir(follow_symlinks=False):
                waiting.append((directory / name, f"{prefix}{name}/"))
            elif entry.is_symlink() and (directory / name).is_dir():
                # Links go last, so that a file is listed under its real name, and never upwards.
                if not real.is_relative_to((directory / name).resolve()):
                    waiting.insert(0, (directory / name, f"{prefix}{name}/"))
            elif _is_picture(entry):
                files.append(prefix + name)
            elif manifest.NAME.match(name):
                exported.update(prefix + file for file in manifest.files_in(directory / name))
    return files, exported


def _is_picture(entry: os.DirEntry[str]) -> bool:
    ending = suffix(entry.name) if "." in entry.name else ""
    named_dicom = ending in ("dcm", "dicom")
    if ending in SUFFIXES and not named_dicom:
        return True
    if ending.isalpha() and not named_dicom:
        return False
    # DICOM often has no suffix, or a UID for a name, so only its first bytes can tell.
    try:
        if not entry.is_file():
            return False
        with Path(entry.path).open("rb") as file:
            start = file.read(400)
    except OSError:
        return named_dicom
    no_picture = re.search(rb"1\.2\.840\.10008\.(5\.1\.4\.1\.1\.(66|88|104|11\.)|1\.3\.10)", start)
    return (named_dicom or start[128:132] == b"DICM") and not no_picture


def _sort_out(folder: Path, files: list[str], listing: Listing) -> None:
    files = sorted(files, key=natural_key)
    stems = [stem(name) for name in files]
    known = set(stems)
    directories = {name.rpartition("/")[0] for name in files}
    of_masks = {d for d in directories if any(map(MASK_FOLDER.match, d.split("/")))}
    listing.images, listing.masks = [], []
    for name, own in zip(files, stems, strict=True):
        is_mask = name.rpartition("/")[0] in of_masks
        if not is_mask and (ending := MASK_ENDING.search(own)):
            # "arm_lesion.jpg" may well be a photograph, unless there is an "arm" to go with it.
            photo, word = suffix(name) in PHOTO_SUFFIXES, ending[1].lower()
            partner = own[: ending.start()] in known
            sure = word == "segmentation" or (word == "mask" and (partner or not photo))
            is_mask = sure or (partner and not photo) or bool(MASK_FOLDER.match(folder.name))
        (listing.masks if is_mask else listing.images).append(name)
