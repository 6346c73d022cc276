"""A study as one self-contained page, with a table of every image beside it."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from dermotrace import resources
from dermotrace.core.analysis.image_stats import Figures, ImageFigures
from dermotrace.core.analysis.study_stats import findings
from dermotrace.core.atomic import replacing
from dermotrace.core.csv_files import write_csv
from dermotrace.core.errors import UserError
from dermotrace.core.images import drawing
from dermotrace.core.images.read import read_preview

WORST = 6


def write_report(
    figures: Figures, rows: Sequence[ImageFigures], models: Mapping[str, str], page: Path
) -> None:
    """Write `page`, and the table under the same name with .csv. `models` names the hashes."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report is a web page, so call it {page.stem or 'report'}.html.")
    study, reference = figures.study, figures.reference.label if figures.reference else None
    template = Environment(loader=FileSystemLoader(resources.FOLDER), autoescape=True).get_template(
        "report.html"
    )
    html = template.render(
        study=study,
        today=date.today(),
        reference=reference,
        models={row.model: models.get(row.model, "model") for row in rows if row.model},
        sections=findings(rows, study.reader, reference, models),
        worst=_worst(figures, rows),
        colours=drawing,
    )
    with replacing(page) as partial:
        partial.write_text(html, "utf-8", "replace")
    write_csv(page.with_suffix(".csv"), [_columns(figures, row) for row in rows])


def _worst(figures: Figures, rows: Sequence[ImageFigures]) -> list[dict[str, object]]:
    scored = [
        (s.dice, r.name)
        for r in rows
        if not r.taught and (s := r.model_scores or r.reader_scores or r.correction)
    ]
    cases = []
    for dice, name in sorted(scored)[:WORST]:
        with suppress(UserError):
            shapes = (
                (figures.reference and figures.reference.of(name), drawing.REFERENCE),
                (figures.proposal(name)[0], drawing.PROPOSAL),
                (figures.outline(name), drawing.OUTLINE),
            )
            pixels = read_preview(figures.study.folder / name).pixels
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


def _columns(figures: Figures, row: ImageFigures) -> dict[str, object]:
    work = figures.study.work(row.name)
    columns: dict[str, object] = {
        "image": row.name,
        "reader": figures.study.reader,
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
    columns |= row.outline_size.as_dict() if row.outline_size else {}
    compared = {
        "model": row.model_scores,
        "reader": row.reader_scores,
        "correction": row.correction,
    }
    for who, scores in compared.items():
        columns |= (
            {f"{who}_{key}": value for key, value in scores.as_dict().items()} if scores else {}
        )
    return columns
