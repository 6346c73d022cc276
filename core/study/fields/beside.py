"""Tables that lie beside a folder's images, whether or not they have been imported."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dermotrace.core.errors import UserError
from dermotrace.core.images import manifest
from dermotrace.core.images.file_names import IMAGE_FOLDER, prefix_of
from dermotrace.core.study.fields.questions import AmbiguousTable
from dermotrace.core.study.fields.roles import Roles
from dermotrace.core.study.fields.sheets import SUFFIXES
from dermotrace.core.study.fields.table import Table, read_table
from dermotrace.core.study.fields.values import Fields

OWN_TABLE = re.compile(rb"\xef\xbb\xbf(image,(reader|comparison|label,first),|name,dice,)")
"""How the tables of a report and of `score` begin."""


class Beside(NamedTuple):
    """A table, read with the first answer to each of the `doubts` that it leaves."""

    table: Table
    doubts: list[AmbiguousTable]


def tables_beside(folder: Path, names: Sequence[str], but: Collection[str] = ()) -> list[Beside]:
    """The tables in or next to the images' folders that name them, the one with most first.

    Files whose names or full paths are in `but` are not read.
    """
    places = {folder, *(folder / prefix for prefix in {prefix_of(name) for name in names})}
    if IMAGE_FOLDER.match(folder.resolve().name):
        places.add(folder.resolve().parent)
    found = []
    for path in sorted(path for place in places for path in _table_files(place)):
        if path.name not in but and str(path) not in but:
            with suppress(UserError):
                found.append(_read(path, folder, names, []))
    return sorted((one for one in found if one.table.columns), key=lambda b: -len(b.table.images))


def folder_fields(
    folder: Path, names: Sequence[str], but: Collection[str] = (), sure_of: Collection[str] = ()
) -> Fields:
    """The fields in `tables_beside`, without their dates' role.

    Raises
    ------
    AmbiguousTable
        A table leaves open one of the options of `read_table` in `sure_of`.
    """
    columns, roles = defaultdict[str, dict[str, str]](dict), Roles()
    for table, doubts in tables_beside(folder, names, but):
        if doubt := next((doubt for doubt in doubts if doubt.option in sure_of), None):
            raise doubt
        fields = table.fields(table.roles._replace(date=""))
        roles = roles.otherwise(fields.roles)
        renamed = dict(zip(fields.roles, roles, strict=True))
        for column, cells in fields.columns.items():
            own = renamed.get(column, column)
            columns[own] = {**cells, **columns[own]}
    return Fields(dict(columns), roles)


def _read(path: Path, folder: Path, names: Sequence[str], doubts: list[AmbiguousTable]) -> Beside:
    answers = {doubt.option: next(iter(doubt.choices)) for doubt in doubts}
    try:
        return Beside(read_table(path, folder, names, **answers), doubts)
    except AmbiguousTable as doubt:
        if doubt.option in answers:
            raise
        return _read(path, folder, names, [*doubts, doubt])


def _table_files(place: Path) -> Iterable[Path]:
    with suppress(OSError):
        for name in os.listdir(place):  # noqa: PTH208 - the folder may hold very many images
            hidden = name.startswith((".", "~$"))
            if name.lower().endswith(SUFFIXES) and not hidden and not manifest.NAME.match(name):
                with suppress(OSError), (place / name).open("rb") as file:
                    if not OWN_TABLE.match(file.read(32)):
                        yield place / name
