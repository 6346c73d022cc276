"""Saving in the background, and saying truthfully how that is going."""

from PySide6.QtCore import QObject, QTimer, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.study.study import Study

RETRY_MS = 5000


class Saver(QObject):
    """It looks after every study with unsaved work, not just the open one."""

    changed = Signal()

    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self.failure = ""
        self._lane = workers.lane()
        self._studies: list[Study] = []
        self._retry = QTimer(self, singleShot=True, interval=RETRY_MS)
        self._retry.timeout.connect(self.retry)

    @property
    def saved(self) -> bool:
        return not any(study.unsaved for study in self._studies)

    def save(self, study: Study) -> None:
        self._studies = [
            other for other in self._studies if other.unsaved and other is not study
        ] + [study]
        self.changed.emit()
        self.retry()

    def retry(self) -> None:
        self._lane.submit(self.save_now, self._finished, key="save")

    def save_now(self) -> NotSaved | None:
        """The worst failure, if there was any."""
        failures = []
        for study in self._studies:
            try:
                study.save()
            except NotSaved as error:
                failures.append(error)
        return min(failures, key=lambda error: error.kept, default=None)

    def _finished(self, failure: NotSaved | None) -> None:
        self.failure = str(failure or "")
        if failure:
            self._retry.start()
        self.changed.emit()
