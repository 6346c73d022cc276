"""Saying that some images are one lesion, and when each was taken."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFormLayout, QLineEdit, QScrollArea, QWidget

from dermotrace.app.gui.common.widgets import Dialog, button, column, holder, label, row
from dermotrace.core.errors import UserError
from dermotrace.core.study.fields import AmbiguousDates


class LinkDialog(Dialog):
    """`link` gets the dates that were changed, by image. If it refuses, the dialog stays."""

    def __init__(
        self,
        parent: QWidget,
        dates: Mapping[str, str],
        title: Callable[[str], str],
        link: Callable[[dict[str, str]], None],
    ) -> None:
        super().__init__(parent, "Link as visits")
        self._before, self._link = dates, link
        self.dates = {
            name: QLineEdit(day, placeholderText="YYYY-MM-DD") for name, day in dates.items()
        }
        form = QFormLayout()
        for name, field in self.dates.items():
            field.setAccessibleName(f"Date of {title(name)}")
            form.addRow(label(title(name)), field)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QScrollArea.Shape.NoFrame)
        scroller.setWidget(holder(form))
        self.problem = label(wrap=True)
        words = label("These images become one lesion's visits. When was each taken?", wrap=True)
        buttons = row(
            None, button("Cancel", self.reject), button("Link", self._confirm, primary=True)
        )
        self.setLayout(column(words, scroller, self.problem, buttons, margin=16))
        self.resize(520, min(150 + 34 * len(dates), 600))

    def _confirm(self) -> None:
        typed = {name: field.text().strip() for name, field in self.dates.items()}
        try:
            self._link({name: day for name, day in typed.items() if day != self._before[name]})
        except AmbiguousDates as error:
            self.problem.setText(f"{error} Write it as YYYY-MM-DD.")
        except UserError as error:
            self.problem.setText(str(error))
        else:
            self.accept()
