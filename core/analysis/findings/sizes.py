"""How well sizes agree: the ICC, and Bland and Altman's bias and limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dermotrace.core.analysis.charts import Chart
from dermotrace.core.analysis.findings.series import Series, of_kind
from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.intervals import Estimate
from dermotrace.core.analysis.pairs import Kind
from dermotrace.core.analysis.reliability import ICC_FORM, Limits, icc, limits_of_agreement
from dermotrace.core.analysis.sections import NOTHING, Section, with_interval

MEASURES = {"area": "area", "longest": "longest diameter"}
KINDS = (Kind.READERS, Kind.REPEAT, Kind.MODEL, Kind.READER, Kind.FINAL, Kind.PROPOSAL)
COLUMNS = ("", "Images", "ICC", "Bias", "Lower limit", "Upper limit")
MOST_CHARTS = 4


@dataclass(frozen=True)
class SizeAgreement:
    """One measure of one series, on the images that have it in `unit`."""

    series: Series
    unit: str
    count: int
    icc: Estimate | None
    limits: Limits
    chart: Chart

    @property
    def digits(self) -> int:
        return 2 if self.unit.startswith("mm") else 0 if self.unit.endswith("²") else 1


def size_agreements(series: Sequence[Series], measure: str) -> list[SizeAgreement]:
    """For one of `MEASURES`, wherever there are enough images. Units are never mixed."""
    found = (_agreement(one, measure, u) for one in of_kind(series, *KINDS) for u in ("mm", "px"))
    return [agreement for agreement in found if agreement]


def size_section(
    rows: Sequence[ImageStats], agreements: Sequence[SizeAgreement], measure: str
) -> Section:
    section = Section(f"Agreement on the {MEASURES[measure]}", [], COLUMNS)
    section.rows += _of_all_readers(rows, measure)
    for one in agreements:
        limits = one.limits.bias, one.limits.lower, one.limits.upper
        section.rows.append(
            [
                f"{one.series.full_title}, {one.unit}",
                str(one.count),
                with_interval(one.icc, 3, "\n"),
                *(with_interval(limit, one.digits, "\n") for limit in limits),
            ]
        )
    if section.rows:
        section.notes.append(
            f"{ICC_FORM}. Bias is the mean of the first less the second, and Bland and Altman's "
            "limits lie 1.96 SD from it. Each has its 95% interval."
        )
    section.charts += [one.chart for one in agreements[:MOST_CHARTS]]
    return section


def _agreement(series: Series, measure: str, unit: str) -> SizeAgreement | None:
    pairs = [pair for pair in series.pairs if pair.scores.unit == unit]
    table = np.reshape([getattr(size, measure) for pair in pairs for size in pair.sizes], (-1, 2))
    patients, differences = [pair.patient for pair in pairs], table[:, 0] - table[:, 1]
    if not (limits := limits_of_agreement(differences, patients)):
        return None
    unit += "²" * (measure == "area")
    chart = Chart(
        series.full_title,
        f"mean of the two {MEASURES[measure]}s, {unit}",
        f"first − second, {unit}",
        np.column_stack([table.mean(axis=1), differences]),
        tuple(pair.image for pair in pairs),
        (
            (limits.bias.value, "bias"),
            (limits.upper.value, "+1.96 SD"),
            (limits.lower.value, "−1.96 SD"),
        ),
    )
    return SizeAgreement(series, unit, len(pairs), icc(table, patients), limits, chart)


def _of_all_readers(rows: Sequence[ImageStats], measure: str) -> Iterator[Sequence[str]]:
    """With three readers or more, the ICC of the images that every one of them read."""
    shared = (row for row in rows if row.colleagues[1:])
    read = [[each for each in (row, *row.colleagues) if each.counted] for row in shared]
    independent = [[each for each in own if each.independent] for own in read]
    assisted = not any(own[2:] for own in independent)
    read = read if assisted else independent
    teams = [tuple(sorted(each.reader for each in own)) for own in read if own[2:]]
    team = max(dict.fromkeys(teams), key=lambda t: (len(t), teams.count(t)), default=())
    for unit in ("mm", "px") if team else ():
        table, patients = [], []
        for own in read:
            sizes = {each.reader: size for each in own if (size := each.outline_size)}
            if all(reader in sizes and sizes[reader].unit == unit for reader in team):
                table.append([getattr(sizes[reader], measure) for reader in team])
                patients.append(own[0].patient)
        if estimate := icc(table, patients):
            title = f"{', '.join(team)} together{', assisted' * assisted}, {unit}"
            title += "²" * (measure == "area")
            yield [title, str(len(table)), with_interval(estimate, 3, "\n"), *[NOTHING] * 3]
