"""How a lesion's size differs between visits, and how much of that may be noise."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from dermotrace.core.analysis.charts import Chart
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.lesions import separate_lesions
from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.alignment import Alignment
from dermotrace.core.picture import Size, Spacing
from dermotrace.core.storage.history import CARRY
from dermotrace.core.storage.records import Revision
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.scales import measured_spacing
from dermotrace.core.study.study import Study


class Band(NamedTuple):
    """The shares by which 95% of pairs of outlines of an unchanged lesion differ."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{percent(self.low)} to {percent(self.high)}"


# Measured by `tests/benchmarks/visits.py noise`, for the bundled model and for a dermatologist.
NOISE = {"area": Band(-0.38, 0.61), "longest": Band(-0.21, 0.27)}
NOISE_BY_HAND = {"area": Band(-0.35, 0.53), "longest": Band(-0.23, 0.29)}
QUANTITIES = {"area": ("Area", "mm²"), "longest": ("Longest diameter", "mm")}
DAYS_A_MONTH = 365.25 / 12
SKIN_STRETCH = 1.7
"""More than skin stretches between visits, and less than a wrong answer for the ticks gives."""


@dataclass(frozen=True)
class Visit:
    """One image of a lesion.

    Attributes
    ----------
    title
        What to call it, if not by its name.
    spacing
        Its own measured scale. One that was copied from another image is none.
    outline
        The reader's accepted outline, if there is one.
    carried
        The outline is an earlier visit's, carried over and not corrected.
    """

    name: str
    date: date | None
    spacing: Spacing | None
    outline: Outline | None
    carried: bool = False
    title: str = ""

    def __str__(self) -> str:
        return self.title or self.name

    def precedes(self, other: "Visit") -> bool:
        """Whether it is known to be of an earlier day."""
        return bool(self.date and other.date and self.date < other.date)

    @property
    def obstacle(self) -> str:
        """Why it has no size to compare, or ""."""
        if not self.spacing:
            return f"{self} has no measured scale of its own."
        if not self.outline:
            return f"The outline of {self} is not accepted yet."
        if self.outline.is_empty:
            return f"{self} was accepted as having no lesion."
        if self.outline.runs_off:
            return f"The lesion runs off the picture in {self}."
        if (count := len(separate_lesions(self.outline))) > 1:
            return f"{count} separate lesions are outlined in {self}, and a visit is of one."
        return ""

    @property
    def size(self) -> Measurements | None:
        return measure(self.outline, self.spacing) if self.outline and not self.obstacle else None


@dataclass(frozen=True)
class Change:
    """One of the `QUANTITIES` at two visits, in millimetres or square millimetres."""

    quantity: str
    before: float
    after: float

    @property
    def share(self) -> float:
        return self.after / self.before - 1

    @property
    def noise(self) -> Band:
        return NOISE[self.quantity]

    @property
    def within_noise(self) -> bool:
        return self.noise.low <= round(self.share, 2) <= self.noise.high


def visit_of(study: Study, fields: Fields, name: str) -> Visit:
    """The image as a visit, with the reader's own outline. This may read files."""
    work, spacing = study.work(name), None
    with suppress(UserError):
        spacing = measured_spacing(study, name)
    if not (work and (accepted := work.accepted)):
        return Visit(name, fields.date(name), spacing, None)
    carried = any(r.tool == CARRY and r.draft == accepted.draft for r in work.all(Revision))
    return Visit(name, fields.date(name), spacing, work.draft(accepted).outline, carried)


def changes(earlier: Visit, later: Visit) -> list[Change]:
    """In area and longest diameter. There are none if either visit has an `obstacle`."""
    if not ((before := earlier.size) and (after := later.size)):
        return []
    return [Change(name, getattr(before, name), getattr(after, name)) for name in QUANTITIES]


def scales_conflict(earlier: Visit, later: Visit, alignment: Alignment) -> str:
    """Why the two scales cannot both be right, going by the skin that the pictures share, or ""."""
    if not (alignment and earlier.spacing and later.spacing):
        return ""
    pixels = np.linalg.det(alignment.for_points[:2, :2])
    stretch = float(np.sqrt(pixels * np.prod(later.spacing) / np.prod(earlier.spacing)))
    if 1 / SKIN_STRETCH < stretch < SKIN_STRETCH:
        return ""
    larger, smaller = (later, earlier) if stretch > 1 else (earlier, later)
    return (
        f"By their scales, the same skin is {max(stretch, 1 / stretch):.1f} times as wide in "
        f"{larger} as in {smaller}. One scale must be wrong: check both with Set scale."
    )


def chart_over_time(visits: Sequence[Visit], quantity: str) -> Chart | None:
    """The dated visits' sizes, with the noise band about the first. None for fewer than two."""
    sizes = [
        (str(v), v.date, getattr(size, quantity)) for v in visits if v.date and (size := v.size)
    ]
    if len(sizes) < 2:
        return None
    (_, start, first), (title, unit) = sizes[0], QUANTITIES[quantity]
    return Chart(
        title,
        f"Months since {start.isoformat()}",
        unit,
        [((day - start).days / DAYS_A_MONTH, value) for _, day, value in sizes],
        names=tuple(name for name, _, _ in sizes),
        levels=tuple((first * (1 + share), f"noise {percent(share)}") for share in NOISE[quantity]),
        joined=True,
    )


def placement(
    earlier: Visit, later: Visit, alignment: Alignment, sizes: tuple[Size, Size]
) -> np.ndarray:
    """3×3: where each point of the earlier picture is shown in the later one's coordinates.

    Where both scales are measured, they set the zoom, since an alignment's would absorb growth;
    the alignment then gives only the turn, and where the lesion's middle lies. With no
    alignment, the lesions' middles are put together.
    """
    middle = _middle(earlier, sizes[0])
    if alignment:
        linear = alignment.for_points[:2, :2]
        target = (alignment.for_points @ (*middle, 1))[:2]
    else:
        linear, target = np.eye(2) * max(sizes[1]) / max(sizes[0]), _middle(later, sizes[1])
    if earlier.spacing and later.spacing:
        turn = linear / np.sqrt(np.linalg.det(linear))
        linear = turn * earlier.spacing / np.array(later.spacing)[:, None]
    return np.vstack([np.column_stack([linear, target - linear @ middle]), (0, 0, 1)])


def percent(share: float) -> str:
    whole = round(100 * share)
    return f"{whole:+d}%".replace("-", "−") if whole else "0%"


def _middle(visit: Visit, size: Size) -> np.ndarray:
    if visit.outline and not visit.outline.is_empty:
        return np.array(visit.outline.shape.centroid.coords[0])
    return np.divide(size, 2)
