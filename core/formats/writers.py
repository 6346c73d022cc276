"""Which class writes each export format."""

from dermotrace.core.formats import coco, dataset, labelme, masks, nnunet, overlay, yolo
from dermotrace.core.formats.names import Format
from dermotrace.core.formats.writer import Writer


def writer_for(form: Format) -> type[Writer]:
    if form == Format.DICOM_SEG:
        from dermotrace.core.formats.dicom_seg import SegWriter  # highdicom takes a second

        return SegWriter
    if form == Format.NIFTI:
        from dermotrace.core.formats.volumes import NiftiWriter  # nibabel is slow to import too

        return NiftiWriter
    return {
        Format.YOLO: yolo.YoloWriter,
        Format.NNUNET: nnunet.NnUnetWriter,
        Format.PNG: masks.MaskWriter,
        Format.OVERLAY: overlay.OverlayWriter,
        Format.DATASET: dataset.DatasetWriter,
        Format.COCO: coco.CocoWriter,
        Format.LABELME: labelme.LabelmeWriter,
    }[form]
