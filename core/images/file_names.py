"""What the names of files and folders say about the pictures in them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

PHOTO_SUFFIXES = {"jpg", "jpeg", "jpe", "jfif", "mpo", "heic", "heif", "dcm", "dicom"}
SUFFIXES = PHOTO_SUFFIXES | {"png", "bmp", "tif", "tiff", "webp"}
PLAIN_SUFFIXES = SUFFIXES - {"dcm", "dicom"}
MASK_ENDING = re.compile(r"[_-](segmentation|mask|lesion)$", re.IGNORECASE)
ATTRIBUTE = re.compile(r"(.+)_attribute_(\w[^./]*)\.(png|nii\.gz)", re.IGNORECASE)
"""The mask of a label other than the lesion, named as in ISIC's task 2."""
BRUSH = re.compile(r"task-(\d+)-annotation-(\d+)-by-([^-]*)-[^-]+-(.+)-\d+\.png")
"""A region that Label Studio exported: its task, annotation, annotator and label."""
MASK_FOLDER = re.compile(r"(masks?|.*ground[ _-]?truth.*|imd\d+_lesion)$", re.IGNORECASE)
IMAGE_FOLDER = re.compile(r"(images?|imgs?|isic.*_(data|input).*|.*_dermoscopic_image)$", re.I)
IMAGE_WORD = re.compile(r"(jpeg|png)?(image|img|photo|picture)s?(?=tr$|ts$|[\W_\d]|$)", re.I)
MASK_WORD = re.compile(
    r"(?<![a-z])(mask|label|seg(mentation(class(png)?)?)?|annot(ation)?|gt)s?(?=tr$|ts$|[\W_\d]|$)",
    re.IGNORECASE,
)
"""A hint only: what such a folder holds decides whether they are masks."""
SEPARATOR = re.compile(r"[_\-. ]+")
ORDINAL = re.compile(r"\d+(st|nd|rd|th)", re.IGNORECASE)
DIGITS = re.compile(r"(\d+)")


def natural_key(name: str) -> str:
    """Sorts img2 before img10."""
    parts = DIGITS.split(name.casefold())
    parts[1::2] = [digits.zfill(12) for digits in parts[1::2]]
    return "".join(parts)


def in_natural_order(names: Sequence[str]) -> list[str]:
    """File names sorted by `natural_key`. The keys are made in batches, which is quicker."""
    keys: list[str] = []
    for start in range(0, len(names), 5000):
        keys += natural_key("\0".join(names[start : start + 5000])).split("\0")
    return [names[place] for place in sorted(range(len(names)), key=keys.__getitem__)]


def canonical(name: str) -> str:
    """One spelling of accents, as macOS and other systems store them differently."""
    return unicodedata.normalize("NFC", name)


def name_key(name: str) -> str:
    """The same for names that differ only in case or in how their accents are stored."""
    return canonical(name).casefold()


def suffix(name: str) -> str:
    return name.rpartition(".")[2].lower()


def stem(name: str) -> str:
    """The file's name without its folders and picture suffix. Other dots stay."""
    file = name.rpartition("/")[2]
    front, dot, ending = file.rpartition(".")
    return front if dot and ending.lower() in SUFFIXES else file


def prefix_of(name: str) -> str:
    """All that comes before the file's own name, with its last `/`."""
    return name[: name.rfind("/") + 1]


def directories_of(names: Sequence[str]) -> set[str]:
    """The folders that the files are in. The top one is ""."""
    return {name.rpartition("/")[0] if "/" in name else "" for name in names}


def short_name(name: str) -> str:
    """For display: without the folders that only say that they hold images."""
    *levels, file = name.split("/")
    return "/".join([*(level for level in levels if not IMAGE_FOLDER.match(level)), file])


def base_name(mask: str) -> str:
    """The stem of the image that a mask's name points to."""
    return MASK_ENDING.sub("", stem(mask))


def without_channel(name: str, own: str) -> str:
    """A file's stem, without the number that nnU-Net adds to its images."""
    return own.removesuffix("_0000") if "imagesT" in name else own


def split_attribute(name: str) -> tuple[str, str]:
    """An `ATTRIBUTE`'s path up to its image's stem, and its label. Any other name has no label."""
    match = "_attribute_" in name.lower() and ATTRIBUTE.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def place_of(name: str) -> tuple[str, ...]:
    """A file's folders, without what only tells images from masks: train_images is train."""
    return tuple(filter(None, map(without_role, name.split("/")[:-1])))


@lru_cache(2**15)
def without_role(folder: str) -> str:
    """A folder's name without words such as images or masks. It is empty if that was all."""
    if IMAGE_FOLDER.match(folder) or MASK_FOLDER.match(folder):
        return ""
    return MASK_WORD.sub("", IMAGE_WORD.sub("", name_key(folder))).strip("_-. ")


def split_tag(own: str, known: set[str] | dict[str, list[str]]) -> tuple[str, str]:
    """A stem such as a_expert as the longest `known` stem in front, and the tag after it.

    Both are empty if there is none. A number is no tag, as a_2 is another image than a, but
    an ordinal is, as in a_1stHO for the first human observer.
    """
    for separator in reversed(list(SEPARATOR.finditer(own))):
        front, tag = own[: separator.start()], own[separator.end() :]
        if front in known and (tag[:1].isalpha() or ORDINAL.match(tag)):
            return front, tag
    return "", ""
