"""One reader's SQLite file. No connection outlives a call, so nobody is kept waiting."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from dermotrace.core.atomic import replacing
from dermotrace.core.errors import UserError
from dermotrace.core.storage.records import KINDS, Record

FORMAT = 1
WAIT_SECONDS = 5
SCHEMA = (
    "CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE records (uid TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, fields TEXT NOT NULL)",
    "CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL)",
    f"PRAGMA user_version = {FORMAT}",
)


class Unavailable(UserError):
    """The store is busy or out of reach just now. Trying again may work."""


class Damaged(UserError):
    def __init__(self, store: "Store") -> None:
        super().__init__(
            f"The saved work in {store.path} is damaged. Open the folder in the window to set "
            "the file aside and restore its backup."
        )
        self.store = store


def blob_name(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.backup = Path(f"{path}.backup")

    def read(self, after: int = 0) -> tuple[dict[str, str], list[Record], int]:
        """One snapshot: the file's own facts, its records past row `after`, and its last row."""
        with self._open("BEGIN") as db:
            if not self._is_set_up(db):
                return {}, [], 0
            about = dict(db.execute("SELECT name, value FROM about"))
            query = "SELECT rowid, kind, fields FROM records WHERE rowid > ? ORDER BY rowid"
            rows = db.execute(query, (after,)).fetchall()
        try:
            records = [_record(kind, fields) for _, kind, fields in rows]
            return (
                {k: json.loads(v) for k, v in about.items()},
                records,
                rows[-1][0] if rows else after,
            )
        except (ValueError, TypeError, KeyError) as error:
            raise Damaged(self) from error

    def blob(self, name: str) -> bytes:
        with self._open("BEGIN") as db:
            row = db.execute("SELECT data FROM blobs WHERE name = ?", (name,)).fetchone()
        if not row or blob_name(row[0]) != name:
            raise Damaged(self)
        return bytes(row[0])

    def blobs(self) -> dict[str, bytes]:
        with self._open("BEGIN") as db:
            return dict(db.execute("SELECT name, data FROM blobs")) if self._is_set_up(db) else {}

    def append(
        self, about: Mapping[str, str], records: Sequence[Record], blobs: Mapping[str, bytes]
    ) -> None:
        """All or nothing, and on disk when it returns. Appending something twice does no harm."""
        rows = [(r.uid, type(r).__name__.lower(), json.dumps(vars(r))) for r in records]
        with self._open("BEGIN IMMEDIATE", create=True) as db:
            for statement in () if self._is_set_up(db) else SCHEMA:
                db.execute(statement)
            facts = [(name, json.dumps(value)) for name, value in about.items()]
            db.executemany("INSERT OR IGNORE INTO about VALUES (?, ?)", facts)
            db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blobs.items())
            db.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", rows)
            db.execute("COMMIT")

    def back_up(self) -> None:
        """Replace the backup, but only with a copy that passes SQLite's check."""
        with replacing(self.backup) as partial, closing(sqlite3.connect(partial)) as copy:
            with self._open("BEGIN") as db:
                self._is_set_up(db)
                db.backup(copy)
            with self._translated():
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

    def _is_set_up(self, db: sqlite3.Connection) -> bool:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise UserError(
                f"The work in {self.path} was saved by a newer Dermotrace. Update this one to "
                "open it."
            )
        if not version and self.backup.exists():  # it held work once, so it has been emptied
            raise Damaged(self)
        return bool(version)

    @contextmanager
    def _open(self, begin: str, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        with self._translated():
            if not create:
                self.path.stat()  # connecting would create it
            with closing(sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None)) as db:
                db.execute(begin)
                yield db

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise Damaged(self) from error
            raise Unavailable(f"{self.path.parent} cannot be used just now: {error}.") from error
        except OSError as error:
            raise Unavailable(
                f"{self.path.parent} cannot be used just now: {error.strerror}."
            ) from error


def _record(kind: str, text: str) -> Record:
    fields = json.loads(text)
    for name in ("size", "spacing"):
        if fields.get(name):
            fields[name] = tuple(fields[name])
    return KINDS[kind](**fields)
