"""CSV files that open properly in Excel, and in which text stays text."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from dermotrace.core.atomic import replacing

FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with (
        replacing(path) as partial,
        partial.open("w", newline="", encoding="utf-8-sig", errors="replace") as file,
    ):
        writer = csv.DictWriter(file, columns)
        writer.writerow({column: _cell(column) for column in columns})
        writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows of a file from `write_csv`, with its apostrophes taken off again."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            {_text(column): _text(cell) for column, cell in row.items() if column is not None}
            for row in csv.DictReader(file, restval="")
        ]


def _text(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, str) and FORMULA.match(value):
        return f"'{value}"
    return round(value, 6) if isinstance(value, float) else value
