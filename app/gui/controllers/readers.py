"""Who is reading, and how: blind, as a second reader, and under which rules."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt

from dermotrace.app.gui.common.declarations import Action, Choice, Declarations, Needs, Submenu
from dermotrace.app.gui.common.widgets import ask, ask_text
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.opening import FolderController
from dermotrace.app.gui.dialogs.rules import RulesDialog
from dermotrace.app.gui.panels.workspace import Workspace

NAME_WIDTH = 170


class ReaderController(Controller):
    def __init__(self, window: Workspace, folders: FolderController) -> None:
        super().__init__(window)
        self._folders, self._upkeep = folders, self.workers.lane("reader settings")

    def actions(self) -> Declarations:
        document = self.document
        yield Submenu(
            "Reader",
            "Reader",
            "Study/reading Toolbar/reader",
            icon="mdi6.account-circle-outline",
            choices=self._readers,
            caption=self._caption,
        )
        yield Action(
            "blind",
            "Read blind",
            self._toggle_blind,
            "Study/reading",
            Needs.STUDY,
            enabled=self._may_choose_blindness,
            checked=lambda: document.blind,
        )
        yield Submenu("Review", "Second reading", "Study/reading", choices=self._colleagues)
        yield Action(
            "rules",
            "Study rules…",
            lambda: RulesDialog(self.window, self.state, self._folders.use_model).open(),
            "Study/reading",
            Needs.STUDY,
        )

    def second_reading(self, colleague: str) -> None:
        words = (
            "You will see the outlines of others, so your own on those images will no longer "
            "count as blind."
        )
        if not self.document.blind or ask(self.window, "Second reading", words, ["Go on"]):
            self.queue.review(colleague)

    def _may_choose_blindness(self) -> bool:
        """Not if the rules already hide all that it would."""
        if not (session := self.document.session):
            return False
        rules = session.study.rules
        return not (rules.blind and not rules.shows_proposals and session.is_bound)

    def _toggle_blind(self) -> None:
        if session := self.document.session:
            session.reads_blind = not session.reads_blind
            self._upkeep.submit(session.remember_blindness)
            self.document.changed.emit()

    def _caption(self) -> str:
        metrics = self.window.fontMetrics()
        name = metrics.elidedText(self._folders.reader, Qt.TextElideMode.ElideRight, NAME_WIDTH)
        return f"{name}, blind" if self.document.blind else name

    def _readers(self) -> Iterator[Choice]:
        folders, study = self._folders, self.document.study
        for name in study.readers if study else [folders.reader]:
            yield Choice(name, partial(folders.switch_reader, name), name == folders.reader)
        yield Choice("Another reader…", self._another_reader)

    def _another_reader(self) -> None:
        if name := ask_text(
            self.window, "Reader", "Your name, as colleagues and reports will see it:"
        ):
            self._folders.switch_reader(name)

    def _colleagues(self) -> Iterator[Choice]:
        study, reviewing = self.document.study, self.document.reviewing
        for name in study.colleagues if study else ():
            yield Choice(f"Review {name}", partial(self.second_reading, name), name == reviewing)
        if reviewing:
            yield Choice("Back to my own reading", partial(self.queue.review, ""))
