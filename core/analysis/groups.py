"""A study's scores for each value of a field, such as by diagnosis or by skin type."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.intervals import summarise
from dermotrace.core.analysis.study_stats import Section
from dermotrace.core.geometry.metrics import Scores
from dermotrace.core.storage.records import State
from dermotrace.core.study.fields import Fields, fields_of, folder_fields
from dermotrace.core.study.reading import ReadingSession

FEW = 10


def asked_for(session: ReadingSession, by: Sequence[str]) -> Fields:
    """Just the fields `by`, without what blind reading hides.

    If the study has none, they are taken from a table beside its images.
    """
    if not by:
        return Fields()
    study = session.study
    fields = fields_of(study) or folder_fields(study.folder, study.names)
    chosen = Fields({column: fields.columns[column] for column in map(fields.column, by)})
    return chosen.without(set(filter(session.hides, study.names)))


def with_fields(
    rows: Sequence[Mapping[str, object]], key: str, fields: Fields
) -> list[dict[str, object]]:
    """A table's rows with the fields of the image under `key`. No field replaces a column."""
    taken = {column for row in rows for column in row}
    headers = {c: f"{c} (field)" if c in taken else c for c in fields.columns}
    return [
        {**row, **{header: fields.value(str(row[key]), c) for c, header in headers.items()}}
        for row in rows
    ]


def group_section(
    rows: Sequence[ImageStats],
    fields: Fields,
    column: str,
    reader: str,
    reference: str | None,
    models: Mapping[str, str],
) -> Section:
    """A table of groups for each comparison that the study has.

    The same images count as in the study's overall figures.
    """
    compared = _comparisons(rows, reader, reference, models)
    units = sorted({scores.unit for own in compared.values() for scores in own.values()})
    distances = [heading for unit in units for heading in (f"ASSD, {unit}", "95% interval")]
    section = Section(f"By {column}", [], (column, "Images", "Dice", "95% interval", *distances))
    smallest = FEW
    for title, scored in compared.items():
        section.rows.append([title])
        for value, names in fields.groups(column, scored).items():
            own, smallest = [scored[name] for name in names], min(smallest, len(names))
            cells = [value, str(len(own)), *_mean([scores.dice for scores in own], 3)]
            for unit in units:
                cells += _mean([scores.assd for scores in own if scores.unit == unit], 2)
            section.rows.append(cells)
    if not compared:
        section.notes.append("There are no scores to group yet.")
    elif smallest < FEW:
        section.notes.append(f"With under {FEW} images, a group's interval is too narrow to trust.")
    return section


def _comparisons(
    rows: Sequence[ImageStats], reader: str, reference: str | None, models: Mapping[str, str]
) -> dict[str, dict[str, Scores]]:
    """By title, each image's scores."""
    compared = defaultdict[str, dict[str, Scores]](dict)
    for row in rows:
        if row.model_scores and not row.taught:
            model = models.get(row.model, f"model {row.model}")
            compared[f"Proposals of {model} against {reference}"][row.name] = row.model_scores
    for row in rows:
        if row.state == State.ACCEPTED and row.reader_scores:
            compared[f"Outlines of {reader} against {reference}"][row.name] = row.reader_scores
        elif row.state == State.ACCEPTED and row.correction and not reference:
            compared["Proposals against accepted outlines"][row.name] = row.correction
    for row in rows:
        for (one, other), (scores, _, independent) in row.agreement.items():
            if independent:
                compared[f"{one} and {other}, drawn independently"][row.name] = scores
    return compared


def _mean(values: Sequence[float | None], digits: int) -> list[str]:
    if not (summary := summarise(values)):
        return ["–", "–"]
    interval = f"{summary.low:.{digits}f} to {summary.high:.{digits}f}"
    return [f"{summary.mean:.{digits}f}", interval if summary.count > 1 else "–"]
