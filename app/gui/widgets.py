"""Small widgets. In all of them, text stays text: none is ever read as markup."""

from collections.abc import Callable, Sequence
from html import escape

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

Item = QWidget | QLayout | None
"""None stands for stretchy space."""


def label(text: str = "", kind: str = "", *, wrap: bool = False) -> QLabel:
    made = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setText(text)
    made.setProperty("kind", kind)
    if wrap:  # a long name must not widen the window
        policy = made.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        made.setSizePolicy(policy)
    return made


def literal(text: str) -> str:
    """For a button or a menu, where an ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    return f"<qt>{escape(text)}</qt>"


def button(text: str, clicked: Callable[[], object], *, primary: bool = False) -> QPushButton:
    made = QPushButton(literal(text), autoDefault=False)
    made.setProperty("primary", primary)
    made.clicked.connect(lambda: clicked())
    return made


def slider(name: str, lowest: int, highest: int, step: int) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setAccessibleName(name)
    made.setRange(lowest, highest)
    made.setSingleStep(step)
    return made


class ActionButton(QPushButton):
    """A push button that follows an action."""

    def __init__(self, action: QAction, *, primary: bool = False) -> None:
        super().__init__()
        self._action = action
        self.setProperty("primary", primary)
        self.setCheckable(action.isCheckable())
        self.clicked.connect(action.trigger)
        self.clicked.connect(self._follow)
        action.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        action = self._action
        self.setText(action.iconText())
        self.setToolTip(action.toolTip())
        self.setEnabled(action.isEnabled())
        self.setChecked(action.isChecked())
        if not self.property("primary"):
            self.setIcon(action.icon())
        if self.parentWidget():
            self.setVisible(action.isVisible())


class TextField(QLineEdit):
    """Enter and Esc end the typing here, rather than accepting the outline."""

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder)
        self.setAccessibleName(placeholder)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in (
            Qt.Key.Key_Return,
            Qt.Key.Key_Enter,
            Qt.Key.Key_Escape,
        ):
            event.accept()
            if event.type() == QEvent.Type.KeyPress:
                self.clearFocus()
            return True
        return super().event(event)


def row(*items: Item, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin)


def column(*items: Item, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin)


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def empty(layout: QLayout) -> None:
    """Take every widget out of a layout, and dispose of it."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class Dialog(QDialog):
    """It disposes of itself when it closes."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)


def ask(parent: QWidget, title: str, text: str, choices: Sequence[str]) -> str:
    """The choice that was made, or "" for Cancel."""
    box = QMessageBox(
        QMessageBox.Icon.Question, title, "", QMessageBox.StandardButton.Cancel, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    buttons = [box.addButton(choice, QMessageBox.ButtonRole.AcceptRole) for choice in choices]
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    box.deleteLater()
    return next((c for c, b in zip(choices, buttons, strict=True) if b is box.clickedButton()), "")


def ask_text(parent: QWidget, title: str, question: str) -> str:
    return QInputDialog.getText(parent, title, tooltip(question))[0].strip()


def _filled(layout: QBoxLayout, items: Sequence[Item], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(8)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
