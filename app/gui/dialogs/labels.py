"""Adding, renaming and hiding the study's labels."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.widgets import Dialog, ask_text, button, column, label, row
from dermotrace.app.gui.dialogs.table import Table
from dermotrace.app.gui.panels.labels import swatch
from dermotrace.app.gui.state.document import Document
from dermotrace.core.errors import UserError
from dermotrace.core.storage.records import Label
from dermotrace.core.study.labels import STRUCTURES, colour_of, labels_of, new_labels, renamed

ABOUT = (
    "A label is something that you outline besides the lesion. All of this study's readers share "
    "the list. A hidden label keeps its outlines, and they are still exported."
)


class LabelsDialog(Dialog):
    """Each change is made at once, and can be undone."""

    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent, "Labels")
        self._document = document
        self._labels: list[Label] = []
        self.table = Table("Labels", ("Label", ""))
        self.structures = button("Add the dermoscopic structures", lambda: self.add(STRUCTURES))
        self.rename, self.conceal = button("Rename…", self._rename), button("Hide", self._toggle)
        self.problem = label(wrap=True)
        actions = self.structures, button("Add a label…", self._ask_for_label)
        self.setLayout(
            column(
                label(ABOUT, "quiet", wrap=True),
                row(self.table, column(*actions, self.rename, self.conceal, None)),
                self.problem,
                row(None, button("Close", self.accept, primary=True)),
                margin=16,
            )
        )
        self.resize(560, 440)
        self.table.currentItemChanged.connect(self._follow)
        self._fill()

    def add(self, names: Iterable[str]) -> None:
        self._change("Add labels", lambda: new_labels(self._labels, names), len(self._labels))

    def _ask_for_label(self) -> None:
        if name := ask_text(self, "Add a label", "Its name:"):
            self.add([name])

    def _rename(self) -> None:
        chosen = self._labels[self.table.line]
        if name := ask_text(self, "Rename", f"The new name of {chosen.name}:"):
            self._change("Rename a label", lambda: [renamed(self._labels, chosen, name)])

    def _toggle(self) -> None:
        chosen = self._labels[self.table.line]
        self._change("Hide or show a label", lambda: [replace(chosen, hidden=not chosen.hidden)])

    def _change(self, step: str, make: Callable[[], list[Label]], line: int | None = None) -> None:
        try:
            records = make()
        except UserError as error:
            self.problem.setText(str(error))
            return
        self.problem.setText("" if records else "The study has that label already.")
        self._document.change(lambda session: session.set_labels(step, records))
        self._fill(self.table.line if line is None else line)

    def _fill(self, line: int = 0) -> None:
        self._labels = labels_of(self._document.study) if self._document.study else []
        rows = ((own.name, "hidden" * own.hidden) for own in self._labels)
        self.table.fill(rows, min(line, len(self._labels) - 1))
        for place, own in enumerate(self._labels):
            if item := self.table.topLevelItem(place):
                item.setIcon(0, swatch(colour_of(own)))
        self.structures.setEnabled(bool(new_labels(self._labels, STRUCTURES)))
        self._follow()

    def _follow(self) -> None:
        chosen = self._labels[self.table.line] if 0 <= self.table.line < len(self._labels) else None
        self.rename.setEnabled(bool(chosen))
        self.conceal.setEnabled(bool(chosen))
        self.conceal.setText("Show" if chosen and chosen.hidden else "Hide")
