"""The fields that DICOM files carry themselves."""

from contextlib import suppress
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import PLAIN_SUFFIXES, suffix
from dermotrace.core.images.read import reading
from dermotrace.core.study.fields.dates import standard_dates
from dermotrace.core.study.fields.roles import Roles

ROLES = Roles("Patient", "Lesion", "Date")
KEYWORDS = {
    ROLES.patient: ("PatientID",),
    ROLES.lesion: ("TrackingID", "TrackingUID"),
    ROLES.date: ("AcquisitionDateTime", "AcquisitionDate", "ContentDate", "StudyDate"),
    "Sex": ("PatientSex",),
    "Age": ("PatientAge",),
    "Site": ("BodyPartExamined",),
}
"""For each field, the attributes that give it, the best first. The patient's name is not read."""


def is_dicom(name: str) -> bool:
    """Whether a listed image is DICOM, going by its name. Such files often have no suffix."""
    return suffix(name) not in PLAIN_SUFFIXES


def dicom_fields(path: Path) -> dict[str, str]:
    """A file's fields. None come from an unreadable file, which is reported when it is shown."""
    from dermotrace.core.images import dicom  # pydicom is slow to import

    found = {}
    with suppress(UserError), reading(path):
        tags = dicom.read_tags(path)
        for column, keywords in KEYWORDS.items():
            found[column] = next(filter(None, (dicom.text(tags, k) for k in keywords)), "")
        day, age = found[ROLES.date][:8], found["Age"]
        found[ROLES.date] = standard_dates(ROLES.date, [day], day_first=False).get(day, "")
        found["Age"] = str(int(age[:3])) if age[:3].isdigit() and age[3:] == "Y" else age
    return {column: value for column, value in found.items() if value}
