"""Work that happens off the GUI thread, with its results delivered back on it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer, Signal

from dermotrace.core.errors import UserError, describe
from dermotrace.core.progress import Cancelled, Progress

Result = TypeVar("Result")


@dataclass(frozen=True)
class Task:
    """Who gets a task's result, or its error, on the GUI thread."""

    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object]
    key: object


class Lane(QObject):
    """A named thread, or a few, that takes tasks in turn.

    With `behind`, it does so only while that lane rests. A `local` one does this computer's own
    work, such as writing the settings, and keeps its threads when another folder is opened.
    """

    _finished = Signal(object)

    def __init__(
        self, workers: "Workers", name: str, behind: "Lane | None", threads: int, local: bool
    ) -> None:
        super().__init__(workers)
        self.report = workers.report
        self.setObjectName(name)
        self._behind, self._threads, self.is_local = behind, threads, local
        self._executor = ThreadPoolExecutor(threads, name)
        self._old_executors: list[ThreadPoolExecutor] = []
        self._old_tasks: set[Future[Any]] = set()
        self._tasks: dict[Future[Any], Task] = {}
        self._released = threading.Event()
        self._released.set()
        self._closed = False
        self._not_before = self._others_not_before = 0.0
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        """Whether it has results to come. One that is held, or behind one that is, has none."""
        stuck = self.held or bool(self._behind and self._behind.held and self._behind._tasks)
        return bool(self._tasks) and not stuck

    @property
    def held(self) -> bool:
        return not self._released.is_set()

    def submit(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        *,
        key: object = None,
    ) -> None:
        """Call `work` in the lane, and then `done` with its result on the GUI thread.

        Give `work` its arguments now, so that it reads nothing that the window may change. A task
        with a `key` drops any waiting one with the same key.
        """
        if self._closed:
            return
        if key is not None:
            self._cancel([future for future, task in self._tasks.items() if task.key == key])
        for _ in range(self._threads):  # by itself, so that `work` stays cancellable
            self._executor.submit(self._wait_for_turn)
        future = self._executor.submit(work)
        self._tasks[future] = Task(done, failed or self.report, key)
        future.add_done_callback(self._announce)

    def delay(self, seconds: float, others: float = 0.0) -> None:
        """Start nothing for a moment, in which the GUI thread has the GIL to itself to paint.

        The lanes behind it wait as long, or for `others` seconds if that is longer.
        """
        now = time.monotonic()
        self._not_before, self._others_not_before = now + seconds, now + max(seconds, others)

    def hold(self) -> None:
        """Start nothing until `release`. Tests use this to act while work is outstanding."""
        self._released.clear()

    def release(self) -> None:
        self._released.set()

    def clear(self) -> None:
        """Drop the tasks that have not begun."""
        self._cancel(list(self._tasks))

    def wait_for_rest(self, seconds: float | None = None) -> None:
        """Until its present threads have nothing to do, or their tasks have taken that long."""
        while pending := self._pending():
            if wait(pending, seconds).not_done:
                return

    def renew_threads(self) -> list[Future[Any]]:
        """Give later tasks new threads, as the present ones may be stuck on a share that hangs.

        Returns the unfinished tasks. They stay with the old threads, and are delivered as usual.
        """
        unfinished = self._pending()
        self._old_tasks = set(self._tasks)
        self._executor.shutdown(wait=False)
        self._old_executors.append(self._executor)
        self._executor = ThreadPoolExecutor(self._threads, self.objectName())
        return unfinished

    def stop(self) -> None:
        """Start and deliver nothing more."""
        self._closed = True
        self.clear()
        self.release()
        self._tasks.clear()

    def join(self) -> None:
        """After `stop`, wait for the running tasks to end."""
        for executor in (*self._old_executors, self._executor):
            executor.shutdown()

    def _pending(self) -> list[Future[Any]]:
        return [f for f in list(self._tasks) if not (f.done() or f in self._old_tasks)]

    def _cancel(self, futures: list[Future[Any]]) -> None:
        for future in futures:
            if future.cancel():
                del self._tasks[future]

    @property
    def _start_time(self) -> float:
        return self._behind._others_not_before if self._behind else self._not_before

    def _wait_for_turn(self) -> None:
        if self._behind and not self._closed:
            self._behind.wait_for_rest()
        while not self._closed and (seconds := self._start_time - time.monotonic()) > 0:
            time.sleep(seconds)
        self._released.wait()

    def _announce(self, future: Future[Any]) -> None:
        if not future.cancelled():
            self._finished.emit(future)

    def _deliver(self, future: Future[Any]) -> None:
        self._old_tasks.discard(future)
        if not (task := self._tasks.pop(future, None)):
            return
        if isinstance(error := future.exception(), Exception):
            task.failed(error)
        elif task.done:
            task.done(future.result())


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
            self._lane.stop()
            self._lane.join()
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

    def lane(
        self, name: str, behind: Lane | None = None, threads: int = 1, *, local: bool = False
    ) -> Lane:
        return Lane(self, name, behind, threads, local)

    def run(
        self,
        label: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> Job:
        job = Job(self, label, self.lane(label))
        self.started.emit(job)
        job.start(work, done, failed)
        return job

    @property
    def busy(self) -> bool:
        return any(lane.busy for lane in self.findChildren(Lane))

    def renew_threads(self) -> None:
        """Let nothing that was begun for one folder hold up the work on the next."""
        for lane in self.findChildren(Lane):
            if not lane.is_local:
                lane.renew_threads()

    def stop(self) -> list[Lane]:
        """Cancel every job and stop every lane. Returns the lanes, for any thread to `join`."""
        for job in self.findChildren(Job):
            job.cancel()
        lanes = self.findChildren(Lane)
        for lane in lanes:
            lane.clear()
        for lane in lanes:
            lane.stop()
        return lanes

    def report(self, error: Exception) -> None:
        """Show an error that the user can mend, and raise any other."""
        if isinstance(error, UserError | OSError):
            self.problem.emit(describe(error))
        elif not isinstance(error, Cancelled):
            raise error


def wait_for(work: Callable[[], Result]) -> Result:
    """Call `work` in another thread. Meanwhile the window goes on painting, but takes no input."""
    loop = QEventLoop()
    with ThreadPoolExecutor(1, "waited for") as executor:
        future = executor.submit(work)
        poll = QTimer(loop, interval=5)
        poll.timeout.connect(lambda: loop.quit() if future.done() else None)
        poll.start()
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        poll.stop()
        return future.result()
