"""One reader's records on one folder: the union of their stores, and what is still to be saved."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.errors import UserError, describe
from dermotrace.core.storage.history import BOOKKEEPING, Work
from dermotrace.core.storage.naming import LIVE_STORE, store_name
from dermotrace.core.storage.records import Record, blob_names
from dermotrace.core.storage.review_folders import ReviewFolder, own_place
from dermotrace.core.storage.store import Damaged, Store, Unavailable, blob_name
from dermotrace.core.storage.unsaved import Spool, keep

RECENT_BYTES = 64 * 2**20
"""Blobs lately saved or read stay in memory, in case a sync service puts back an older store."""
COPIED_AT_ONCE = 2000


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


@dataclass
class _File:
    """How far a store has been read, and the length and time at which it last looked damaged."""

    store: Store
    end: tuple[int, str] = (0, "")
    uids: set[str] = field(default_factory=set)
    damaged_at: tuple[int, int] | None = None


class Journal:
    """Paths in its records are relative to `root`. `add` is instant, and any thread may `flush`.

    `works` are by image key, and `study_wide` holds the records that concern no one image.
    `clock` is the highest that any of its records has, and `is_begun` whether any work is.
    """

    def __init__(self, review: ReviewFolder, tag: str, computer: str, reader: str = "") -> None:
        self.review, self.tag, self.reader = review, tag, reader
        self.is_own = bool(reader)
        self.works: dict[str, Work] = {}
        self.study_wide = Work("", self)
        self.clock = 0
        self.is_begun = False
        self.problems: list[str] = []
        self._name = store_name(tag, computer)
        self._files: dict[Path, _File] = {}
        self._records: dict[str, Record] = {}
        self._pending: list[Record] = []
        self._blobs: dict[str, bytes] = {}
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._recent_bytes = 0
        self._spooled: dict[Path, set[str]] = {}
        self._written: set[str] = set()
        self._may_have_strays = False
        self._memory, self._disk = threading.RLock(), threading.RLock()

    @property
    def root(self) -> Path:
        return self.review.root

    @property
    def store(self) -> Store:
        """The one file that this computer appends to."""
        return Store(self.review.path / self._name)

    @property
    def unsaved(self) -> bool:
        return bool(self._pending)

    @property
    def record_count(self) -> int:
        return len(self._records)

    def all_works(self) -> list[Work]:
        return list(self.works.values())

    def refresh(self, paths: Sequence[Path]) -> bool:
        """Take in what is new in these stores. Returns whether there was anything."""
        with self._disk:
            known, problems = len(self._records), []
            self._may_have_strays |= self._files.keys() != set(paths)
            self._files = {path: self._files.get(path) or _File(Store(path)) for path in paths}
            for file in self._files.values():
                try:
                    self._read(file)
                except UserError as error:
                    problems.append(self._tolerate(file, error))
            self.problems = problems
            own, written, self._written = self._files.get(self.store.path), self._written, set()
            self._may_have_strays |= not written.issubset(own.uids if own else ())
            if self._may_have_strays:
                with suppress(UserError, OSError):
                    self._copy_strays()
            return len(self._records) > known

    def adopt(self, spool: Spool) -> None:
        """Take on what an earlier failed save left in the user's own folder."""
        blobs = spool.blobs()
        with self._memory:
            self._blobs |= blobs
            self._absorb(spool.records)
            self._pending += spool.records
            self._spooled[spool.store.path] = {record.uid for record in spool.records}

    def add(self, record: Record, blobs: Iterable[bytes] = ()) -> None:
        with self._memory:
            self._blobs |= {blob_name(data): data for data in blobs}
            self._absorb([record])
            self._pending.append(record)

    def blob(self, name: str) -> bytes:
        """A draft or a fingerprint, from whichever store holds it."""
        if (data := self.blobs([name]).get(name)) is None:
            raise Unavailable(
                f"Part of {self.reader}'s work in {self.review.path} cannot be read just now. If "
                "the folder is synced or on a share, wait until it has caught up."
            )
        with self._memory:
            self._remember({name: data})
        return data

    def blobs(self, names: Iterable[str]) -> dict[str, bytes]:
        """The named blobs that can be found, by name."""
        wanted = set(names)
        with self._memory:
            found = {
                n: held[n] for held in (self._recent, self._blobs) for n in wanted if n in held
            }
        for path in self._paths_to_search() if len(found) < len(wanted) else ():
            with suppress(UserError):
                found |= Store(path).blobs(wanted - found.keys())
            if len(found) == len(wanted):
                break
        return found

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
                # A spool that is gone was saved by someone who found the study elsewhere.
                spooled = self._spooled.copy().items()
                delivered = {uid for path, uids in spooled if not path.exists() for uid in uids}
                if not delivered.issuperset(record.uid for record in records):
                    kept = self._spool(records, blobs)
                    raise NotSaved(describe(error), kept=kept) from error
                self._may_have_strays = True  # in case that was a copy, and this folder comes back
            with self._memory:
                del self._pending[: len(records)]
                self._remember(blobs)
                if not self._pending:
                    self._blobs = {}
            self._drop_spools()

    def keep_safe(self) -> None:
        """Copy what is unsaved to the user's own folder, without waiting for a `flush` that hangs.

        Raises `NotSaved` if that fails.
        """
        with self._memory:
            records, blobs = list(self._pending), dict(self._blobs)
            kept = set[str]().union(*self._spooled.values())
        is_kept = kept.issuperset(record.uid for record in records)
        if not (is_kept or self._spool(records, blobs)):
            raise NotSaved(f"{self.root} does not answer.", kept=False)

    def back_up(self) -> None:
        """Renew the backup, after taking back anything that only the old one still has."""
        with self._disk:
            if not (store := self.store).path.exists() or not self.review.is_present:
                return
            saved = {record.uid for record in store.read().records}
            earlier = []
            with suppress(Damaged):
                earlier = Store(store.backup).read().records if store.backup.exists() else []
            self._copy([record for record in earlier if record.uid not in saved])
            store.back_up()

    def _read(self, file: _File) -> None:
        snapshot = file.store.read(file.end)
        if snapshot.whole:
            file.uids, self._may_have_strays = set(), True
        file.end, file.damaged_at = snapshot.end, None
        file.uids.update(record.uid for record in snapshot.records)
        self._may_have_strays |= bool(snapshot.records) and not self._is_lasting(file.store.path)
        self.reader = snapshot.about.get("reader", self.reader)
        self._absorb(snapshot.records)

    def _tolerate(self, file: _File, error: UserError) -> str:
        """The warning about an unreadable store. Raises if the reader cannot go on without it."""
        path = file.store.path
        if isinstance(error, Damaged) and file.uids:
            # It was sound a moment ago, so a sync service may be halfway through writing it.
            status = path.stat()
            before, file.damaged_at = file.damaged_at, (status.st_size, status.st_mtime_ns)
            if before != file.damaged_at:
                error = Unavailable(f"{path} is being changed just now.")
        can_be_mended = path.name in (self._name, store_name(self.tag, ""))
        if self.is_own and (can_be_mended or not isinstance(error, Damaged)):
            raise error
        if not isinstance(error, Damaged):
            return f"A colleague's work is not shown. {error}"
        with suppress(UserError):
            self._absorb(Store(file.store.backup).read().records)
        return f"Some work is not shown: {path} is damaged, or has not been synced in full."

    def _is_lasting(self, path: Path) -> bool:
        """Whether a store is expected to stay. A copy may be deleted by the user at any time."""
        if path.parent != self.review.path and path.parent == own_place(self.root):
            return False
        in_use = not self.is_own and path.name == store_name(self.tag, "")
        return in_use or bool(LIVE_STORE.fullmatch(path.name))

    def _copy_strays(self) -> None:
        """Save in this computer's store the records that no lasting store has."""
        if self.review.path == own_place(self.root):
            return  # the folder is read-only, so nobody here can tidy a copy away
        lasting = [file.uids for path, file in self._files.items() if self._is_lasting(path)]
        copies = [file.uids for path, file in self._files.items() if not self._is_lasting(path)]
        with self._memory:
            # A colleague's store that has gone or shrunk is theirs to mend.
            uids = set(self._records) if self.is_own else set[str]().union(*copies)
            uids = uids.difference(*lasting, (record.uid for record in self._pending))
        self._copy(sorted((self._records[uid] for uid in uids), key=lambda record: record.order))
        self._may_have_strays = False

    def _copy(self, records: Sequence[Record]) -> None:
        for start in range(0, len(records), COPIED_AT_ONCE):
            batch = records[start : start + COPIED_AT_ONCE]
            blobs = self.blobs(blob_names(batch))
            if whole := [record for record in batch if blob_names([record]) <= blobs.keys()]:
                self._write(whole, blobs)

    def _paths_to_search(self) -> Iterable[Path]:
        read = list(dict.fromkeys([self.store.path, *list(self._files)]))
        yield from read
        for place in dict.fromkeys(path.parent for path in read):
            with suppress(OSError):  # backups, and copies that are newer than the last refresh
                yield from set(place.glob(f"*reader-{self.tag}*.sqlite")) - set(read)
                yield from place.glob(f"*reader-{self.tag}*.sqlite.backup")

    def _write(self, records: Sequence[Record], blobs: dict[str, bytes]) -> None:
        self.review.check()
        self.store.append({"reader": self.reader}, records, blobs)
        self._written.update(record.uid for record in records)

    def _spool(self, records: list[Record], blobs: dict[str, bytes]) -> bool:
        """Keep unsaved records in the user's own folder. Returns whether that worked."""
        try:
            path = keep(self.reader, self.review, records, blobs)
        except (UserError, OSError):
            return False
        with self._memory:
            self._spooled[path] = {record.uid for record in records}
        self._drop_spools()
        return True

    def _drop_spools(self) -> None:
        """Delete each spool whose records have all been saved, or are in a later spool."""
        with self._memory:
            needed = {record.uid for record in self._pending}
            spare = []
            for path, uids in reversed(list(self._spooled.items())):
                if needed.isdisjoint(uids):
                    spare.append(path)
                    del self._spooled[path]
                needed -= uids
        for path in spare:
            with suppress(OSError):
                path.unlink()

    def _remember(self, blobs: dict[str, bytes]) -> None:
        self._recent_bytes += sum(len(blobs[name]) for name in blobs if name not in self._recent)
        self._recent.update(blobs)
        while self._recent_bytes > RECENT_BYTES:
            self._recent_bytes -= len(self._recent.popitem(last=False)[1])

    def _absorb(self, records: Iterable[Record]) -> None:
        with self._memory:
            for record in records:
                if record.uid in self._records:
                    continue
                self._records[record.uid] = record
                self.clock = max(self.clock, record.clock)
                if record.image and record.image not in self.works:
                    self.works[record.image] = Work(record.image, self)
                self.works.get(record.image, self.study_wide).absorb(record)
                if record.image and type(record) not in BOOKKEEPING:
                    self.is_begun = True
