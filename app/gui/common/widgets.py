"""Small widgets. In all of them, text stays text: none is ever read as markup."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import QAction, QFocusEvent, QKeyEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QDialog,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from dermotrace.core.wording import counted

ENTER = Qt.Key.Key_Return, Qt.Key.Key_Enter
Item = QWidget | QLayout | None
"""None stands for stretchy space."""
Made = TypeVar("Made", bound=QWidget)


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


def claimable(event: QEvent) -> QKeyEvent | None:
    """A key on its way to the window's shortcuts. The focused widget gets it by accepting it."""
    if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
        return event
    return None


class Button(QPushButton):
    """Enter presses it once Tab has reached it. A click leaves the focus where it was.

    In a dialog, Enter presses the `primary` one unless another has the focus.
    """

    def __init__(self, text: str = "", *, primary: bool = False) -> None:
        super().__init__(literal(text), autoDefault=True, default=primary)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setProperty("primary", primary)

    def event(self, event: QEvent) -> bool:
        if (key := claimable(event)) and key.key() in ENTER:
            event.accept()
            return True
        return super().event(event)


def button(text: str, clicked: Callable[[], object], *, primary: bool = False) -> QPushButton:
    made = Button(text, primary=primary)
    made.clicked.connect(lambda: clicked())
    return made


def small(made: Made) -> Made:
    """A button that is hardly higher than a line of text."""
    made.setProperty("small", True)
    return made


def slider(name: str, lowest: int, highest: int, step: int) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setAccessibleName(name)
    made.setRange(lowest, highest)
    made.setSingleStep(step)
    return made


def narrow_choice(name: str, characters: int = 4) -> QComboBox:
    """A drop-down list that long entries do not widen."""
    box = QComboBox(minimumContentsLength=characters, maxVisibleItems=20)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setAccessibleName(name)
    box.setToolTip(name)
    return box


class ActionButton(Button):
    """A push button that follows an action."""

    def __init__(self, action: QAction, *, primary: bool = False) -> None:
        super().__init__(primary=primary)
        self._action = action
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

    left = Signal()

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder)
        self.setAccessibleName(placeholder)

    def event(self, event: QEvent) -> bool:
        return _ends_typing(self, event) or super().event(event)


class TextBox(QPlainTextEdit):
    """A `TextField` whose one paragraph wraps over several lines."""

    LONGEST = 32767
    """As in a `TextField`, and in a spreadsheet's cell."""
    left = Signal()
    edited = Signal(str)
    """By the reader, and not by `show_text`."""
    finished = Signal()

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, tabChangesFocus=True)
        self.setAccessibleName(placeholder)
        self.setAcceptDrops(False)
        self._showing = False
        self.textChanged.connect(self._changed)

    def text(self) -> str:
        return self.toPlainText()

    def show_text(self, text: str) -> None:
        if text != self.text():
            self._showing = True
            self.setPlainText(text)
            self._showing = False

    def insertFromMimeData(self, source: QMimeData) -> None:
        room = max(self.LONGEST - len(self.text()), 0)
        self.insertPlainText(" ".join(source.text().splitlines())[:room])

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.finished.emit()

    def event(self, event: QEvent) -> bool:
        return _ends_typing(self, event) or super().event(event)

    def _changed(self) -> None:
        if not self._showing:
            self.edited.emit(self.text())


def _ends_typing(field: TextField | TextBox, event: QEvent) -> bool:
    if not (isinstance(event, QKeyEvent) and event.key() in (*ENTER, Qt.Key.Key_Escape)):
        return False
    event.accept()
    if event.type() == QEvent.Type.KeyPress:
        field.clearFocus()
        field.left.emit()
    return True


class IncludeEdited(QCheckBox):
    def offer(self, count: int) -> None:
        """It shows only if there are such outlines."""
        outlines = counted(count, "outline")
        self.setText(f"Also include what was corrected but not accepted: {outlines}")
        self.setVisible(count > 0)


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
        self._awaited: object = None

    def awaiting(self, show: Callable[[Any], object]) -> Callable[[Any], object]:
        """`show`, for a lane's result. It is skipped once the dialog closes or awaits another."""
        self._awaited = mine = object()
        return lambda result: self._awaited is mine and show(result)

    def done(self, result: int) -> None:
        self._awaited = None
        super().done(result)


class LateDialog(Dialog):
    """One that comes up when a job ends. An Enter that was meant for an image does nothing here."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent, title)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in ENTER:
            super().keyPressEvent(event)


def ask(parent: QWidget, title: str, text: str, choices: Sequence[str]) -> str:
    """The choice that was made, or "" for Cancel."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, "", QMessageBox.StandardButton.Cancel, parent)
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
