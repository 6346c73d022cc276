"""Deciding on the open image, and moving to another."""

from collections.abc import Callable
from functools import partial

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.common.widgets import ask_text
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.core.storage.records import State
from dermotrace.core.study.reading import LoadedImage, ReadingSession

DECIDE = "Image/decide Bar/decide"


class DecisionController(Controller):
    def actions(self) -> Declarations:
        document = self.document
        yield Action(
            "accept",
            lambda: "Approve and next" if document.judging else "Accept and next",
            self.enter,
            "Image/decide Bar/accept",
            Needs.IMAGE_VIEW,
            keys="Return Enter",
            enabled=lambda: document.draft or document.is_loading,  # to say that it is too early
            prominent=True,
        )
        yield Action(
            "no_lesion",
            "No lesion",
            partial(self._decide, ReadingSession.accept_no_lesion),
            DECIDE,
            Needs.PICTURE,
            keys="N",
        )
        yield self._toggle("exclude", State.EXCLUDED, "X", "mdi6.cancel")
        yield self._toggle("flag", State.FLAGGED, "F", "mdi6.flag-outline")
        yield Action(
            "send_back",
            "Send back…",
            self._send_back,
            DECIDE,
            Needs.PICTURE,
            icon="mdi6.reply",
            visible=lambda: document.reviewing,
        )
        for name, step, keys, side in (
            ("previous", -1, "A Left", "left"),
            ("next", 1, "D Right", "right"),
        ):
            yield Action(
                name,
                f"{name.title()} image",
                partial(self.queue.step, step),
                "Image/move Toolbar/move",
                Needs.IMAGE_VIEW,
                keys=keys,
                icon=f"mdi6.chevron-{side}",
                repeats=True,
            )

    def enter(self) -> None:
        """Show hidden outlines, or finish the tool's shape, or else accept and go on."""
        canvas, options = self.window.canvas, self.state.options
        if options.look.hidden:
            options.set("hidden", False)
        elif (
            not (canvas.tool.gesture or canvas.preview or canvas.tool.finish())
            and self.document.accept()
        ):
            self.queue.go_on()
        canvas.update()

    def _toggle(self, name: str, state: State, key: str, icon: str) -> Action:
        document = self.document
        return Action(
            name,
            name.title(),
            lambda: document.change_image(lambda session, image: session.toggle(image, state)),
            DECIDE,
            Needs.IMAGE_VIEW,
            keys=key,
            icon=icon,
            checked=lambda: document.image and document.image.standing.state == state,
            visible=lambda: not document.reviewing,
        )

    def _send_back(self) -> None:
        image, question = self.document.image, f"What should {self.document.reviewing} look at?"
        if (note := ask_text(self.window, "Send back", question)) and self.document.image is image:
            self._decide(partial(ReadingSession.send_back, note=note))

    def _decide(self, decision: Callable[[ReadingSession, LoadedImage], object]) -> None:
        def decide(session: ReadingSession, image: LoadedImage) -> bool:
            decision(session, image)
            return True

        if self.document.change_image(decide):
            self.queue.go_on()
