"""Whether a file is the picture that some work was done on."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from dermotrace.core.images.fingerprint import fingerprint, same_picture
from dermotrace.core.images.read import reading
from dermotrace.core.picture import Header, Picture
from dermotrace.core.storage.history import Work

Stamp = tuple[int, int]
"""A file's length, and its time of change in nanoseconds."""


def stamp_of(path: Path | str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - called for every file of a study, so kept quick
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Identity:
    """A file as it is now. One that cannot be decoded has no size and no fingerprint."""

    name: str
    stamp: Stamp
    digest: str
    header: Header
    fingerprint: bytes

    @classmethod
    def of(cls, folder: Path, name: str, preview: Picture | None) -> "Identity":
        with reading(path := folder / name), path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        stamp = stamp_of(path) or (0, 0)
        if preview is None:
            return cls(name, stamp, digest, Header((0, 0)), b"")
        return cls(name, stamp, digest, preview.header, fingerprint(preview.pixels))

    def shows(self, work: Work) -> bool:
        seen = work.sighting
        if seen.digest == self.digest:
            return True
        if seen.size != self.header.size or not self.fingerprint:
            return False
        return same_picture(self.fingerprint, work.journal.blob(seen.fingerprint))
