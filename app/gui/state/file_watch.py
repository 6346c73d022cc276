"""Whether a loaded image's file has changed, found out without the GUI thread touching it."""

import threading
import time
from collections import deque
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Workers
from dermotrace.core.study.identity import Stamp
from dermotrace.core.study.reading.loaded_image import LoadedImage, stamp_now
from dermotrace.core.study.study import Study

PATIENCE_SECONDS = 0.02
REMEMBERED_LOOKS = 3


class FileWatch(QObject):
    """Reads a file's stamp in a lane. `changed` tells of a change that was found too late."""

    changed = Signal(LoadedImage)

    def __init__(self, workers: Workers) -> None:
        super().__init__(workers)
        self._lane = workers.lane("stamps")
        self._found: WeakKeyDictionary[LoadedImage, Stamp | None] = WeakKeyDictionary()
        self._answered = threading.Event()
        self._answered.set()
        self._seconds: deque[float] = deque([0.0], REMEMBERED_LOOKS)

    def look(self, study: Study, image: LoadedImage) -> Stamp | None:
        """The file's stamp or, if that is slow to come, the last one known.

        It does not wait at all while an earlier look is unanswered, or if the last few were slow.
        """

        def read() -> None:
            start = time.monotonic()
            self._found[image] = stamp_now(study, image)
            self._seconds.append(time.monotonic() - start)
            answered.set()

        is_quick = self._answered.is_set() and min(self._seconds.copy()) < PATIENCE_SECONDS
        self._answered = answered = threading.Event()
        self._lane.submit(read, lambda _: self._tell(image), key="look")
        answered.wait(PATIENCE_SECONDS if is_quick else 0)
        return self._found.get(image, image.stamp)

    def has_changed(self, image: LoadedImage) -> bool:
        """As of the last look that was answered."""
        return self._found.get(image, image.stamp) != image.stamp

    def _tell(self, image: LoadedImage) -> None:
        if self.has_changed(image):
            self.changed.emit(image)
