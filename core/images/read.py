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

from dermotrace.core.errors import Flaw, UserError
from dermotrace.core.geometry.raster import Speckled
from dermotrace.core.picture import Header, Picture, Pixels, Size, check_size, eight_bits

PREVIEW_SIDE = 1000
STRIP_ROWS = 128
DICOM_START = 400
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "HEIF")

register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # check_size holds our own limit


def read_image(path: str | PathLike[str]) -> Picture:
    """Read the full-size picture in a JPEG, PNG, BMP, TIFF, WebP, HEIC or DICOM file.

    Returns
    -------
    Picture
        Its `pixels` are upright sRGB, uint8, height × width × 3. Its `header` has the size as
        (width, height), and the millimetres per pixel if the file gives them.

    Raises
    ------
    UserError
        If the file is missing, damaged or too large.

    Examples
    --------
    >>> picture = read_image("demo/images/synthetic_01.jpg")
    >>> picture.pixels.shape, picture.header.size
    ((960, 1280, 3), (1280, 960))
    """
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


def is_turned(path: Path) -> bool:
    """Whether the pixels are stored another way up than they are shown."""
    return orientation_of(path) != 1


def orientation_of(path: Path) -> int:
    """EXIF's number for how the pixels are stored, which is 1 for upright."""
    with reading(path):
        if is_dicom(path):
            return 1
        with Image.open(path, formats=FORMATS) as image:
            number = _exif_of(image).get(ExifTags.Base.Orientation, 1)
            return int(number) if number in range(2, 9) else 1


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return starts_as_dicom(file.read(DICOM_START))


def starts_as_dicom(start: bytes) -> bool:
    """Older files have no preamble, and begin with an attribute of group 2 or 8."""
    bare = start[:2] in (b"\x02\0", b"\x08\0") and b"1.2.840.10008." in start
    return bare or start[128:132] == b"DICM"


@contextmanager
def reading(path: Path, subject: str = "") -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file, or `subject`, and why."""
    try:
        yield
    except Speckled as error:
        raise UserError(f"{subject or path.name} is {error.cause}.") from error
    except UserError:
        raise
    except Exception as error:  # decoders raise nearly every kind of error on a damaged file
        message = f"{subject or path.name} cannot be read: {_cause(error, path)}"
        raise UserError(message if message.endswith("?") else f"{message}.") from error


def _cause(error: Exception, path: Path) -> str:
    if isinstance(error, Flaw):
        return str(error)
    if isinstance(error, UnidentifiedImageError):
        return "it is not a picture, or it is damaged" if path.stat().st_size else "it is empty"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, EOFError) or "truncated" in str(error).lower():
        return "the file is cut short (truncated). Copy it again from the original"
    if isinstance(error, UnicodeDecodeError):
        cause = "its text encoding is not UTF-8"
        return f"{cause}. Open it in a text editor, and save it with the encoding UTF-8"
    cause = "it is damaged, or in a form that is not supported"
    if isinstance(error, KeyError) and isinstance(entry := error.args[0], str):
        cause = f"the entry “{entry}” is missing"
    return f"{cause}. Save it again from the program that made it"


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
                header = _header_of(image)
                yield _with_all_bits(image, path), header


def _with_all_bits(image: Image.Image, path: Path) -> Image.Image:
    """Pillow keeps the top 8 of 16 bits of colour, which a 12-bit camera leaves nearly empty."""
    if image.mode != "RGB" or ";16" not in str(getattr(image, "tile", "")):
        return image
    if np.max(image.getextrema()) >= 64:
        return image
    import cv2

    deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if deep is not None and deep.dtype == np.uint16:
        image.paste(Image.fromarray(eight_bits(deep[..., 2::-1])))
    return image


def _as_array(image: Image.Image) -> Pixels:
    """Strip by strip: in one piece it needs twice the memory, and stalls the other threads."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, STRIP_ROWS):
        strip = image.crop((0, top, image.width, min(top + STRIP_ROWS, image.height)))
        pixels[top : top + STRIP_ROWS] = np.asarray(strip)
    return pixels


def _exif_of(image: Image.Image) -> Image.Exif:
    # A PNG's own getexif decodes the whole picture in search of a late EXIF chunk.
    return Image.Image.getexif(image) if image.format == "PNG" else image.getexif()


def _header_of(image: Image.Image) -> Header:
    size: Size = check_size(image.size)
    exif = _exif_of(image)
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
        image = Image.fromarray(eight_bits(np.asarray(image)))
    elif image.mode in ("I", "F"):
        raise Flaw("it has 32 bits a pixel. Save it with 8 or 16")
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
