"""What a study fixes for all its readers."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from dermotrace.app.gui.common.widgets import Dialog, ask, button, column, label, literal, row
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.storage.records import Rules
from dermotrace.core.study.reading.rules import OthersRules, rules_owner
from dermotrace.models import library

UNTIL = ("the reader accepts the image", "the study is closed")


class RulesDialog(Dialog):
    def __init__(self, parent: QWidget, state: WindowState, changed: Callable[[], object]) -> None:
        super().__init__(parent, "Study rules")
        document = state.document
        assert document.study
        self._document, self._study, self._changed = document, document.study, changed
        self._workers = state.workers
        rules, owner = self._study.rules, rules_owner(self._study)
        self.blind = _box("Hide the reference and other readers", rules.blind)
        self.unaided = _box("Hide the model's proposals", not rules.shows_proposals)
        self.until = QComboBox()
        self.until.setAccessibleName("Hidden until")
        self.until.addItems(UNTIL)
        self.until.setCurrentIndex(rules.until_closed)
        self.closed = _box("The study is closed: show everything", rules.closed)
        self.fixed = _box(
            f"Every reader uses the same model: {state.model.name}", bool(rules.model)
        )
        self.save = button("Save", self._save, primary=True)
        coaching = "Readers who see the reference after each image learn from it as they go."
        copy = "A copy is kept with the study, so that nobody's fine-tune changes it midway."
        whose = f"These rules belong to {owner}." if owner else "The rules will belong to you."
        self.setLayout(
            column(
                label("For every reader", "heading"),
                self.blind,
                self.unaided,
                row(label("Until"), self.until, None),
                label(coaching, "quiet", wrap=True),
                self.closed,
                self.fixed,
                label(copy, "quiet", wrap=True),
                None,
                row(label(whose, "quiet"), None, button("Cancel", self.reject), self.save),
                margin=16,
            )
        )
        self.setMinimumWidth(600)
        self.blind.clicked.connect(
            lambda on: self.unaided.setChecked(on or self.unaided.isChecked())
        )
        for box in (self.blind, self.unaided):
            box.toggled.connect(self._enable)
        self._enable()

    def _enable(self) -> None:
        for widget in (self.until, self.closed):
            widget.setEnabled(self.blind.isChecked() or self.unaided.isChecked())

    def _save(self) -> None:
        hides = self.until.isEnabled()
        rules = Rules(
            blind=self.blind.isChecked(),
            proposals=not self.unaided.isChecked(),
            until_closed=hides and self.until.currentIndex() == 1,
            closed=hides and self.closed.isChecked(),
        )
        study = self._study
        if not self.fixed.isChecked() or study.rules.model:
            self._keep(replace(rules, model=study.rules.model * self.fixed.isChecked()))
            return

        def failed(error: Exception) -> None:
            keep("")
            self._workers.report(error)

        def fixed(model: str) -> None:
            self.save.setEnabled(True)
            if model:
                self._keep(replace(rules, model=model))

        keep = self.awaiting(fixed)
        self.save.setEnabled(False)
        self._workers.run("Copying the model", lambda _: library.fix_for_study(study), keep, failed)

    def _keep(self, rules: Rules) -> None:
        try:
            self._document.set_rules(rules)
        except OthersRules as error:
            if not ask(self, "Study rules", str(error), ["Change them anyway"]):
                return
            self._document.set_rules(rules, overriding=True)
        self._changed()
        self.accept()


def _box(text: str, checked: bool) -> QCheckBox:
    box = QCheckBox(literal(text))
    box.setChecked(checked)
    return box
