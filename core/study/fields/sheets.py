"""The cells of a CSV file or a workbook, as text."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import canonical
from dermotrace.core.study.fields.letters import text_of

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", *WORKBOOKS)
LIMIT_BYTES = 100 * 2**20
DELIMITERS = "\t;,|"
SAMPLE_LINES = 200


class Sheet(NamedTuple):
    """Rows of equal length. Empty ones are kept, so that row n of the file is `rows[n - 1]`.

    `lengths` are those that the rows had in a text file.
    """

    name: str
    rows: list[list[str]]
    lengths: Sequence[int] = ()


def read_sheets(path: Path, encoding: str = "") -> Iterator[Sheet]:
    """Each sheet of a workbook. A text file gives one, unnamed, for each likely delimiter."""
    try:
        if path.stat().st_size > LIMIT_BYTES:
            raise UserError(
                f"{path.name} is over the limit of {LIMIT_BYTES // 2**20} MB for a table. Save a "
                "copy with only the rows and columns that you need."
            )
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    if path.suffix.lower() in WORKBOOKS:
        yield from _workbook(path, data)
    else:
        yield from _delimited(path, canonical(text_of(data, path.name, encoding)))


def _workbook(path: Path, data: bytes) -> Iterator[Sheet]:
    can_merge = path.suffix.lower() != ".ods"
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=can_merge)
            rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
            # A cell merged downwards, such as a patient's, holds for each of its rows.
            for (top, left), (bottom, _) in (can_merge and sheet.merged_cell_ranges) or ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            yield Sheet(name, rows)
    except CalamineError as error:
        raise UserError(
            f"{path.name} cannot be read as a workbook. It may be damaged or have a password. "
            "Save it again as .xlsx or .csv, without one."
        ) from error


def _delimited(path: Path, text: str) -> Iterator[Sheet]:
    sample = [line for line in text[: 2**17].splitlines()[:SAMPLE_LINES] if line.strip()]
    common = [d for d in DELIMITERS if 3 * sum(d in line for line in sample) > len(sample)]
    damage, is_read = "", False
    for delimiter in common or ",":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        rows: list[list[str]] = []
        try:
            rows.extend(list(map(str.strip, row)) for row in reader)
        except csv.Error:
            damage = f"row {len(rows) + 1}"
            continue
        if rows and reader.line_num > len(rows) and _swallows_the_end(rows[-1], text):
            damage = f"row {len(rows)}"
            continue
        width = max(lengths := list(map(len, rows)), default=0)
        for row in rows:
            row += [""] * (width - len(row))
        is_read = True
        yield Sheet("", rows, lengths)
    if not is_read:
        raise UserError(f"In {path.name}, a quotation mark in {damage} is never closed.")


def _swallows_the_end(last_row: list[str], text: str) -> bool:
    """Whether an open quotation mark has made one cell of all the lines after it."""
    return bool(last_row) and "\n" in last_row[-1] and not text.rstrip().endswith('"')


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return canonical(cell.strip())
    if isinstance(cell, float):
        return f"{cell:.15g}"  # as many digits as Excel keeps
    if isinstance(cell, datetime):
        return str(cell.date()) if cell.time() == time() else cell.isoformat(" ", "seconds")
    return str(cell)
