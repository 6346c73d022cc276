"""What keeps images together in a split: their patient and lesion, from every source there is."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from dermotrace.core.images.listing import scan
from dermotrace.core.storage.review_folders import places_for
from dermotrace.core.study.fields import dicom_fields
from dermotrace.core.study.fields.beside import folder_fields, tables_beside
from dermotrace.core.study.fields.questions import IMAGE_COLUMN
from dermotrace.core.study.fields.stored import fields_of, imported_files
from dermotrace.core.study.fields.values import Fields
from dermotrace.core.study.study import Study


def split_keys_of(study: Study, *, surely: bool = True) -> dict[str, tuple[str, ...]]:
    """By image, its `Fields.split_keys`: from the study's fields, and from tables not imported.

    Raises
    ------
    AmbiguousTable
        With `surely`, if it is unclear which images such a table's rows are about.
    """
    sure_of = [IMAGE_COLUMN] if surely else []
    stored, imported = fields_of(study), imported_files(study)
    keys = _keys([stored, folder_fields(study.folder, study.names, imported, sure_of)])
    if imported and not all(map(keys.get, study.names)):
        # A table may have gained rows since it was imported. They take the roles chosen then.
        tables = (one.table for one in tables_beside(study.folder, study.names))
        later = _keys(Fields(table.columns, stored.roles) for table in tables)
        keys |= {name: own for name, own in later.items() if not keys.get(name)}
    return keys


def split_keys_in(folder: Path) -> dict[str, tuple[str, ...]]:
    """`split_keys_of`, for a folder that is not open, such as one that `train` reads.

    A folder that has never been reviewed is not written to.
    """
    listing, patient = scan(folder), dicom_fields.ROLES.patient
    if any(places_for(folder.resolve(), listing.reviewed).values()):
        return split_keys_of(Study.settled(folder))
    patients = {
        name: dicom_fields.dicom_fields(folder / name).get(patient, "")
        for name in filter(dicom_fields.is_dicom, listing.images)
    }
    beside = folder_fields(folder, listing.images, sure_of=[IMAGE_COLUMN])
    return _keys([Fields({patient: patients}, dicom_fields.ROLES), beside])


def _keys(sources: Iterable[Fields]) -> dict[str, tuple[str, ...]]:
    keys = defaultdict[str, tuple[str, ...]](tuple)
    for fields in sources:
        for name in {name for role in fields.roles for name in fields.columns.get(role, ())}:
            keys[name] += fields.split_keys(name)
    return dict(keys)
