"""Telling a session's own revisions from those that the same reader makes in another window."""

from dataclasses import replace

from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Revision
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading.steps import renewed
from dermotrace.core.study.study import Study


class OwnRevisions:
    """The revisions that one session has written, and those that it knew of at the time."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._own: set[str] = set()
        self._known: set[str] = set()
        self._identities: dict[str, Identity] = {}

    def add(self, identity: Identity, work: Work) -> None:
        """Note that the latest revision of `work` has just been written."""
        history = work.all(Revision)
        self._own.add(history[-1].uid)
        self._known.update(revision.uid for revision in history)
        self._identities[identity.name] = identity

    def is_latest(self, name: str) -> bool:
        work = self._study.work(name)
        return bool(work and work.latest and work.latest.uid in self._own)

    def reconcile(self) -> list[str]:
        """Find the images on which this session superseded an outline that it had not seen.

        If it drew nothing there itself, as when Enter was pressed on a stale proposal, the other
        outline comes back. Returns a sentence for the reader about each image.
        """
        messages = []
        for name, identity in self._identities.items():
            if not (self.is_latest(name) and (work := self._study.work(name))):
                continue
            history = work.all(Revision)
            unseen = [revision for revision in history if revision.uid not in self._known]
            self._known.update(revision.uid for revision in unseen)
            if not unseen or unseen[-1].draft in ("", history[-1].draft):
                continue
            since = history[history.index(unseen[0]) :]
            if any(revision.gesture and revision.uid in self._own for revision in since):
                messages.append(f"{name} was also corrected in another window. History has both.")
            else:
                restored = replace(renewed(unseen[-1]), tool="Restore", gesture=False, seconds=0.0)
                self._study.record(identity, restored)
                messages.append(f"{name} had been corrected in another window. That is kept.")
        return messages
