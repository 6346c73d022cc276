"""The few results with which the study view and the report open."""

from collections.abc import Sequence

from dermotrace.core.analysis.findings.row_charts import MOST_ROWS, BarChart, DotChart, Row
from dermotrace.core.analysis.findings.series import Series, mean_dice, of_kind, unassisted
from dermotrace.core.analysis.findings.sizes import SizeAgreement
from dermotrace.core.analysis.intervals import Estimate
from dermotrace.core.analysis.pairs import Kind, Pair
from dermotrace.core.analysis.sections import NOTHING, Headline, cells, number
from dermotrace.core.study.final import Source
from dermotrace.core.study.team.progress import Counts
from dermotrace.core.wording import counted

MOST_NAMED = 4
"""More readers and models than this are given as a range."""


def headlines(
    series: Sequence[Series], areas: Sequence[SizeAgreement], counts: Counts
) -> list[Headline]:
    """Agreement, accuracy, sizes and progress, as far as the study has them."""
    found = _agreement(series), _accuracy(series) or _proposals(series), _sizes(areas)
    return [*filter(None, found), _progress(counts)]


def progress_in_words(counts: Counts) -> str:
    sentence = f"{counts.read:,} of {counted(counts.images, 'image')} had an accepted outline"
    if counts.final and (final := counts.final.total()):
        sources = {
            "approved": counts.final[Source.APPROVED],
            "corrected": counts.final[Source.CORRECTED],
            "by consensus": counts.final[Source.CONSENSUS],
        }
        parts = ", ".join(f"{count:,} {how}" for how, count in sources.items() if count)
        sentence += f", and {final:,} a final one: {parts}"
    return f"{sentence}."


def _agreement(series: Sequence[Series]) -> Headline | None:
    between, repeats = (unassisted(of_kind(series, kind)) for kind in (Kind.READERS, Kind.REPEAT))
    sentences = []
    for own, whom in ((between, "each other"), (repeats, "themselves")):
        if pairs := [pair for one in own for pair in one.pairs]:
            images = counted(len({pair.image for pair in pairs}), "image")
            if len(pairs) > len({pair.image for pair in pairs}):
                images += f" ({len(pairs):,} pairs of outlines)"
            how = (
                "With proposals or others' outlines in view, readers"
                if own[0].assisted
                else "Readers"
            )
            sentences.append(
                f"{how} agreed with {whom} at a mean Dice of {_stated(mean_dice(pairs))} "
                f"on {images}."
            )
    if not sentences:
        return None
    rows = [_row(one.title, one.pairs) for one in between]
    if len(rows) > MOST_NAMED:
        rows = [_row("Every two readers", [pair for one in between for pair in one.pairs])]
    if again := [pair for one in repeats for pair in one.pairs]:
        rows.append(_row("Repeats against first readings", again))
    return Headline(" ".join(sentences), _dots("Agreement on each image", rows))


def _accuracy(series: Sequence[Series]) -> Headline | None:
    if not (own := of_kind(series, Kind.MODEL, Kind.READER)):
        return None
    sentence = f"Against {own[0].second}, the mean Dice was {_listed(own)}."
    return Headline(
        sentence, _dots(f"Against {own[0].second}", [_row(one.title, one.pairs) for one in own])
    )


def _proposals(series: Sequence[Series]) -> Headline | None:
    if not (own := unassisted(of_kind(series, Kind.PROPOSAL))):
        return None
    if own[0].assisted:
        mean = mean_dice([pair for one in own for pair in one.pairs])
        sentence = (
            f"Proposals and the outlines accepted from them had a mean Dice of {_stated(mean)}. "
            "That is how little was corrected, and not the model's accuracy."
        )
    else:
        sentence = f"With outlines drawn by hand, the mean Dice was {_listed(own)}."
    return Headline(
        sentence,
        _dots("Proposals against accepted outlines", [_row(one.title, one.pairs) for one in own]),
    )


def _sizes(areas: Sequence[SizeAgreement]) -> Headline | None:
    def merit(one: SizeAgreement) -> tuple[bool, bool, int]:
        return not one.series.assisted, one.series.kind == Kind.READERS, one.count

    if not (best := max((one for one in areas if one.icc), key=merit, default=None)):
        return None
    assert best.icc
    limits = best.limits.bias, best.limits.lower, best.limits.upper
    bias, lower, upper = (number(limit.value, best.digits) for limit in limits)
    sentence = (
        f"For {best.series.full_title}{',' * best.series.assisted} the areas had an ICC(2,1) of "
        f"{_stated(best.icc)} on {counted(best.count, 'image')}. The bias was {bias} {best.unit}, "
        f"with limits of agreement from {lower} to {upper}."
    )
    return Headline(sentence, best.chart)


def _progress(counts: Counts) -> Headline:
    is_team = bool(counts.assigned or counts.read_by_several)
    bars = [("In the folder", counts.images)]
    bars += [("Assigned", counts.assigned)] if counts.assigned else []
    bars += [("Outlined by a reader" if is_team else "Accepted", counts.read)]
    bars += [("Outlined by two or more", counts.read_by_several)] * is_team
    if counts.final is not None and (is_team or counts.final):
        bars += [("Final", counts.final.total())]
    else:
        bars += [("Excluded", counts.excluded)]
    return Headline(progress_in_words(counts), BarChart("Images", bars))


def _stated(estimate: Estimate) -> str:
    value, interval = cells(estimate, 3)
    return value if interval == NOTHING else f"{value} (95% interval {interval})"


def _listed(series: Sequence[Series]) -> str:
    if len(series) > MOST_NAMED:
        low, *_, high = sorted(series, key=lambda one: one.dice.value)
        return (
            f"from {low.dice.value:.3f} for {low.title} to {high.dice.value:.3f} for {high.title}"
        )
    first, *others = series
    parts = [f"{_stated(first.dice)} for {first.title}"]
    for one in others:
        parts.append(f"{_stated(one.dice).replace('95% interval ', '')} for {one.title}")
    return "; ".join(parts)


def _row(title: str, pairs: Sequence[Pair]) -> Row:
    names = [pair.image for pair in pairs]
    label = f"{title} ({counted(len(set(names)), 'image')})"
    return Row(label, [pair.scores.dice for pair in pairs], names, mean_dice(pairs))


def _dots(title: str, rows: list[Row]) -> DotChart:
    if rows[MOST_ROWS:]:
        title += f": the first {MOST_ROWS} of {len(rows)}"
    return DotChart(title, "Dice of each image, and the mean with its 95% interval", rows)
