"""Which outlines an export or a fine-tune takes."""

from dataclasses import dataclass

from dermotrace.core.geometry.consensus import majority
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take


@dataclass(frozen=True)
class Chosen:
    """One image with its outline's revision, or for a majority with each reader's."""

    name: str
    sources: tuple[tuple[Work, Revision], ...]

    @property
    def work(self) -> Work:
        return self.sources[0][0]

    @property
    def revision(self) -> Revision:
        return self.sources[0][1]

    def outline(self) -> Outline:
        outlines = [work.draft(revision).outline for work, revision in self.sources]
        return outlines[0] if len(outlines) == 1 else majority(outlines)


def select(
    study: Study, take: Take = Take.ACCEPTED, reader: str | None = None, *, edited: bool = False
) -> list[Chosen]:
    """With `edited`, also the outlines that were corrected but not accepted."""
    states = (State.ACCEPTED, State.EDITED) if edited else (State.ACCEPTED,)
    chosen = []
    for name in study.names:
        works = study.works_on(name) if take == Take.MAJORITY else [study.work(name, reader)]
        sources = tuple((w, w.latest) for w in works if w and w.latest and w.state in states)
        if sources and (take != Take.APPROVED or is_approved(study, name, sources[0][1])):
            chosen.append(Chosen(name, sources))
    return chosen


def is_approved(study: Study, name: str, revision: Revision) -> bool:
    verdicts = study.verdicts(name, revision).values()
    return bool(verdicts) and all(verdict.approved for verdict in verdicts)


def unaccepted(study: Study, reader: str | None = None) -> list[str]:
    """The images that were corrected but not accepted."""
    return [name for name, work in dict(study.works(reader)).items() if work.state == State.EDITED]
