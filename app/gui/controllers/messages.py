"""The banners that belong to no one feature, and when they go again."""

from functools import partial

from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.panels.banner import HINT, NOT_SAVED, Banner, Choices
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.log import log_exception, log_path
from dermotrace.core.storage.records import State
from dermotrace.core.study.reading import Change, Step

FIRST_HINT = "Click where the border should be, or drag the outline. When it is right, press Enter."


class MessageController(Controller):
    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        document, banners = self.document, self.banners
        self._taught = self.state.preferences.now.taught
        self._notice: tuple[str, list[Step]] | None = None
        self._result: Banner | None = None
        self._image = "", ""
        document.accepted.connect(self._retire_result)
        document.notice.connect(self._show_notice)
        document.changed.connect(self._follow_notice)
        document.opened.connect(self._follow_image)
        document.moved.connect(self._follow_image)
        self.workers.problem.connect(partial(banners.say, topic="problem", urgent=True))
        self.state.model.notice.connect(partial(banners.say, topic="model", urgent=True))
        self.state.saver.changed.connect(self._show_failed_save)
        document.opened.connect(self._show_hint)
        document.changed.connect(self._follow_hint)
        self.queue.finished.connect(self._show_finished)

    def unexpected(self, error: BaseException) -> None:
        log_exception(error)
        words = (
            f"Something went wrong ({type(error).__name__}: {error}). Your saved work is safe. "
            f"Details are in {log_path()}."
        )
        self.banners.say(words, "problem", urgent=True)

    def _show_notice(self, words: str) -> None:
        self.banners.say(words)
        self._notice = words, self.document.done[-1:]

    def _follow_image(self) -> None:
        """A notice goes with its image, but not when that merely arrives or is read again."""
        before, self._image = self._image, (self.document.name, self.document.reviewing)
        self.banners.dismiss("finished")
        if before != self._image:
            self.banners.dismiss("notice")

    def _follow_notice(self) -> None:
        """A notice such as "Nothing was cut" goes at the next step, of which it would be untrue."""
        if self._notice and self.document.done[-1:] != self._notice[1]:
            banner = self.banners.shown.get("notice")
            if banner and banner.text == self._notice[0]:
                self.banners.dismiss("notice")
            self._notice = None

    def _retire_result(self) -> None:
        """Good news goes by itself once it has been up for the whole of an image."""
        earlier, self._result = self._result, self.banners.shown.get("result")
        if earlier is self._result and earlier and not earlier.urgent:
            self.banners.dismiss("result")

    def _show_failed_save(self) -> None:
        saver = self.state.saver
        if saver.failure:
            self.banners.say(saver.failure, NOT_SAVED, {"Try again": saver.retry}, urgent=True)
        else:
            self.banners.dismiss(NOT_SAVED)

    def _show_hint(self) -> None:
        if self.document.study and not self._taught:
            self.banners.say(FIRST_HINT, HINT, {"Got it": self._end_hint})

    def _follow_hint(self) -> None:
        """The hint goes by itself once the reader has both corrected and accepted an outline."""
        if HINT in self.banners.shown:
            parts = (part for step in self.document.done for part in step.parts)
            states = {part.after.state for part in parts if isinstance(part, Change)}
            if states >= {State.EDITED, State.ACCEPTED}:
                self._end_hint()

    def _end_hint(self) -> None:
        self.banners.dismiss(HINT)
        self._taught = True
        self.state.preferences.remember(taught=True)

    def _show_finished(self) -> None:
        self.banners.dismiss(HINT)
        session = self.document.session
        choices: Choices = {}
        if self.document.reviewing:
            choices["End the second reading"] = partial(self.queue.review, "")
        elif not (session and session.worklist):  # a study is exported by whoever runs it
            choices["Export…"] = self.window.commands["export"].trigger
        words = "There is nothing left to do in this list."
        self.banners.say(words, "finished", choices | {"Close": None})
