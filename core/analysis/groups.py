"""The fields by which scores are grouped, such as diagnosis or skin type, for a report."""

from collections.abc import Sequence

from dermotrace.core.study.fields import Fields, fields_of, folder_fields
from dermotrace.core.study.fields.questions import ENCODING, IMAGE_COLUMN
from dermotrace.core.study.reading import ReadingSession


def asked_for(session: ReadingSession, by: Sequence[str]) -> Fields:
    """Just the fields `by`, without what blind reading hides.

    If the study has none, they are taken from a table beside its images.
    """
    if not by:
        return Fields()
    study = session.study
    fields = fields_of(study) or folder_fields(
        study.folder, study.names, sure_of=(ENCODING, IMAGE_COLUMN)
    )
    chosen = Fields({column: fields.columns[column] for column in map(fields.column, by)})
    return chosen.without(set(filter(session.hides, study.names)))
