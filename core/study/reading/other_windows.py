"""Telling a session's own revisions from those that the same reader makes in another window."""

from dataclasses import replace

from dermotrace.core.storage.history import IMPORT, Work
from dermotrace.core.storage.records import Revision, State, renewed
from dermotrace.core.study.study import Study


class OwnRevisions:
    """The revisions that one session has written."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._own: set[str] = set()

    def add(self, work: Work) -> None:
        """Note that the latest revision of `work` has just been written."""
        self._own.add(work.all(Revision)[-1].uid)

    def still_holds(self, name: str, revision: Revision) -> bool:
        """Whether the image has the outlines and the state that this revision gave it."""
        work = self._study.work(name)
        return bool(work and work.latest and work.latest.outcome == revision.outcome)

    def is_latest(self, name: str) -> bool:
        work = self._study.work(name)
        return bool(work and work.latest and work.latest.uid in self._own)


def restore_corrections(study: Study) -> list[str]:
    """Bring back each of the reader's corrections that was replaced unseen, with nothing drawn.

    That happens when Enter is pressed on a proposal that has been corrected in another window or
    on another computer. It depends only on the records, so whichever program first has both mends
    it. Where both drew, or the image was excluded, it stays in `Study.conflicts` for the reader to
    decide. Returns a sentence about each correction that came back.
    """
    messages = []
    for name in study.conflicts:
        work = study.work(name)
        if not (work and (latest := work.latest)) or latest.state == State.EXCLUDED:
            continue
        drawn = [rival for rival in work.rivals if _drew_unseen(work, rival, latest)]
        if len(drawn) == 1 and not _drew_unseen(work, latest, drawn[0]):
            heads = tuple(head.uid for head in work.heads)
            restored = replace(renewed(drawn[0]), tool="Restore", gesture=False, seconds=0.0)
            study.add_to(work.key, replace(restored, follows=heads))
            messages.append(
                f"{name} had been corrected in another window or on another computer. That is kept."
            )
    return messages


def _drew_unseen(work: Work, head: Revision, other: Revision) -> bool:
    """Whether `head` has an outline of its own making that the writer of `other` did not see."""
    unseen = _ancestry(work, head) - _ancestry(work, other)
    drew = any(r.gesture or r.tool == IMPORT for r in work.all(Revision) if r.uid in unseen)
    return drew and (head.draft not in ("", other.draft) or head.labels != other.labels)


def _ancestry(work: Work, head: Revision) -> set[str]:
    uids = {head.uid}
    for revision in reversed(work.all(Revision)):
        if revision.uid in uids:
            uids.update(revision.follows)
    return uids
