"""What colleagues made of the open image, and what they said of this reader's outline."""

from functools import partial

from PySide6.QtWidgets import QLabel, QWidget

from dermotrace.app.gui.common.widgets import button, column, empty, holder, label, row, small
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.app.gui.state.view_options import ViewOptions
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.consensus import majority
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage.records import Judgement
from dermotrace.core.study.final import final_of


class Readers(QWidget):
    def __init__(self, scores: LiveScores, options: ViewOptions) -> None:
        super().__init__()
        self.scores, self.document, self._options = scores, scores.document, options
        self._rows = column()
        self._rows.setSpacing(4)
        self.setLayout(self._rows)
        self._shown: object = None
        scores.changed.connect(self._show)
        options.changed.connect(self._show)
        self.document.changed.connect(self._follow)

    def _follow(self) -> None:
        document = self.document
        state = document.label, document.judging, len(document.done), len(document.undone)
        if state != self._shown:
            self._shown = state
            self._show()

    def _show(self) -> None:
        empty(self._rows)
        document, look = self.document, self._options.look
        colleagues, remarks = self.scores.facts.colleagues_on(document.label), self._remarks()
        self.setVisible(bool(colleagues or remarks))
        if self.isHidden():
            return
        self._rows.addWidget(label("Readers", "heading"))
        if colleagues and not (document.judging or document.label):
            own = row(_swatch(document.colour, not look.hidden), label("You"), None)
            self._rows.addWidget(holder(own))
        for colleague in colleagues:
            is_judged = bool(document.judging) and colleague.name == document.reviewing
            swatch = _swatch(colleague.colour, not look.hidden and (look.readers or is_judged))
            line = row(swatch, label(colleague.name, wrap=True))
            if not is_judged:  # whose outline is the one on the screen
                dice = label("–" if colleague.dice is None else f"{colleague.dice:.2f}")
                dice.setToolTip("Dice with the outline on the screen")
                use = small(button("Use", partial(self._start_from, colleague.outline)))
                use.setToolTip("Start from this reader's outline")
                line.addLayout(row(dice, use))
            line.setStretch(1, 1)
            self._rows.addWidget(holder(line))
        if len(colleagues) > 1:
            start = partial(self._start_from_majority, [one.outline for one in colleagues])
            self._rows.addWidget(small(button("Start from their majority", start)))
        for remark in remarks:
            self._rows.addWidget(label(remark, wrap=True))

    def _remarks(self) -> list[str]:
        """What second readers said of this reader's outline, and which one is final."""
        session, name = self.document.session, self.document.name
        if not (session and name):
            return []
        remarks = [
            f"{verdict.judgement.capitalize()} by {reader}"
            + (f": {verdict.note}" if verdict.judgement == Judgement.SENT_BACK else ".")
            for reader, verdict in session.verdicts_on(name).items()
        ]
        final = None if session.hides(name) else final_of(session.study, name)
        return remarks + [f"Final outline: {final}."] * bool(final)

    def _start_from_majority(self, outlines: list[Outline]) -> None:
        self._start_from(majority(outlines))

    def _start_from(self, outline: Outline) -> None:
        self.document.apply("Start from a colleague", Draft(outline))


def _swatch(colour: str, is_drawn: bool) -> QLabel:
    """A piece of the line as it is on the picture, or a gap if it is not there."""
    swatch = label()
    swatch.setFixedSize(18, 6)
    if is_drawn:
        swatch.setStyleSheet(f"background: {colour}; border: 1px solid #333333")
    return swatch
