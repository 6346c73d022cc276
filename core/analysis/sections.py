"""The parts that the study view and the report both show, and how numbers are written in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan

from dermotrace.core.analysis.charts import Figure
from dermotrace.core.analysis.intervals import Estimate

NOTHING, INTERVAL = "–", "95% interval"


@dataclass
class Section:
    """A table with notes and charts. A row of a single cell is a subheading."""

    title: str
    notes: list[str] = field(default_factory=list)
    columns: Sequence[str] = ()
    rows: list[Sequence[str]] = field(default_factory=list)
    charts: list[Figure] = field(default_factory=list)


@dataclass(frozen=True)
class Headline:
    """One result that matters, in a sentence and a picture."""

    sentence: str
    chart: Figure


def number(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", "−")


def cells(estimate: Estimate | None, digits: int) -> tuple[str, str]:
    """The value, and its interval."""
    if not estimate or isnan(estimate.value):
        return NOTHING, NOTHING
    value, low, high = (number(figure, digits) for figure in estimate)
    return value, NOTHING if isnan(estimate.low + estimate.high) else f"{low} to {high}"


def with_interval(estimate: Estimate | None, digits: int, between: str = " ") -> str:
    """Such as "0.912 (0.890 to 0.931)"."""
    value, interval = cells(estimate, digits)
    return value if interval == NOTHING else f"{value}{between}({interval})"
