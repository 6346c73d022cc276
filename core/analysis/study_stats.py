"""A whole study's figures, as the tables and charts that the window and the report both show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from dermotrace.core.analysis.charts import Chart
from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.intervals import summarise
from dermotrace.core.geometry.metrics import Scores
from dermotrace.core.storage.records import State
from dermotrace.core.wording import counted

COLUMNS = ("", "Images", "Mean", "95% interval", "Median", "Quartiles", "SD", "Range")
ORIGINS = {True: "drawn independently", False: "made with a proposal or reference in view"}
Scored = tuple[Scores, float]
"""Scores, and the longest diameter of the reference that they are against."""


@dataclass
class Section:
    """A row of a single cell is a subheading."""

    title: str
    notes: list[str] = field(default_factory=list)
    columns: Sequence[str] = COLUMNS
    rows: list[Sequence[str]] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def study_sections(
    rows: Sequence[ImageStats], reader: str, reference: str | None, models: Mapping[str, str]
) -> list[Section]:
    """The sections of the study view and of the report.

    `reference` is the reference's label, and `models` gives the names of the models' hashes.
    """

    def model_name(digest: str) -> str:
        return f"{models.get(digest, 'model')} ({digest})"

    accepted = [row for row in rows if row.state == State.ACCEPTED and not row.problem]
    by_model = defaultdict(list)
    for row in rows:
        by_model[row.model].append(row)
    by_model.pop("", None)
    sections = [_progress(rows, reader)]
    if reference:
        sections += [_model(own, model_name(digest), reference) for digest, own in by_model.items()]
        sections.append(_reader(accepted, reader, reference))
    else:
        sections.append(_corrections(accepted))
    sections += [_agreement(rows), _effort({model_name(d): own for d, own in by_model.items()})]
    return [section for section in sections if section.rows or section.notes]


def not_outlined(rows: Sequence[ImageStats]) -> int:
    return sum(
        not (row.model or row.problem or row.hidden or row.state == State.EXCLUDED) for row in rows
    )


def _progress(rows: Sequence[ImageStats], reader: str) -> Section:
    counts = Counter(row.state for row in rows)
    columns = ["Images", *(state.title() for state in State)]
    section = Section(
        f"Progress of {reader}", [], columns, [[str(len(rows)), *(str(counts[s]) for s in State)]]
    )
    if counts[State.EXCLUDED]:
        section.notes.append(
            "Excluded, and in none of the figures below: "
            f"{counted(counts[State.EXCLUDED], 'image')}."
        )
    if hidden := sum(row.hidden and row.state != State.EXCLUDED for row in rows):
        section.notes.append(
            "Blind reading: in none of the figures below, as not accepted yet: "
            f"{counted(hidden, 'image')}."
        )
    if waiting := not_outlined(rows):
        section.notes.append(
            f"Not in the model's figures, as not outlined yet: {counted(waiting, 'image')}."
        )
    if problems := [row.problem for row in rows if row.problem]:
        section.notes += [f"Could not be scored: {counted(len(problems), 'image')}.", *problems[:5]]
    return section


def _model(rows: Sequence[ImageStats], model: str, reference: str) -> Section:
    scored = [row for row in rows if row.model_scores]
    fair = [row for row in scored if not row.taught]
    section = Section(f"Proposals of {model} against {reference}")
    section.rows += _statistics([_scored(row.model_scores, row) for row in fair])
    if styled := [_scored(row.styled_scores, row) for row in fair if row.styled_scores]:
        section.rows += [
            ["As shown, where the reader's style had moved them"],
            *_statistics(styled),
        ]
        section.notes.append("The first figures and the charts are of the model alone.")
    if len(fair) < len(scored):
        section.notes.append(
            "Left out, as the model was fine-tuned on them: "
            f"{counted(len(scored) - len(fair), 'image')}."
        )
    if empty := sum(not row.proposal_size.area for row in fair if row.proposal_size):
        section.notes.append(f"Empty proposals, which are counted in Dice: {empty}.")
    if fair:
        points = [(r.confidence or 0.0, r.model_scores.dice) for r in fair if r.model_scores]
        names = tuple(row.name for row in fair)
        section.charts.append(Chart("Dice of each proposal", "confidence", "Dice", points, names))
        section.charts += _bland_altman(fair, "proposal_size", "model")
    return section


def _reader(accepted: Sequence[ImageStats], reader: str, reference: str) -> Section:
    section = Section(f"Accepted outlines of {reader} against {reference}")
    scored = [row for row in accepted if row.reader_scores]
    groups = {words: [r for r in scored if r.independent == own] for own, words in ORIGINS.items()}
    groups = {words: group for words, group in groups.items() if group}
    for words, group in (groups | {"all together": scored} if len(groups) > 1 else groups).items():
        section.rows += [
            [words.capitalize()],
            *_statistics([_scored(r.reader_scores, r) for r in group]),
        ]
    section.notes += _unchanged(scored) + _colour_help(scored)
    section.charts += _bland_altman(scored, "outline_size", "reader")
    return section


def _corrections(accepted: Sequence[ImageStats]) -> Section:
    scored = [
        (r.correction, r.outline_size.longest) for r in accepted if r.correction and r.outline_size
    ]
    section = Section("Size of the corrections: proposals against accepted outlines")
    section.rows += _statistics(scored)
    if scored:
        section.notes += [
            "There is no reference, so this is not the model's accuracy.",
            *_unchanged(accepted),
        ]
    return section


def _agreement(rows: Sequence[ImageStats]) -> Section:
    groups = defaultdict(list)
    for row in rows:
        for pair, (scores, diameter, independent) in row.agreement.items():
            groups[pair, not independent].append((scores, diameter))
    section = Section("Agreement between readers")
    for ((a, b), assisted), scored in sorted(groups.items()):
        section.rows += [[f"{a} and {b}: {ORIGINS[not assisted]}"], *_statistics(scored)]
    section.notes += _colour_help([row for row in rows if row.agreement])
    if any(assisted for _, assisted in groups):
        section.notes.append(
            "Readers who accept the same proposal agree perfectly, which proves nothing. "
            "Only the independent outlines measure agreement."
        )
    return section


def _effort(by_model: Mapping[str, Sequence[ImageStats]]) -> Section:
    columns = ("Model", "Accepted", "Gestures, mean", "Seconds, median", "Accepted unchanged")
    section = Section("Effort per image, by model", [], columns)
    for model, rows in by_model.items():
        if done := [
            r for r in rows if r.state == State.ACCEPTED and not r.independent and r.seconds
        ]:
            gestures, seconds, same = np.array(
                [(r.gestures, r.seconds, r.unchanged) for r in done]
            ).T
            section.rows.append(
                [
                    model,
                    str(len(done)),
                    f"{gestures.mean():.1f}",
                    f"{np.median(seconds):.0f}",
                    f"{same.mean():.0%}",
                ]
            )
    return section


def _statistics(scored: Sequence[Scored]) -> Iterator[Sequence[str]]:
    """Millimetres and pixels get a row each, and are never mixed."""
    series: dict[str, list[float | None]] = {
        "Dice": [s.dice for s, _ in scored],
        "IoU": [s.jaccard for s, _ in scored],
        "ASSD, mm": [s.assd for s, _ in scored if s.unit == "mm"],
        "ASSD, px": [s.assd for s, _ in scored if s.unit == "px"],
        "ASSD, % of diameter": [
            100 * s.assd / d if s.assd is not None and d else None for s, d in scored
        ],
    }
    for label, values in series.items():
        if s := summarise(values):
            form = "{:.2f}" if "ASSD" in label else "{:.3f}"
            one, two = form.format, f"{form} to {form}".format
            count = f"{s.count} (+{s.undefined} undefined)" if s.undefined else str(s.count)
            middle = one(s.median), two(s.first_quartile, s.third_quartile)
            yield (
                label,
                count,
                one(s.mean),
                two(s.low, s.high),
                *middle,
                one(s.deviation),
                two(s.minimum, s.maximum),
            )


def _bland_altman(rows: Sequence[ImageStats], size: str, who: str) -> Iterator[Chart]:
    for unit in ("mm", "px"):
        own = [row for row in rows if row.reference_size and row.reference_size.unit == unit]
        if len(own) < 2:
            continue
        ours, theirs = (
            np.array([getattr(r, s).area for r in own]) for s in (size, "reference_size")
        )
        bias, spread = (ours - theirs).mean(), 1.96 * (ours - theirs).std(ddof=1)
        yield Chart(
            "Bland-Altman plot of areas",
            f"mean of the two areas, {unit}²",
            f"{who} − reference, {unit}²",
            list(zip((ours + theirs) / 2, ours - theirs, strict=True)),
            tuple(row.name for row in own),
            ((bias, "mean"), (bias + spread, "+1.96 SD"), (bias - spread, "−1.96 SD")),
        )


def _scored(scores: Scores | None, row: ImageStats) -> Scored:
    assert scores and row.reference_size
    return scores, row.reference_size.longest


def _colour_help(rows: Sequence[ImageStats]) -> list[str]:
    if not (helped := sum(row.colour_help for row in rows if row.independent)):
        return []
    return [f"This reader's independent outlines that had help from the colours: {helped}."]


def _unchanged(rows: Sequence[ImageStats]) -> list[str]:
    if not (assisted := [row.unchanged for row in rows if not row.independent]):
        return []
    return [
        f"Proposals accepted unchanged: {sum(assisted)} of {len(assisted)} "
        f"({np.mean(assisted):.0%})."
    ]
