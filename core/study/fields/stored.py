"""A study's fields: what DICOM gives, overlaid by imported tables and typed values in turn.

All readers share them. A table names its images by path. It follows one that is renamed: by the
work on it, or else by the file's length and time.
"""

import base64
import json
import os
import secrets
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import canonical
from dermotrace.core.storage.history import RecordSource, Work
from dermotrace.core.storage.records import FieldTable, Sighting
from dermotrace.core.study.fields import dicom_fields
from dermotrace.core.study.fields.dates import standard_dates
from dermotrace.core.study.fields.roles import Roles
from dermotrace.core.study.fields.table import Table
from dermotrace.core.study.fields.values import Columns, Fields, value_key
from dermotrace.core.study.identity import NO_STAMP, Stamp
from dermotrace.core.study.reading import Entry, ReadingSession, Step
from dermotrace.core.study.relinking import path_in
from dermotrace.core.study.study import Study


@dataclass
class _Content:
    """What a `FieldTable` packs.

    Attributes
    ----------
    columns
        A value for each of `paths`. "" clears one, and None leaves it as it was.
    works
        The path of each image that had been worked on, by the work's key.
    removed
        The fields that are no more.
    marks
        For each of `paths`, its file's `_mark`, or "" if another file had the same.
    """

    paths: list[str]
    columns: dict[str, list[str | None]]
    works: dict[str, str]
    removed: list[str]
    marks: list[str] = field(default_factory=list)


@dataclass
class _Memo:
    """What has been worked out for one study. DICOM's values are never written anywhere.

    `marks` are those of `stamps` that only one image has, by its name.
    """

    contents: dict[str, _Content] = field(default_factory=dict)
    dicom: dict[str, dict[str, str]] = field(default_factory=dict)
    dicom_names: list[str] = field(default_factory=list)
    stamps: Mapping[str, Stamp] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)
    latest: tuple[object, Fields] = (None, Fields())


_memos: WeakKeyDictionary[Study, _Memo] = WeakKeyDictionary()


def fields_of(study: Study) -> Fields:
    """Every image's fields, whatever blind reading hides. It may read DICOM files."""
    memo, tables = _memos.setdefault(study, _Memo()), _standing(study)
    works = [pair for reader in study.readers for pair in dict(study.works(reader)).items()]
    placed = [(name, work.key) for name, work in works if tables and _has_moved(name, work, memo)]
    if (stamps := study.stamps()) is not memo.stamps:
        memo.dicom_names = list(filter(dicom_fields.is_dicom, stamps))
        memo.marks, memo.stamps = _unique_marks(stamps), stamps
    files = {name: study.file_key(name) for name in memo.dicom_names}
    state = [record.uid for _, record in tables], study.names, files, placed, memo.marks
    if (latest := memo.latest)[0] != state:
        memo.latest = latest = state, _overlaid(study, memo, files, tables, works)
    return latest[1]


def visible_fields(session: ReadingSession) -> Fields:
    """The fields, less those of the images that blind reading still hides."""
    fields = fields_of(session.study)
    return fields.without(set(filter(session.hides, session.study.names))) if fields else fields


def import_table(
    study: Study, table: Table, roles: Roles | None = None, day_first: bool | None = None
) -> Step:
    """The step that makes a table's columns fields, for `ReadingSession.perform`.

    `roles` are the table's own columns, by default those guessed. One that the study already has
    a field for goes into that field, so that one patient is known across tables.

    Raises
    ------
    AmbiguousDates
        The date's column needs `day_first`.
    """
    present = fields_of(study)
    given = table.fields(table.roles_beside(present) if roles is None else roles, day_first)
    columns = {
        column: {**dict.fromkeys(table.images, ""), **cells}
        for column, cells in given.columns.items()
    }
    kept = []
    for new, old in zip(given.roles, present.roles, strict=True):
        is_another = new and old and value_key(old) not in map(value_key, columns)
        if is_another and present.columns[old].keys() - given.columns[new].keys():
            columns[old], new = columns[new], old
        is_declined = value_key(old) in map(value_key, given.columns)
        kept.append(new or ("" if is_declined else old))
    source = _source_of(table.path, study.folder)
    return _step(study, "Import a table", columns, Roles(*kept), source=source)


