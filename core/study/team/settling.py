"""Making the readers' consensus final, on the images on which they agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from dermotrace.core.batch import each
from dermotrace.core.geometry.overlap import dice_of
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Revision, Settlement, State
from dermotrace.core.study.final import final_of
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.study import Study
from dermotrace.core.study.team.progress import is_sent_back
from dermotrace.core.study.worklists import worklists_of


@dataclass(frozen=True)
class Candidate:
    """An image that could be settled. `dice` is the lowest between any two of its readers."""

    identity: Identity
    revisions: tuple[str, ...]
    dice: float


def find_candidates(
    study: Study, problems: list[str], progress: Progress = quietly
) -> list[Candidate]:
    """The images with no final outline that two or more readers, and all assigned, have accepted.

    One that a reader has flagged or excluded, or that was sent back, needs an adjudicator.
    """

    def compared(name: str) -> Candidate:
        identity, readings = study.identify(name), _readings(study, name)
        outlines = [work.draft(revision).outline for work, revision in readings]
        dice = min((dice_of(*pair) for pair in combinations(outlines, 2)), default=0)
        return Candidate(identity, tuple(revision.uid for _, revision in readings), dice)

    names = [name for name in study.names if _readings(study, name)]
    return [candidate for _, candidate in each(names, compared, problems, progress)]


def settle(session: ReadingSession, candidates: Sequence[Candidate], dice: float) -> int:
    """Settle, in one step, the unchanged candidates that reach `dice`. Returns how many."""
    records = [
        (candidate.identity, Settlement(revisions=candidate.revisions, dice=dice))
        for candidate in candidates
        if candidate.dice >= dice
        and (readings := _readings(session.study, candidate.identity.name))
        and candidate.revisions == tuple(revision.uid for _, revision in readings)
    ]
    session.add("Settle by consensus", records)
    return len(records)


def _readings(study: Study, name: str) -> list[tuple[Work, Revision]]:
    """Each reader's accepted outline, or nothing if the image cannot be settled."""
    works = [work for work in study.works_on(name) if not work.only_corrects]
    works.sort(key=lambda work: work.journal.reader)
    readings = [(work, work.accepted) for work in works if work.accepted]
    if len(readings) < 2 or final_of(study, name):
        return []
    assigned = [study.work(name, reader) for reader in worklists_of(study).readers_of(name)]
    is_open = not all(work and work.accepted for work in assigned)
    is_disputed = any(
        work.state in (State.FLAGGED, State.EXCLUDED) or is_sent_back(study, name, work)
        for work in works
    )
    return [] if is_open or is_disputed else readings
