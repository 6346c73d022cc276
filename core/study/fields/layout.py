"""Where in a sheet the header is, and the column that names the images."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dermotrace.core.images.file_names import DIGITS, stem
from dermotrace.core.study.fields.matching import ImageNames
from dermotrace.core.study.fields.numbers import is_number
from dermotrace.core.study.fields.sheets import Sheet
from dermotrace.core.study.fields.values import value_key

IMAGE_HEADER = re.compile(r"image|img|file|photo|pic|bild|foto|datei|isic", re.IGNORECASE)
HEADER_WITHIN = 100
HEADER_WEIGHT = 4
"""A header that speaks of images multiplies a column's evidence by this, and none divides it."""
RIVAL_FROM = 2 / 3
"""The share of the best column's evidence from which another counts as a rival."""


@dataclass
class Layout:
    """One way to read a sheet: by this `column`, below the rows `header`, which may be none."""

    sheet: Sheet
    column: int
    header: range
    evidence: float

    @cached_property
    def titles(self) -> list[str]:
        """The header's cells. Of two rows, the lower counts where it has any."""
        above = zip(*(self.sheet.rows[number] for number in self.header), strict=True)
        return [" ".join(next(filter(None, cells[::-1]), "").split()) for cells in above]

    @cached_property
    def names(self) -> list[str]:
        """A different name for every column."""
        names: dict[str, str] = {}
        for number, title in enumerate(self.titles, 1):
            name = title or f"Column {number}"
            while value_key(name) in names:
                name = f"{name} (column {number})"
            names[value_key(name)] = name
        return list(names.values())

    @property
    def image_column(self) -> str:
        return self.names[self.column] if self.header else ""

    def rivals(self, other: "Layout", images: ImageNames) -> bool:
        """Whether it is nearly as likely as `other`, and would put some row on another image."""
        if self.sheet is not other.sheet or self.evidence < RIVAL_FROM * other.evidence:
            return False
        pairs = ((row[self.column], row[other.column]) for row in self.sheet.rows)
        named = (map(images.named_by, pair) for pair in pairs if pair[0] != pair[1])
        return bool(self.header) and any(
            ours and theirs and ours != theirs for ours, theirs in named
        )


def layouts_of(sheet: Sheet, images: ImageNames) -> Iterator[Layout]:
    """A layout for each column that names any of the images."""
    for column, cells in enumerate(zip(*sheet.rows, strict=True)):
        if evidence := images.evidence(set(cells)):
            layout = Layout(sheet, column, _header(sheet.rows, column, images), evidence)
            if layout.header and IMAGE_HEADER.search(layout.titles[column]):
                layout.evidence *= HEADER_WEIGHT
            elif layout.header and not layout.titles[column]:  # R and pandas number rows so
                layout.evidence /= HEADER_WEIGHT
            yield layout


def _header(rows: Sequence[Sequence[str]], column: int, images: ImageNames) -> range:
    """The header's rows: the one with most words above the first that looks like an image's.

    It has two rows if the images' title is in the upper one, and the lower fills in its gaps.
    """
    named = (row[column] for row in rows if images.named_by(row[column]))
    if IMAGE_HEADER.fullmatch(first := next(named)):  # the header "image" also names image.jpg
        first = next(named, first)
    best, best_score = -1, (0, False)
    for number, row in enumerate(rows[:HEADER_WITHIN]):
        cell = row[column]
        is_file = stem(cell) != cell.rpartition("/")[2] and not (best < 0 and " " in cell)
        if is_file or DIGITS.sub("0", cell) == DIGITS.sub("0", first):
            break
        if (score := (_words(row), bool(IMAGE_HEADER.search(cell)))) > best_score:
            best, best_score = number, score
    if best < 0:
        return range(0)
    for top in (best, best - 1):
        if 0 <= top < len(rows) - 1 and _continues(rows[top], rows[top + 1], column):
            return range(top, top + 2)
    return range(best, best + 1)


def _continues(upper: Sequence[str], lower: Sequence[str], column: int) -> bool:
    if _words(upper) < 2 or not upper[column] or lower[column] not in ("", upper[column]):
        return False
    fills_a_gap = any(below and not above for above, below in zip(upper, lower, strict=True))
    return fills_a_gap and not any(map(is_number, lower))


def _words(row: Sequence[str]) -> int:
    return sum(bool(text) and not is_number(text) for text in row)
