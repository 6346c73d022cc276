"""Pixels, scale and patient from a DICOM file."""

import io
import math
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom import Dataset, encaps, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, pixel_array

from dermotrace.core.errors import Flaw
from dermotrace.core.picture import Header, Spacing, check_size, eight_bits

# Real files break the rules on values, and their warnings would quote patient data.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE


def read_dataset(path: Path) -> Dataset:
    """The header. The pixels are read when they are asked for."""
    dataset = pydicom.dcmread(path, defer_size="64 KB", force=True)
    if "Rows" not in dataset or "PixelData" not in dataset:
        raise Flaw("this DICOM file holds no picture, or it is cut short")
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def read_tags(path: Path) -> Dataset:
    """The header of any DICOM file, with a picture or not."""
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def text(dataset: Dataset, keyword: str) -> str:
    """An attribute without the literal quote marks that some archives put around it."""
    return str(dataset.get(keyword) or "").strip("\"' ")


def header_of(dataset: Dataset) -> Header:
    camera = " ".join(text(dataset, name) for name in ("Manufacturer", "ManufacturerModelName"))
    patient = text(dataset, "PatientID")
    size = check_size((int(dataset.Columns), int(dataset.Rows)))
    return Header(size, _spacing(dataset), patient, camera.strip(), text(dataset, "SOPInstanceUID"))


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def image_of(dataset: Dataset) -> Image.Image:
    """The first frame. A baseline JPEG comes undecoded, so that it can be read at reduced size."""
    colours, frame = text(dataset, "PhotometricInterpretation"), b""
    if dataset.file_meta.TransferSyntaxUID == uid.JPEGBaseline8Bit:
        frame = encaps.get_frame(dataset.PixelData, 0, number_of_frames=frame_count(dataset))
    if frame and (colours.startswith("YBR") or (colours == "RGB" and _holds_ybr(frame))):
        image: Image.Image = Image.open(io.BytesIO(frame), formats=["JPEG"])
        if image.size != (dataset.Columns, dataset.Rows):
            raise Flaw("its header and its picture disagree about the size")
        image.getexif().clear()  # DICOM pixels are shown as they are stored
    else:
        image = Image.fromarray(_eight_bits(dataset, colours))
    if profile := dataset.get("ICCProfile"):
        image.info["icc_profile"] = profile
    return image


def _eight_bits(dataset: Dataset, colours: str) -> np.ndarray:
    values = pixel_array(dataset, index=0)
    if colours == "PALETTE COLOR":
        values = apply_color_lut(values, dataset)[..., :3]
        return (values >> 8 if values.max() > 255 else values).astype(np.uint8)
    if values.ndim == 3 and dataset.BitsStored == 16:
        return eight_bits(values)
    if values.ndim == 3:
        return (values >> max(dataset.BitsStored - 8, 0)).astype(np.uint8)
    shown = apply_voi_lut(apply_modality_lut(values, dataset), dataset)
    if shown.dtype != np.uint8:
        shown = shown.astype(np.float32) - shown.min()
        shown = np.rint(shown * (255 / (shown.max() or 1))).astype(np.uint8)
    return 255 - shown if colours == "MONOCHROME1" else shown


def _holds_ybr(frame: bytes) -> bool:
    """Whether a JPEG that DICOM calls RGB is an ordinary one, of brightness and two colours."""
    with Image.open(io.BytesIO(frame), formats=["JPEG"]) as image:
        if image.mode != "RGB" or "jfif" in image.info or "adobe" in image.info:
            return False  # the JPEG says what it is, and pydicom follows that
        components = getattr(image, "layer", ())
        if bytes(component[0] for component in components) == b"RGB":
            return False
        if len({component[1:3] for component in components}) > 1:
            return True  # only colour differences are stored at a lower resolution
        image.draft("YCbCr", (64, 64))
        first, second, third = np.asarray(image).std(axis=(0, 1))
    return bool(second + third < first)  # red, green and blue would vary about equally


def _spacing(dataset: Dataset) -> Spacing | None:
    """ImagerPixelSpacing is measured at the sensor, so it is no scale on the skin."""
    try:
        between_rows, between_columns = map(float, dataset.get("PixelSpacing", ()))
    except (TypeError, ValueError):
        return None
    if 0 < between_rows < math.inf and 0 < between_columns < math.inf:
        return between_columns, between_rows
    return None
