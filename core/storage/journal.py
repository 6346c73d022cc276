"""A reader's records in memory, and their safe passage to disk."""

import hashlib
import os
import secrets
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dermotrace.core.errors import UserError, describe
from dermotrace.core.home import home
from dermotrace.core.images.listing import canonical
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Record, Rules
from dermotrace.core.storage.store import Store, blob_name


class NotSaved(UserError):
    """A save failed. If `kept`, the work is safe in the user's own folder and will be retried."""

    def __init__(self, cause: str, *, kept: bool) -> None:
        where = (
            "Your changes are kept on this computer, and will be saved as soon as that is possible."
            if kept
            else "They cannot be kept on this computer either. Free some disk space."
        )
        super().__init__(f"Not saved. {cause} {where}")
        self.kept = kept


def reader_key(name: str) -> str:
    """Case and spacing do not make another reader."""
    return " ".join(canonical(name).casefold().split())


def store_name(reader: str) -> str:
    return f"reader-{hashlib.sha256(os.fsencode(reader_key(reader))).hexdigest()[:16]}.sqlite"


class Journal:
    """Paths in it are relative to `root`. `add` is instant, and any thread may `flush`."""

    def __init__(self, path: Path, root: Path, reader: str = "") -> None:
        self.store, self.root, self.reader = Store(path), root, reader
        self.works: dict[str, Work] = {}
        self.rules: Rules | None = None
        self._known: set[str] = set()
        self._last_row = 0
        self._pending: list[Record] = []
        self._blobs: dict[str, bytes] = {}
        self._spools: list[Path] = []
        self._memory, self._disk = threading.RLock(), threading.Lock()

    @property
    def unsaved(self) -> bool:
        return bool(self._pending)

    def refresh(self) -> bool:
        """Take in what has been appended to the file since. Returns whether there was anything."""
        if not self.store.path.exists():
            return False
        about, records, self._last_row = self.store.read(self._last_row)
        self.reader = about.get("reader", self.reader)
        with self._memory:
            changed = set()
            for record in (*records, *self._pending):
                if self._absorb(record):
                    changed.add(record.image)
                elif record.image in changed and record.image:
                    # Another window wrote earlier, so this one's record is still the later.
                    self.works[record.image].move_to_end(record)
            return bool(changed)

    def adopt_unsaved(self) -> None:
        """Take on what an earlier failed save left in the user's own folder."""
        for path in _spool_files(self.store.path):
            with suppress(UserError):
                spool = Store(path)
                records, blobs = spool.read()[1], spool.blobs()
                with self._memory:
                    self._blobs |= blobs
                    self._pending += [record for record in records if self._absorb(record)]
                self._spools.append(path)

    def add(self, record: Record, blobs: Iterable[bytes] = ()) -> None:
        with self._memory:
            self._blobs |= {blob_name(data): data for data in blobs}
            self._absorb(record)
            self._pending.append(record)

    def blob(self, name: str) -> bytes:
        pending = self._blobs.get(name)
        return self.store.blob(name) if pending is None else pending

    def flush(self) -> None:
        """Put everything added so far on disk, or raise `NotSaved`."""
        with self._disk:
            with self._memory:
                records, blobs = list(self._pending), dict(self._blobs)
            if not records:
                return
            try:
                self._write(records, blobs)
            except (UserError, OSError) as error:
                raise NotSaved(describe(error), kept=self._spool(records, blobs)) from error
            with self._memory:
                del self._pending[: len(records)]
                if not self._pending:
                    self._blobs = {}
            while self._spools:
                self._spools.pop().unlink(missing_ok=True)

    def _write(self, records: list[Record], blobs: dict[str, bytes]) -> None:
        if self._last_row:
            # A share that went away leaves an empty mount point, which must not get a new store.
            self.store.path.stat()
        self.store.path.parent.mkdir(exist_ok=True)
        self.store.append({"reader": self.reader}, records, blobs)
        self._last_row = self._last_row or -1

    def _spool(self, records: list[Record], blobs: dict[str, bytes]) -> bool:
        """Each attempt gets a file of its own, so that two windows never delete each other's."""
        try:
            path = home() / "unsaved" / f"{_tag(self.store.path)}-{secrets.token_hex(4)}.sqlite"
            path.parent.mkdir(exist_ok=True)
            about = {"reader": self.reader, "target": str(self.store.path)}
            Store(path).append(about, records, blobs)
        except (UserError, OSError):
            return False
        while self._spools:
            self._spools.pop().unlink(missing_ok=True)
        self._spools.append(path)
        return True

    def _absorb(self, record: Record) -> bool:
        if record.uid in self._known:
            return False
        self._known.add(record.uid)
        if isinstance(record, Rules):
            self.rules = record
        else:
            if record.image not in self.works:
                self.works[record.image] = Work(record.image, self)
            self.works[record.image].absorb(record)
        return True


def retry_unsaved() -> list[Path]:
    """Save what failed to save earlier, in any folder. Returns the stores still out of reach."""
    waiting = []
    for path in _spool_files():
        with suppress(UserError):
            spool = Store(path)
            about, records, _ = spool.read()
            if not about:
                continue
            waiting.append(target := Path(about["target"]))
            Store(target).append({"reader": about["reader"]}, records, spool.blobs())
            path.unlink(missing_ok=True)
            waiting.pop()
    return waiting


def _spool_files(target: Path | None = None) -> list[Path]:
    files = (home() / "unsaved").glob(f"{_tag(target) if target else ''}*.sqlite")
    return sorted(files, key=lambda path: path.stat().st_mtime_ns)


def _tag(store: Path) -> str:
    return hashlib.sha256(os.fsencode(store)).hexdigest()[:16]
