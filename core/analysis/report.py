"""A study as one self-contained page, with a table of every image beside it."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from dermotrace import resources
from dermotrace.core.analysis.groups import asked_for, group_section, with_fields
from dermotrace.core.analysis.image_stats import ImageStats, Scorer
from dermotrace.core.analysis.label_stats import label_rows, label_sections
from dermotrace.core.analysis.study_stats import study_sections
from dermotrace.core.atomic import replacing
from dermotrace.core.csv_files import write_csv
from dermotrace.core.errors import UserError
from dermotrace.core.images import drawing
from dermotrace.core.images.read import read_preview
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import State
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.proposal_cache import Proposer
from dermotrace.core.study.reading import ReadingSession

WORST = 6
PAGE_MARK = re.compile(rb"<!DOCTYPE html>.*<title>Dermotrace report: ", re.DOTALL)
TABLE_MARK = re.compile(rb"\xef\xbb\xbfimage,reader,state,note,model,confidence,fine_tuned_on,")
LABELS_MARK = re.compile(rb"\xef\xbb\xbfimage,label,first,second,")
MARK_BYTES = 8192
"""An earlier report's page and table are known by the marks, within this much of their start."""


def make_report(
    session: ReadingSession,
    get_segmenter: Callable[[], Proposer] | None,
    models: Mapping[str, str],
    page: Path,
    progress: Progress = quietly,
    *,
    by: Sequence[str] = (),
) -> list[str]:
    """Score every image, and write `page` with a table beside it under the same name with .csv.

    `get_segmenter` is called if an image needs outlining, and `models` gives the names of the
    models' hashes. The scores are also given for each value of the fields in `by`, and no other
    field is written. Returns why any image could not be scored.

    Raises
    ------
    UserError
        A file that is not an earlier report is in the way. Nothing was written.
    """
    _check_free(page)
    study, reference, fields = session.study, session.reference, asked_for(session, by)
    scored = [name for name in study.names if reference or study.state(name) != State.NEW]
    scorer = Scorer(session, get_segmenter, outline=scored)
    rows = scorer.of_all(study.names, progress)
    _write(scorer, rows, models, page, fields)
    return [row.problem for row in rows if row.problem]


def _write(
    scorer: Scorer,
    rows: Sequence[ImageStats],
    models: Mapping[str, str],
    page: Path,
    fields: Fields,
) -> None:
    """Write the page and the table from rows that are already scored, with all of `fields`."""
    study, reference = scorer.study, scorer.reference.label if scorer.reference else None
    template = Environment(loader=FileSystemLoader(resources.FOLDER), autoescape=True).get_template(
        "report.html"
    )
    html = template.render(
        study=study,
        today=date.today(),
        reference=reference,
        models={row.model: models.get(row.model, "model") for row in rows if row.model},
        sections=study_sections(rows, study.reader, reference, models)
        + label_sections(rows)
        + [group_section(rows, fields, c, study.reader, reference, models) for c in fields.columns],
        worst=_worst(scorer, rows),
        colours=drawing,
    )
    _check_free(page)  # again, since scoring can take minutes
    with replacing(page) as partial:
        partial.write_text(html, "utf-8", "replace")
    write_csv(
        page.with_suffix(".csv"),
        with_fields([_columns(scorer, row) for row in rows], "image", fields),
    )
    if labelled := label_rows(rows):
        write_csv(_labels_table(page), labelled)
    else:
        _labels_table(page).unlink(missing_ok=True)


def _labels_table(page: Path) -> Path:
    return page.with_name(f"{page.stem}-labels.csv")


def _check_free(page: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report is a web page, so call it {page.stem or 'report'}.html.")
    for path, mark in (
        (page, PAGE_MARK),
        (page.with_suffix(".csv"), TABLE_MARK),
        (_labels_table(page), LABELS_MARK),
    ):
        if path.exists():
            with path.open("rb") as file:
                if not mark.match(file.read(MARK_BYTES)):
                    raise UserError(
                        f"{path} is in the way, and is not from an earlier report. Nothing was "
                        "written. Give the report another name."
                    )


def _worst(scorer: Scorer, rows: Sequence[ImageStats]) -> list[dict[str, object]]:
    scored = [
        (s.dice, r.name)
        for r in rows
        if not r.taught and (s := r.model_scores or r.reader_scores or r.correction)
    ]
    cases = []
    for dice, name in sorted(scored)[:WORST]:
        with suppress(UserError):
            shapes = (
                (scorer.reference and scorer.reference.of(name), drawing.REFERENCE),
                (scorer.proposal(name)[0], drawing.PROPOSAL),
                (scorer.outline(name), drawing.OUTLINE),
            )
            pixels = read_preview(scorer.study.folder / name).pixels
            scorer.session.mark_shown(
                scorer.study.identify(name),
                proposal=bool(shapes[1][0]),
                reference=bool(shapes[0][0]),
            )
            picture = drawing.drawn(
                pixels, [(shape.outline, c) for shape, c in shapes if shape], 640
            )
            cases.append(
                {
                    "name": name,
                    "dice": dice,
                    "jpeg": base64.b64encode(drawing.jpeg(picture)).decode(),
                }
            )
    return cases


def _columns(scorer: Scorer, row: ImageStats) -> dict[str, object]:
    work = scorer.study.work(row.name)
    columns: dict[str, object] = {
        "image": row.name,
        "reader": scorer.study.reader,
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
    }
    if row.outline_size and (outline := scorer.outline(row.name)):
        columns |= scorer.size_columns(outline, scorer.study.scale(row.name)[0])
    compared = {
        "model": row.model_scores,
        "reader": row.reader_scores,
        "correction": row.correction,
    }
    for who, scores in compared.items():
        for key, value in scores.as_dict().items() if scores else ():
            if key != "unit" and scores:
                columns[f"{who}_{key}" + f"_{scores.unit}" * (key in ("assd", "hd95"))] = value
    return columns
