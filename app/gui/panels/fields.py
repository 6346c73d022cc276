"""The open image's fields, and the choice of one field's value that filters the list."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from dermotrace.app.gui.common.widgets import (
    button,
    column,
    empty,
    label,
    narrow_choice,
    row,
    small,
)
from dermotrace.app.gui.state.image_queue import ImageQueue
from dermotrace.app.gui.state.study_fields import StudyFields
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.repeats import original

LONGEST, MOST_GROUPS = 120, 100


class FieldsPanel(QWidget):
    """It shows only for an image that has fields which may be seen."""

    edit_wanted = Signal()

    def __init__(self, fields: StudyFields) -> None:
        super().__init__()
        self.fields, self.document = fields, fields.document
        self.values: dict[str, str] = {}
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(3)
        for place in (0, 1):
            self._grid.setColumnStretch(place, 1)
        edit = small(button("Edit…", self.edit_wanted.emit))
        top = row(label("Fields", "heading"), None, edit)
        self.setLayout(column(top, self._grid))
        self.hide()
        for signal in (fields.changed, self.document.changed):
            signal.connect(self._show)

    def _show(self) -> None:
        name = self.document.name
        values = {} if self.document.hides(name) else self.fields.visible.of(original(name))
        if values == self.values:
            return
        if list(values) != list(self.values):
            empty(self._grid)
            for line, field in enumerate(values):
                cells = label(field, "quiet", wrap=True), label(wrap=True)
                for place, cell in enumerate(cells):
                    cell.setAlignment(Qt.AlignmentFlag.AlignTop)
                    self._grid.addWidget(cell, line, place)
        for line, value in enumerate(values.values()):
            if (item := self._grid.itemAtPosition(line, 1)) and (shown := item.widget()):
                shown.setProperty("text", value[:LONGEST] + "…" * (len(value) > LONGEST))
        self.values = values
        self.setVisible(bool(values))


class FieldFilter(QWidget):
    """Two choices above the list, there only if the study has fields."""

    def __init__(self, queue: ImageQueue, fields: StudyFields) -> None:
        super().__init__()
        self.queue, self.fields = queue, fields
        self.field, self.value = narrow_choice("Filter by a field"), narrow_choice("Its value")
        self.field.activated.connect(self._choose_field)
        self.value.activated.connect(self._choose_value)
        self.setLayout(row(self.field, self.value))
        self._list_fields()
        fields.changed.connect(self._list_fields)

    def _list_fields(self) -> None:
        chosen = self.field.currentData()
        self.field.clear()
        self.field.addItem("Any field", "")
        for name in self.fields.visible.columns:
            self.field.addItem(name, name)
        self.field.setCurrentIndex(max(self.field.findData(chosen), 0))
        self._list_values()
        self.setVisible(bool(self.fields.visible))

    def _list_values(self) -> None:
        field, study = self.field.currentData(), self.queue.document.study
        with QSignalBlocker(self.value):
            self.value.clear()
            self.value.addItem("Any value")
            if field and study:
                self.value.addItems(list(self.fields.visible.groups(field, study.names)))
            if self.queue.arrangement.field == field:
                self.value.setCurrentIndex(
                    max(self.value.findText(self.queue.arrangement.value), 0)
                )
        self.value.setVisible(bool(field))

    def _choose_field(self) -> None:
        if self.queue.arrangement.field not in ("", self.field.currentData()):
            self.queue.arrange(field="", value="")
        self._list_values()

    def _choose_value(self, index: int) -> None:
        field, value = (self.field.currentData(), self.value.currentText()) if index else ("", "")
        self.queue.arrange(field=field, value=value)


class GroupChoice(QComboBox):
    """The field to group scores by. One with a value for nearly every image is not offered."""

    def __init__(self, fields: Fields, current: str, chosen: Callable[[str], object]) -> None:
        super().__init__()
        self.setAccessibleName("Scores by")
        self.addItem("no field", "")
        for name, cells in fields.columns.items():
            if name == current or len(set(cells.values())) <= MOST_GROUPS:
                self.addItem(name, name)
        self.setCurrentIndex(max(self.findData(current), 0))
        self.activated.connect(
            lambda: chosen(self.currentData()), Qt.ConnectionType.QueuedConnection
        )
