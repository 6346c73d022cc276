"""Saving in the background, and saying truthfully how that is going."""

from collections.abc import Callable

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
        self._lane = workers.lane("save")
        self._sessions: list[ReadingSession] = []
        self._retry = QTimer(self, singleShot=True, interval=RETRY_MS)
        self._retry.timeout.connect(self.retry)
        self._spare_lane = workers.lane("keep safe")
        self._overdue = QTimer(self, singleShot=True, interval=OVERDUE_MS)
        self._overdue.timeout.connect(lambda: self._spare_lane.submit(self.keep_safe, key="keep"))

    @property
    def saved(self) -> bool:
        return not (self.typing or any(session.study.unsaved for session in self._sessions))

    def save(self, session: ReadingSession) -> None:
        others = [other for other in self._sessions if other.unsaved and other is not session]
        self._sessions = [*others, session]
        self.changed.emit()
        self.retry()

    def retry(self) -> None:
        self._lane.submit(self.save_now, self._finished, key="save")
        if not self._overdue.isActive():
            self._overdue.start()

    def save_now(self) -> NotSaved | None:
        """Save in the calling thread. Returns the worst failure, if there was any."""
        return self._try(ReadingSession.save)

    def secure(self) -> NotSaved | None:
        """Wait a moment for the save that was asked for, and then `keep_safe` whatever is left."""
        self._lane.wait_for_rest(PATIENCE_SECONDS)
        return self.keep_safe()

    def keep_safe(self) -> NotSaved | None:
        """Copy what is unsaved to this computer, in the calling thread. Returns any failure."""
        return self._try(lambda session: session.study.keep_safe())

    def _try(self, action: Callable[[ReadingSession], None]) -> NotSaved | None:
        failures = []
        for session in self._sessions:
            try:
                action(session)
            except NotSaved as error:
                failures.append(error)
        return min(failures, key=lambda error: error.kept, default=None)

    def _finished(self, failure: NotSaved | None) -> None:
        self.failure = str(failure or "")
        if failure:
            self._retry.start()
        elif not self._lane.busy:
            self._overdue.stop()
        self.changed.emit()
