"""Importing a table, and typing fields in."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QFormLayout,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QScrollArea,
    QWidget,
)

from dermotrace.app.gui.common.widgets import (
    Dialog,
    LateDialog,
    ask,
    ask_text,
    button,
    column,
    holder,
    label,
    narrow_choice,
    row,
)
from dermotrace.app.gui.dialogs.table import Table as TextTable
from dermotrace.core.errors import UserError
from dermotrace.core.study.fields import AmbiguousDates, Fields, Roles, Table
from dermotrace.core.study.fields.values import Columns, value_key
from dermotrace.core.wording import counted

PREVIEW_ROWS, MOST_LISTED = 4, 500
MEANING = (
    "Images of one patient or one lesion are never split between training and checking. "
    "The date puts a lesion's visits in order."
)


class RoleChoice(QWidget):
    """Which field is the patient, the lesion and the date."""

    changed = Signal()

    def __init__(self, columns: Iterable[str], roles: Roles) -> None:
        super().__init__()
        self.boxes = {role: narrow_choice(role.title(), 10) for role in Roles._fields}
        line = row()
        for role, box in self.boxes.items():
            box.addItem("none", "")
            line.addWidget(label(role.title()))
            line.addWidget(box, 1)
        for name in columns:
            self.offer(name)
        for box, chosen in zip(self.boxes.values(), roles, strict=True):
            box.setCurrentIndex(max(box.findData(chosen), 0))
            box.currentIndexChanged.connect(self.changed)
        heading = label("Which field is which", "heading")
        self.setLayout(column(heading, line, label(MEANING, "quiet", wrap=True)))

    @property
    def roles(self) -> Roles:
        return Roles(*(box.currentData() for box in self.boxes.values()))

    def offer(self, name: str) -> None:
        for box in self.boxes.values():
            box.addItem(name, name)


class ImportTableDialog(LateDialog):
    """What a table holds, before any of it is kept. In `blind` reading it shows no values."""

    def __init__(
        self,
        parent: QWidget,
        table: Table,
        present: Fields,
        confirmed: Callable[[Roles], object],
        *,
        blind: bool,
    ) -> None:
        super().__init__(parent, "Import a table")
        self._table, self._confirmed, self._blind = table, confirmed, blind
        total = len(table.images) + len(table.without_row)
        self.summary = label(
            f"{table.path.name} has {counted(len(table.columns), 'field')} for "
            f"{len(table.images):,} of {counted(total, 'image')}.",
            "lead",
            wrap=True,
        )
        where = f" of the sheet {table.sheet}" if table.sheet else ""
        preview = TextTable("The first rows", [table.image_column, *table.columns])
        preview.fill(
            (
                [name, *("…" if blind else cells[name] for cells in table.columns.values())]
                for name in table.images[:PREVIEW_ROWS]
            ),
            None,
        )
        preview.setFixedHeight((PREVIEW_ROWS + 2) * (self.fontMetrics().height() + 8))
        self.choice = RoleChoice(table.columns, table.roles_beside(present))
        self.remarks = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.remarks.setAccessibleName("What does not match")
        self.confirm = button("Import", self._confirm, primary=True)
        self.setLayout(
            column(
                self.summary,
                label(f"The column “{table.image_column}”{where} names them.", "quiet", wrap=True),
                preview,
                self.choice,
                self.remarks,
                row(None, button("Cancel", self.reject), self.confirm),
                margin=16,
            )
        )
        self.setMinimumWidth(720)
        self.choice.boxes["date"].currentIndexChanged.connect(self._list_remarks)
        self._list_remarks()

    def _list_remarks(self) -> None:
        found = self._table.remarks(Roles() if self._blind else self.choice.roles)
        parts = [
            "\n".join(
                [f"{title}: {len(lines):,}", *(f"    {line}" for line in lines[:MOST_LISTED])]
            )
            for title, lines in found.items()
        ]
        self.remarks.setPlainText("\n\n".join(parts))
        self.remarks.setVisible(bool(parts))

    def _confirm(self) -> None:
        self.accept()
        self._confirmed(self.choice.roles)


class FieldsDialog(Dialog):
    """The fields of one image or of several. Only what is typed over is changed.

    `save` gets the values, the roles and the order of dates, and may raise a `UserError`.
    """

    def __init__(
        self,
        parent: QWidget,
        names: Sequence[str],
        fields: Fields,
        save: Callable[[Columns, Roles, bool | None], object],
    ) -> None:
        super().__init__(parent, "Fields")
        self._names, self._fields, self._save = names, fields, save
        self.entries: dict[str, QLineEdit] = {}
        self._typed: set[str] = set()
        self._form = QFormLayout()
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.choice = RoleChoice([], Roles())
        for role, name in fields.roles._asdict().items():
            self.add(name or role.title())
            if name or role.title() not in fields.columns:
                box = self.choice.boxes[role]
                box.setCurrentIndex(max(box.findData(name or role.title()), 0))
        for name in fields.columns:
            self.add(name)
        scrolled = QScrollArea(widgetResizable=True)
        scrolled.setFrameShape(QScrollArea.Shape.NoFrame)
        scrolled.setWidget(holder(self._form))
        self.problem = label(wrap=True)
        self.confirm = button("Save", self._confirm, primary=True)
        whose = names[0] if len(names) == 1 else f"{len(names):,} selected images"
        last = row(button("Add a field…", self._ask_for_field), None, button("Cancel", self.reject))
        last.addWidget(self.confirm)
        heading = label(whose, "lead", wrap=True)
        self.setLayout(column(heading, scrolled, self.choice, self.problem, last, margin=16))
        self.resize(620, min(260 + 34 * len(self.entries), 680))
        next(iter(self.entries.values())).setFocus()

    def add(self, name: str) -> QLineEdit:
        """The entry for a field, which is made if there is none."""
        for known in (*self.entries, *self._fields.columns):
            name = known if value_key(known) == value_key(name) else name
        if name not in self.entries:
            values = {self._fields.value(image, name) for image in self._names}
            self.entries[name] = entry = QLineEdit(values.pop() if len(values) == 1 else "")
            entry.setPlaceholderText("differs from image to image" if values else "")
            entry.setAccessibleName(name)
            entry.textEdited.connect(lambda: self._typed.add(name))
            self._form.addRow(label(name[:40]), entry)
            self.choice.offer(name)
        return self.entries[name]

    def _ask_for_field(self) -> None:
        if name := ask_text(self, "Add a field", "Its name, such as Diagnosis or Skin type:"):
            self.add(name).setFocus()

    def _confirm(self, day_first: bool | None = None) -> None:
        values = {
            name: dict.fromkeys(self._names, entry.text())
            for name, entry in self.entries.items()
            if name in self._typed
        }
        try:
            self._save(values, self.choice.roles, day_first)
        except AmbiguousDates as question:
            ask_date_order(self, question, self._confirm)
        except UserError as error:
            self.problem.setText(str(error))
        else:
            self.accept()


class ChoiceDialog(Dialog):
    """A question with a list of answers, none of which is chosen beforehand."""

    def __init__(self, parent: QWidget, title: str, question: str, answers: Iterable[str]) -> None:
        super().__init__(parent, title)
        self.answers = QListWidget()
        self.answers.setAccessibleName(title)
        self.answers.setSpacing(2)
        self.answers.addItems(list(answers))
        confirm = button("Continue", self.accept, primary=True)
        confirm.setEnabled(False)
        self.answers.itemSelectionChanged.connect(
            lambda: confirm.setEnabled(bool(self.answers.selectedItems()))
        )
        self.answers.itemDoubleClicked.connect(self.accept)
        last = row(None, button("Cancel", self.reject), confirm)
        self.setLayout(column(label(question, wrap=True), self.answers, last, margin=16))
        self.setMinimumWidth(520)


def choose(parent: QWidget, title: str, question: str, choices: Mapping[str, str]) -> str | None:
    """The key of the words that the user picks from `choices`, or None for Cancel."""
    dialog, chosen = ChoiceDialog(parent, title, question, choices.values()), list[str]()
    dialog.accepted.connect(lambda: chosen.append(list(choices)[dialog.answers.currentRow()]))
    dialog.exec()
    return chosen[0] if chosen else None


def ask_date_order(
    parent: QWidget, question: AmbiguousDates, answered: Callable[[bool], object]
) -> None:
    """Call `answered` with whether the day comes first, unless the user cancels."""
    choices = [question.day_first, question.month_first]
    if answer := ask(parent, "Which date?", str(question), choices):
        answered(answer == question.day_first)
