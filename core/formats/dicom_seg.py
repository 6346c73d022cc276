"""DICOM SEG, which refers to its source. A photograph is wrapped as DICOM beside it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import highdicom
import numpy as np
from pydicom import DataElement, Dataset, uid
from pydicom.pixels import pixel_array
from pydicom.sr.codedict import codes

from dermotrace.core.errors import Flaw
from dermotrace.core.formats.found import Found, Regions, Target
from dermotrace.core.formats.shapes import no_lesion, with_absent
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.home import version
from dermotrace.core.images import dicom
from dermotrace.core.images.file_names import suffix
from dermotrace.core.images.lesion_label import is_background
from dermotrace.core.images.read import is_dicom, read_image, reading
from dermotrace.core.picture import Mask
from dermotrace.core.storage.records import Proposed
from dermotrace.core.study.selection import Chosen

EMPTY_IF_UNKNOWN = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "StudyID", "StudyDate",
    "StudyTime", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip
OF_SEVERAL_FRAMES = (
    "NumberOfFrames", "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence",
    "PixelData",
)  # fmt: skip


class SegWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        stem, wrapped = self.stems[item.name], False
        with suppress(OSError):  # the export names an image that cannot be read
            wrapped = not is_dicom(self.study.folder / item.name)
        return [f"{stem}_seg.dcm"] + ([f"{stem}.dcm"] if wrapped else [])

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        image = self.study.folder / item.name
        with reading(image):
            source = (
                _wrapped(image, item.work.key) if paths[1:] else _tidied(dicom.read_dataset(image))
            )
            segmentation = _segmentation(source, outline, self.labels(item), item)
        if paths[1:]:
            source.PixelData = io.BytesIO(source.PixelData)  # bytes would be copied twice more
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


def _segmentation(
    source: Dataset, outline: Outline, labels: dict[str, Outline], item: Chosen
) -> Dataset:
    kinds, program = highdicom.seg.SegmentAlgorithmTypeValues, version()
    proposed = item.work.last(Proposed)
    assisted = item.by_model or (proposed and not item.work.is_independent(item.revision))
    kind = kinds.AUTOMATIC if item.by_model else kinds.SEMIAUTOMATIC if assisted else kinds.MANUAL
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "Dermotrace", codes.DCM.ArtificialIntelligence, proposed.model if proposed else program
    )
    segment = highdicom.seg.SegmentDescription(
        segment_number=1,
        segment_label="Lesion",
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Lesion,
        algorithm_type=kind,
        algorithm_identification=algorithm if assisted else None,
        anatomic_regions=[codes.SCT.Skin],
    )
    others = [
        highdicom.seg.SegmentDescription(
            segment_number=number,
            segment_label=name.replace("\\", "/"),  # DICOM's separator of values
            segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
            segmented_property_type=codes.SCT.MorphologicallyAbnormalStructure,
            algorithm_type=kinds.MANUAL,
            anatomic_regions=[codes.SCT.Skin],
        )
        for number, name in enumerate(labels, 2)
    ]
    masks = np.stack([own.to_mask() for own in (outline, *labels.values())])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they quote the patient's name
        result = highdicom.seg.Segmentation(
            source_images=[_first_frame(source)],
            pixel_array=np.moveaxis(masks, 0, -1)[None],
            segmentation_type="BINARY",
            segment_descriptions=[segment, *others],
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
    if not all(map(str.isascii, labels)):
        result.SpecificCharacterSet = "ISO_IR 192"
    _refer_to(source, result)
    # Without a frame of reference, highdicom cannot read a file with pixel measures back.
    result.SharedFunctionalGroupsSequence[0].pop("PixelMeasuresSequence", None)
    return result


def _first_frame(source: Dataset) -> Dataset:
    """highdicom takes several frames only with positions in the patient, which a film lacks."""
    if "NumberOfFrames" not in source:
        return source
    single = Dataset()
    single.update({e.tag: e for e in source if e.keyword not in OF_SEVERAL_FRAMES})
    single.file_meta = source.file_meta
    single.add_new("SOPClassUID", "UI", uid.VLPhotographicImageStorage)
    return single


def _refer_to(source: Dataset, segmentation: Dataset) -> None:
    """Make the SEG name its source's real SOP class and frame, which `_first_frame` replaced."""

    def mend(item: Dataset, element: DataElement) -> None:
        if element.keyword == "ReferencedSOPInstanceUID" and element.value == source.SOPInstanceUID:
            item.ReferencedSOPClassUID = source.SOPClassUID

    segmentation.walk(mend)
    if dicom.frame_count(source) > 1:
        derivation = _group(segmentation, 0, "DerivationImageSequence")
        derivation.SourceImageSequence[0].ReferencedFrameNumber = 1


