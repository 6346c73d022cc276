"""The export formats' names. The command line lists these without loading their libraries."""

from enum import StrEnum


class Format(StrEnum):
    PNG = "png"
    OVERLAY = "overlay"
    DATASET = "dataset"
    COCO = "coco"
    LABELME = "labelme"
    DICOM_SEG = "dicom-seg"
    YOLO = "yolo"
    NIFTI = "nifti"
    NNUNET = "nnunet"
