"""Work that happens off the GUI thread, with its results delivered back on it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from dermotrace.core.errors import UserError, describe
from dermotrace.core.progress import Cancelled, Progress


@dataclass
class Task:
    work: Callable[[], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object] | None
    key: object


class Lane(QObject):
    """One thread that takes tasks in turn. With `behind`, only while that lane rests."""

    problem = Signal(str)
    _deliver = Signal(object)

    def __init__(self, parent: QObject, behind: "Lane | None" = None) -> None:
        super().__init__(parent)
        self._behind = behind
        self._waiting: deque[Task] = deque()
        self._turn = threading.Condition()
        self._running = self._closed = False
        self._undelivered = 0
        self._held_until = 0.0
        self._deliver.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running or self._undelivered) and not self._closed

    def submit(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        *,
        key: object = None,
    ) -> None:
        """A task with a `key` makes any waiting one with the same key stale, and drops it."""
        with self._turn:
            if key is not None:
                self._waiting = deque(task for task in self._waiting if task.key != key)
            self._waiting.append(Task(work, done, failed, key))
            self._turn.notify_all()

    def hold(self, seconds: float) -> None:
        """Start nothing for a moment, in which the GUI thread has the GIL to itself to paint."""
        self._held_until = time.monotonic() + seconds

    def clear(self) -> None:
        with self._turn:
            self._waiting.clear()
            self._turn.notify_all()

    def wait_for_rest(self) -> None:
        with self._turn:
            self._turn.wait_for(lambda: self._closed or not (self._waiting or self._running))

    def close(self) -> None:
        """Let the running task end, and deliver nothing more."""
        with self._turn:
            self._closed = True
            self._turn.notify_all()
        self._thread.join()

    def report(self, error: Exception) -> None:
        """What happens to a failure that nobody else handles."""
        if isinstance(error, UserError | OSError):
            self.problem.emit(describe(error))
        elif not isinstance(error, Cancelled):
            raise error

    def _serve(self) -> None:
        while task := self._next():
            try:
                answer = partial(task.done or (lambda _: None), task.work())
            except Exception as error:
                answer = partial(task.failed or self.report, error)
            with self._turn:
                self._running = False
                self._undelivered += 1
                self._turn.notify_all()
            self._deliver.emit(answer)
            del task, answer  # or a full-size picture would stay in memory until the next task

    def _next(self) -> Task | None:
        while True:
            with self._turn:
                self._turn.wait_for(lambda: self._closed or self._waiting)
            if self._behind and not self._closed:
                self._behind.wait_for_rest()
            time.sleep(max((self._behind or self)._held_until - time.monotonic(), 0))
            with self._turn:
                if self._closed:
                    return None
                if self._waiting:
                    self._running = True
                    return self._waiting.popleft()

    def _call(self, answer: Callable[[], object]) -> None:
        with self._turn:
            self._undelivered -= 1
        if not self._closed:
            answer()


class Job(QObject):
    """One long task, with progress and cancel."""

    advanced = Signal(int, int)
    ended = Signal()

    def __init__(self, parent: QObject, label: str, lane: Lane) -> None:
        super().__init__(parent)
        self.label, self._lane = label, lane
        self._cancelled = threading.Event()
        self._shown = -1

    def start(
        self,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] | None,
        failed: Callable[[Exception], object] | None,
    ) -> None:
        def end(answer: Callable[[Any], object] | None, value: object) -> None:
            self._lane.close()
            self.ended.emit()
            self._lane.deleteLater()
            self.deleteLater()
            if answer:
                answer(value)

        self._lane.submit(
            partial(work, self._advance),
            partial(end, done),
            partial(end, failed or self._lane.report),
        )

    def cancel(self) -> None:
        self._cancelled.set()

    def _advance(self, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        if (step := 500 * done // max(total, 1)) != self._shown:
            self._shown = step
            self.advanced.emit(done, total)


class Workers(QObject):
    """Owns every lane and job, so that closing the window leaves no thread behind."""

    problem = Signal(str)
    started = Signal(Job)

    def lane(self, behind: Lane | None = None) -> Lane:
        lane = Lane(self, behind)
        lane.problem.connect(self.problem)
        return lane

    def run(
        self,
        label: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> Job:
        job = Job(self, label, self.lane())
        self.started.emit(job)
        job.start(work, done, failed)
        return job

    @property
    def busy(self) -> bool:
        return any(lane.busy for lane in self.findChildren(Lane))

    def close(self) -> None:
        for job in self.findChildren(Job):
            job.cancel()
        for lane in self.findChildren(Lane):
            lane.clear()
        for lane in self.findChildren(Lane):
            lane.close()
