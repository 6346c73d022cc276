"""Which images are kept out of training, so that a model can be checked fairly on them.

Fine-tunes, dataset exports and `train` all use `split`. In a study, an image's side is the same for
every reader and never changes.
"""

import hashlib
import os
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dermotrace.core.errors import UserError
from dermotrace.core.images.near_duplicates import near_duplicates
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Lesson, Side
from dermotrace.core.study.fields.folders import split_keys_of
from dermotrace.core.study.grouping import dividing_folders, linked
from dermotrace.core.study.selection import Chosen
from dermotrace.core.study.study import Study

FEWEST, MOST, SHARE = 8, 60, 0.2
"""The least and the most images to hold out, and the share that is wanted between those."""


@dataclass(frozen=True)
class Case:
    """One image. Cases that share any of their `groups`, such as a patient, stay together.

    `was_held_out` is None if it has no side yet. A `barred` case is on neither: it was trained on,
    and also belongs with the held-out images.
    """

    key: str
    groups: tuple[str, ...]
    fingerprint: bytes
    was_held_out: bool | None = None
    barred: bool = False


def split(
    cases: Sequence[Case], *, fewest: int = FEWEST, most: int = MOST, share: float = SHARE
) -> tuple[list[int], list[int]]:
    """The indices to train on, and those to hold out: whole groups, with their near-duplicates.

    Cases keep the side that they have. New groups are held out, in an order that depends only on
    their keys, until there are about `share` of the cases, between `fewest` and `most`.
    """
    groups = _linked(cases)
    cases = _inherit(cases, groups)
    held = {index for index, case in enumerate(cases) if case.was_held_out and not case.barred}
    new = [group for group in groups if cases[group[0]].was_held_out is None]
    new.sort(key=lambda group: min(_shuffled(cases[index].key) for index in group))
    wanted = min(max(fewest, round(share * len(cases))), most, len(cases) // 2)
    for limit in (1.5 * wanted, len(cases) / 2):
        for group in new:
            if len(held) < wanted and len(held) + len(group) <= limit:
                held.update(group)
    training = [i for i, case in enumerate(cases) if i not in held and not case.barred]
    return training, sorted(held)


def split_each(
    parts: Sequence[Sequence[Case]], *, fewest: int, most: int, share: float
) -> list[tuple[list[int], list[int]]]:
    """`split` for each of several folders. A group that is in more than one has the same side."""
    cases = [case for part in parts for case in part]
    groups, sides, start = _linked(cases), [], 0
    for number, group in enumerate(groups):
        for index in group:
            cases[index] = replace(cases[index], groups=(str(number),), fingerprint=b"")
    for part in parts:
        cases = _inherit(cases, groups)
        own = cases[start : start + len(part)]
        sides.append(split(own, fewest=fewest, most=most, share=share))
        for was_held_out, indices in zip((False, True), sides[-1], strict=True):
            for index in indices:
                cases[start + index] = replace(own[index], was_held_out=was_held_out)
        start += len(part)
    return sides


def cases_of(study: Study, chosen: Sequence[Chosen]) -> list[Case]:
    """A case for each chosen image, with the side that the study has for it or for its group.

    That takes in what every reader has used, also of the images that are not chosen, or are gone.
    """
    names = {item.name for item in chosen}
    others = [n for n in study.names if n not in names and _sides(study.works_on(n))]
    images = [(item.name, [item.work, *study.works_on(item.name)]) for item in chosen]
    images += [(name, study.works_on(name)) for name in others]
    images += [("", [work]) for work in study.unplaced if _sides([work])]
    groups = groups_of(study, [*names, *others])
    prints = _fingerprints([works[0] for _, works in images])
    cases = []
    for name, works in images:
        sides = _sides(works)
        side = (True in sides) if sides else None
        cases.append(
            Case(works[0].key, groups.get(name, ()), prints[works[0]], side, len(sides) > 1)
        )
    return _inherit(cases, _linked(cases))[: len(chosen)] if len(cases) > len(chosen) else cases


def groups_of(study: Study, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each image's patient and lesion, by its fields and DICOM's ID, and by its folder.

    That is the first folder in which the paths differ. A table beside the images counts even
    though it has not been imported.
    """
    keys, folders = split_keys_of(study), dividing_folders(study.names)
    groups = {}
    for name in names:
        found = [f"{study.folder}/{folders[name]}"] if name in folders else []
        found += keys.get(name, ())
        with suppress(UserError):
            found.insert(0, study.header(name).patient)
        groups[name] = tuple(filter(None, found))
    return groups


def fix_sides(study: Study, held_out: Mapping[str, bool]) -> None:
    """Save the side of each named image that had none, for all readers and for good."""
    for name, side in held_out.items():
        if not _sides(study.works_on(name)):
            with suppress(UserError):  # an image that cannot be read is not used either
                study.record(study.identify(name), Side(held_out=side))
    study.save()


def _sides(works: Sequence[Work]) -> set[bool]:
    lessons = {lesson.held_out for work in works for lesson in work.all(Lesson)}
    return lessons | {side.held_out for work in works for side in work.all(Side)}


def _fingerprints(works: Sequence[Work]) -> dict[Work, bytes]:
    found: dict[str, bytes] = {}
    for journal in {work.journal for work in works}:
        found |= journal.blobs(w.sighting.fingerprint for w in works if w.journal is journal)
    return {
        w: found.get(w.sighting.fingerprint) or w.journal.blob(w.sighting.fingerprint)
        for w in works
    }


def _inherit(cases: Sequence[Case], groups: Sequence[Sequence[int]]) -> list[Case]:
    """The cases, each with the side that its group is on."""
    result = list(cases)
    for group in groups:
        sides = {cases[index].was_held_out for index in group} - {None}
        for index in group if sides else ():
            barred = cases[index].barred or (True in sides and cases[index].was_held_out is False)
            result[index] = replace(cases[index], was_held_out=True in sides, barred=barred)
    return result


def _linked(cases: Sequence[Case]) -> list[list[int]]:
    keys: list[list[Hashable]] = [list(case.groups) for case in cases]
    pictured = [index for index, case in enumerate(cases) if case.fingerprint]
    prints = [cases[index].fingerprint for index in pictured]
    for a, b in near_duplicates(prints, prints):
        keys[pictured[a]].append(b)
        keys[pictured[b]].append(b)
    return linked(keys)


def _shuffled(key: str) -> bytes:
    return hashlib.sha256(os.fsencode(key)).digest()
