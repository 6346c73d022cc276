"""A fine-tune under way. It goes on while the reader works, whether or not its dialog is open."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.errors import UserError, describe
from dermotrace.models.tuning.outcome import Outcome, Request, Status, conclude
from dermotrace.models.tuning.process import TuningProcess


class FinetuneJob(QObject):
    """It is `running` from `start`, and has a `process` once the work is saved."""

    advanced = Signal(Status)
    finished = Signal(Outcome)

    def __init__(self, state: WindowState) -> None:
        super().__init__(state)
        self._saver, self.lane = state.saver, state.workers.lane("fine-tune")
        self._saving = state.workers.lane("save for fine-tune")
        self.running = False
        self.process: TuningProcess | None = None
        self.request: Request | None = None

    def start(self, request: Request) -> None:
        """The other process reads the work from disk, so that is saved first."""
        self.running, self.request = True, request
        begin = partial(self._begin, request)
        self._saving.submit(self._saver.save_now, begin, begin)
        self.advanced.emit(Status("Starting", 0))

    def cancel(self) -> None:
        self.running = False
        if process := self.process:
            self.process = None
            process.stop()

    def _begin(self, request: Request, failure: Exception | None) -> None:
        if request is not self.request or not self.running:
            return
        if failure:
            self.running = False
            self._fail(failure)
        else:
            self.process = TuningProcess(request)
            self._listen(self.process)

    def _listen(self, process: TuningProcess) -> None:
        self.lane.submit(
            process.receive, lambda m: self._hear(process, m), lambda e: self._hear(process, e)
        )

    def _hear(self, process: TuningProcess, message: Status | Outcome | Exception) -> None:
        if process is not self.process or not (request := self.request):
            return
        if isinstance(message, Status):
            self.advanced.emit(message)
            self._listen(process)
            return
        self.cancel()
        if isinstance(message, Exception):
            self._fail(message)
        elif request.candidate:
            self.finished.emit(message)
        else:
            self.lane.submit(
                lambda: conclude(message, request.reader), self.finished.emit, self._fail
            )

    def _fail(self, error: Exception) -> None:
        cause = describe(error) if isinstance(error, UserError | OSError) else repr(error)
        self.finished.emit(Outcome(f"{cause} The model in use is unchanged.", failed=True))
