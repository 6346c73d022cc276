"""A folder of images under review, with every reader's work on it."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import PLAIN_SUFFIXES, suffix
from dermotrace.core.picture import Header, Spacing
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.journal import Journal
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import (
    Kind,
    Note,
    Record,
    Revision,
    Rules,
    Scale,
    State,
    Verdict,
    blob_names,
    heads_of,
    renewed,
)
from dermotrace.core.study.folder import StudyFolder
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.relinking import path_in
from dermotrace.core.study.repeats import KEY_SUFFIX, is_repeat, original, repeat_work

NO_RULES = Rules()
StatedSpacing = Callable[[str], Spacing | None]
"""Gives the millimetres per pixel that an image's own file states."""
SAME_SCALE = 0.02
"""Two measurements of one ruler differ by up to this share."""


class Study(StudyFolder):
    """A folder of images, opened for one reader. It shows everyone's work, and adds to theirs.

    Parameters
    ----------
    folder
        The images, in it and below it.
    reader
        Whose work is added to. By default, the name last chosen, or the login name.

    Examples
    --------
    >>> study = Study.settled(Path("clinic"), "Ann")
    >>> study.record(study.identify("mole.jpg"), Note(text="left arm"))
    >>> study.save()
    """

    @property
    def readers(self) -> list[str]:
        """Everyone with work here, and this reader."""
        journals = [j for j in self._archive.journals if j.is_begun]
        known = {reader_key(journal.reader): journal.reader for journal in journals}
        return sorted((known | {self._own: self.reader}).values(), key=str.casefold)

    @property
    def has_begun(self) -> bool:
        """Whether this reader has done more than look at images."""
        return any(journal.is_own and journal.is_begun for journal in self._archive.journals)

    @property
    def colleagues(self) -> list[str]:
        return [reader for reader in self.readers if reader != self.reader]

    @property
    def conflicts(self) -> list[str]:
        """The images whose outline this reader edited twice, without seeing the other edit."""
        return [name for name, work in dict(self.works()).items() if work.rivals]

    @property
    def crossed_scales(self) -> list[str]:
        """The images that were given different scales, by writers who had not seen each other's."""
        scaled = {
            name
            for own in list(self._placement.works.values())
            for name, work in dict(own).items()
            if work.all(Scale)
        }
        return sorted(name for name in scaled if _disagree(self._scales(name)))

    @property
    def rules(self) -> Rules:
        return self.newest(Rules) or NO_RULES

    @property
    def study_wide(self) -> list[Work]:
        """The records that concern no one image, for each reader in each folder that has any."""
        return [journal.study_wide for journal in self._archive.journals]

    @property
    def version(self) -> list[int]:
        """A value that changes whenever a record arrives from anybody, even an old one."""
        return [journal.record_count for journal in self._archive.journals]

    @property
    def unsaved(self) -> bool:
        return any(journal.unsaved for journal in self._archive.journals)

    def is_behind(self, other: "Study") -> bool:
        """Whether `other` is the same folder, with later work by the same reader."""

        def clock(study: Study) -> int:
            return max((j.clock for j in study._archive.journals if j.is_own), default=0)

        return (self.folder, self._own) == (other.folder, other._own) and clock(self) < clock(other)

    def history(self, kind: type[Kind], name: str = "") -> list[tuple[str, Kind]]:
        """Every reader's records of one kind, with their names, oldest first by the logical clock.

        They are those on one image or, without a `name`, those on the study as a whole.
        """
        works = self.works_on(name) if name else self.study_wide
        signed = [(work.journal.reader, record) for work in works for record in work.all(kind)]
        return sorted(signed, key=lambda pair: pair[1].order) if signed else signed

    def newest(self, kind: type[Kind], name: str = "") -> Kind | None:
        """The last record in `history`."""
        newest = None
        for work in self.works_on(name) if name else self.study_wide:
            if (last := work.last(kind)) and not (newest and newest.order > last.order):
                newest = last
        return newest

    def state(self, name: str) -> State:
        return work.state if (work := self.work(name)) else State.NEW

    def verdicts(self, name: str, revision: Revision | None) -> dict[str, Verdict]:
        """Each second reader's last word on a revision. A later edit is another revision."""
        last = {
            reader: verdict
            for reader, verdict in self.history(Verdict, name)
            if revision and verdict.revision == revision.uid
        }
        return {reader: verdict for reader, verdict in last.items() if not verdict.withdrawn}

    def scale(self, name: str, header: Header | None = None) -> tuple[Spacing | None, str]:
        """Millimetres per pixel, if known, and its source: "ruler", "assumed" or "DICOM".

        A DICOM file's is read from the file as it is now, and a copied one from its source.
        """
        return self._scale(original(name), header, set(), self._stated_spacing)

    def last_scale(self, name: str, header: Header) -> tuple[Spacing | None, str]:
        """`scale`, going by the last look at the file that it was copied from. No file is read."""
        return self._scale(original(name), header, set(), self._last_stated_spacing)

    def record(self, identity: Identity, record: Record, blobs: Iterable[bytes] = ()) -> Work:
        """Add to this reader's work on a picture. It is on disk after the next `save`.

        If the file has become another picture since, the record stays with the old one.
        """
        if isinstance(record, Scale):  # a repeat has its image's
            identity = replace(identity, name=original(identity.name))
        with self._lock:
            work = self.begin(identity)
            if isinstance(record, Revision):
                record = replace(record, follows=tuple(head.uid for head in work.heads))
            elif isinstance(record, Note):
                record = replace(record, follows=tuple(n.uid for n in heads_of(work.all(Note))))
            elif isinstance(record, Scale):
                record = replace(record, follows=tuple(s.uid for s in self._scales(identity.name)))
            self._archive.add(work.journal, replace(record, image=work.key), blobs)
            return work

    def begin(self, identity: Identity) -> Work:
        """This reader's work on a picture, which is started if there is none."""
        with self._lock:
            name, placement = identity.name, self._placement
            if is_repeat(name):
                return self._repeat_of(self.begin(replace(identity, name=original(name))))
            if outdated := self._is_outdated(identity):
                candidates = [*placement.missing.on(identity), *self.works().values()]
                own = (w for w in candidates if w.journal.is_own)
                work = next((w for w in own if w.sighting.digest == identity.digest), None)
            else:
                with suppress(UserError):  # a store that is out of reach must not cost the record
                    self.recognise(identity)
                work = self.work(name)
            if work and outdated and self._archive.can_write(work.journal):
                return work
            work = self._sighted(identity, work)
            if outdated:
                placement.missing.add(work)
            else:
                placement.put(work, name)
            placement.verified[work] = name, identity.stamp
            self._recent.setdefault(name, identity.stamp)
            return work

    def add(self, record: Record, blobs: Iterable[bytes] = ()) -> None:
        """Add a record that concerns the whole study. It is on disk after the next `save`."""
        with self._lock:
            self._archive.add(self._archive.journal_for(""), replace(record, image=""), blobs)

    def add_to(self, key: str, record: Record, blobs: Iterable[bytes] = ()) -> None:
        """Add to this reader's work with that key, wherever its image is now. No file is read."""
        with self._lock:
            holders = [j for j in self._archive.journals if j.is_own and key in j.works]
            if not holders:
                raise UserError(f"{self.reader}'s work is no longer in {self.folder}.")
            journal = max(holders, key=self._archive.can_write)
            self._archive.add(journal, replace(record, image=key), blobs)

    def set_rules(self, rules: Rules) -> None:
        self.add(renewed(rules))

    def save(self) -> None:
        """Put every new record on disk, or raise `NotSaved`."""
        self._archive.save()

    def back_up(self) -> None:
        self._archive.back_up()

    def _repeat_of(self, first: Work) -> Work:
        journal, key = first.journal, first.key + KEY_SUFFIX
        if key not in journal.works:
            self._archive.add(journal, replace(renewed(first.sighting), image=key))
        return journal.works[key]

    def _sighted(self, identity: Identity, work: Work | None) -> Work:
        """The work in a journal that can be written, with a sighting of the file as it is."""
        journal = self._archive.journal_for(identity.name)
        if work and self._archive.can_write(work.journal):
            journal = self._archive.journal_of(work)
        elif work:
            work = _copied(work, journal)
        path = path_in(journal, self.folder, identity.name)
        key = work.key if work else self._new_key(journal, identity, path)
        seen = work and work.sighting
        now = (path, *identity.stamp[:2], identity.digest)
        if not seen or (seen.path, seen.length, seen.modified, seen.digest) != now:
            self._archive.add(journal, identity.sighting(key, path), [identity.fingerprint])
        return journal.works[key]

    def _new_key(self, journal: Journal, identity: Identity, path: str) -> str:
        """The key of a new work. It is made from the file, so that two computers agree on it."""
        key = identity.digest + path
        while True:
            key = hashlib.sha256(os.fsencode(key)).hexdigest()[:20]
            taken = journal.works.get(key)  # by a copy of the file that has been renamed since
            if not (taken and self.work(self.name_of(key) or "") is taken):
                return key

    def _scales(self, name: str) -> list[Scale]:
        """The image's latest scale, after any that it replaced unseen."""
        return heads_of([scale for _, scale in self.history(Scale, name)])

    def _scale(
        self, name: str, header: Header | None, asking: set[str], stated: StatedSpacing
    ) -> tuple[Spacing | None, str]:
        given = self.newest(Scale, name)
        spacing = given.spacing if given else None
        if given and spacing and given.copied_from:
            spacing = self._copied_spacing(name, given, asking | {name}, stated)
        if given and spacing:
            return spacing, given.source
        spacing = header.spacing if header else stated(name)
        return spacing, "DICOM" if spacing else ""

    def _stated_spacing(self, name: str) -> Spacing | None:
        """The file's own spacing. A plain image that had none when worked on is not read."""
        works = self.works_on(name) if suffix(name) in PLAIN_SUFFIXES else []
        if not works or any(work.sighting.spacing for work in works):
            with suppress(UserError):
                return self.header(name).spacing
        return None

    def _last_stated_spacing(self, name: str) -> Spacing | None:
        if look := self._looks.get(name):
            return look.header.spacing
        sightings = [work.sighting for work in self.works_on(name)]
        return max(sightings, key=lambda seen: seen.order).spacing if sightings else None

    def _copied_spacing(
        self, name: str, copy: Scale, asking: set[str], stated: StatedSpacing
    ) -> Spacing | None:
        """What the source of a copied scale says now, or said last if its image has gone."""
        if source := self.name_of(copy.copied_from):
            works = self.works_on(source)
            spacing = None if source in asking else self._scale(source, None, asking, stated)[0]
        else:
            journals = self._archive.journals
            works = [work for j in journals if (work := j.works.get(copy.copied_from))]
            if not (scales := [scale for work in works for scale in work.all(Scale)]):
                return copy.spacing
            spacing = max(scales, key=lambda scale: scale.order).spacing
        is_turned = works[0].sighting.size != self.works_on(name)[0].sighting.size
        return (spacing[1], spacing[0]) if spacing and is_turned else spacing


def _disagree(scales: list[Scale]) -> bool:
    """Whether any of these scales that was measured, not copied, differs from the last."""
    last = (scales[-1].spacing if scales else None) or (0.0, 0.0)
    return any(
        not math.isclose(own, other, rel_tol=SAME_SCALE)
        for scale in scales[:-1]
        if scale.spacing and not scale.copied_from
        for own, other in zip(scale.spacing, last, strict=True)
    )


def _copied(work: Work, journal: Journal) -> Work:
    """Copy a work and its repeat to another journal, for when its own has become read-only."""
    repeat = repeat_work(work)
    for record in [*work.in_order(), *(repeat.in_order() if repeat else ())]:
        journal.add(record, work.journal.blobs(blob_names([record])).values())
    return journal.works[work.key]
