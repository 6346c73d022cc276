"""Comparing two visits of a lesion."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from dermotrace.app.gui.common.widgets import Dialog, button, column, label, narrow_choice, row
from dermotrace.app.gui.common.workers import Lane
from dermotrace.app.gui.panels.visit_changes import VisitChanges
from dermotrace.app.gui.panels.visit_view import Layer, VisitView
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.visit_pair import VisitImage, VisitPair, load_pair
from dermotrace.core.analysis.changes import Visit
from dermotrace.core.editing.draft import Draft
from dermotrace.core.errors import UserError, describe
from dermotrace.core.geometry.outline import Point
from dermotrace.core.images.alignment import Alignment, moved
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.visits import align_by_hand, aligned_by_hand

MARKING = "Click two marks far apart on one picture, and the same two, in that order, on the other."


class VisitsDialog(Dialog):
    """It begins with the visit `current` and the one before it."""

    carried = Signal(object, object)
    """The later visit's identity, and the draft to start it from."""

    def __init__(
        self, parent: QWidget, document: Document, lane: Lane, visits: list[Visit], current: int
    ) -> None:
        super().__init__(parent, "Visits")
        assert document.session
        self._document, self._lane, self._visits = document, lane, visits
        self._session: ReadingSession = document.session
        self._marking = False
        self.pair: VisitPair | None = None
        self.view = VisitView(document.colour)
        self.changes, self.status = VisitChanges(), label(wrap=True)
        self.earlier, self.later = narrow_choice("Earlier visit"), narrow_choice("Later visit")
        for box, choices in ((self.earlier, visits[:-1]), (self.later, visits[1:])):
            box.addItems([f"{_day(visit)}   {visit}" for visit in choices])
            box.setCurrentIndex(max(current - 1, 0))
            box.currentIndexChanged.connect(partial(self._choose, box))
        self.by_hand = button("Align by hand", self._toggle_marking)
        self.automatic = button("Align automatically", partial(self._keep, Alignment()))
        self.carry = button("Start from the earlier outline", self._carry)
        self.carry.setToolTip("The later visit's outline becomes the dashed one, to be corrected")
        buttons = row(
            self._keyed("Flick", "F", self._flick),
            self._keyed("Hide outlines", "H", self._hide_outlines),
            self._keyed("Fit", "Z", self.view.fit),
            self.by_hand,
            self.automatic,
            None,
            self.carry,
            button("Close", self.reject, primary=True),
        )
        layout = column(
            row(self.earlier, self.later), self.view, self.status, self.changes, buttons, margin=10
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(parent.size() * 0.95)
        self.view.setFocus()
        self.view.clicked.connect(self._mark)
        self.changes.show_charts(visits)
        self._choose(self.later)

    @property
    def alignment(self) -> Alignment:
        return self._by_hand() or (self.pair.automatic if self.pair else Alignment())

    def _keyed(self, text: str, key: str, run: Callable[[], object]) -> QPushButton:
        QShortcut(QKeySequence(key), self).activated.connect(run)
        return button(f"{text} ({key})", run)

    def _choose(self, changed: QComboBox, _: int = 0) -> None:
        """The earlier visit stays before the later one."""
        if self.earlier.currentIndex() > self.later.currentIndex():
            with QSignalBlocker(other := self.later if changed is self.earlier else self.earlier):
                other.setCurrentIndex(changed.currentIndex())
        two = self._visits[self.earlier.currentIndex()], self._visits[self.later.currentIndex() + 1]
        self.changes.show_change(*two)
        self.view.words = "Aligning…"
        self._arrive(None)
        load = partial(load_pair, self._session.study, self._session.model, *two)
        answer = self.awaiting(self._arrive)
        self._lane.submit(load, answer, answer, key="pair")

    def _arrive(self, pair: VisitPair | Exception | None) -> None:
        if isinstance(pair, UserError | OSError):
            self.view.words, pair = describe(pair), None
        elif isinstance(pair, Exception):
            raise pair
        self.pair, self._marking = pair, False
        if pair and pair.conflict:
            self.changes.show_conflict(pair.conflict)
        self._show()
        self.view.fit()

    def _by_hand(self) -> Alignment:
        if not (pair := self.pair):
            return Alignment()
        return aligned_by_hand(self._session.study, pair.earlier.identity, pair.later.identity)

    def _show(self) -> None:
        view, pair, alignment = self.view, self.pair, self.alignment
        view.marks, view.layers = ([], []), ()
        view.ghost = bool(alignment) and not self._marking
        if pair:
            earlier, later = pair.earlier.visit, pair.later.visit
            titles = str(earlier), str(later)
            if earlier.precedes(later):
                titles = f"Earlier: {_day(earlier)}", f"Later: {_day(later)}"
            view.layers = (
                self._layer(titles[0], pair.earlier, pair.placed(alignment)),
                self._layer(titles[1], pair.later, np.eye(3)),
            )
        self.status.setText(MARKING if self._marking else self._how_shown(pair) if pair else " ")
        self.by_hand.setText("Stop aligning" if self._marking else "Align by hand")
        self.by_hand.setEnabled(pair is not None)
        self.automatic.setVisible(bool(self._by_hand()))
        start = pair.earlier.visit.outline if pair and not pair.conflict else None
        self.carry.setEnabled(bool(start and not start.is_empty and alignment))
        view.update()

    def _layer(self, title: str, one: VisitImage, matrix: np.ndarray) -> Layer:
        draft, spacing = self._document.show_tile(one.image), one.visit.spacing
        millimetres = spacing and float(np.hypot(*np.linalg.inv(matrix)[:2, 0] * spacing))
        outline = draft.outline if draft else None
        return Layer(title, one.levels, one.size, outline, matrix, millimetres)

    def _how_shown(self, pair: VisitPair) -> str:
        if self._by_hand():
            words = "Aligned by hand."
        elif pair.automatic:
            words = "Aligned by the skin's own marks."
        else:
            words = "Not aligned: no common skin was found. If it is one lesion, align it by hand."
        if pair.conflict:
            return words
        if pair.earlier.visit.spacing and pair.later.visit.spacing:
            return f"{words} Both are shown at equal millimetres."
        return f"{words} Without a measured scale on both, the zoom may hide a change in size."

    def _flick(self) -> None:
        self.view.flicked = not self.view.flicked
        self.view.update()

    def _hide_outlines(self) -> None:
        self.view.outlines = not self.view.outlines
        self.view.update()

    def _toggle_marking(self) -> None:
        self._marking = not self._marking
        self._show()

    def _mark(self, which: int, point: Point) -> None:
        if not self._marking:
            return
        marks = self.view.marks
        marks[which][:] = [*marks[which][:1], point]
        self.view.update()
        if len(marks[0]) == len(marks[1]) == 2:
            try:
                self._keep(Alignment.through(*marks))
            except UserError as error:
                self._show()
                self.status.setText(str(error))

    def _keep(self, alignment: Alignment) -> None:
        if pair := self.pair:
            two = pair.earlier.identity, pair.later.identity
            step = align_by_hand(self._session.study, *two, alignment)
            self._document.change(lambda session: session.perform(step))
            self._arrive(pair)

    def _carry(self) -> None:
        if (pair := self.pair) and (start := pair.earlier.visit.outline):
            outline = moved(start, pair.placed(self.alignment), pair.later.size)
            self.accept()
            self.carried.emit(pair.later.identity, Draft(outline))


def _day(visit: Visit) -> str:
    return visit.date.isoformat() if visit.date else "no date"