def set_fields(
    study: Study,
    present: Fields,
    values: Columns,
    roles: Roles | None = None,
    day_first: bool | None = None,
) -> Step:
    """The step that gives images typed `values`, of which "" clears one, and sets the `roles`.

    `present` are the fields as they stand. It reads no file.

    Raises
    ------
    AmbiguousDates
        A date needs `day_first`.
    """
    known = {value_key(column): column for column in present.columns}
    columns = {
        known.get(value_key(column), " ".join(column.split())): {
            name: value.strip() for name, value in cells.items()
        }
        for column, cells in values.items()
    }
    if "" in columns:
        raise UserError("A field needs a name.")
    if dated := (roles or present.roles).date:
        typed = columns.get(dated, {})
        cells = (
            {**present.columns.get(dated, {}), **typed} if dated != present.roles.date else typed
        )
        dates = standard_dates(dated, cells.values(), day_first)
        if wrong := [text for text in typed.values() if text and text not in dates]:
            raise UserError(f"{wrong[0]} is not a date. Write it as 2025-03-31.")
        if cells:
            columns[dated] = {name: dates.get(text, text) for name, text in cells.items()}
    typed_on = [name for cells in values.values() for name in cells]
    return replace(_step(study, "Fields", columns, roles), about=typed_on)


def remove_field(study: Study, column: str) -> Step:
    """The step that takes a field off every image."""
    return _step(study, "Remove a field", {}, None, removed=[column])


def imported_files(study: Study) -> set[str]:
    """The imported tables: the full path of one in the study's folder, or else its name."""
    return {
        str(journal.review.root / r.source) if r.source.startswith("./") else r.source
        for journal, r in _standing(study)
        if r.source
    }


def _source_of(table: Path, folder: Path) -> str:
    """A table in the folder goes by its path, as each subfolder may have one of the same name."""
    path = table.parent.resolve() / table.name
    return f"./{path.relative_to(folder).as_posix()}" if path.is_relative_to(folder) else path.name


def _step(
    study: Study,
    label: str,
    columns: Columns,
    roles: Roles | None,
    *,
    source: str = "",
    removed: Sequence[str] = (),
) -> Step:
    names = list(dict.fromkeys(chain.from_iterable(columns.values())))
    marks = _memos.setdefault(study, _Memo()).marks
    content = _Content(
        [canonical(name) for name in names],
        {column: list(map(cells.get, names)) for column, cells in columns.items()},
        {work.key: canonical(name) for name in names for work in study.works_on(name)},
        list(removed),
        [marks.get(name, "") for name in names],
    )
    packed = base64.b64encode(zlib.compress(json.dumps(vars(content)).encode(), 1)).decode()
    record = FieldTable(
        table=secrets.token_hex(10), source=source, packed=packed, roles=tuple(roles or ())
    )
    return Step(label, [Entry(None, record, replace(record, packed=""))])


def _standing(study: Study) -> list[tuple[RecordSource, FieldTable]]:
    """The tables that have not been taken back, oldest first."""
    found = [(work.journal, r) for work in study.study_wide for r in work.all(FieldTable)]
    last = {pair[1].table: pair for pair in sorted(found, key=lambda pair: pair[1].order)}
    return [pair for pair in last.values() if pair[1].packed]


def _has_moved(name: str, work: Work, memo: _Memo) -> bool:
    """Whether the work's image is known to have had another name."""
    paths = [sighting.path for sighting in work.all(Sighting)]
    paths += [c.works[work.key] for c in list(memo.contents.values()) if work.key in c.works]
    return any(path != name for path in paths)


