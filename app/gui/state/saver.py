"""Saving in the background, and saying truthfully how that is going."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.study.reading import ReadingSession

RETRY_MS = 5000
OVERDUE_MS = 2000
"""Work that a share has not taken by then is copied to this computer, in case it never does."""
PATIENCE_SECONDS = 0.5


class Saver(QObject):
    """It looks after every session with unsaved work, not just the open one.

    `typing` says that there is text on the screen that has not been handed over yet.
    """

    changed = Signal()

    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self.failure = ""
        self.typing = False
        self._lane, self._retry_lane = workers.lane("save"), workers.lane("retry")
        self._sessions: list[ReadingSession] = []
        self._retry = QTimer(self, singleShot=True, interval=RETRY_MS)
        self._retry.timeout.connect(self.retry)
        self._spare_lane = workers.lane("keep safe")
        self._overdue = QTimer(self, singleShot=True, interval=OVERDUE_MS)
        self._overdue.timeout.connect(lambda: self._spare_lane.submit(self.keep_safe, key="keep"))

    @property
    def saved(self) -> bool:
        return not (self.typing or self._has_unsaved)

    def save(self, session: ReadingSession) -> None:
        """Save this session. Earlier ones wait for a retry, as their share may hang."""
        others = [other for other in self._sessions if other.unsaved and other is not session]
        self._sessions = [*others, session]
        self.changed.emit()
        save = partial(_try_each, ReadingSession.save, [session])
        self._lane.submit(save, self._finished, key=session)
        if not self._overdue.isActive():
            self._overdue.start()
        if others and not self._retry.isActive():
            self._retry.start()

    def retry(self) -> None:
        self._retry_lane.submit(self.save_now, self._finished, key="retry")

    def save_now(self) -> NotSaved | None:
        """Save in the calling thread. Returns the worst failure, if there was any."""
        return _try_each(ReadingSession.save, self._sessions)

    def secure(self) -> NotSaved | None:
        """Wait a moment for the save that was asked for, and then `keep_safe` whatever is left."""
        self._lane.wait_for_rest(PATIENCE_SECONDS)
        return self.keep_safe()

    def keep_safe(self) -> NotSaved | None:
        """Copy what is unsaved to this computer, in the calling thread. Returns any failure."""
        return _try_each(ReadingSession.keep_safe, self._sessions)

    @property
    def _has_unsaved(self) -> bool:
        return any(session.study.unsaved for session in self._sessions)

    def _finished(self, failure: NotSaved | None) -> None:
        """One session's success does not take away another's failure."""
        if not self._has_unsaved:
            self.failure = ""
            if not self._lane.busy:
                self._overdue.stop()
        elif failure:
            self.failure = str(failure)
        if self.failure:
            self._retry.start()
        self.changed.emit()


def _try_each(
    action: Callable[[ReadingSession], None], sessions: Iterable[ReadingSession]
) -> NotSaved | None:
    """Returns the worst failure: one whose work could not be kept on this computer either."""
    failures = []
    for session in sessions:
        try:
            action(session)
        except NotSaved as error:
            failures.append(error)
    return min(failures, key=lambda error: error.kept, default=None)