def find(path: Path) -> Iterator[Found]:
    """One for each image that the SEG refers to."""
    dataset = dicom.read_tags(path)
    listed = [
        *dataset.get("SourceImageSequence", ()),
        *(
            instance
            for series in dataset.get("ReferencedSeriesSequence", ())
            for instance in series.get("ReferencedInstanceSequence", ())
        ),
    ]
    uids = list(dict.fromkeys(dicom.text(item, "ReferencedSOPInstanceUID") for item in listed))
    frames: dict[str, list[int]] = {}
    for index in range(dicom.frame_count(dataset)):
        derivation = _group(dataset, index, "DerivationImageSequence")
        source = (derivation.get("SourceImageSequence") or [Dataset()])[0]
        if not (own := dicom.text(source, "ReferencedSOPInstanceUID")) and len(uids) > 1:
            raise Flaw("it is for several images, but does not say which frame is for which")
        shown = 1 in np.ravel(source.get("ReferencedFrameNumber") or 1)
        frames.setdefault(own or "".join(uids), []).extend([index] if shown else [])
    for own in dict.fromkeys([*frames, *uids]):
        yield Found(path, partial(_regions, path, frames.get(own, [])), uid=own)


def _group(dataset: Dataset, frame: int, keyword: str) -> Dataset:
    """A frame's own attributes of one kind, or those that all frames share."""
    own = list(dataset.get("PerFrameFunctionalGroupsSequence", ()))[frame : frame + 1]
    groups = [*own, *dataset.get("SharedFunctionalGroupsSequence", ())]
    return next((group[keyword][0] for group in groups if group.get(keyword)), Dataset())


def _regions(path: Path, frames: list[int], _target: Target) -> Regions:
    if not frames:
        raise Flaw("it has no frame for the picture that is shown, which is the image's first")
    dataset = dicom.read_dataset(path)
    width, height = size = dicom.header_of(dataset).size
    names = {
        segment.SegmentNumber: dicom.text(segment, "SegmentLabel") or str(segment.SegmentNumber)
        for segment in dataset.get("SegmentSequence", ())
    }
    masks: dict[str, Mask] = {}
    flaws = {}
    for index in frames:
        values = pixel_array(dataset, index=index).reshape(height, width)
        if dataset.get("SegmentationType") == "LABELMAP":
            segments = {int(number): values == number for number in np.unique(values) if number}
        else:
            identified = _group(dataset, index, "SegmentIdentificationSequence")
            number = identified.get("ReferencedSegmentNumber", 1)
            # Some programs call a SEG fractional, and fill it with 0 and 1 all the same.
            whole = dataset.get("MaximumFractionalValue", 1) if values.max() > 1 else 1
            segments = {number: values > whole / 2}
        for number, mask in segments.items():
            label = names.get(number, str(number))
            if mask.any():
                masks[label] = mask | masks.get(label, False)
            elif values.any():
                flaws[label] = "none of its fractions is over a half. Save it as a binary SEG"
    outlines = {n: Outline.from_mask(mask) for n, mask in masks.items() if not is_background(n)}
    is_ours = dataset.get("Manufacturer") == "Dermotrace" and len(names) > 1
    if not (outlines or flaws or is_ours):
        return no_lesion(size)
    kinds = [segment.get("SegmentAlgorithmType") for segment in dataset.get("SegmentSequence", ())]
    by_model = set(kinds[:1] if is_ours else kinds) == {"AUTOMATIC"}
    regions = Regions(outlines, flaws, declared=list(names.values()), by_model=by_model)
    return with_absent(regions, size, list(names.values())[1:]) if is_ours else regions
