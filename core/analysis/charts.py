"""Small charts as SVG, drawn alike in the window, the report and beside a trained model."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

WIDTH, HEIGHT = 520, 300
LEFT, RIGHT, TOP, BOTTOM = 62, 16, 32, 46
ACCENT = "#2F8FD0"


class Figure(Protocol):
    """Any kind of chart. `spots` are where the images in `names` lie in the drawing."""

    @property
    def title(self) -> str: ...

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def spots(self) -> np.ndarray: ...

    def svg(self, ink: str = ...) -> str: ...


@dataclass(frozen=True, eq=False)
class Chart:
    """N×2 points, which `joined` connects in order. `levels` are labelled horizontal lines.

    `names` says which image each point is, if it is one.
    """

    title: str
    x_label: str
    y_label: str
    points: ArrayLike
    names: tuple[str, ...] = ()
    levels: tuple[tuple[float, str], ...] = ()
    joined: bool = False

    @cached_property
    def ticks(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.reshape(self.points, (-1, 2)).T
        return round_ticks(x), round_ticks(np.append(y, [level for level, _ in self.levels]))

    def positions(self, points: ArrayLike) -> np.ndarray:
        """Where data points fall in the drawing, which is `WIDTH` by `HEIGHT`."""
        (x, y), (across, up) = np.reshape(points, (-1, 2)).T, self.ticks
        return np.column_stack(
            [
                np.interp(x, across[[0, -1]], (LEFT, WIDTH - RIGHT)),
                np.interp(y, up[[0, -1]], (HEIGHT - BOTTOM, TOP)),
            ]
        )

    @cached_property
    def spots(self) -> np.ndarray:
        return self.positions(self.points)

    def svg(self, ink: str = "#333333") -> str:
        def rule(y: float, style: str) -> str:
            return f'<path d="M{LEFT} {y:.1f}H{WIDTH - RIGHT}" stroke="{ink}" {style}/>'

        middle = (TOP + HEIGHT - BOTTOM) / 2
        parts = [
            svg_text((LEFT + WIDTH - RIGHT) / 2, HEIGHT - 8, self.x_label),
            svg_text(-middle, 14, self.y_label, more='transform="rotate(-90)"'),
        ]
        for value in self.ticks[0]:
            parts.append(
                svg_text(
                    self.positions([(value, 0)])[0, 0], HEIGHT - BOTTOM + 17, short_number(value)
                )
            )
        for value in self.ticks[1]:
            y = self.positions([(0, value)])[0, 1]
            parts += [
                rule(y, 'stroke-opacity="0.15"'),
                svg_text(LEFT - 7, y + 4, short_number(value), "end"),
            ]
        for value, label in self.levels:
            y = self.positions([(0, value)])[0, 1]
            parts += [
                rule(y, 'stroke-dasharray="5 4"'),
                svg_text(WIDTH - RIGHT - 2, y - 4, label, "end"),
            ]
        spots = self.spots
        if self.joined:
            path = " ".join(f"{x:.1f},{y:.1f}" for x, y in spots)
            parts.append(
                f'<polyline points="{path}" fill="none" stroke="{ACCENT}" stroke-width="2"/>'
            )
        if not self.joined or len(spots) < 20:
            parts.append(dots(spots))
        return svg_page(self.title, parts, ink, LEFT)


def svg_text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'


def dots(spots: np.ndarray, opacity: float = 0.7) -> str:
    radius = 3.5 if len(spots) < 300 else 2
    circles = (
        f'<circle cx="{x:g}" cy="{y:g}" r="{radius}"/>' for x, y in np.unique(spots.round(), axis=0)
    )
    return f'<g fill="{ACCENT}" fill-opacity="{opacity}">{"".join(circles)}</g>'


def svg_page(title: str, parts: list[str], ink: str, left: float) -> str:
    """A whole drawing of `WIDTH` by `HEIGHT`, which can stand in a page or be a file."""
    heading = svg_text(left, 17, title, "start", 'font-weight="bold" font-size="13"')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img">'
        f'<g font-family="sans-serif" font-size="12" fill="{ink}">{heading}{"".join(parts)}</g>'
        "</svg>"
    )


def round_ticks(values: np.ndarray) -> np.ndarray:
    """Round numbers that span the values."""
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    rough = (high - low) / 5 or abs(high) / 5 or 0.2
    power = 10 ** np.floor(np.log10(rough))
    step = power * next(n for n in (1, 2, 5, 10) if n * power >= rough * 0.999)
    first = np.floor(low / step)
    return step * np.arange(first, max(np.ceil(high / step), first + 1) + 1)


def short_number(value: float) -> str:
    scale, letter = next((s, n) for s, n in ((1e6, "M"), (1e3, "k"), (0, "")) if abs(value) >= s)
    return f"{value / (scale or 1) + 0:.4g}{letter}"
