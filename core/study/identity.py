"""Whether a file is the picture that some work was done on."""

import hashlib
import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.errors import UserError
from dermotrace.core.images.fingerprint import fingerprint, same_picture
from dermotrace.core.images.read import reading
from dermotrace.core.picture import Header, Picture
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Sighting
from dermotrace.core.storage.store import blob_name

Stamp = tuple[int, int, int]
"""A file's length, its time in nanoseconds, and a number that changes if another takes its place.

Only the first two survive a copy to another computer.
"""
NO_STAMP = (0, 0, 0)
SLOW_SECONDS, AT_ONCE = 0.001, 32
"""If `stat` keeps taking `SLOW_SECONDS`, as on a share, `AT_ONCE` calls are made in parallel."""


def stamp_of(path: Path | str) -> Stamp | None:
    """A file's stamp, or None if it cannot be reached."""
    try:
        status = os.stat(path)  # noqa: PTH116 - called for every file of a study, so kept quick
    except OSError:
        return None
    # On Windows, ctime is the time of creation, which a file inherits with its name.
    mark = status.st_ino if os.name == "nt" else status.st_ctime_ns
    return status.st_size, status.st_mtime_ns, mark


def stamps_of(folder: Path, names: Iterable[str]) -> dict[str, Stamp | None]:
    """The stamp of each of these files in the folder, by name."""
    stamps, slow, rest, prefix = {}, 0, iter(names), f"{folder}/"
    for name in rest:
        start = time.perf_counter()
        stamps[name] = stamp_of(prefix + name)
        slow = slow + 1 if time.perf_counter() - start > SLOW_SECONDS else 0
        if slow == 5:
            break
    if left := list(rest):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            stamps.update(zip(left, pool.map(stamp_of, [prefix + n for n in left]), strict=True))
    return stamps


def digest_of(path: Path) -> str:
    """The hash of a file's bytes."""
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@dataclass(frozen=True)
class Identity:
    """A file as it was when it was `looked` at. If it cannot be decoded, it has no size."""

    name: str
    stamp: Stamp
    digest: str
    header: Header
    fingerprint: bytes
    looked: int = field(default_factory=time.perf_counter_ns, compare=False)

    @classmethod
    def of(
        cls, folder: Path, name: str, preview: Picture | None, before: Stamp | None = None
    ) -> "Identity":
        """Identify a file from its preview. `before` is its stamp from before that was read."""
        digest, stamp = digest_of(folder / name), stamp_of(folder / name) or NO_STAMP
        if before and before != stamp:
            raise UserError(f"{name} was changed while it was being read. Try again.")
        if preview is None:
            return cls(name, stamp, digest, Header((0, 0)), b"")
        return cls(name, stamp, digest, preview.header, fingerprint(preview.pixels))

    def shows(self, work: Work) -> bool:
        """Whether the work was done on this picture, even if the file was saved again since."""
        seen = work.sighting
        if seen.digest == self.digest:
            return True
        if seen.size != self.header.size or not self.fingerprint:
            return False
        return same_picture(self.fingerprint, work.journal.blob(seen.fingerprint))

    def same_picture(self, other: "Identity") -> bool:
        if self.digest == other.digest:
            return True
        comparable = self.header.size == other.header.size and bool(self.fingerprint)
        return comparable and same_picture(self.fingerprint, other.fingerprint)

    def sighting(self, key: str, path: str) -> Sighting:
        """The record that ties the work under `key` to this picture."""
        return Sighting(
            image=key,
            path=path,
            length=self.stamp[0],
            modified=self.stamp[1],
            digest=self.digest,
            fingerprint=blob_name(self.fingerprint),
            size=self.header.size,
            spacing=self.header.spacing,
        )
