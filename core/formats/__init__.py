"""One module for each format that is exported or imported."""

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dermotrace.core.formats.writer import Writer


class Take(StrEnum):
    """Whose outlines to export."""

    ACCEPTED = "accepted"
    APPROVED = "approved"
    MAJORITY = "majority"


class Format(StrEnum):
    PNG = "png"
    OVERLAY = "overlay"
    DATASET = "dataset"
    COCO = "coco"
    LABELME = "labelme"
    DICOM_SEG = "dicom-seg"

    def writer(self) -> type["Writer"]:
        """Imported when needed, as highdicom alone takes a second."""
        if self == Format.DICOM_SEG:
            from dermotrace.core.formats.dicom_seg import SegWriter

            return SegWriter
        from dermotrace.core.formats import coco, dataset, labelme, masks, overlay

        return {
            Format.PNG: masks.MaskWriter,
            Format.OVERLAY: overlay.OverlayWriter,
            Format.DATASET: dataset.DatasetWriter,
            Format.COCO: coco.CocoWriter,
            Format.LABELME: labelme.LabelmeWriter,
        }[self]
