"""One SQLite file of records. No connection outlives a call, so nobody is kept waiting."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from dermotrace.core.atomic import replacing
from dermotrace.core.errors import UserError
from dermotrace.core.storage import format_1
from dermotrace.core.storage.records import KINDS, Record

FORMAT = 2
WAIT_SECONDS = 5
PARSED_AT_ONCE = 500
SCHEMA = (
    "CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE records (uid TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, image TEXT NOT NULL,"
    " fields TEXT NOT NULL)",
    "CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL)",
    f"PRAGMA user_version = {FORMAT}",
)


class Unavailable(UserError):
    """The store is busy or out of reach just now. Trying again may work."""


class Damaged(UserError):
    """The file is not a store, or SQLite finds it corrupt."""

    def __init__(self, store: "Store") -> None:
        super().__init__(
            f"The saved work in {store.path} is damaged. Open the folder in the window to set "
            "the file aside and restore its backup."
        )
        self.store = store


@dataclass(frozen=True)
class Snapshot:
    """What one read found. If it is not `whole`, it has only the records since the last read.

    `end` is the number and uid of the last row, from which the next read can go on.
    """

    about: dict[str, Any] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    end: tuple[int, str] = (0, "")
    whole: bool = True


def blob_name(data: bytes) -> str:
    """The hash under which a draft or a fingerprint is stored."""
    return hashlib.sha256(data).hexdigest()[:24]


class Store:
    """A file of records and the blobs that they name. It is only ever appended to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.backup = Path(f"{path}.backup")

    @property
    def backup_time(self) -> float | None:
        """When the backup was made, if there is one."""
        return self.backup.stat().st_mtime if self.backup.exists() else None

    def read(self, after: tuple[int, str] = (0, "")) -> Snapshot:
        """The records past an earlier snapshot's `end`, or all if the file was swapped since."""
        with self._open("BEGIN") as db:
            if not (version := self._version(db)):
                return Snapshot()
            about = db.execute("SELECT name, value FROM about").fetchall()
            query = "SELECT rowid, uid FROM records WHERE rowid = ?"
            goes_on = version == FORMAT and db.execute(query, after[:1]).fetchone() == after
            start = after if goes_on else (0, "")
            query = "SELECT rowid, uid, kind, fields FROM records WHERE rowid > ? ORDER BY rowid"
            rows = db.execute(query, start[:1]).fetchall()
        try:
            entries = _decoded(rows)
            if version == 1:
                format_1.upgrade(upgraded := list(entries))
                entries = iter(upgraded)
            records = [self._record(kind, fields) for kind, fields in entries]
            facts = {name: json.loads(value) for name, value in about}
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise Damaged(self) from error
        return Snapshot(facts, records, rows[-1][:2] if rows else start, whole=not goes_on)

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """The named blobs that this file holds intact, by name."""
        query = "SELECT name, data FROM blobs WHERE name = ?"
        with self._open("BEGIN") as db:
            rows = [db.execute(query, (n,)).fetchone() for n in names] if self._version(db) else []
        return {name: data for name, data in filter(None, rows) if blob_name(data) == name}

    def append(
        self, about: Mapping[str, Any], records: Sequence[Record], blobs: Mapping[str, bytes]
    ) -> None:
        """Write records and blobs in one transaction. Appending something twice does no harm."""
        rows = [(r.uid, type(r).__name__.lower(), r.image, json.dumps(vars(r))) for r in records]
        is_new = not self.path.exists()
        with self._open("BEGIN IMMEDIATE", create=True) as db:
            for statement in () if self._version(db, may_be_empty=is_new) else SCHEMA:
                db.execute(statement)
            facts = [(name, json.dumps(value)) for name, value in about.items()]
            db.executemany("INSERT OR IGNORE INTO about VALUES (?, ?)", facts)
            db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blobs.items())
            db.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", rows)
            db.execute("COMMIT")

    def back_up(self) -> None:
        """Replace the backup, but only with a copy that passes SQLite's check."""
        with (
            self._open("BEGIN") as db,
            replacing(self.backup) as partial,
            closing(sqlite3.connect(partial)) as copy,
        ):
            self._version(db)
            db.backup(copy)
            db.execute("COMMIT")
            if copy.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                raise Damaged(self)

    def set_aside(self, *, restore: bool) -> Path:
        """Rename a damaged file, which is never deleted, and start from its backup or afresh."""
        aside = Path(f"{self.path}.damaged-{datetime.now():%Y%m%d-%H%M%S-%f}")
        self.path.rename(aside)
        if (journal := Path(f"{self.path}-journal")).exists():
            journal.rename(f"{aside}-journal")
        if restore:
            with replacing(self.path) as partial:
                partial.write_bytes(self.backup.read_bytes())
        elif self.backup.exists():
            self.backup.rename(f"{aside}.backup")
        return aside

    def _version(self, db: sqlite3.Connection, *, may_be_empty: bool = False) -> int:
        """The file's format, or 0 if nothing has been written to it."""
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise self._too_new()
        if not (version or may_be_empty) and self.backup.exists():  # it has been emptied
            raise Damaged(self)
        return int(version)

    def _record(self, kind: str, fields: dict[str, Any]) -> Record:
        if kind not in KINDS:
            raise self._too_new()
        for name, value in fields.items():
            if type(value) is list:
                fields[name] = _as_tuple(value) if value else ()
        return KINDS[kind](**fields)

    def _too_new(self) -> UserError:
        return UserError(
            f"The work in {self.path} was saved by a newer Dermotrace. Update this one to open it."
        )

    @contextmanager
    def _open(self, begin: str, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if not create:
                self.path.stat()  # connecting would create it
            with closing(sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None)) as db:
                db.execute(begin)
                yield db
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise Damaged(self) from error
            raise Unavailable(f"{self.path.parent} cannot be used just now: {error}.") from error
        except OSError as error:
            raise Unavailable(
                f"{self.path.parent} cannot be used just now: {error.strerror}."
            ) from error


def _decoded(rows: list[tuple[int, str, str, str]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's kind and fields. In batches, as no other thread runs while one is parsed."""
    for start in range(0, len(rows), PARSED_AT_ONCE):
        _, _, kinds, texts = zip(*rows[start : start + PARSED_AT_ONCE], strict=True)
        yield from zip(kinds, json.loads(f"[{','.join(texts)}]"), strict=True)


def _as_tuple(values: list[Any]) -> tuple[Any, ...]:
    return tuple([_as_tuple(value) if type(value) is list else value for value in values])
