"""Tables of overlap: against the reference, between readers, and their paired differences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from dermotrace.core.analysis.charts import Chart
from dermotrace.core.analysis.findings.series import (
    AGAINST_REFERENCE,
    Series,
    distances,
    mean_dice,
    mean_over,
    of_kind,
    patients_in,
    unassisted,
    units_of,
)
from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.intervals import Estimate, summarise
from dermotrace.core.analysis.pairs import Kind, Pair
from dermotrace.core.analysis.sections import (
    INTERVAL,
    NOTHING,
    Section,
    cells,
    number,
    with_interval,
)
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.reference import FinalOutlines
from dermotrace.core.wording import counted

FEW = 10
ASSISTED = "Assisted outlines were made after a proposal, a reference or a colleague's was shown."
DISTRIBUTION = ("", "Images", "Mean", INTERVAL, "Median", "Quartiles", "SD", "Range")


def _columns(first: str, units: Sequence[str]) -> list[str]:
    return [
        first,
        "Images",
        "Dice",
        INTERVAL,
        *(c for u in units for c in (f"ASSD, {u}", INTERVAL)),
    ]


def _row(title: str, pairs: Sequence[Pair], units: Sequence[str]) -> list[str]:
    """Millimetres and pixels get columns of their own, and are never mixed."""
    assd = (cell for unit in units for cell in cells(mean_over(*distances(pairs, unit)), 2))
    return [title, str(len(pairs)), *cells(mean_dice(pairs), 3), *assd]


def against_reference(
    rows: Sequence[ImageStats], series: Sequence[Series], reference: str
) -> Section:
    section = _overlap(f"Against {reference}", of_kind(series, *AGAINST_REFERENCE))
    section.notes += _notes_on_models(rows, of_kind(series, Kind.MODEL))
    if reference == FinalOutlines.label and of_kind(series, Kind.READER):
        section.notes.append(
            "A final outline may be a reader's own, or made from it. That favours the readers."
        )
    scored = [r for r in rows if r.model_scores and r.confidence is not None and not r.taught]
    if scored:
        points = [(r.confidence or 0.0, r.model_scores.dice) for r in scored if r.model_scores]
        names = tuple(row.name for row in scored)
        section.charts.append(
            Chart("Dice of each proposal", "confidence", "Dice", np.array(points), names)
        )
    return section


def against_proposals(rows: Sequence[ImageStats], series: Sequence[Series]) -> Section:
    own = of_kind(series, Kind.PROPOSAL)
    section = _overlap("Proposals against accepted outlines", own)
    if any(one.assisted for one in own):
        section.notes.append(
            "For those, this is the size of the corrections, and not the model's accuracy."
        )
    section.notes += _notes_on_models(rows, own)
    return section


def agreement(rows: Sequence[ImageStats], series: Sequence[Series]) -> Section:
    own = of_kind(series, Kind.READERS, Kind.REPEAT, Kind.MAJORITY)
    section = _overlap("Agreement between readers, and with themselves", own)
    if any(one.assisted for one in own):
        section.notes.append(
            "Readers who accept the same proposal agree perfectly, which proves nothing."
        )
    readings = (each for row in rows for each in (row, *row.colleagues) if each.counted)
    if own and (helped := sum(each.independent and each.colour_help for each in readings)):
        section.notes.append(f"Independent outlines that had help from the colours: {helped}.")
    return section


def agreement_matrix(series: Sequence[Series]) -> Section:
    """Mean Dice for every two readers, and for each with themselves."""
    between = unassisted(of_kind(series, Kind.READERS))
    # A reader's independent repeats come last, and so take the place of any assisted ones.
    repeats = sorted(of_kind(series, Kind.REPEAT), key=lambda one: not one.assisted)
    found = {frozenset((one.first, one.second)): one for one in (*between, *repeats)}
    readers = sorted({reader for pair in found for reader in pair}, key=str.casefold)
    section = Section("Matrix of agreement", [], ["", *readers])

    def cell(one: Series | None) -> str:
        return f"{one.dice.value:.3f} ({len(one.pairs)}){'*' * one.assisted}" if one else NOTHING

    if between:
        section.rows += [
            [a, *(cell(found.get(frozenset((a, b)))) for b in readers)] for a in readers
        ]
        section.notes.append(
            "Mean Dice, with the number of images. The diagonal has each reader's repeats."
            + " A star marks assisted outlines." * any(one.assisted for one in found.values())
        )
    return section


def paired_differences(series: Sequence[Series]) -> Section:
    """Each model less each other model and each reader, on the images that both have."""
    units = units_of(series)
    columns = ["", "Images", "First's Dice", "Second's", "Difference"]
    section = Section("Paired differences", [], [*columns, *(f"In ASSD, {u}" for u in units)])
    for title, one, other in _comparisons(series):
        theirs = {pair.image: pair.scores for pair in other.pairs}
        if len(pairs := [pair for pair in one.pairs if pair.image in theirs]) < 2:
            continue
        dice = [(pair.scores.dice, theirs[pair.image].dice) for pair in pairs]
        row = [title, str(len(pairs))]
        row += [number(sum(side) / len(side), 3) for side in zip(*dice, strict=True)]
        row.append(with_interval(mean_over(pairs, (a - b for a, b in dice)), 3, "\n"))
        for unit in units:
            own, ours = distances(pairs, unit)
            both = zip(ours, (theirs[pair.image].assd for pair in own), strict=True)
            gaps = (None if a is None or b is None else a - b for a, b in both)
            row.append(with_interval(mean_over(own, gaps), 2, "\n"))
        section.rows.append(row)
    if section.rows:
        section.notes.append(
            "The first less the second, with its 95% interval. The first is the better where the "
            "difference in Dice is above zero, or that in ASSD below."
        )
    return section


def by_field(series: Sequence[Series], fields: Fields, column: str) -> Section:
    """Each comparison for each value of a field, such as by diagnosis or by skin type."""
    own = of_kind(series, Kind.READERS, *AGAINST_REFERENCE, Kind.PROPOSAL)
    units, smallest = units_of(own), FEW
    section = Section(f"By {column}", [], _columns(column, units))
    for one in own:
        pairs = {pair.image: pair for pair in one.pairs}
        section.rows.append([one.full_title])
        for value, names in fields.groups(column, pairs).items():
            section.rows.append(_row(value, [pairs[name] for name in names], units))
            smallest = min(smallest, len(names))
    if not own:
        section.notes.append("There are no scores to group yet.")
    elif smallest < FEW:
        section.notes.append(f"With under {FEW} images, a group's interval is too narrow to trust.")
    return section


def distributions(series: Sequence[Series]) -> Section:
    section = Section("The scores in full", [], DISTRIBUTION)
    for one in series:
        section.rows += [[one.full_title], *_distribution(one.pairs)]
    return section


def _overlap(title: str, series: Sequence[Series]) -> Section:
    units = units_of(series)
    section = Section(title, [], _columns("", units))
    section.rows += [_row(one.title, one.pairs, units) for one in series]
    if undefined := sum(pair.scores.assd is None for one in series for pair in one.pairs):
        section.notes.append(
            f"Not in ASSD, as just one outline is empty: {counted(undefined, 'pair')}."
        )
    if any(one.assisted for one in series):
        section.notes.append(ASSISTED)
    return section


def _notes_on_models(rows: Sequence[ImageStats], series: Sequence[Series]) -> Iterator[str]:
    if taught := len({pair.image for row in rows for pair in row.pairs if pair.taught}):
        yield f"Left out for a model that was fine-tuned on them: {counted(taught, 'image')}."
    empty = Counter(one.first for one in series for pair in one.pairs if not pair.sizes[0].area)
    for model, count in empty.items():
        yield f"Empty proposals of {model}, which are counted in Dice: {count}."


def _comparisons(series: Sequence[Series]) -> Iterator[tuple[str, Series, Series]]:
    """A title and two series for each row of paired differences.

    With no reference, the common ground is a reader who drew independently.
    """
    for one, other in combinations(of_kind(series, Kind.MODEL, Kind.STYLED, Kind.READER), 2):
        if one.kind == Kind.MODEL:
            yield f"{one.title} − {other.title}", one, other
    fair = [one for one in of_kind(series, Kind.PROPOSAL, Kind.READERS) if not one.assisted]
    for other, one in combinations(fair, 2):
        if one.kind == Kind.PROPOSAL and one.second in (other.first, other.second):
            rival = other.first if other.second == one.second else other.second
            yield f"{one.first} − {rival}, against {one.second}", one, other


def _distribution(pairs: Sequence[Pair]) -> Iterator[Sequence[str]]:
    shares = [
        100 * p.scores.assd / p.sizes[1].longest
        if p.scores.assd is not None and p.sizes[1].longest
        else None
        for p in pairs
    ]
    figures: dict[str, tuple[Sequence[Pair], Sequence[float | None]]] = {
        "Dice": (pairs, [pair.scores.dice for pair in pairs]),
        "IoU": (pairs, [pair.scores.jaccard for pair in pairs]),
        "ASSD, mm": distances(pairs, "mm"),
        "ASSD, px": distances(pairs, "px"),
        "ASSD, % of diameter": (pairs, shares),
    }
    for label, (own, values) in figures.items():
        if s := summarise(values, patients_in(own)):
            digits = 2 if "ASSD" in label else 3
            yield (
                label,
                f"{s.count} (+{s.undefined} undefined)" if s.undefined else str(s.count),
                *cells(s.estimate, digits),
                *cells(Estimate(s.median, s.first_quartile, s.third_quartile), digits),
                *cells(Estimate(s.deviation, s.minimum, s.maximum), digits),
            )
