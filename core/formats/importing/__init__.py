"""Outlines that other tools saved become a reader's accepted outlines."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from dataclasses import replace as changed
from pathlib import Path

from dermotrace.core.editing.draft import Draft
from dermotrace.core.formats.importing.plan import Choice, Plan, Taken
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.history import IMPORT, UNDO_IMPORT
from dermotrace.core.storage.records import Origin, Revision, State
from dermotrace.core.study.labels import Marking, label_called, labels_of, new_labels
from dermotrace.core.study.reading.steps import Entry, Step
from dermotrace.core.study.revising import Standing, revise, standing_of
from dermotrace.core.study.study import Study

SAVE_EVERY = 100
IMPORT_LABELS = "Import labels"


@dataclass
class Imported:
    """`kept` are the images on which a reader's own work was left as it is.

    `problems` kept an outline out, and `notes` name whatever else was passed over. `step` is
    what was done to the study's own reader's work, for `ReadingSession.adopt`.
    """

    count: int = 0
    readers: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    @property
    def step(self) -> Step:
        return Step(IMPORT, self.entries)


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
    by_reader, (keys, added) = defaultdict(list), _label_keys(study, choice)
    for taken in choice.taken:
        by_reader[taken.reader or study.reader].append(taken)
    if by_reader.keys() == {study.reader}:
        result.entries += added
    for reader, outlines in by_reader.items():
        own = study if reader == study.reader else Study.settled(study.folder, reader)
        result.readers.append(own.reader)
        try:
            for taken in outlines:
                progress(result.count + len(result.kept), len(choice.taken))
                if _store(own, taken, keys, replace, result.entries if own is study else []):
                    result.count += 1
                else:
                    result.kept.append(taken.name)
                if result.count % SAVE_EVERY == 0:
                    own.save()
        finally:
            own.save()
    return result


def _label_keys(study: Study, choice: Choice) -> tuple[dict[str, str], list[Entry]]:
    """The study's key for each label that is taken, and the adding of those that it lacked."""
    names = list(dict.fromkeys(name for taken in choice.taken for name in taken.others))
    present = labels_of(study)
    added = new_labels(present, [name for name in names if not label_called(present, name)])
    for label in added:
        study.add(label)
    study.save()
    keys = {n: known.key for n in names if (known := label_called([*present, *added], n))}
    return keys, [Entry(None, label, changed(label, withdrawn=True)) for label in added]


def _store(
    study: Study, taken: Taken, keys: dict[str, str], replace: bool, entries: list[Entry]
) -> bool:
    """Returns false if the reader's own work stays instead. Labels that the file lacks stay too."""
    work, identity = study.work(taken.name), taken.entry.identity
    own = [r for r in (work.all(Revision) if work else ()) if r.tool != IMPORT_LABELS]
    keeps = own and own[-1].state != State.NEW and own[-1].tool != IMPORT and not replace
    if keeps and not taken.entry.is_attribute:
        return False
    before = standing_of(work)
    given = {keys[name]: Marking.of(Draft(outline)) for name, outline in taken.labels().items()}
    labels = {**given, **before.labels} if keeps else {**before.labels, **given}
    if taken.entry.is_attribute:
        state = State.EDITED if before.state == State.NEW else before.state
        after = Standing(state, before.draft, before.based_on, labels)
        tool, origin = IMPORT_LABELS, own[-1].origin if own else ""
    else:
        after = Standing(State.ACCEPTED, Draft(taken.outline()), "", labels)
        tool, origin = IMPORT, Origin.MODEL if taken.entry.regions.by_model else Origin.IMPORTED
    if after != before:
        revision = Revision(
            tool=tool, state=after.state, draft="", origin=origin, based_on=after.based_on
        )
        earlier = work.latest if work else None
        written = revise(study, identity, revision, after.draft, labels=labels).all(Revision)[-1]
        entries.append(Entry(identity, written, _undoing(written, earlier)))
    return given.items() <= labels.items()


def _undoing(imported: Revision, earlier: Revision | None) -> Revision:
    """It names the earlier outlines' blobs, so that undo holds no outline in memory."""
    earlier = earlier or Revision(tool="", state=State.NEW, draft="")
    tool = UNDO_IMPORT if imported.tool == IMPORT else "Undo"
    return changed(earlier, tool=tool, gesture=False, seconds=0.0)