def _overlaid(
    study: Study,
    memo: _Memo,
    files: Mapping[str, str],
    tables: Iterable[tuple[RecordSource, FieldTable]],
    works: Sequence[tuple[str, Work]],
) -> Fields:
    columns: dict[str, dict[str, str]] = {}
    spelled: dict[str, str] = {}
    for name, key in files.items():
        if key not in memo.dicom:
            memo.dicom[key] = dicom_fields.dicom_fields(study.folder / name)
        for column, value in memo.dicom[key].items():
            columns.setdefault(spelled.setdefault(value_key(column), column), {})[name] = value
    roles, imported = dicom_fields.ROLES, dict[str, set[str]]()
    for journal, record in tables:
        if record.table not in memo.contents:
            unpacked = json.loads(zlib.decompress(base64.b64decode(record.packed)))
            memo.contents[record.table] = _Content(**unpacked)
        content = memo.contents[record.table]
        names = _names_now(study, journal, record, content, works, memo.marks)
        for column in content.removed:
            columns.pop(spelled.pop(value_key(column), ""), None)
        for header, values in content.columns.items():
            column = spelled.setdefault(value_key(header), header)
            cells, from_tables = columns.setdefault(column, {}), imported.setdefault(column, set())
            given = {n: v for n, v in zip(names, values, strict=True) if n and v is not None}
            if record.source:  # an empty cell corrects an earlier table, but not what was typed
                given = {n: value for n, value in given.items() if value or n in from_tables}
                from_tables.update(given)
            else:
                from_tables.difference_update(given)
            cells.update(given)
        roles = Roles(*record.roles) if record.roles else roles
    filled = {
        c: own for c, cells in columns.items() if (own := {n: v for n, v in cells.items() if v})
    }
    named = (spelled.get(value_key(role), "") for role in roles)
    return Fields(filled, Roles(*(column if column in filled else "" for column in named)))


def _names_now(
    study: Study,
    journal: RecordSource,
    record: FieldTable,
    content: _Content,
    works: Sequence[tuple[str, Work]],
    marks: Mapping[str, str],
) -> list[str | None]:
    """What the image of each of a table's rows is called now. None if it is not in the folder."""
    root = journal.review.root
    if root == study.folder:
        by_path = {canonical(name): name for name in study.names}
    else:
        by_path = {path_in(journal, study.folder, name): name for name in study.names}
    marked = {mark: path for mark, path in zip(content.marks, content.paths, strict=False) if mark}
    by_mark = {marked[mark]: name for name, mark in marks.items() if mark in marked}
    followed = {}
    for name, work in works:
        first = work.all(Sighting)[0]
        then = content.works.get(work.key) or marked.get(_mark(first.length, first.modified), "")
        if not then and first.order > record.order and _first_path(work, root) not in by_mark:
            then = _first_path(work, root)
        if then not in followed or by_path.get(then) == name:
            followed[then] = name
    followed = by_mark | followed
    listed = set(content.paths)
    moved = {name for path, name in followed.items() if path in listed}
    by_path = {path: name for path, name in by_path.items() if name not in moved} | followed
    return [by_path.get(path) for path in content.paths]


def _mark(length: int, modified: int) -> str:
    """What a file keeps when it is renamed or moved."""
    return f"{length:x} {modified:x}"


def _unique_marks(stamps: Mapping[str, Stamp]) -> dict[str, str]:
    marks = {name: _mark(*stamp[:2]) for name, stamp in stamps.items() if stamp != NO_STAMP}
    counts = Counter(marks.values())
    return {name: mark for name, mark in marks.items() if counts[mark] == 1}


def _first_path(work: Work, root: Path) -> str:
    path, own_root = work.all(Sighting)[0].path, work.journal.review.root
    return path if own_root == root else Path(os.path.relpath(own_root / path, root)).as_posix()
