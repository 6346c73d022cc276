"""The separate lesions in one outline: their letters, their sizes, and a table's columns."""

from dataclasses import dataclass
from string import ascii_uppercase

import shapely

from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.picture import Spacing

SPECK = 0.001
"""A part with less than this share of the largest one's area is no lesion of its own."""
Cell = float | str | None


@dataclass(frozen=True)
class Lesion:
    """One part of an outline, with its `size`."""

    letter: str
    outline: Outline
    size: Measurements

    @property
    def top(self) -> Point:
        """Its highest point, where its letter goes."""
        points = shapely.get_coordinates(self.outline.shape)
        x, y = points[points[:, 1].argmin()].tolist()
        return x, y


def separate_lesions(outline: Outline, spacing: Spacing | None = None) -> list[Lesion]:
    """The parts, lettered from A by falling area. Specks, and any after Z, get no letter."""
    return [Lesion(letter, part, measure(part, spacing)) for letter, part in _lettered(outline)]


def size_columns(
    outline: Outline, spacing: Spacing | None, known: Measurements | None = None
) -> dict[str, Cell]:
    """An outline's sizes for a table. Each column has one unit; with no scale, mm are empty.

    Area and perimeter are of the whole outline, and the diameters are lesion A's. With several
    lesions, columns such as `lesion_B_area_px` follow. `known` is its size at this spacing, if the
    caller has measured it already.
    """
    lesions = _lettered(outline)
    columns = {"lesions": len(lesions), **_columns(outline, spacing, known)}
    if len(lesions) > 1:
        columns["diameters_of_lesion"] = lesions[0][0]
        for letter, part in lesions:
            own = _columns(part, spacing)
            columns |= {f"lesion_{letter}_{name}": cell for name, cell in own.items()}
    return columns


def _lettered(outline: Outline) -> list[tuple[str, Outline]]:
    parts = sorted(outline.parts, key=lambda part: (-part.area, part.bounds))
    alone = (
        Outline(shapely.multipolygons([part]), outline.size)
        for part in parts
        if part.area >= SPECK * parts[0].area
    )
    return list(zip(ascii_uppercase, alone, strict=False))


def _columns(
    outline: Outline, spacing: Spacing | None, known: Measurements | None = None
) -> dict[str, Cell]:
    columns: dict[str, Cell] = {}
    own = known or measure(outline, spacing)
    in_mm, in_pixels = (own, measure(outline)) if spacing else (None, own)
    for unit, digits, size in (("mm", 2, in_mm), ("px", 1, in_pixels)):
        for name, attribute in (
            ("area", "area"),
            ("perimeter", "perimeter"),
            ("longest_diameter", "longest"),
            ("diameter_across", "across"),
        ):
            column = "area_mm2" if (name, unit) == ("area", "mm") else f"{name}_{unit}"
            columns[column] = round(getattr(size, attribute), digits) if size else None
    return columns | {"runs_off_frame": "yes" if outline.runs_off else "no"}
