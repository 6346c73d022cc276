"""How far each reader has come, and the study as a whole."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from dermotrace.core.storage.history import Work
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import Judgement, State
from dermotrace.core.study.final import Source, finals_of, judged_images
from dermotrace.core.study.study import Study
from dermotrace.core.study.worklists import worklists_of

TEAM_COLUMNS = ("Reader", "Images", "Accepted", "Excluded", "Flagged", "To do", "Sent back")


class Counts(NamedTuple):
    """Numbers of images. `assigned` is None if the work has not been divided.

    `sent_back` and `final` are None for a blind reader, who could tell from them how their own
    outlines have fared.
    """

    images: int
    assigned: int | None
    excluded: int
    read: int
    read_by_several: int
    sent_back: int | None
    final: Counter[Source] | None


def team_progress(study: Study) -> list[list[str]]:
    """A row of `TEAM_COLUMNS` for each reader. A repeat counts like any other image.

    Those who have only judged the work of others are not readers.
    """
    worklists, judged, rows = worklists_of(study), judged_images(study), []
    team = {reader_key(reader): reader for reader in [*study.readers, *worklists.lists]}
    for reader in sorted(team.values(), key=str.casefold):
        own = dict(study.works(reader))
        read = [name for name, work in own.items() if work.latest and not work.only_corrects]
        if (names := worklists.of(reader)) is None:
            if not read and len(team) > 1:
                continue
            names = read if worklists else study.names
        works = {name: own.get(name) or study.work(name, reader) for name in names}
        states = Counter(work.state if work else State.NEW for work in works.values())
        counts = (
            len(names),
            *(states[state] for state in (State.ACCEPTED, State.EXCLUDED, State.FLAGGED)),
            states[State.NEW] + states[State.EDITED],
            sum(is_sent_back(study, name, work) for name in judged if (work := works.get(name))),
        )
        rows.append([reader + " (has left)" * (reader in worklists.left), *map(str, counts)])
    return rows


def study_counts(study: Study, *, blind: bool) -> Counts:
    """How many images have reached each stage. One that `is_left_out` is not counted as read."""
    worklists, finals, names = worklists_of(study), finals_of(study), study.names
    everyones = ((name, study.works_on(name)) for name in names)
    kept = {name: works for name, works in everyones if not is_left_out(works)}
    readings = [len([work for work in works if work.reading]) for works in kept.values()]
    unsettled = (name for name in judged_images(study) if name not in finals)
    sent_back = sum(
        any(is_sent_back(study, n, work) for work in kept.get(n, ())) for n in unsettled
    )
    return Counts(
        len(names),
        sum(bool(worklists.readers_of(name)) for name in names) if worklists else None,
        len(names) - len(kept),
        sum(count > 0 for count in readings),
        sum(count > 1 for count in readings),
        None if blind else sent_back,
        None if blind else Counter(final.source for final in finals.values()),
    )


def is_left_out(works: Iterable[Work]) -> bool:
    """Whether as many of an image's readers excluded it as accepted an outline, or more."""
    states = [work.state for work in works]
    return states.count(State.EXCLUDED) >= max(states.count(State.ACCEPTED), 1)


def is_sent_back(study: Study, name: str, work: Work) -> bool:
    verdicts = study.verdicts(name, work.latest).values()
    return any(verdict.judgement == Judgement.SENT_BACK for verdict in verdicts)
