"""Brightness, contrast and fill, in a menu of their own."""

from functools import partial

from PySide6.QtWidgets import QFormLayout, QWidget

from dermotrace.app.gui.display import Display
from dermotrace.app.gui.widgets import button, slider

LOWEST = {"brightness": -100, "contrast": -100, "fill": 0}


class Adjust(QWidget):
    def __init__(self, display: Display) -> None:
        super().__init__()
        form = QFormLayout(self)
        self.sliders = {}
        for name, lowest in LOWEST.items():
            self.sliders[name] = control = slider(name.title(), lowest, 100, 5)
            control.setMinimumWidth(160)
            control.valueChanged.connect(partial(display.set, name))
            form.addRow(name.title(), control)
        form.addRow("", button("Reset", self._reset))

    def _reset(self) -> None:
        for control in self.sliders.values():
            control.setValue(0)
