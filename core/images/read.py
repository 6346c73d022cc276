"""The one reader of images, for display, inference, training and export alike."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from dermotrace.core.errors import UserError
from dermotrace.core.picture import Header, Picture, Pixels, Size, check_size

PREVIEW_SIDE = 1000
STRIP_ROWS = 128
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "HEIF")

register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # check_size holds our own limit


def read_image(path: str | PathLike[str]) -> Picture:
    """The full-size picture in a JPEG, PNG, BMP, TIFF, WebP, HEIC or DICOM file."""
    with _opened(Path(path)) as (image, header):
        return Picture(_as_array(_upright_srgb(image)), header)


def read_preview(path: Path, side: int = PREVIEW_SIDE) -> Picture:
    """The picture halved up to three times, while its long side stays at `side` or more.

    A JPEG is decoded directly at that size, which is several times quicker.
    """
    with _opened(path) as (image, header):
        factor = next((f for f in (8, 4, 2) if max(header.size) >= f * side), 1)
        if image.draft(None, (max(image.width // factor, 1), max(image.height // factor, 1))):
            factor = 1
        return Picture(_as_array(_upright_srgb(image, factor)), header)


def read_header(path: Path) -> Header:
    """Size, scale and origin, without decoding any pixels."""
    with reading(path):
        if is_dicom(path):
            from dermotrace.core.images import dicom

            return dicom.header_of(dicom.read_dataset(path))
        with Image.open(path, formats=FORMATS) as image:
            return _header_of(image)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file and the cause."""
    try:
        yield
    except UserError:
        raise
    except UnidentifiedImageError as error:
        cause = "it is not a picture, or it is damaged" if path.stat().st_size else "it is empty"
        raise UserError(f"{path.name} cannot be read: {cause}.") from error
    except Exception as error:  # decoders raise nearly every kind of error on a damaged file
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        if "truncated" in cause.lower():
            cause = "the file is cut short (truncated). Copy it again from the original"
        raise UserError(f"{path.name} cannot be read: {cause}.") from error


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Image.Image, Header]]:
    with reading(path):
        if is_dicom(path):
            from dermotrace.core.images import dicom  # pydicom takes 0.2 s to import

            dataset = dicom.read_dataset(path)
            header = dicom.header_of(dataset)
            yield dicom.image_of(dataset), header
        else:
            with Image.open(path, formats=FORMATS) as image:
                yield image, _header_of(image)


def _as_array(image: Image.Image) -> Pixels:
    """Strip by strip: in one piece it needs twice the memory, and stalls the other threads."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, STRIP_ROWS):
        strip = image.crop((0, top, image.width, min(top + STRIP_ROWS, image.height)))
        pixels[top : top + STRIP_ROWS] = np.asarray(strip)
    return pixels


def _header_of(image: Image.Image) -> Header:
    size: Size = check_size(image.size)
    # A PNG's own getexif decodes the whole picture in search of a late EXIF chunk.
    exif = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
    if exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) and image.format != "TIFF":
        size = size[::-1]  # Pillow turns a TIFF by itself
    details = exif.get_ifd(ExifTags.IFD.Exif)
    camera = (
        exif.get(ExifTags.Base.Make),
        exif.get(ExifTags.Base.Model),
        details.get(ExifTags.Base.FocalLength),
        details.get(ExifTags.Base.DigitalZoomRatio),
    )
    return Header(size, camera=" ".join(str(part) for part in camera if part))


def _upright_srgb(image: Image.Image, factor: int = 1) -> Image.Image:
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise ValueError("it has 32 bits a pixel. Save it with 8 or 16")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if factor > 1:
        image = image.reduce(factor)
    if profile and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a broken profile, which viewers ignore too."""
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB"):
            return None
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except ImageCms.PyCMSError:
        return None
