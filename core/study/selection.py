"""Which outlines an export or a fine-tune takes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.consensus import majority, staple
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.file_names import canonical
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Origin, Revision, State
from dermotrace.core.study.final import Final, final_of
from dermotrace.core.study.identity import Stamp, stamp_of
from dermotrace.core.study.labels import markings_of
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take

CONSENSUS = {Take.MAJORITY: majority, Take.STAPLE: staple}


@dataclass(frozen=True)
class Chosen:
    """One image with its outline's revision, or with each reader's and how to `combine` them.

    `final` says how it became the study's final outline, if it was taken as that.
    """

    name: str
    sources: tuple[tuple[Work, Revision], ...]
    stamp: Stamp | None = None
    combine: Callable[[Sequence[Outline]], Outline] = majority
    final: Final | None = None

    @classmethod
    def final_one(cls, study: Study, name: str) -> "Chosen | None":
        return cls(name, final.sources, final=final) if (final := final_of(study, name)) else None

    @property
    def work(self) -> Work:
        return self.sources[0][0]

    @property
    def revision(self) -> Revision:
        return self.sources[0][1]

    @property
    def by_model(self) -> bool:
        """Whether it is a model's imported mask, which no reader has accepted or corrected."""
        return all(revision.origin == Origin.MODEL for _, revision in self.sources)

    def outline(self) -> Outline:
        outlines = [work.draft(revision).outline for work, revision in self.sources]
        combined = self.combine(outlines) if outlines[1:] else outlines[0]
        if combined.is_empty and 2 * sum(not one.is_empty for one in outlines) >= len(outlines):
            raise UserError(
                f"The readers of {self.name} do not agree on any lesion, nor that there is none. "
                "It needs a second reading."
            )
        return combined

    @property
    def label_keys(self) -> list[str]:
        """The labels that were looked for."""
        return sorted({key for _, revision in self.sources for key, _ in revision.labels})

    def labels(self) -> dict[str, Outline]:
        """Each label's outline, empty if it is absent. Only those who looked for it vote."""
        opinions = defaultdict(list)
        for work, revision in self.sources:
            for key, marking in markings_of(work, revision).items():
                opinions[key].append(marking.draft.outline)
        return {
            key: self.combine(own) if own[1:] else own[0] for key, own in sorted(opinions.items())
        }


def select(
    study: Study, take: Take = Take.ACCEPTED, reader: str | None = None, *, edited: bool = False
) -> list[Chosen]:
    """The outlines to take, by image. `edited` adds those that were corrected but not accepted.

    A consensus leaves out an image unless more readers outlined it than excluded it. A model's
    imported mask has no vote beside a person's outline, nor has an adjudicator's correction beside
    those of several readers.
    """
    if take == Take.FINAL:
        return [item for name in study.names if (item := Chosen.final_one(study, name))]
    combine = CONSENSUS.get(take)
    states = (State.ACCEPTED, State.EDITED) if edited else (State.ACCEPTED,)
    chosen = []
    for name in study.names:
        works = study.works_on(name) if combine else [study.work(name, reader)]
        sources = tuple(
            (w, w.latest) for w in works if w and w.latest and w.latest.draft and w.state in states
        )
        sources = tuple(s for s in sources if s[1].origin != Origin.MODEL) or sources
        if len(readers := tuple(s for s in sources if not s[0].only_corrects)) > 1:
            sources = readers
        if len(sources) <= sum(work.state == State.EXCLUDED for work in works if work):
            continue
        if take != Take.APPROVED or is_approved(study, name, sources[0][1]):
            chosen.append(Chosen(name, sources, combine=combine or majority))
    return chosen


def verified(
    study: Study, chosen: Sequence[Chosen], problems: list[str], progress: Progress = quietly
) -> list[Chosen]:
    """The outlines whose picture is there, checked against the files' bytes, with their `stamp`.

    An outline whose picture is now under another name takes that name. The others are named in
    `problems`.
    """

    def look_at(names: Iterable[str]) -> dict[str, Stamp]:
        looks = each(list(names), study.look, problems, progress)
        return {name: identity.stamp for name, identity in looks}

    def place(item: Chosen) -> str | None:
        for name in (item.name, study.name_of(item.work.key) or ""):
            if all(work in study.works_on(name) for work, _ in item.sources):
                return name
        return None

    stamps = look_at(item.name for item in chosen)
    if any(place(item) != item.name for item in chosen):
        study.refresh()
        study.settle(progress)
        stamps |= look_at(
            {name for item in chosen if (name := place(item))} - {item.name for item in chosen}
        )
    sound = []
    for item in chosen:
        if (name := place(item)) in stamps:
            sound.append(replace(item, name=name, stamp=stamps[name]))
        elif item.name in stamps:
            problems.append(f"{item.name} is no longer the picture that was outlined.")
    return sound


def unreadable(study: Study, readers: Collection[str], problems: list[str]) -> list[Chosen]:
    """These readers' accepted outlines whose file is still there, but has been damaged since."""
    names, found = {canonical(name): name for name in study.names}, {}
    for work in study.missing:
        name = names.get(study.last_name_of(work))
        if name and name not in found and work.accepted and work.journal.reader in readers:
            try:
                study.identify(name)
            except UserError as error:
                problems.append(str(error))
                found[name] = Chosen(name, ((work, work.accepted),))
    return list(found.values())


def check_untouched(study: Study, item: Chosen) -> None:
    """Raise if the file has changed since `verified` looked at it. Call it after reading it."""
    if stamp_of(study.folder / item.name) != item.stamp:
        raise UserError(f"{item.name} was changed while it was being read.")


def is_approved(study: Study, name: str, revision: Revision) -> bool:
    verdicts = study.verdicts(name, revision).values()
    return bool(verdicts) and all(verdict.approved for verdict in verdicts)


def unaccepted(study: Study, reader: str | None = None) -> list[str]:
    """The images that were corrected but not accepted."""
    return [name for name, work in dict(study.works(reader)).items() if work.state == State.EDITED]
