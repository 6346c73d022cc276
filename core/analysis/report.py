"""A study as one self-contained page, with the tables that it was worked out from beside it."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from dermotrace import resources
from dermotrace.core.analysis.findings import findings_of
from dermotrace.core.analysis.findings.tables import pair_rows, reader_rows
from dermotrace.core.analysis.groups import asked_for
from dermotrace.core.analysis.image_stats import GetSegmenter, ImageStats, Scorer
from dermotrace.core.analysis.label_stats import label_rows
from dermotrace.core.analysis.pairs import Kind, Pair
from dermotrace.core.atomic import replacing
from dermotrace.core.csv_files import write_csv
from dermotrace.core.errors import UserError
from dermotrace.core.images import drawing
from dermotrace.core.images.read import read_preview
from dermotrace.core.overwriting import check_replaceable
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.storage.records import State
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.proposal_cache import Proposer
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reading.colours import colour_of
from dermotrace.core.study.reading.rules import rule_changes

WORST = 6
DRAWN = (Kind.READERS, Kind.MODEL, Kind.READER, Kind.PROPOSAL)
PAGE_MARK = re.compile(rb"<!DOCTYPE html>.*<title>Dermotrace report: ", re.DOTALL)
TABLE_MARKS = {
    ".csv": re.compile(rb"\xef\xbb\xbfimage,reader,state,note,model,confidence,fine_tuned_on,"),
    "-pairs.csv": re.compile(rb"\xef\xbb\xbfimage,comparison,first,second,"),
    "-labels.csv": re.compile(rb"\xef\xbb\xbfimage,label,first,second,"),
}
MARK_BYTES = 8192
"""An earlier report's page and tables are known by the marks, within this much of their start."""


def make_report(
    session: ReadingSession,
    get_segmenter: GetSegmenter | None,
    models: Mapping[str, str],
    page: Path,
    progress: Progress = quietly,
    *,
    by: Sequence[str] = (),
    rivals: Iterable[Proposer] = (),
    viewer: ReadingSession | None = None,
    threads: int = 1,
) -> list[str]:
    """Score every image, and write `page` with its tables beside it.

    NAME.csv has a row for each image and reader, and NAME-pairs.csv one for each image and each two
    outlines that are compared.

    Parameters
    ----------
    get_segmenter
        Called if an image needs outlining.
    models
        The name of each model's hash.
    by
        The fields for whose values the scores are also given. No other field is written.
    rivals
        Other models to score.
    viewer
        Who asked for a colleague's report. The outlines in its pictures are stored as shown to
        them, or else to the session's reader.
    threads
        How many images are scored at once.

    Returns
    -------
    list of str
        Why any image could not be scored.

    Raises
    ------
    UserError
        A file that is not an earlier report is in the way. Nothing was written.
    """
    _check_free(page)
    study, reference, fields = session.study, session.reference, asked_for(session, by)
    scored = [
        name
        for name in study.names
        if reference or any(work.state != State.NEW for work in study.works_on(name))
    ]
    scorer = Scorer(session, get_segmenter, scored, rivals)
    rows = scorer.of_all(study.names, progress, threads)
    _write(scorer, rows, models, page, fields, viewer or session)
    return [row.problem for row in rows if row.problem]


def _write(
    scorer: Scorer,
    rows: Sequence[ImageStats],
    models: Mapping[str, str],
    page: Path,
    fields: Fields,
    viewer: ReadingSession,
) -> None:
    """Write the page and the tables from rows that are already scored, with all of `fields`."""
    study, findings = scorer.study, findings_of(scorer, rows, models, fields)
    environment = Environment(loader=FileSystemLoader(resources.FOLDER), autoescape=True)
    legend: dict[str, str] = {}
    html = environment.get_template("report.html").render(
        study=study,
        today=date.today(),
        readers=sorted({e.reader for r in rows for e in (r, *r.colleagues) if e.counted}),
        reference=scorer.reference.label if scorer.reference else None,
        overriders=sorted({change.reader for change in rule_changes(study) if change.owner}),
        findings=findings,
        by_patient=len(set(scorer.patients.values())) < len(scorer.patients),
        patients=len(set(scorer.patients.values())),
        worst=_worst(scorer, rows, legend, viewer),
        legend=legend,
        stem=page.stem,
    )
    tables = reader_rows(scorer, rows), pair_rows(rows, findings.models), label_rows(rows)
    _check_free(page)  # again, since scoring can take minutes
    with suppress(NotSaved):  # it is kept, and retried
        viewer.save()
    with replacing(page) as partial:
        partial.write_text(html, "utf-8", "replace")
    for ending, table in zip(TABLE_MARKS, tables, strict=True):
        if table:
            write_csv(page.with_name(page.stem + ending), fields.added_to(table, "image"))
        else:
            page.with_name(page.stem + ending).unlink(missing_ok=True)


def _check_free(page: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report is a web page, so call it {page.stem or 'report'}.html.")
    tables = {page.with_name(page.stem + ending): mark for ending, mark in TABLE_MARKS.items()}
    for path, mark in {page: PAGE_MARK, **tables}.items():
        check_replaceable(path, mark, "from an earlier report", MARK_BYTES)


def _worst(
    scorer: Scorer, rows: Sequence[ImageStats], legend: dict[str, str], viewer: ReadingSession
) -> list[dict[str, object]]:
    """The images with the lowest Dice between two lines. Each line goes into `legend`."""

    def dice(pair: Pair) -> float:
        return pair.scores.dice

    lowest = [
        (min(pairs, key=dice), row)
        for row in rows
        if (pairs := [pair for pair in row.pairs if not pair.taught and pair.kind in DRAWN])
    ]
    cases = []
    for pair, row in sorted(lowest, key=lambda case: dice(case[0]))[:WORST]:
        first = "proposal" if pair.kind in (Kind.MODEL, Kind.PROPOSAL) else pair.first
        second = "reference" if pair.kind in (Kind.MODEL, Kind.READER) else pair.second
        with suppress(UserError):
            jpeg = base64.b64encode(_picture(scorer, row, pair, legend, viewer)).decode()
            between = f"{first} and {second}"
            cases.append({"name": row.name, "dice": dice(pair), "between": between, "jpeg": jpeg})
    return cases


def _picture(
    scorer: Scorer, row: ImageStats, pair: Pair, legend: dict[str, str], viewer: ReadingSession
) -> bytes:
    study, name = scorer.study, row.name
    truth = scorer.reference and scorer.reference.of(name)
    if pair.kind == Kind.PROPOSAL and pair.assisted:
        proposal = scorer.proposal(name, pair.second)[0]
    else:
        is_of_model = pair.kind in (Kind.MODEL, Kind.PROPOSAL)
        proposal = scorer.plain_proposal(name, pair.first if is_of_model else scorer.model)
    readers = [each.reader for each in (row, *row.colleagues) if each.counted]
    lines = [("reference", truth, drawing.REFERENCE), ("proposal", proposal, drawing.PROPOSAL)]
    lines += [(who, scorer.outline(name, who), colour_of(study, who)) for who in readers]
    pixels = read_preview(study.folder / name).pixels
    others = bool(truth or set(readers) - {viewer.study.reader})
    viewer.mark_shown(study.identify(name), proposal=bool(proposal), reference=others)
    legend.update((who, colour) for who, shape, colour in lines if shape)
    outlines = [(shape.outline, colour) for _, shape, colour in lines if shape]
    return drawing.jpeg(drawing.drawn(pixels, outlines, 640))
