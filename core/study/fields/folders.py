"""The fields of a folder that is not open as a study, such as one that `train` reads."""

from collections import defaultdict
from pathlib import Path

from dermotrace.core.images.listing import scan
from dermotrace.core.study.fields import dicom_fields
from dermotrace.core.study.fields.stored import fields_of
from dermotrace.core.study.fields.table import folder_fields
from dermotrace.core.study.fields.values import Fields
from dermotrace.core.study.study import Study


def split_keys_in(folder: Path) -> dict[str, tuple[str, ...]]:
    """By image, its `Fields.split_keys`: from tables beside it, from DICOM, and from a review.

    A folder that has never been reviewed is not written to.
    """
    listing, keys = scan(folder), defaultdict[str, tuple[str, ...]](tuple)
    patient = dicom_fields.ROLES.patient
    patients = {
        name: dicom_fields.dicom_fields(folder / name).get(patient, "")
        for name in filter(dicom_fields.is_dicom, listing.images)
    }
    sources = [
        ("", folder_fields(folder, listing.images)),
        ("", Fields({patient: patients}, dicom_fields.ROLES)),
        *((prefix, fields_of(Study(folder / prefix))) for prefix in listing.reviewed),
    ]
    for prefix, fields in sources:
        for name in {name for role in fields.roles for name in fields.columns.get(role, ())}:
            keys[prefix + name] += fields.split_keys(name)
    return dict(keys)
