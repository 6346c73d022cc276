"""What an import would do: read and checked, but not yet part of the study."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import shapely

from dermotrace.core.batch import each
from dermotrace.core.editing.draft import Draft
from dermotrace.core.errors import UserError
from dermotrace.core.formats.found import Regions, Target
from dermotrace.core.formats.importing.matching import Match, Matching
from dermotrace.core.formats.importing.sources import SUPPORTED, Sources
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.lesion_label import is_lesion, label_key, lesion_among, quoted
from dermotrace.core.images.mask_background import check_way_up
from dermotrace.core.images.masks import check_fit, scale_mask
from dermotrace.core.images.read import is_turned, reading
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.labels.catalogue import checked_name, slug
from dermotrace.core.study.study import Study
from dermotrace.core.wording import counted


@dataclass(frozen=True, eq=False)
class Entry:
    """One file's labels on one image. Their outlines are `packed`, as there may be thousands."""

    match: Match
    identity: Identity
    regions: Regions
    packed: dict[str, bytes]
    annotator: str = ""

    @property
    def labels(self) -> list[str]:
        return list(self.packed | self.regions.flaws)

    @property
    def is_attribute(self) -> bool:
        return self.match.found.attribute

    def outline(self, labels: Sequence[str]) -> Outline:
        """These labels together, at the image's size."""
        parts = [Draft.from_bytes(self.packed[label]).outline for label in labels]
        if len(parts) == 1:
            return parts[0]
        whole = shapely.union_all([part.shape for part in parts])
        return Outline.empty(self.identity.header.size).with_shape(whole)


@dataclass(frozen=True)
class Taken:
    """An entry, and those of its labels that are the lesion. `reader` is "" for the study's own.

    `others` are the image's other labels, each with its entry. If the entry is an attribute's,
    there are only those, and the lesion is left as it is.
    """

    entry: Entry
    lesion: list[str]
    reader: str
    others: dict[str, Entry] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.entry.match.image

    def outline(self) -> Outline:
        return self.entry.outline(self.lesion)

    def labels(self) -> dict[str, Outline]:
        return {label: entry.outline([label]) for label, entry in self.others.items()}


@dataclass
class Choice:
    """`problems` kept an outline out; `notes` name what was passed over beside those taken."""

    taken: list[Taken] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)
    """The labels among which the user has to choose the lesion."""


@dataclass
class Plan:
    entries: list[Entry]
    problems: list[str]
    notes: list[str]

    @classmethod
    def read(cls, study: Study, source: Path, progress: Progress = quietly) -> "Plan":
        """From a folder or one file. Nothing is stored."""
        sources = Sources(study, source, progress)
        if not sources.found and not sources.problems:
            raise UserError(" ".join([f"{source} holds no {SUPPORTED}.", *sources.notes]))
        matching = Matching(study, sources)
        problems = sources.problems + matching.problems
        order = {name: place for place, name in enumerate(study.names)}
        matches = sorted(matching.matches, key=lambda match: order[match.image])
        entries = [e for _, e in each(matches, lambda m: _load(study, m), problems, progress)]
        study.index.flush()
        common = set.intersection(*(set(e.match.marks) for e in entries)) if entries else set()
        named = [
            replace(e, annotator=" ".join(mark for mark in e.match.marks if mark not in common))
            for e in entries
        ]
        return cls(named, list(dict.fromkeys(problems)), sources.notes)

    @property
    def annotators(self) -> list[str]:
        """Who drew the outlines, if some image has more than one person's."""
        drawn = defaultdict(set)
        for entry in self.entries:
            drawn[entry.match.image, *(entry.labels if entry.is_attribute else ())].add(
                entry.annotator
            )
        several = any(len(names) > 1 for names in drawn.values())
        return sorted({e.annotator for e in self.entries if e.annotator}) if several else []

    def choose(self, lesion: Collection[str] = (), *, as_readers: bool = False) -> Choice:
        """The outlines to take, given the labels that are the `lesion` where that is unclear."""
        choice = Choice(problems=list(self.problems), notes=list(self.notes))
        rivals = defaultdict(list)
        for entry, labels in self._lesions(lesion, choice):
            reader = entry.annotator if as_readers else ""
            rivals[entry.match.image, reader].append(Taken(entry, labels, reader))
        for entry in self.entries:
            if entry.is_attribute:
                reader = entry.annotator if as_readers else ""
                rivals[entry.match.image, reader].append(Taken(entry, [], reader))
        for found in rivals.values():
            first, *others = [taken for taken in found if not taken.entry.is_attribute] or found[:1]
            other = next((t for t in others if not _alike(t.outline(), first.outline())), None)
            if other:
                choice.problems.append(_rivalry(first, other))
                continue
            labelled = replace(first, others=_other_labels(found, choice))
            choice.taken += [labelled] if labelled.others or not first.entry.is_attribute else []
            choice.notes += _notes_on(first)
            choice.notes += [
                f"{twin.entry.match.file} repeats the outline of {first.name}." for twin in others
            ]
        return choice

    def _lesions(self, wanted: Collection[str], choice: Choice) -> list[tuple[Entry, list[str]]]:
        in_file: dict[Path, dict[str, None]] = defaultdict(dict)
        for entry in self.entries:
            in_file[entry.match.found.path] |= dict.fromkeys(entry.labels)
        # A ruler that stands beside the lesion in one file is no lesion where it stands alone.
        beside = {
            label_key(label)
            for entry in self.entries
            if len(entry.labels) > 1 and not entry.regions.numbered
            for label in entry.labels
        }
        asked, found, unclear = set(map(label_key, wanted)), [], defaultdict(list)
        for entry in (entry for entry in self.entries if not entry.is_attribute):
            regions, file = entry.regions, entry.match.file
            chosen = lesion_among(
                in_file[entry.match.found.path],
                wanted,
                numbered=regions.numbered,
                declared=regions.declared,
            )
            labels = [
                label
                for label in entry.labels
                if label in chosen
                if is_lesion(label) or label_key(label) in asked or label_key(label) not in beside
            ] or [label for label in entry.labels if is_lesion(label)]
            if entry.labels and not labels:
                unclear[tuple(entry.labels), file if entry.match.found.image else ""].append(entry)
            elif flawed := next((label for label in labels if label in regions.flaws), None):
                choice.problems.append(
                    f"{file} gives no outline of “{flawed}” for {entry.match.image}: "
                    f"{_sentence(regions.flaws[flawed])}"
                )
            else:
                found.append((entry, labels))
        choice.problems += [_question(entries) for entries in unclear.values()]
        choice.unclear = list(dict.fromkeys(label for labels, _ in unclear for label in labels))
        return found


