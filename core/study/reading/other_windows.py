"""Telling a session's own revisions from those that the same reader makes in another window."""

from dataclasses import replace

from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Revision
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading.steps import renewed
from dermotrace.core.study.study import Study


class OwnRevisions:
    """The revisions that one session has written."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._own: set[str] = set()
        self._identities: dict[str, Identity] = {}

    def add(self, identity: Identity, work: Work) -> None:
        """Note that the latest revision of `work` has just been written."""
        self._own.add(work.all(Revision)[-1].uid)
        self._identities[identity.name] = identity

    def is_latest(self, name: str) -> bool:
        work = self._study.work(name)
        return bool(work and work.latest and work.latest.uid in self._own)

    def reconcile(self) -> list[str]:
        """Bring back each correction that this session superseded unseen, and drew nothing over.

        That happens when Enter is pressed on a proposal that another window has just corrected.
        Where both drew, the image stays in `Study.conflicts` for the reader to decide. Returns a
        sentence about each correction that came back.
        """
        messages = []
        for name, identity in self._identities.items():
            work = self._study.work(name)
            if not (work and (latest := work.latest) and latest.uid in self._own):
                continue
            drawn = [rival for rival in work.rivals if _drew_unseen(work, rival, latest)]
            if len(drawn) == 1 and not _drew_unseen(work, latest, drawn[0]):
                restored = replace(renewed(drawn[0]), tool="Restore", gesture=False, seconds=0.0)
                self._study.record(identity, restored)
                messages.append(f"{name} had been corrected in another window. That is kept.")
        return messages


def _drew_unseen(work: Work, head: Revision, other: Revision) -> bool:
    """Whether `head` has an outline of its own making that the writer of `other` did not see."""
    unseen = _ancestry(work, head) - _ancestry(work, other)
    drew = any(revision.gesture for revision in work.all(Revision) if revision.uid in unseen)
    return drew and (head.draft not in ("", other.draft) or head.labels != other.labels)


def _ancestry(work: Work, head: Revision) -> set[str]:
    uids = {head.uid}
    for revision in reversed(work.all(Revision)):
        if revision.uid in uids:
            uids.update(revision.follows)
    return uids
