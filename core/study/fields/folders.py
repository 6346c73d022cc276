"""What keeps images together in a split: their patient and lesion, from every source there is."""

from collections import defaultdict
from pathlib import Path

from dermotrace.core.study.fields.beside import folder_fields
from dermotrace.core.study.fields.questions import IMAGE_COLUMN
from dermotrace.core.study.fields.stored import fields_of, imported_files
from dermotrace.core.study.study import Study


def split_keys_of(study: Study) -> dict[str, tuple[str, ...]]:
    """By image, its `Fields.split_keys`: from the study's fields, and from tables not imported.

    Raises:
        AmbiguousTable: It is unclear which images the rows of such a table are about.
    """
    beside = folder_fields(study.folder, study.names, imported_files(study), [IMAGE_COLUMN])
    keys = defaultdict[str, tuple[str, ...]](tuple)
    for fields in (fields_of(study), beside):
        for name in {name for role in fields.roles for name in fields.columns.get(role, ())}:
            keys[name] += fields.split_keys(name)
    return dict(keys)


def split_keys_in(folder: Path) -> dict[str, tuple[str, ...]]:
    """`split_keys_of`, for a folder that is not open, such as one that `train` reads."""
    return split_keys_of(Study(folder))
