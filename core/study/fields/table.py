"""A clinic's table, matched to the images of a folder."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import place_of
from dermotrace.core.study.fields.dates import AmbiguousDates, is_date, standard_dates
from dermotrace.core.study.fields.layout import Layout, layouts_of
from dermotrace.core.study.fields.matching import ImageNames, has_folder
from dermotrace.core.study.fields.numbers import plain_numbers
from dermotrace.core.study.fields.questions import IMAGE_COLUMN, AmbiguousTable
from dermotrace.core.study.fields.roles import Roles, guess_roles
from dermotrace.core.study.fields.sheets import read_sheets
from dermotrace.core.study.fields.values import Fields, value_key

WRITTEN_DATE = re.compile(r"[-/.:, ]\w+[-/.:, ]+\d\d")
TOO_LONG = "it has more cells than the header, as when a cell with a comma lacks quotation marks"


@dataclass
class Table:
    """What a table says of a folder's images. Nothing of it is stored yet.

    Attributes
    ----------
    columns
        By header and image, without the `image_column`. An empty cell is "".
    roles
        As guessed from the headers.
    unmatched
        A line for each row that names no image, or several.
    repeated
        A line for each image with several rows. Cells in which they differ are left out.
    without_row
        The images that it does not name.
    other_sheets
        The workbook's other sheets that name images too.
    """

    path: Path
    sheet: str
    image_column: str
    images: list[str] = field(default_factory=list)
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    roles: Roles = Roles()  # noqa: RUF009 - a tuple
    unmatched: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    without_row: list[str] = field(default_factory=list)
    other_sheets: list[str] = field(default_factory=list)

    def remarks(self, roles: Roles) -> dict[str, list[str]]:
        """Warnings for the user before the import, as lines under their headings."""
        dates = self.columns.get(roles.date, {})
        wrong = {text for text in set(dates.values()) if text and not is_date(text)}
        found = {
            "Rows that match no image": self.unmatched,
            "Images with several rows": self.repeated,
            "Images with no row": self.without_row,
            "Dates that cannot be read": [f"{n}: {t}" for n, t in dates.items() if t in wrong],
        }
        return {title: lines for title, lines in found.items() if lines}

    def roles_beside(self, present: Fields) -> Roles:
        """The columns that have a role in a study already, and for the other roles the guess."""
        own = {value_key(column): column for column in self.columns}
        return Roles(*(own.get(value_key(c), "") for c in present.roles)).otherwise(self.roles)

    def fields(self, roles: Roles | None = None, day_first: bool | None = None) -> Fields:
        """Its values, with dates as year-month-day. Unclear dates with no role stay as they are.

        Raises
        ------
        AmbiguousDates
            The date's column needs `day_first`.
        """
        roles, columns = self.roles if roles is None else roles, {}
        for column, cells in self.columns.items():
            texts, dates = list(dict.fromkeys(filter(None, cells.values()))), {}
            if column == roles.date:
                dates = standard_dates(column, texts, day_first)
            elif column not in roles and all(WRITTEN_DATE.search(t) and is_date(t) for t in texts):
                with suppress(AmbiguousDates):
                    dates = standard_dates(column, texts, day_first)
            columns[column] = {name: dates.get(t, t) for name, t in cells.items() if t}
        return Fields(columns, roles)


def read_table(
    path: Path,
    folder: Path,
    names: Sequence[str],
    *,
    sheet: str = "",
    image_column: str = "",
    encoding: str = "",
) -> Table:
    """Read a CSV or Excel file, and match its rows to the images `names` in `folder`.

    The sheet and the column that name the images are found by their values, unless given.

    Raises
    ------
    AmbiguousTable
        It needs `encoding` or `image_column`.
    """
    images, found = ImageNames(folder.resolve(), names), list[Layout]()
    for candidate in read_sheets(path, encoding):
        if not sheet or value_key(candidate.name) == value_key(sheet):
            found += layouts_of(candidate, images)
        if not candidate.name and any(layout.evidence > len(candidate.rows) for layout in found):
            break  # this is the delimiter
    if image_column:
        found = [own for own in found if value_key(own.image_column) == value_key(image_column)]
    if not found:
        where = f" in the sheet {sheet}" if sheet else ""
        called = f" called {image_column}" if image_column else ""
        raise UserError(
            f"{path.name} has no column{where}{called} that names these images"
            f"{f', such as {names[0]}' if names else ''}. Is it the table for this folder?"
        )
    best = _likeliest(path, found, images)
    table = _matched(path, best, images)
    named = set(table.images)
    table.without_row = [name for name in names if name not in named]
    others = (other.sheet.name for other in found if other.sheet.name != table.sheet)
    table.other_sheets = list(dict.fromkeys(others))
    return table


def _likeliest(path: Path, found: Sequence[Layout], images: ImageNames) -> Layout:
    best = max(found, key=lambda layout: layout.evidence)
    if not best.header:
        raise UserError(f"{path.name} has no header. Put the columns' names in a row at the top.")
    if rivals := [other for other in found if other is not best and other.rivals(best, images)]:
        columns = [layout.image_column for layout in (best, *rivals)]
        raise AmbiguousTable(
            f"In {path.name}, the columns {' and '.join(columns)} could each name the images.",
            "Which does?",
            "Call just the right one “image”.",
            IMAGE_COLUMN,
            {column: column for column in columns},
        )
    return best


def _matched(path: Path, layout: Layout, images: ImageNames) -> Table:
    (sheet, rows, lengths), column, headers = layout.sheet, layout.column, layout.names
    table, claims = Table(path, sheet, layout.image_column), defaultdict[str, list[int]](list)
    width = max(lengths[number] for number in layout.header) if lengths else len(headers)
    unmatched: dict[int, str] = {}
    for number in range(layout.header.stop, len(rows)):
        if any((row := rows[number])[width:]):
            unmatched[number] = TOO_LONG
        elif any(row) and row != rows[layout.header.start]:
            names, unmatched[number] = _images_of(row, column, images)
            for name in names:
                claims[name].append(number)
    for name, numbers in claims.items():
        if len(numbers) > 1:
            fits = [images.fit(rows[n][column], rows[n], name) or (0, 0, False) for n in numbers]
            best = max(fit[:2] for fit in fits)
            for number, fit in zip(list(numbers), fits, strict=True):
                if fit[:2] != best:
                    numbers.remove(number)
                    unmatched[number] = f"{rows[number][column]} is in another folder"
    table.unmatched = [f"Row {n + 1}: {why}." for n, why in unmatched.items() if why]
    table.images = list(claims)
    own = [
        rows[numbers[0]] if len(numbers) == 1 else _merged(table, name, numbers, rows, headers)
        for name, numbers in claims.items()
    ]
    for place, cells in enumerate(zip(*own, strict=True)):
        if place != column and (any(cells) or layout.titles[place]):
            table.columns[headers[place]] = dict(zip(claims, plain_numbers(cells), strict=True))
    if not table.images:
        raise UserError(f"No row of {path.name} names just one image. {table.unmatched[0]}")
    filled = {name: cells.values() for name, cells in table.columns.items() if any(cells.values())}
    table.roles = guess_roles(filled)
    return table


def _images_of(row: Sequence[str], column: int, images: ImageNames) -> tuple[list[str], str]:
    """A row's image, which may be there in two formats, or why there is none."""
    cell = row[column]
    names = images.named_by(cell)
    if len(names) > 1 or (names and has_folder(cell)):
        fits = {name: fit for name in names if (fit := images.fit(cell, row, name))}
        best = max(fits.values(), default=None)
        names = [name for name, fit in fits.items() if fit == best]
        if len({place_of(name) for name in names}) > 1:
            return [], f"{cell} could be {names[0]} or {names[-1]}. Give its folder too"
    if not names:
        return [], f"there is no image {cell}" if cell else "it names no image"
    return names, ""


def _merged(
    table: Table, name: str, numbers: list[int], rows: Sequence[list[str]], headers: list[str]
) -> list[str]:
    """What an image's several rows agree on. They are listed in `table.repeated`."""
    row, differing = [], []
    for header, cells in zip(headers, zip(*(rows[n] for n in numbers), strict=True), strict=True):
        values = {value_key(cell): cell for cell in reversed(cells) if cell}
        row.append(next(iter(values.values())) if len(values) == 1 else "")
        differing += [header] if len(values) > 1 and header != table.image_column else []
    listed = ", ".join(str(number + 1) for number in numbers[:10]) + "…" * (len(numbers) > 10)
    outcome = f"Left empty, as they differ: {', '.join(differing)}" if differing else ""
    table.repeated.append(f"{name} is in rows {listed}. {outcome or 'They agree'}.")
    return row
