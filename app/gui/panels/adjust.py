"""Brightness, contrast and fill, in a menu of their own."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QSlider, QWidget

from dermotrace.app.gui.display import Display
from dermotrace.app.gui.widgets import button

LOWEST = {"brightness": -100, "contrast": -100, "fill": 0}


class Adjust(QWidget):
    def __init__(self, display: Display) -> None:
        super().__init__()
        form = QFormLayout(self)
        self.sliders = {}
        for name, lowest in LOWEST.items():
            self.sliders[name] = slider = QSlider(
                Qt.Orientation.Horizontal, minimum=lowest, maximum=100, singleStep=5
            )
            slider.setMinimumWidth(160)
            slider.setAccessibleName(name.title())
            slider.valueChanged.connect(partial(display.set, name))
            form.addRow(name.title(), slider)
        form.addRow("", button("Reset", self._reset))

    def _reset(self) -> None:
        for slider in self.sliders.values():
            slider.setValue(0)
