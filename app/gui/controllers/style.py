"""Showing the reader's style, and letting them reset it or turn it off."""

from PySide6.QtWidgets import QMenu, QPushButton

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.editing.style import Style
from dermotrace.core.study.reading import ReadingSession

WORDS = {1: "Drawing wider, as you do", -1: "Drawing tighter, as you do", 0: ""}


class StyleController(Controller):
    """`button` is in the status line while the style moves the proposals."""

    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self.button, self._menu = QPushButton(), QMenu(window)
        self.button.setMenu(self._menu)
        self.button.setStyleSheet("padding: 1px 22px 1px 10px")
        self.button.setToolTip("Proposals follow the outlines that you have corrected and accepted")
        window.status.insertPermanentWidget(1, self.button)
        self.button.hide()
        self._menu.aboutToShow.connect(self._fill_menu)
        self.document.changed.connect(self._follow)
        self.document.opened.connect(self._follow)

    def actions(self) -> Declarations:
        document = self.document
        yield Action(
            "follow_style",
            "Draw as I do",
            lambda: document.change(_toggle),
            "Study/style",
            Needs.STUDY,
            enabled=lambda: document.study and not document.study.rules.model,
            checked=lambda: document.session and document.session.follows_style,
        )
        yield Action(
            "reset_style",
            "Forget how I draw",
            lambda: document.change(lambda s: s.styles.put(Style(model=s.model))),
            "Study/style",
            Needs.STUDY,
            enabled=lambda: document.session and document.session.style.examples,
        )

    def _fill_menu(self) -> None:
        self._menu.addActions([self.window.commands[n] for n in ("follow_style", "reset_style")])

    def _follow(self) -> None:
        session = self.document.session
        # In blind reading, it would tell the reader how they differ from the model.
        words = WORDS[session.style.direction] if session and not session.blind else ""
        self.button.setText(words)
        self.button.setVisible(bool(words))


def _toggle(session: ReadingSession) -> None:
    session.styles.enabled = not session.styles.enabled
