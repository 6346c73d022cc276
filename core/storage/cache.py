"""A study's disposable index and cache. No failure here is ever fatal.

Both classes ask where they lie each time, as the review folder may move, and never create it.
"""

import hashlib
import io
import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")
CAP_BYTES = 500 * 2**20


class Index:
    """Small facts that are slow to find, such as confidences and scores. Nothing is evicted."""

    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate = locate
        self._facts: dict[str, dict[str, Any]] = {}
        self._new: list[tuple[str, str, str]] = []
        self._lock = threading.Lock()

    @property
    def path(self) -> Path:
        return self._locate()

    def of_kind(self, kind: str) -> dict[str, Any]:
        if kind not in self._facts:
            rows = (
                self._use(lambda db: db.execute(_READ, (kind,)).fetchall())
                if self.path.exists()
                else []
            )
            facts = {}
            with suppress(ValueError, TypeError):
                values = json.loads(f"[{','.join(value for _, value in rows or ())}]")
                facts = dict(zip((key for key, _ in rows or ()), values, strict=True))
            self._facts.setdefault(kind, facts)
        return self._facts[kind]

    def put(self, kind: str, key: str, value: Any) -> None:
        self.of_kind(kind)[key] = value
        with self._lock:
            self._new.append((kind, key, json.dumps(value)))

    def remember(self, kind: str, key: str, find: Callable[[], Value]) -> Value:
        """The fact under the key, found now if it is not there. It must survive JSON."""
        if key not in (facts := self.of_kind(kind)):
            self.put(kind, key, find())
        return facts[key]

    def flush(self) -> None:
        with self._lock:
            new, self._new = self._new, []
        if new:
            self._use(lambda db: db.executemany("REPLACE INTO facts VALUES (?, ?, ?)", new))

    def _use(self, action: Callable[[sqlite3.Connection], Value]) -> Value | None:
        try:
            with closing(sqlite3.connect(self.path, 1)) as db, db:
                db.execute(_CREATE)
                return action(db)
        except (sqlite3.OperationalError, OSError):
            return None
        except sqlite3.DatabaseError:
            with suppress(OSError):
                self.path.unlink()
            return None


_CREATE = (
    "CREATE TABLE IF NOT EXISTS facts (kind, key, value, PRIMARY KEY (kind, key)) WITHOUT ROWID"
)
_READ = "SELECT key, value FROM facts WHERE kind = ?"


class Cache:
    """Thumbnails and probability maps, as files. The oldest go when the cap is passed."""

    def __init__(self, locate: Callable[[], Path], cap: int = CAP_BYTES) -> None:
        self._locate, self.cap = locate, cap
        self._until_trim = 0

    @property
    def folder(self) -> Path:
        return self._locate()

    def get(self, key: str) -> bytes | None:
        """The data, or None. zlib's checksum turns a half-written or damaged file into a miss."""
        try:
            return zlib.decompress(self._path(key).read_bytes())
        except (OSError, zlib.error):
            return None

    def put(self, key: str, data: bytes) -> None:
        with suppress(OSError):
            self.folder.mkdir(exist_ok=True)
            self._until_trim -= self._path(key).write_bytes(zlib.compress(data, 1))
            if self._until_trim < 0:
                self._until_trim = self.cap // 10
                self._trim()

    def get_array(self, key: str) -> np.ndarray | None:
        return np.load(io.BytesIO(data)) if (data := self.get(key)) else None

    def put_array(self, key: str, array: np.ndarray) -> None:
        np.save(data := io.BytesIO(), array)
        self.put(key, data.getvalue())

    def _path(self, key: str) -> Path:
        return self.folder / hashlib.sha256(key.encode()).hexdigest()[:32]

    def _trim(self) -> None:
        with os.scandir(self.folder) as entries:
            files = sorted((e.stat().st_mtime, e.stat().st_size, e.path) for e in entries)
        excess = sum(size for _, size, _ in files) - 0.9 * self.cap
        for _, size, path in files:
            if excess <= 0:
                break
            Path(path).unlink()
            excess -= size
