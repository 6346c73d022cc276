"""Dividing a study's work, following it, and settling it."""

import secrets
from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QPlainTextEdit, QSpinBox, QWidget

from dermotrace.app.gui.common.widgets import (
    Dialog,
    LateDialog,
    ask,
    button,
    column,
    holder,
    label,
    row,
)
from dermotrace.app.gui.common.workers import Lane
from dermotrace.app.gui.dialogs.table import Table
from dermotrace.app.gui.state.document import Document
from dermotrace.core.analysis.findings.headlines import progress_in_words
from dermotrace.core.study.reading.rules import OthersRules
from dermotrace.core.study.repeats import is_repeat
from dermotrace.core.study.study import Study
from dermotrace.core.study.team.assigning import OVERLAP, assignment_step, plan_worklists
from dermotrace.core.study.team.patients import patients_of
from dermotrace.core.study.team.progress import TEAM_COLUMNS, Counts
from dermotrace.core.study.team.settling import Candidate, settle
from dermotrace.core.study.worklists import Worklists, worklists_of
from dermotrace.core.wording import counted

AGREED = 0.9
COACHED = " For a fair repeat, Study rules must hide everything until the study is closed."


class AssignDialog(Dialog):
    """It shows the lists as they would be, and keeps exactly those."""

    def __init__(self, parent: QWidget, document: Document, lane: Lane) -> None:
        super().__init__(parent, "Assign")
        assert document.study
        self._document, self._study, self._lane = document, document.study, lane
        self._seed, self._plan = secrets.randbits(64), Worklists()
        earlier = worklists_of(self._study)
        self.readers = QPlainTextEdit("\n".join(earlier.readers or self._study.colleagues))
        self.readers.setPlaceholderText("One name on each line. Add your own if you read too.")
        self.readers.setTabChangesFocus(True)
        self.readers.setFixedHeight(6 * self.fontMetrics().height())
        self.overlap = _percent(earlier.overlap if earlier else OVERLAP)
        self.repeats = _percent(earlier.repeats)
        self.table = Table("Lists", ("Reader", "Images", "Repeats", "Added", "Taken off"))
        self.summary = label(kind="quiet", wrap=True)
        self.assign = button("Assign", self._assign, primary=True)
        form = QFormLayout()
        form.addRow("Readers", self.readers)
        form.addRow("Read by all", _explained(self.overlap, "to measure agreement between readers"))
        form.addRow(
            "Repeated", _explained(self.repeats, "later and unannounced, to the same reader")
        )
        buttons = row(None, button("Cancel", self.reject), self.assign)
        self.setLayout(layout := column(form, self.table, self.summary, buttons, margin=16))
        layout.setStretch(1, 1)
        self.resize(620, 460)
        for signal in (
            self.readers.textChanged,
            self.overlap.valueChanged,
            self.repeats.valueChanged,
        ):
            signal.connect(self._ask)
        for place in (3, 4):
            self.table.setColumnHidden(place, not earlier)
        self._ask()

    def _ask(self) -> None:
        self.assign.setEnabled(False)
        self.table.clear()
        readers = self.readers.toPlainText().strip().splitlines()
        shares = self.overlap.value() / 100, self.repeats.value() / 100
        self.summary.clear()
        show = self.awaiting(self._show)
        if readers:
            plan = partial(_planned, self._study, readers, *shares, self._seed)
            self._lane.submit(plan, show, key="plan")

    def _show(self, planned: tuple[Worklists, int]) -> None:
        (self._plan, patients), study = planned, self._study
        earlier, rows = worklists_of(study), []
        for reader in dict.fromkeys([*self._plan.lists, *earlier.lists]):
            now, before = set(self._plan.of(reader) or ()), set(earlier.of(reader) or ())
            repeats = sum(map(is_repeat, now))
            counts = len(now) - repeats, repeats, len(now - before), len(before - now)
            rows.append(
                [reader + " (leaves)" * (reader not in self._plan.readers), *map(str, counts)]
            )
        self.table.fill(rows, None)
        together = (
            f"Each of the {patients:,} patients stays together."
            if patients < len(study.names)
            else "No two images are known to be of one patient. File > Import a table can say so."
        )
        self.summary.setText(
            f"{len(self._plan.shared):,} of {counted(len(study.names), 'image')} are read by all. "
            f"{together} Each reader opens this folder under their name, and finds their own list."
            + COACHED
            * bool(self._plan.repeats and not study.rules.until_closed)
        )
        self.assign.setEnabled(True)

    def _assign(self) -> None:
        try:
            step = assignment_step(self._study, self._plan)
        except OthersRules as error:
            if not ask(self, "Assign", str(error), ["Assign anyway"]):
                return
            step = assignment_step(self._study, self._plan, overriding=True)
        self._document.change(lambda session: session.perform(step))
        self._document.notice.emit(f"The images are assigned to {', '.join(self._plan.readers)}.")
        self.accept()


