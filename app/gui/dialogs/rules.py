"""What a study fixes for all its readers."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox, QWidget

from dermotrace.app.gui.common.widgets import Dialog, button, column, label, literal, row
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.storage.records import Rules
from dermotrace.models import library


class RulesDialog(Dialog):
    def __init__(self, parent: QWidget, state: WindowState, changed: Callable[[], object]) -> None:
        super().__init__(parent, "Study rules")
        document = state.document
        assert document.study
        self._document, self._study, self._changed = document, document.study, changed
        self.blind = QCheckBox("Every reader reads blind")
        self.blind.setChecked(self._study.rules.blind)
        self.fixed = QCheckBox(literal(f"Every reader uses the same model: {state.model.name}"))
        self.fixed.setChecked(bool(self._study.rules.model))
        self.save = button("Save", self._save, primary=True)
        self.setLayout(
            column(
                self.blind,
                label(
                    "The proposal, the reference and other readers stay hidden until the "
                    "reader accepts.",
                    "quiet",
                    wrap=True,
                ),
                self.fixed,
                label(
                    "A copy is kept with the study, so that nobody's fine-tune changes it midway.",
                    "quiet",
                    wrap=True,
                ),
                None,
                row(None, button("Cancel", self.reject), self.save),
                margin=16,
            )
        )
        self.setMinimumWidth(600)

    def _save(self) -> None:
        model = library.fix_for_study(self._study) if self.fixed.isChecked() else ""
        self._document.set_rules(Rules(blind=self.blind.isChecked(), model=model))
        self._changed()
        self.accept()
