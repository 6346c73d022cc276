"""Outlines that other tools saved become a reader's accepted outlines."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.editing.draft import Draft
from dermotrace.core.formats.importing.plan import Choice, Plan, Taken
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.history import IMPORT
from dermotrace.core.storage.records import Origin, Revision, State
from dermotrace.core.study.revising import Standing, revise, standing_of
from dermotrace.core.study.study import Study

SAVE_EVERY = 100


@dataclass
class Imported:
    """`kept` are the images on which a reader's own work was left as it is.

    `problems` kept an outline out, and `notes` name whatever else was passed over.
    """

    count: int = 0
    readers: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def import_outlines(
    study: Study,
    source: Path,
    *,
    lesion: Collection[str] = (),
    as_readers: bool = False,
    replace: bool = False,
    progress: Progress = quietly,
) -> Imported:
    """Read a folder or one file, and take its outlines. See `Plan.choose` and `take`."""
    choice = Plan.read(study, source, progress).choose(lesion, as_readers=as_readers)
    return take(study, choice, replace=replace, progress=progress)


def take(
    study: Study, choice: Choice, *, replace: bool = False, progress: Progress = quietly
) -> Imported:
    """Store the chosen outlines. Even with `replace`, earlier work stays in the history."""
    result = Imported(problems=list(choice.problems), notes=list(choice.notes))
    by_reader = defaultdict(list)
    for taken in choice.taken:
        by_reader[taken.reader or study.reader].append(taken)
    for reader, outlines in by_reader.items():
        own = study if reader == study.reader else Study.settled(study.folder, reader)
        result.readers.append(own.reader)
        try:
            for taken in outlines:
                progress(result.count + len(result.kept), len(choice.taken))
                if _store(own, taken, replace):
                    result.count += 1
                else:
                    result.kept.append(taken.name)
                if result.count % SAVE_EVERY == 0:
                    own.save()
        finally:
            own.save()
    return result


def _store(study: Study, taken: Taken, replace: bool) -> bool:
    work = study.work(taken.name)
    worked = work and work.latest and work.state != State.NEW and work.latest.tool != IMPORT
    if worked and not replace:
        return False
    draft = Draft(taken.outline())
    origin = Origin.MODEL if taken.entry.regions.by_model else Origin.IMPORTED
    if standing_of(work) != Standing(State.ACCEPTED, draft):
        revision = Revision(tool=IMPORT, state=State.ACCEPTED, draft="", origin=origin)
        revise(study, taken.entry.identity, revision, draft)
    return True
