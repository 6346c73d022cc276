"""The rows of the tables beside a report, from which its figures can be worked out again."""

from collections.abc import Iterator, Mapping, Sequence

from dermotrace.core.analysis.cached_scores import CachedScores
from dermotrace.core.analysis.findings.series import first_name
from dermotrace.core.analysis.image_stats import ImageStats, Scorer
from dermotrace.core.geometry.metrics import Scores
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import State
from dermotrace.core.study.final import final_of
from dermotrace.core.study.worklists import worklists_of

Cells = dict[str, object]
UNKNOWN_IF_HIDDEN = ("fine_tuned_on", "independent", "unchanged", "gestures", "seconds")


def reader_rows(scorer: Scorer, rows: Sequence[ImageStats]) -> list[Cells]:
    """One for each image and each reader who has worked on it or is to. Every image has one."""
    return [_reader_row(scorer, each) for row in rows for each in _readers_of(scorer, row)]


def pair_rows(rows: Sequence[ImageStats], models: Mapping[str, str]) -> list[Cells]:
    """One for each image and each two outlines of it that are compared."""
    table = []
    for pair in (pair for row in rows for pair in row.pairs):
        cells: Cells = {
            "image": pair.image,
            "comparison": pair.kind,
            "first": first_name(pair, models),
            "second": pair.second,
            "assisted": pair.assisted,
            "fine_tuned_on": pair.taught,
            "patient_number": pair.patient,
            **_score_columns("", pair.scores),
        }
        for side, size in zip(("first", "second"), pair.sizes, strict=True):
            cells[f"{side}_area_{size.unit}{'2' * (size.unit == 'mm')}"] = size.area
            cells[f"{side}_longest_diameter_{size.unit}"] = size.longest
        table.append(cells)
    return table


def _readers_of(scorer: Scorer, row: ImageStats) -> Iterator[ImageStats]:
    known = {reader_key(each.reader): each for each in row.colleagues}
    assigned = [] if row.hidden else worklists_of(scorer.study).readers_of(row.name)
    for reader in assigned:
        unread = ImageStats(row.name, reader, State.NEW, left_out=row.left_out, patient=row.patient)
        known.setdefault(reader_key(reader), unread)
    own = reader_key(row.reader)
    if own in known or not known or row.state != State.NEW or row.problem:
        known[own] = row
    return (known[key] for key in sorted(known))


def _reader_row(scorer: Scorer, row: ImageStats) -> Cells:
    study = scorer.study
    work = study.work(row.name, row.reader)
    verdicts = study.verdicts(row.name, work.latest) if work and not row.hidden else {}
    final = None if row.hidden else final_of(study, row.name)
    cells: Cells = {
        "image": row.name,
        "reader": row.reader,
        "state": row.state,
        "note": work.note if work else "",
        "model": row.model,
        "confidence": row.confidence,
        "fine_tuned_on": row.taught,
        "independent": row.independent,
        "unchanged": row.unchanged,
        "gestures": row.gestures,
        "seconds": round(row.seconds, 1),
        "scale": row.scale,
        "problem": row.problem,
        "counted": row.counted,
        "patient_number": row.patient,
        "verdicts": "; ".join(f"{v.judgement} by {reader}" for reader, v in verdicts.items()),
        "final": str(final or ""),
    }
    if row.hidden:
        cells |= dict.fromkeys(UNKNOWN_IF_HIDDEN)
    if row.outline_size and (outline := scorer.outline(row.name, row.reader)):
        cells |= CachedScores(study, study.scale(row.name)[0]).size_columns(outline)
    compared = {
        "model_": row.model_scores,
        "styled_": row.styled_scores,
        "reader_": row.reader_scores,
        "correction_": row.correction,
    }
    for prefix, scores in compared.items():
        cells |= _score_columns(prefix, scores) if scores else {}
    return cells


def _score_columns(prefix: str, scores: Scores) -> Cells:
    return {
        prefix + key + f"_{scores.unit}" * (key in ("assd", "hd95")): value
        for key, value in scores.as_dict().items()
        if key != "unit"
    }
