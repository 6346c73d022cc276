"""A fine-tune in a process of its own, which leaves nothing behind whenever it is killed."""

import multiprocessing
import os
import sys
import threading
from multiprocessing.connection import Connection

from dermotrace.core.errors import UserError, describe
from dermotrace.core.log import log_exception
from dermotrace.models.tuning.outcome import Outcome, Request, Status

BELOW_NORMAL_PRIORITY = 0x4000


class TuningProcess:
    def __init__(self, request: Request) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_work, args=(request, theirs), daemon=True)
        self._process.start()
        theirs.close()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def receive(self) -> Status | Outcome:
        """Wait for the next word from it. Raises `UserError` if it failed or was killed."""
        try:
            message: Status | Outcome | UserError = self._pipe.recv()
        except (EOFError, OSError):
            message = UserError(
                "Fine-tuning stopped unexpectedly. Is the computer short of memory?"
            )
        if isinstance(message, UserError):
            raise message
        return message

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _work(request: Request, pipe: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if sys.platform == "win32":
        import ctypes

        kernel = ctypes.windll.kernel32
        kernel.SetPriorityClass(ctypes.c_void_p(-1), BELOW_NORMAL_PRIORITY)
    else:
        os.nice(10)
    try:
        from dermotrace.models.tuning.finetune import tune

        pipe.send(tune(request, pipe.send))
    except (UserError, OSError) as error:
        pipe.send(UserError(describe(error)))
    except Exception as error:
        log_exception(error)
        pipe.send(UserError(f"Fine-tuning failed ({type(error).__name__}: {error})."))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
