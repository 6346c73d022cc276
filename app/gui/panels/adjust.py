"""Brightness, contrast and fill, in a menu of their own."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QWidget

from dermotrace.app.gui.common.widgets import button, slider
from dermotrace.app.gui.state.view_options import ViewOptions

LOWEST = {"brightness": -100, "contrast": -100, "fill": 0}


class Adjust(QWidget):
    def __init__(self, options: ViewOptions) -> None:
        super().__init__()
        form = QFormLayout(self)
        self.sliders = {}
        for name, lowest in LOWEST.items():
            self.sliders[name] = control = slider(name.title(), lowest, 100, 5)
            control.setMinimumWidth(160)
            control.valueChanged.connect(partial(options.set, name))
            form.addRow(name.title(), control)
        form.addRow("", reset := button("Reset", self._reset))
        self._stops: list[QWidget] = [*self.sliders.values(), reset]
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFocusProxy(self.sliders["brightness"])

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """A menu would take Tab as going to its own next item."""
        place = next((n for n, stop in enumerate(self._stops) if stop.hasFocus()), 0)
        place += 1 if forwards else -1
        if not 0 <= place < len(self._stops):
            return super().focusNextPrevChild(forwards)
        self._stops[place].setFocus(Qt.FocusReason.TabFocusReason)
        return True

    def _reset(self) -> None:
        for control in self.sliders.values():
            control.setValue(0)
