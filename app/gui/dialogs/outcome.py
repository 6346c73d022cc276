"""The result of a fine-tune or a check, as a sentence and pictures."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QGridLayout, QListWidget, QWidget

from dermotrace.app.gui.common.widgets import button, column, label, row
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.study.reading import ReadingSession, Step
from dermotrace.core.study.reading.steps import confirmation
from dermotrace.core.study.study import Study
from dermotrace.core.wording import counted
from dermotrace.models.tuning.outcome import Example, Outcome

PICTURE = QSize(184, 138)


class OutcomeView(QWidget):
    chosen = Signal(Path, str)

    def __init__(
        self, outcome: Outcome, state: WindowState, choices: Mapping[str, Callable[[], object]]
    ) -> None:
        super().__init__()
        self._state, self._places = state, list(outcome.set_aside)
        self.sentence = label(outcome.reason, "lead", wrap=True)
        layout = column(self.sentence)
        if outcome.advice:
            layout.addWidget(label(outcome.advice, wrap=True))
        if outcome.adopted:
            fixed = state.document.study and state.document.study.rules.model
            words = (
                "This study keeps its fixed model."
                if fixed
                else "Images that you have not touched are outlined again."
            )
            layout.addWidget(
                label(f"The new model, {outcome.model}, is now in use. {words}", wrap=True)
            )
        if outcome.examples:
            layout.addLayout(row(_pictures(outcome.examples), None))
            layout.addWidget(label("Your outline is blue, and the model's is white.", "quiet"))
        self.doubts = QListWidget(self)
        self.doubts.setAccessibleName("Outlines that were set aside")
        self.doubts.addItems([f"{name}: {why}" for (_, name), why in outcome.set_aside.items()])
        self.doubts.setCurrentRow(0)
        self.doubts.setMaximumHeight(110 if outcome.examples else 300)
        self.doubts.setVisible(bool(self._places))
        if self._places:
            title = label(
                f"Set aside for another look: {counted(len(self._places), 'outline')}", "heading"
            )
            layout.addLayout(
                row(title, None, button("Show it", self._show), button("It is right", self.confirm))
            )
            layout.addWidget(self.doubts)
        for problem in outcome.problems[:3]:
            layout.addWidget(label(problem, "quiet", wrap=True))
        layout.addStretch()
        buttons = [button(name, action) for name, action in choices.items()]
        layout.addLayout(row(None, *buttons))
        self.setLayout(layout)
        self.setFocusProxy(buttons[0])

    def confirm(self) -> None:
        """The next fine-tune will use the selected outline as it is."""
        document, line = self._state.document, self.doubts.currentRow()
        if line < 0 or not (open_session := document.session):
            return
        folder, name = self._places.pop(line)
        self.doubts.takeItem(line)

        def prepare(_: object) -> tuple[ReadingSession, Step]:
            session = open_session
            if folder != session.study.folder:
                session = ReadingSession(Study.settled(folder, session.study.reader))
            return session, confirmation(session.study, name)

        def perform(prepared: tuple[ReadingSession, Step]) -> None:
            session, step = prepared
            if session is document.session:
                document.change(lambda session: session.perform(step))
            else:
                session.perform(step)
                self._state.saver.save(session)

        self._state.workers.run("Saving", prepare, perform)

    def _show(self) -> None:
        if self.doubts.currentRow() >= 0:
            self.chosen.emit(*self._places[self.doubts.currentRow()])


def _pictures(examples: tuple[Example, ...]) -> QGridLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(2)
    for side, title in enumerate(("Before", "After")):
        grid.addWidget(label(title, "heading"), 2 * side, 0)
        for place, example in enumerate(examples, 1):
            picture = label()
            image = QImage.fromData(example.pictures[side])
            image = image.scaled(
                PICTURE * 2,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            image.setDevicePixelRatio(2)
            picture.setPixmap(QPixmap.fromImage(image))
            picture.setAccessibleName(f"{title}: {example.name}")
            grid.addWidget(picture, 2 * side, place)
            grid.addWidget(
                label(f"Dice {example.dice[side]:.2f}", "quiet"),
                2 * side + 1,
                place,
                Qt.AlignmentFlag.AlignHCenter,
            )
    return grid
