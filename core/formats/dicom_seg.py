"""DICOM SEG, which refers to its source. A photograph is wrapped as DICOM beside it."""

import warnings
from datetime import datetime
from pathlib import Path

import highdicom
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.home import version
from dermotrace.core.images import dicom
from dermotrace.core.images.listing import suffix
from dermotrace.core.images.read import is_dicom, read_image, reading
from dermotrace.core.storage.records import Proposed
from dermotrace.core.study.selection import Chosen

EMPTY_IF_UNKNOWN = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "StudyID", "StudyDate",
    "StudyTime", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip


class SegWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        stem, path = self.stems[item.name], self.study.folder / item.name
        wrapped = path.exists() and not is_dicom(path)
        return [f"{stem}_seg.dcm"] + ([f"{stem}.dcm"] if wrapped else [])

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        image = self.study.folder / item.name
        with reading(image):
            source = (
                _wrapped(image, item.work.key) if paths[1:] else _tidied(dicom.read_dataset(image))
            )
            segmentation = _segmentation(source, outline, item)
        if paths[1:]:
            source.save_as(paths[1], enforce_file_format=True)
        segmentation.save_as(paths[0], enforce_file_format=True)


def _wrapped(image: Path, key: str) -> Dataset:
    """A VL Photographic image of the upright pixels alone. Its UIDs are the same at each export."""
    source = Dataset()
    source.SOPClassUID, source.Modality = uid.VLPhotographicImageStorage, "XC"
    for level in ("Study", "Series", "SOP"):
        setattr(source, f"{level}InstanceUID", uid.generate_uid(entropy_srcs=[key, level]))
    source.set_pixel_data(read_image(image).pixels, "RGB", 8, generate_instance_uid=False)
    source.ImageType = ["DERIVED", "SECONDARY"]
    source.SeriesNumber = source.InstanceNumber = 1
    source.StudyID, source.PatientID = "1", f"DT-{key[:12]}"
    source.Manufacturer = source.PatientOrientation = source.Laterality = ""
    source.AcquisitionContextSequence = []
    source.LossyImageCompression = (
        "00" if suffix(image.name) in ("png", "bmp", "tif", "tiff") else "01"
    )
    return _tidied(source)


def _tidied(source: Dataset) -> Dataset:
    """As highdicom needs it: with the patient and study attributes, and with no quote marks."""
    for element in source:
        if (
            element.keyword != "PixelData"
            and str(element.value).startswith('"')
            and element.VR != "SQ"
        ):
            element.value = str(element.value).strip("\"' ")
    for keyword in EMPTY_IF_UNKNOWN:
        source.setdefault(keyword, "")
    # A photograph has no place in the patient's coordinates, whatever its header suggests.
    source.pop("FrameOfReferenceUID", None)
    if not source.get("LossyImageCompression"):  # it may be empty here, but not in the SEG
        source.pop("LossyImageCompression", None)
    return source


def _segmentation(source: Dataset, outline: Outline, item: Chosen) -> Dataset:
    kinds, program = highdicom.seg.SegmentAlgorithmTypeValues, version()
    proposed = item.work.last(Proposed)
    assisted = proposed and not item.work.is_independent(item.revision)
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "Dermotrace", codes.DCM.ArtificialIntelligence, proposed.model if proposed else program
    )
    segment = highdicom.seg.SegmentDescription(
        segment_number=1,
        segment_label="Lesion",
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Lesion,
        algorithm_type=kinds.SEMIAUTOMATIC if assisted else kinds.MANUAL,
        algorithm_identification=algorithm if assisted else None,
        anatomic_regions=[codes.SCT.Skin],
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they quote the patient's name
        result = highdicom.seg.Segmentation(
            source_images=[source],
            pixel_array=outline.to_mask()[None],
            segmentation_type="BINARY",
            segment_descriptions=[segment],
            series_instance_uid=highdicom.UID(),
            series_number=900,
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer="Dermotrace",
            manufacturer_model_name="Dermotrace",
            software_versions=program,
            device_serial_number="0",
            series_description=(
                f"Lesion outline {datetime.fromtimestamp(item.revision.at):%Y-%m-%d}"
            ),
            omit_empty_frames=False,
        )
    result.PatientOrientation = ""
    # Without a frame of reference, highdicom cannot read a file with pixel measures back.
    result.SharedFunctionalGroupsSequence[0].pop("PixelMeasuresSequence", None)
    return result


def source_uid(path: Path) -> str:
    """The image that a SEG refers to."""
    series = dicom.read_tags(path).ReferencedSeriesSequence[0]
    return dicom.text(series.ReferencedInstanceSequence[0], "ReferencedSOPInstanceUID")


def read(path: Path) -> Outline:
    """All segments together. A fractional one counts where it is over half."""
    dataset = dicom.read_dataset(path)
    width, height = dicom.header_of(dataset).size
    values = dataset.pixel_array.reshape(-1, height, width)
    return Outline.from_mask(np.any(values > dataset.get("MaximumFractionalValue", 0) / 2, axis=0))
