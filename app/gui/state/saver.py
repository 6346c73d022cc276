"""Saving in the background, and saying truthfully how that is going."""

from PySide6.QtCore import QObject, QTimer, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.study.reading import ReadingSession

RETRY_MS = 5000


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

    def save_now(self) -> NotSaved | None:
        """Save in the calling thread. Returns the worst failure, if there was any."""
        failures = []
        for session in self._sessions:
            try:
                session.save()
            except NotSaved as error:
                failures.append(error)
        return min(failures, key=lambda error: error.kept, default=None)

    def _finished(self, failure: NotSaved | None) -> None:
        self.failure = str(failure or "")
        if failure:
            self._retry.start()
        self.changed.emit()