def _load(study: Study, match: Match) -> Entry:
    identity = study.identify(match.image)
    size, packed = identity.header.size, {}
    with reading(match.found.path, f"{match.file}, for {match.image},"):
        regions = match.found.load(Target(image := study.folder / match.image, size))
        lesion = lesion_among(regions.outlines) if is_turned(image) else []
        for label, outline in regions.outlines.items():
            subject = f"The image in {match.file}" if match.found.image else match.file
            check_fit(outline.size, size, subject, match.image)
            if outline.size != size:
                outline = Outline.from_mask(scale_mask(outline.to_mask(), size))
            if label in lesion:
                check_way_up(outline.to_mask(), image)
            packed[label] = Draft(outline).to_bytes()
    return Entry(match, identity, replace(regions, outlines={}), packed)


def _other_labels(found: Sequence[Taken], choice: Choice) -> dict[str, Entry]:
    """All but the lesion in one image's entries. Where two differ on a label, neither is taken."""
    claims = defaultdict(list)
    for taken in found:
        entry = taken.entry
        for label in (label for label in entry.packed if label not in taken.lesion):
            try:
                claims[slug(checked_name(label))].append((label, entry))
            except UserError as error:
                choice.notes.append(
                    f"In {entry.match.file}, for {taken.name}, {quoted([label])} was passed over. "
                    f"{error}"
                )
    labels = {}
    for (label, entry), *rest in claims.values():
        if rival := next(
            (e for n, e in rest if not _alike(e.outline([n]), entry.outline([label]))), None
        ):
            choice.problems.append(
                f"{entry.match.file} and {rival.match.file} differ on {quoted([label])} in "
                f"{entry.match.image}, so neither was taken. Remove one."
            )
        else:
            labels[label] = entry
    return labels


def _alike(first: Outline, second: Outline) -> bool:
    return first == second or np.array_equal(first.to_mask(), second.to_mask())


def _sentence(cause: str) -> str:
    return cause if cause.endswith("?") else f"{cause}."


def _question(entries: list[Entry]) -> str:
    match, labels = entries[0].match, entries[0].labels
    places = [entry.match.image if match.found.image else entry.match.file for entry in entries]
    subject = f"In {match.file}, {', '.join(places)}" if match.found.image else ", ".join(places)
    marks = f"{subject} {'has' if len(places) == 1 else 'have'} {quoted(labels)}"
    doubt = "it is unclear which is the lesion" if labels[1:] else "that may not be the lesion"
    return f"{marks}, and {doubt}. Choose the lesion's label."


def _rivalry(first: Taken, second: Taken) -> str:
    one, other = first.entry, second.entry
    both = f"{one.match.file} and {other.match.file} are both"
    if one.match.file == other.match.file:
        both = f"Two entries in {one.match.file} are"
    way_out = "Remove one" + (", or import them as readers" * (one.annotator != other.annotator))
    return f"{both} for the same image, {first.name}, and differ, so neither was taken. {way_out}."


def _notes_on(taken: Taken) -> list[str]:
    entry = taken.entry
    notes = list(entry.regions.notes)
    for label, flaw in entry.regions.flaws.items():
        notes.append(f"{quoted([label])} was passed over: {flaw.removesuffix('?')}")
    if entry.regions.numbered and taken.lesion[1:]:
        parts = counted(len(taken.lesion), "numbered part")
        notes.append(f"its {parts} were taken together as the lesion")
    return [f"In {entry.match.file}, for {taken.name}, {note}." for note in notes]
