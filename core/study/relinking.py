"""Which image each piece of work belongs to, as files are renamed, copied and replaced."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.images.listing import canonical
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.journal import Journal, reader_key
from dermotrace.core.storage.records import Revision, Sighting
from dermotrace.core.study.identity import Identity, Stamp, stamp_of


@dataclass
class Placement:
    """`works` is by reader key, then by image name. `unsure` images await a look at their pixels.

    `verified` remembers such looks, by work, so that they need not be repeated.
    """

    verified: dict[Work, tuple[str, Stamp]] = field(default_factory=dict)
    works: dict[str, dict[str, Work]] = field(default_factory=lambda: defaultdict(dict))
    unsure: set[str] = field(default_factory=set)
    missing: list[Work] = field(default_factory=list)

    def place(self, folder: Path, names: Sequence[str], journals: Iterable[Journal]) -> None:
        """Go by path, size and time alone, which needs no file to be opened."""
        by_path: dict[str, str] = {}
        for journal in journals:
            works = [work for work in list(journal.works.values()) if work.all(Sighting)]
            if works and not by_path:
                by_path = {canonical(name): name for name in names}
            own, prefix = self.works[reader_key(journal.reader)], _prefix(folder, journal.root)
            for work in works:
                seen = work.sighting
                moved_to, known = self.verified.get(work, ("", None))
                path = moved_to or _under(prefix, seen.path)
                if path is None:
                    continue  # a parent folder's work on images elsewhere
                name = by_path.get(canonical(path), "")
                stamp = stamp_of(f"{folder}/{name}") if name else None
                if stamp and stamp not in (known, (seen.length, seen.modified)):
                    self.unsure.add(name)
                    stamp = stamp if stamp[0] == seen.length else None  # a copy keeps its length
                if not stamp:
                    self.missing.append(work)
                    continue
                rivals = sorted([work, own.get(name, work)], key=_last_touched)
                own[name] = rivals[-1]
                if rivals[0].key != rivals[-1].key:
                    self.missing.append(rivals[0])

    def settle(self, identity: Identity) -> bool:
        """Let a file's pixels decide whose work it is. Returns whether anything moved."""
        name, moved = identity.name, False
        self.unsure.discard(name)
        for own in self.works.values():
            if name in own and not identity.shows(own[name]):
                self.verified.pop(own[name], None)
                self.missing.append(own.pop(name))
                moved = True
            elif name in own:
                self.verified[own[name]] = name, identity.stamp
        for work in sorted(self.missing, key=lambda w: w.sighting.digest != identity.digest):
            own = self.works[reader_key(work.journal.reader)]
            if name not in own and identity.shows(work):
                self.missing.remove(work)
                own[name], moved = work, True
                self.verified[work] = name, identity.stamp
        return moved


def path_in(journal: Journal, folder: Path, name: str) -> str:
    """How a journal spells an image's path."""
    return canonical(Path(os.path.relpath(folder / name, journal.root)).as_posix())


def _prefix(folder: Path, root: Path) -> tuple[str, str]:
    """What to take off the front of a journal's paths, and what to put there."""
    if root == folder:
        return "", ""
    if folder.is_relative_to(root):
        return canonical(f"{folder.relative_to(root).as_posix()}/"), ""
    return "", f"{root.relative_to(folder).as_posix()}/"


def _under(prefix: tuple[str, str], path: str) -> str | None:
    if not path.startswith(prefix[0]):
        return None
    joined = prefix[1] + path.removeprefix(prefix[0])
    if "../" in joined:  # the image has moved out of the folder that keeps its work
        joined = Path(os.path.normpath(joined)).as_posix()
    return None if joined.startswith("../") else joined


def _last_touched(work: Work) -> float:
    return (work.last(Revision) or work.sighting).at
