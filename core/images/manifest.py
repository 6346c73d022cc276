"""The table that comes with every export, and by which an export is recognised later."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dermotrace.core.csv_files import read_csv

NAME = re.compile(r"manifest-[a-z-]+\.csv$")
SEPARATOR = " | "


def path_for(folder: Path, format_name: str) -> Path:
    return folder / f"manifest-{format_name}.csv"


def unfinished_path_for(folder: Path, format_name: str) -> Path:
    """The list of what an export is about to write. It stays behind only if that is killed."""
    return path_for(folder, f"{format_name}-unfinished")


def rows_in(path: Path) -> list[dict[str, str]]:
    """No rows for a missing file, or for somebody else's file of the same name."""
    try:
        return [row for row in read_csv(path) if row.get("files")]
    except (OSError, UnicodeError, csv.Error):
        return []


def files_cell(names: Sequence[str]) -> str:
    """The `files` column: the names between bars, or a JSON list where those would be ambiguous."""
    is_plain = all(name.isprintable() and "|" not in name and name[0] != "[" for name in names)
    return SEPARATOR.join(names) if is_plain else json.dumps(list(names))


def files_of(row: Mapping[str, object]) -> list[str]:
    """The files that a row lists, relative to the manifest's folder and never outside it."""
    names = (cell := str(row["files"])).split(SEPARATOR)
    if cell.startswith('["'):
        with suppress(ValueError):
            names = [str(name) for name in json.loads(cell)]
    return [n for n in names if not (path := Path(n)).anchor and ".." not in path.parts]


def files_in(manifest: Path) -> set[str]:
    """All the files that the export wrote."""
    return {name for row in rows_in(manifest) for name in files_of(row)}
