"""A clinic's table, matched to the images of a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.images import manifest
from dermotrace.core.images.file_names import DIGITS, IMAGE_FOLDER, place_of, prefix_of, stem
from dermotrace.core.study.fields.dates import AmbiguousDates, is_date, standard_dates
from dermotrace.core.study.fields.matching import ImageNames, has_folder
from dermotrace.core.study.fields.numbers import is_number, plain_numbers
from dermotrace.core.study.fields.roles import Roles, guess_roles
from dermotrace.core.study.fields.sheets import SUFFIXES, Sheet, read_sheets
from dermotrace.core.study.fields.values import Fields, value_key

IMAGE_HEADER = re.compile(r"image|img|file|photo|pic|bild|foto|datei|isic", re.IGNORECASE)
WRITTEN_DATE = re.compile(r"[-/.:, ]\w+[-/.:, ]+\d\d")
OWN_TABLE = re.compile(rb"\xef\xbb\xbf(image,reader,|image,label,first,|name,dice,)")
"""How the tables of a report and of `score` begin."""
HEADER_WITHIN = 100


@dataclass
class Table:
    """What a table says of a folder's images. Nothing of it is stored yet.

    Attributes:
        columns: By header and image, without the `image_column`. An empty cell is "".
        roles: As guessed from the headers.
        unmatched: A line for each row that names no image, or several.
        repeated: A line for each image with several rows. Cells in which they differ are left out.
        without_row: The images that it does not name.
        other_sheets: The workbook's other sheets that name images too.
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
        """Under their headings, the lines on all that the user should know before trusting it."""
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

        Raises:
            AmbiguousDates: The date's column needs `day_first`.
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
    path: Path, folder: Path, names: Sequence[str], *, sheet: str = "", image_column: str = ""
) -> Table:
    """Read a CSV or Excel file, and match its rows to the images `names` in `folder`.

    The sheet and the column that name the images are found by their values, unless given.
    """
    images, found = ImageNames(folder.resolve(), names), []
    for candidate in read_sheets(path):
        if not sheet or value_key(candidate.name) == value_key(sheet):
            found += [(candidate, *place) for place in _image_columns(candidate, images)]
        if not candidate.name and any(place[1] > len(candidate.rows) for place in found):
            break  # this is the delimiter
    if image_column:
        found = [f for f in found if value_key(f[0].rows[f[3]][f[2]]) == value_key(image_column)]
    if not found:
        where = f" in the sheet {sheet}" * bool(sheet) + f" called {image_column}" * bool(
            image_column
        )
        raise UserError(
            f"{path.name} has no column{where} that names these images"
            f"{f', such as {names[0]}' if names else ''}. Is it the table for this folder?"
        )
    best, _, column, header = max(found, key=lambda place: place[1])
    if header < 0:
        raise UserError(f"{path.name} has no header. Put the columns' names in a row at the top.")
    table = _matched(path, best, column, header, images)
    named = set(table.images)
    table.without_row = [name for name in names if name not in named]
    others = (other.name for other, *_ in found if other.name != best.name)
    table.other_sheets = list(dict.fromkeys(others))
    return table


def tables_beside(folder: Path, names: Sequence[str], but: Collection[str] = ()) -> list[Table]:
    """The tables in or next to the images' folders that name them, the one with most first.

    Files whose names are in `but` are not read.
    """
    places = {folder, *(folder / prefix for prefix in {prefix_of(name) for name in names})}
    if IMAGE_FOLDER.match(folder.resolve().name):
        places.add(folder.resolve().parent)
    tables = []
    for path in sorted(
        path for place in places for path in _table_files(place) if path.name not in but
    ):
        with suppress(UserError):
            tables.append(read_table(path, folder, names))
    return sorted((table for table in tables if table.columns), key=lambda t: -len(t.images))


def folder_fields(folder: Path, names: Sequence[str]) -> Fields:
    """The fields in the tables beside a folder's images, without their dates' role."""
    columns, roles = defaultdict[str, dict[str, str]](dict), Roles()
    for table in tables_beside(folder, names):
        fields = table.fields(table.roles._replace(date=""))
        roles = roles.otherwise(fields.roles)
        renamed = dict(zip(fields.roles, roles, strict=True))
        for column, cells in fields.columns.items():
            own = renamed.get(column, column)
            columns[own] = {**cells, **columns[own]}
    return Fields(dict(columns), roles)


def _table_files(place: Path) -> Iterable[Path]:
    with suppress(OSError):
        for name in os.listdir(place):  # noqa: PTH208 - the folder may hold very many images
            hidden = name.startswith((".", "~$"))
            if name.lower().endswith(SUFFIXES) and not hidden and not manifest.NAME.match(name):
                with suppress(OSError), (place / name).open("rb") as file:
                    if not OWN_TABLE.match(file.read(32)):
                        yield place / name


def _image_columns(sheet: Sheet, images: ImageNames) -> Iterable[tuple[float, int, int]]:
    """For each column that names images: the evidence for it, its index, and its header's row."""
    for column, cells in enumerate(zip(*sheet.rows, strict=True)):
        if evidence := images.evidence(set(cells)):
            header = _header_row(sheet.rows, column, images)
            is_headed_so = header >= 0 and IMAGE_HEADER.search(cells[header])
            yield evidence * (4 if is_headed_so else 1), column, header


def _header_row(rows: Sequence[Sequence[str]], column: int, images: ImageNames) -> int:
    """The row with most words, of those above the first that looks like an image's. Else -1."""
    first = next(row[column] for row in rows if images.named_by(row[column]))
    best, best_score = -1, (0, False)
    for number, row in enumerate(rows[:HEADER_WITHIN]):
        cell = row[column]
        is_file = stem(cell) != cell.rpartition("/")[2] and not (best < 0 and " " in cell)
        if is_file or DIGITS.sub("0", cell) == DIGITS.sub("0", first):
            break
        words = sum(bool(text) and not is_number(text) for text in row)
        if (score := (words, bool(IMAGE_HEADER.search(cell)))) > best_score:
            best, best_score = number, score
    return best


def _matched(path: Path, sheet: Sheet, column: int, header: int, images: ImageNames) -> Table:
    rows, headers = sheet.rows, _headers(sheet.rows[header])
    table, claims = Table(path, sheet.name, headers[column]), defaultdict[str, list[int]](list)
    unmatched: dict[int, str] = {}
    for number in range(header + 1, len(rows)):
        if any(row := rows[number]) and row != rows[header]:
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
        if place != column and (any(cells) or rows[header][place]):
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


def _headers(row: Sequence[str]) -> list[str]:
    """A different name for every column."""
    headers: dict[str, str] = {}
    for number, cell in enumerate(row, 1):
        name = " ".join(cell.split()) or f"Column {number}"
        while value_key(name) in headers:
            name = f"{name} (column {number})"
        headers[value_key(name)] = name
    return list(headers.values())
