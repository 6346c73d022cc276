"""The table that comes with every export, and by which an export is recognised later."""

import csv
import re
from pathlib import Path, PureWindowsPath

from dermotrace.core.csv_files import read_csv

NAME = re.compile(r"manifest-[a-z-]+\.csv$")
SEPARATOR = " | "


def path_for(folder: Path, format_name: str) -> Path:
    return folder / f"manifest-{format_name}.csv"


def rows_in(path: Path) -> list[dict[str, str]]:
    """No rows for a missing file, or for somebody else's file of the same name."""
    try:
        return [row for row in read_csv(path) if row.get("files")]
    except (OSError, UnicodeError, csv.Error):
        return []


def files_in(manifest: Path) -> set[str]:
    """The files that the export wrote, relative to the manifest's folder and never outside it."""
    names = {name for row in rows_in(manifest) for name in row["files"].split(SEPARATOR)}
    return {n for n in names if not (path := PureWindowsPath(n)).anchor and ".." not in path.parts}
