"""Under the image: tighter and looser, and the decisions."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.canvas.canvas import Canvas
from dermotrace.app.gui.common.widgets import label, row, slider
from dermotrace.core.editing.border_points import Offset
from dermotrace.core.editing.draft import Draft

STEPS = 100
KEY_STEP = 5


class ActionBar(QWidget):
    """The slider keeps its place until another edit, so sliding back restores the outline."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas, self.document = canvas, canvas.document
        self._offset: Offset | None = None
        self._result: Draft | None = None
        self._resting = 0
        self.slider = slider("Tighter or looser", -STEPS, STEPS, KEY_STEP)
        self.slider.setToolTip("Move the whole outline in or out (− and +)")
        self.slider.setMinimumWidth(80)
        self.slider.setMaximumWidth(260)
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderReleased.connect(self._slide)
        layout = row(label("Tighter"), self.slider, label("Looser"), None, margin=8)
        layout.setStretch(1, 4)
        layout.setStretch(3, 1)
        self.setLayout(layout)
        self.add_button = layout.addWidget
        self.document.moved.connect(self._give_up_focus)
        self.document.changed.connect(self._follow)

    def nudge(self, direction: int) -> None:
        if self.slider.isEnabled():
            self.slider.setValue(self.slider.value() + direction * KEY_STEP)

    def cancel(self) -> bool:
        if not self.slider.isSliderDown():
            return False
        self.slider.setValue(self._resting)
        self.slider.setSliderDown(False)
        return True

    def _slide(self) -> None:
        if not (draft := self.document.draft) or draft.outline.is_empty:
            return
        self._offset = self._offset or Offset(draft, self.document.guide)
        moved = self._offset.at(self.slider.value() / STEPS)
        self.canvas.preview = moved if self.slider.isSliderDown() else None
        self.canvas.update()
        if not self.slider.isSliderDown():
            label = "Looser" if self.slider.value() > self._resting else "Tighter"
            self._result, self._resting = moved, self.slider.value()
            self.document.apply(label, moved)

    def _give_up_focus(self) -> None:
        """Qt would pass it on to the next button, which the reader's next Enter would press."""
        if (focused := self.window().focusWidget()) and self.isAncestorOf(focused):
            self.canvas.setFocus()

    def _follow(self) -> None:
        draft = self.document.draft
        if not (movable := bool(draft and not draft.outline.is_empty)) and self.slider.hasFocus():
            self._give_up_focus()
        self.slider.setEnabled(movable)
        if draft != (self._result or (self._offset and self._offset.start)):
            self._offset, self._result, self._resting = None, None, 0
            with QSignalBlocker(self.slider):
                self.slider.setValue(0)
