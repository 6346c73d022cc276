"""Which events get a banner, and when it goes again."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from dermotrace.app.gui.panels.banner import Banners
from dermotrace.app.gui.state.image_queue import ImageQueue
from dermotrace.core.log import log_exception, log_path
from dermotrace.core.settings import change_settings, read_settings
from dermotrace.core.storage.records import State

FIRST_HINT = "Click where the border should be, or drag the outline. When it is right, press Enter."


class Notices(QObject):
    def __init__(self, queue: ImageQueue, banners: Banners, export: Callable[[], object]) -> None:
        super().__init__(queue)
        self._queue = queue
        self._document = queue.document
        self._banners = banners
        self._export = export
        document = self._document
        document.notice.connect(banners.say)
        document.moved.connect(partial(banners.dismiss, "notice", "finished"))
        document.workers.problem.connect(partial(banners.say, topic="problem", urgent=True))
        document.outliner.notice.connect(partial(banners.say, topic="model", urgent=True))
        document.saver.changed.connect(self._saving)
        document.opened.connect(self._teach)
        document.changed.connect(self._end_teaching)
        queue.arranged.connect(self._reviewing)
        queue.finished.connect(self._finished)

    def unexpected(self, error: BaseException) -> None:
        log_exception(error)
        words = (
            f"Something went wrong ({type(error).__name__}: {error}). Your saved work is safe. "
            f"Details are in {log_path()}."
        )
        self._banners.say(words, "problem", urgent=True)

    def _saving(self) -> None:
        if failure := self._document.saver.failure:
            self._banners.say(
                failure, "saving", {"Try again": self._document.saver.retry}, urgent=True
            )
        else:
            self._banners.dismiss("saving")

    def _teach(self) -> None:
        if self._document.study and not read_settings().get("taught"):
            self._banners.say(FIRST_HINT, "hint", {"Got it": partial(change_settings, taught=True)})

    def _end_teaching(self) -> None:
        """The hint goes by itself once the reader has both corrected and accepted an outline."""
        if "hint" in self._banners.shown:
            states = {command.changes[0].after.state for command in self._document.done}
            if states >= {State.EDITED, State.ACCEPTED}:
                self._banners.dismiss("hint")
                change_settings(taught=True)

    def _reviewing(self) -> None:
        if colleague := self._document.reviewing:
            words = (
                f"Second reading of {colleague}, worst agreement first. Approve, correct, or "
                "send back."
            )
            self._banners.say(words, "reviewing", {"End": partial(self._queue.review, "")})
        else:
            self._banners.dismiss("reviewing")

    def _finished(self) -> None:
        self._banners.dismiss("hint")
        self._banners.say(
            "There is nothing left to do in this list.",
            "finished",
            {"Export…": self._export, "Close": None},
        )
