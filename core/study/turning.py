"""Turning a reader's work with a picture whose file has been rotated or mirrored."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import shapely

from dermotrace.core.editing.draft import BorderPoint, Draft
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.images.file_names import canonical
from dermotrace.core.images.fingerprint import difference, fingerprint
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Pixels, Size
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Sighting, Turned, blob_names
from dermotrace.core.storage.store import blob_name
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.repeats import repeat_of, repeat_work
from dermotrace.core.study.study import Study

TURNED_WITHIN = 8
"""The grey levels by which a turned fingerprint may differ, as grids start from another corner."""
UID_FIELDS = ("uid", "revision", "based_on", "proposed")
UID_LIST_FIELDS = ("follows", "revisions")


@dataclass(frozen=True)
class Turn:
    """A rotation or reflection: rows and columns are swapped first, if at all, then mirrored."""

    swap: bool
    mirror_x: bool
    mirror_y: bool

    def size(self, size: Size) -> Size:
        return (size[1], size[0]) if self.swap else size

    def undo(self, pixels: Pixels) -> Pixels:
        mirrored = pixels[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]
        return mirrored.swapaxes(0, 1) if self.swap else mirrored

    def draft(self, draft: Draft) -> Draft:
        size = self.size(draft.outline.size)

        def move(points: np.ndarray) -> np.ndarray:
            points = points[:, ::-1] if self.swap else points
            return np.where([self.mirror_x, self.mirror_y], size - points, points)

        def point(at: Point) -> Point:
            x, y = move(np.array([at]))[0].tolist()
            return x, y

        return replace(
            draft,
            outline=Outline(shapely.transform(draft.outline.shape, move), size),
            points=tuple(BorderPoint(point(p.at), point(p.origin)) for p in draft.points),
            held=shapely.transform(draft.held, move),
        )


TURNS = [Turn(*choice) for choice in product((False, True), repeat=3) if any(choice)]


@dataclass(frozen=True)
class Rotated:
    """A file that now shows the picture of some missing work, after a `turn`."""

    work: Work
    identity: Identity
    turn: Turn


def find_rotated(study: Study) -> list[Rotated]:
    """Every reader's missing work whose file is still there, but rotated or mirrored."""
    found = []
    names = {canonical(name): name for name in study.names}
    for work in study.sought:
        with suppress(UserError):
            name = names.get(study.last_name_of(work))
            if name and (turn := _turn_of(study, name, work)):
                found.append(Rotated(work, study.identify(name), turn))
    return found


def describe_unplaced(study: Study) -> list[str]:
    """A sentence about each reader's outline that has no picture, or that has a rival."""
    rotated = {one.work for one in find_rotated(study)}
    sentences = [
        f"{work.sighting.path} has been rotated or mirrored since {work.journal.reader} outlined "
        "it. Open the folder in the window to turn the outline too."
        if work in rotated
        else f"The image {work.sighting.path} is missing. The work of {work.journal.reader} on it "
        "is kept."
        for work in study.missing
    ]
    sentences += [
        f"{name} was given two different scales, on two computers or in two windows. The later is "
        "used. Check it in the window."
        for name in study.crossed_scales
    ]
    return sentences + [
        f"{name} was corrected on two computers or in two windows. The later outline is used."
        for name in study.conflicts
    ]


def turn_work(study: Study, rotated: Rotated) -> None:
    """Give the rotated file the reader's whole history, turned. The old records stay as they are.

    Records keep their clocks, so anything done on the rotated file since is still the latest.
    """
    old, identity = rotated.work, study.look(rotated.identity.name)
    if identity.digest != rotated.identity.digest:
        raise UserError(f"{identity.name} has changed again, so its outline was not turned.")
    new = _copy_turned(study, old, identity, rotated.turn)
    if repeat := repeat_work(old):
        _copy_turned(study, repeat, replace(identity, name=repeat_of(identity.name)), rotated.turn)
    study.add_to(old.key, Turned(to=new.key))


def _copy_turned(study: Study, old: Work, identity: Identity, turn: Turn) -> Work:
    """Add the records of `old`, turned, to the reader's work on a picture, and return that."""
    drafts = blob_names(r for r in old.in_order() if not isinstance(r, Sighting))
    blobs = {n: turn.draft(Draft.from_bytes(old.journal.blob(n))).to_bytes() for n in drafts}
    names = {name: blob_name(blob) for name, blob in blobs.items()}
    new = study.begin(identity)
    # A file may be turned and turned back, so the new work may hold some of these already.
    known = {_base(record.uid): record.uid for record in new.in_order()}

    def renamed(uid: str) -> str:
        """The same on every computer, so that a colleague's verdict still finds its revision."""
        return uid and known.get(_base(uid), f"{_base(uid)}~{identity.digest[:8]}")

    for record in old.in_order():
        if isinstance(record, Sighting | Turned) or _base(record.uid) in known:
            continue
        fields = vars(record)
        changes: dict[str, Any] = {f: renamed(fields[f]) for f in UID_FIELDS if f in fields}
        changes |= {f: tuple(map(renamed, fields[f])) for f in UID_LIST_FIELDS if fields.get(f)}
        if fields.get("draft"):
            changes["draft"] = names[fields["draft"]]
        if fields.get("labels"):
            changes["labels"] = tuple((key, names[name]) for key, name in fields["labels"])
        if turn.swap and fields.get("spacing"):
            changes["spacing"] = fields["spacing"][::-1]
        new.journal.add(
            replace(record, image=new.key, **changes),
            [blobs[name] for name in blob_names([record])],
        )
    return new


def _turn_of(study: Study, name: str, work: Work) -> Turn | None:
    seen, size = work.sighting, study.header(name).size
    turns = [turn for turn in TURNS if turn.size(seen.size) == size]

    def find() -> int | None:
        pixels, was = read_preview(study.folder / name).pixels, work.journal.blob(seen.fingerprint)
        misfits = {turn: difference(fingerprint(turn.undo(pixels)), was) for turn in turns}
        best = min(turns, key=misfits.__getitem__)
        unturned = difference(fingerprint(pixels), was) if size == seen.size else 255
        return TURNS.index(best) if misfits[best] <= min(TURNED_WITHIN, unturned / 2) else None

    key = f"{seen.fingerprint} {study.file_key(name)}"
    index = study.index.remember("turn", key, find) if turns else None
    return None if index is None else TURNS[index]


def _base(uid: str) -> str:
    """A record's uid from before any turn."""
    return uid.partition("~")[0]
