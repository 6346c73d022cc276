"""What colleagues made of the open image, and what they said of this reader's outline."""

from functools import partial

from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.widgets import button, column, empty, holder, label, row
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.consensus import majority
from dermotrace.core.geometry.outline import Outline


class Readers(QWidget):
    def __init__(self, scores: LiveScores) -> None:
        super().__init__()
        self.scores, self.document = scores, scores.document
        self._rows = column()
        self.setLayout(self._rows)
        self._label = ""
        scores.changed.connect(self._show)
        self.document.changed.connect(self._follow_label)

    def _follow_label(self) -> None:
        if self._label != self.document.label:
            self._label = self.document.label
            self._show()

    def _show(self) -> None:
        empty(self._rows)
        colleagues, document = self.scores.facts.colleagues_on(self.document.label), self.document
        verdicts = document.session.verdicts_on(document.name) if document.session else {}
        self.setVisible(bool(colleagues or verdicts))
        if self.isHidden():
            return
        self._rows.addWidget(label("Other readers", "heading"))
        for reader, verdict in verdicts.items():
            words = (
                f"Approved by {reader}."
                if verdict.approved
                else f"Sent back by {reader}: {verdict.note}"
            )
            self._rows.addWidget(label(words, wrap=True))
        for colleague in colleagues:
            swatch = label()
            swatch.setFixedSize(12, 4)
            swatch.setStyleSheet(f"background: {colleague.colour}")
            use = button("Use", partial(self._start_from, colleague.outline))
            use.setToolTip("Start from this reader's outline")
            dice = label("–" if colleague.dice is None else f"{colleague.dice:.2f}")
            dice.setToolTip("Dice with the outline on the screen")
            line = row(swatch, label(colleague.name, wrap=True), dice, use)
            line.setStretch(1, 1)
            self._rows.addWidget(holder(line))
        if len(colleagues) > 1:
            self._rows.addWidget(
                button(
                    "Start from their majority",
                    lambda: self._start_from(majority([c.outline for c in colleagues])),
                )
            )

    def _start_from(self, outline: Outline) -> None:
        self.document.apply("Start from a colleague", Draft(outline))
