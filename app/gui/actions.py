"""Qt's actions, made from the controllers' declarations and kept in step with them."""

from collections.abc import Iterable

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common import theme
from dermotrace.app.gui.common.declarations import Action, Needs


class Actions(dict[str, QAction]):
    """Every action of a window, by name."""

    def __init__(self, window: QWidget, declarations: Iterable[Action]) -> None:
        super().__init__()
        self._declarations = list(declarations)
        self._states: dict[str, tuple[bool, bool, bool, str]] = {}
        groups: dict[str, QActionGroup] = {}
        for declared in self._declarations:
            text = declared.text if isinstance(declared.text, str) else declared.text()
            action = QAction(text, window, checkable=declared.checked is not None)
            action.setShortcuts([QKeySequence(key) for key in declared.keys.split()])
            action.setAutoRepeat(declared.repeats)
            key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(action.iconText() + (f" ({key})" if key else ""))
            if declared.checked:  # Qt ticks it by itself, whatever comes of the action
                action.triggered.connect(lambda _=False: self._states.clear())
            action.triggered.connect(lambda _=False, run=declared.run: run())
            if choice := declared.choice_of:
                groups[choice] = groups.get(choice) or QActionGroup(window)
                groups[choice].addAction(action)
            window.addAction(action)
            self[declared.name] = action

    def draw_icons(self) -> None:
        for declared in self._declarations:
            if declared.icon:
                self[declared.name].setIcon(theme.icon(declared.icon))

    def update_states(self, available: Needs) -> None:
        """Update only the actions that changed: each call of Qt may lose the GIL to a lane."""
        for declared in self._declarations:
            state = visible, enabled, checked, text = (
                not declared.visible or bool(declared.visible()),
                declared.needs <= available and (not declared.enabled or bool(declared.enabled())),
                bool(declared.checked and declared.checked()),
                declared.text if isinstance(declared.text, str) else declared.text(),
            )
            if state != self._states.get(declared.name):
                self._states[declared.name], action = state, self[declared.name]
                action.setVisible(visible)
                action.setEnabled(enabled)
                action.setChecked(checked)
                action.setText(text)