class ProgressDialog(Dialog):
    def __init__(self, parent: QWidget, team: list[list[str]], counts: Counts) -> None:
        super().__init__(parent, "The team's progress")
        self.table = Table("Progress", TEAM_COLUMNS)
        self.table.fill(team, None)
        words = progress_in_words(counts)
        if counts.assigned and (free := counts.images - counts.assigned):
            words += f" On nobody's list: {free:,}. Study > Assign shares them out."
        self.summary = label(words, wrap=True)
        close = row(None, button("Close", self.reject))
        self.setLayout(column(self.table, self.summary, close, margin=16))
        self.resize(640, 300)


class SettleDialog(LateDialog):
    def __init__(self, parent: QWidget, document: Document, found: Sequence[Candidate]) -> None:
        super().__init__(parent, "Settle by consensus")
        self._document, self._found = document, found
        self.dice = QDoubleSpinBox(minimum=0.5, maximum=1.0, singleStep=0.01, value=AGREED)
        self.dice.setAccessibleName("Least Dice")
        self.summary = label(wrap=True)
        self.settle = button("Settle", self._settle, primary=True)
        how = (
            "Their majority becomes the final outline, with the border midway where the vote is "
            "tied. The other images are left for a second reading."
        )
        self.setLayout(
            column(
                row(label("Where every two readers agree at a Dice of at least"), self.dice, None),
                label(how, "quiet", wrap=True),
                self.summary,
                None,
                row(None, button("Cancel", self.reject), self.settle),
                margin=16,
            )
        )
        self.setMinimumWidth(520)
        self.dice.valueChanged.connect(self._count)
        self._count()

    def _count(self) -> None:
        count = sum(candidate.dice >= self.dice.value() for candidate in self._found)
        self.summary.setText(
            f"That is {count:,} of the {counted(len(self._found), 'image')} that several readers "
            "have finished, and that have no final outline."
        )
        self.settle.setText(f"Settle {counted(count, 'image')}")
        self.settle.setEnabled(count > 0)

    def _settle(self) -> None:
        count = self._document.change(
            partial(settle, candidates=self._found, dice=self.dice.value())
        )
        self._document.notice.emit(f"Settled by consensus: {counted(count or 0, 'image')}.")
        self.accept()


def _planned(
    study: Study, readers: list[str], overlap: float, repeats: float, seed: int
) -> tuple[Worklists, int]:
    """The lists, and the number of patients."""
    plan = plan_worklists(study, readers, overlap, repeats, seed)
    return plan, len(set(patients_of(study).values()))


def _percent(share: float) -> QSpinBox:
    return QSpinBox(maximum=100, singleStep=5, suffix=" %", value=round(100 * share))


def _explained(box: QSpinBox, words: str) -> QWidget:
    box.setAccessibleName(words)
    return holder(row(box, label(words, "quiet"), None))
