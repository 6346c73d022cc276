"""Charts with a labelled row for each thing that is compared, as SVG."""

from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten

import numpy as np

from dermotrace.core.analysis.charts import (
    ACCENT,
    BOTTOM,
    HEIGHT,
    RIGHT,
    TOP,
    WIDTH,
    dots,
    round_ticks,
    short_number,
    svg_page,
    svg_text,
)
from dermotrace.core.analysis.intervals import Estimate

MOST_ROWS, TALLEST_ROW, LEFT, LONGEST_LABEL = 6, 74, 16, 56


@dataclass(frozen=True)
class Row:
    """A value for each of the images in `names`, and their mean."""

    label: str
    values: list[float]
    names: list[str]
    mean: Estimate


@dataclass(frozen=True)
class DotChart:
    """Each row's values as dots, under their mean and its interval, on an axis that ends at 1."""

    title: str
    x_label: str
    rows: list[Row]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for row in self.rows[:MOST_ROWS] for name in row.names)

    @cached_property
    def spots(self) -> np.ndarray:
        """Where each image's dot is. Dots are spread up and down a little, to show them all."""
        spots = []
        for row, y in zip(self.rows, _baselines(len(self.rows)), strict=False):
            spread = (np.arange(len(row.values)) * 0.618 % 1 - 0.5) * _pitch(len(self.rows)) / 5
            spots.append(np.column_stack([self._x(row.values), y + spread]))
        return np.vstack(spots)

    def svg(self, ink: str = "#333333") -> str:
        baselines = _baselines(len(self.rows))
        floor = baselines[-1] + _pitch(len(self.rows)) * 0.35
        parts = [svg_text(WIDTH / 2, floor + 36, self.x_label), dots(self.spots, opacity=0.45)]
        for tick, x in zip(self._ticks, self._x(self._ticks), strict=True):
            parts.append(f'<path d="M{x:.1f} {floor:.1f}v5" stroke="{ink}"/>')
            parts.append(svg_text(x, floor + 19, short_number(tick)))
        parts.append(f'<path d="M{LEFT} {floor:.1f}H{WIDTH - RIGHT}" stroke="{ink}"/>')
        for row, y in zip(self.rows, baselines, strict=False):
            mean, low, high = self._x(np.nan_to_num(row.mean, nan=row.mean.value))
            parts += _captions(
                row.label, f"{row.mean.value:.3f}", y - _pitch(len(self.rows)) / 10 - 9
            )
            parts.append(
                f'<path d="M{low:.1f} {y:.1f}H{high:.1f}M{mean:.1f} {y - 7:.1f}v14" '
                f'stroke="{ink}" stroke-width="2.5"/>'
            )
        return svg_page(self.title, parts, ink, LEFT)

    @cached_property
    def _ticks(self) -> np.ndarray:
        lowest = min(min(row.values) for row in self.rows[:MOST_ROWS])
        return round_ticks(np.array([min(lowest, 0.9), 1.0]))

    def _x(self, values: list[float] | np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(values, self._ticks[[0, -1]], (LEFT, WIDTH - RIGHT)))


@dataclass(frozen=True)
class BarChart:
    """A bar for each count, as long as its share of the largest."""

    title: str
    counts: list[tuple[str, int]]
    names: tuple[str, ...] = ()

    @property
    def spots(self) -> np.ndarray:
        return np.empty((0, 2))

    def svg(self, ink: str = "#333333") -> str:
        parts, most = [], max(1, *(count for _, count in self.counts))
        for (label, count), y in zip(self.counts, _baselines(len(self.counts)), strict=False):
            parts += _captions(label, f"{count:,}", y - 5)
            for share, paint in ((1, f'{ink}" fill-opacity="0.1'), (count / most, ACCENT)):
                size = f'width="{share * (WIDTH - LEFT - RIGHT):.1f}" height="12"'
                parts.append(f'<rect x="{LEFT}" y="{y:.1f}" {size} fill="{paint}"/>')
        return svg_page(self.title, parts, ink, LEFT)


def _pitch(rows: int) -> float:
    return min((HEIGHT - TOP - BOTTOM) / min(rows, MOST_ROWS), TALLEST_ROW)


def _baselines(rows: int) -> np.ndarray:
    return TOP + _pitch(rows) * (np.arange(min(rows, MOST_ROWS)) + 0.65)


def _captions(label: str, figure: str, y: float) -> list[str]:
    return [
        svg_text(LEFT, y, shorten(label, LONGEST_LABEL, placeholder="…"), "start"),
        svg_text(WIDTH - RIGHT, y, figure, "end", 'font-weight="bold"'),
    ]
