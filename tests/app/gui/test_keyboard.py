"""The window with no mouse."""

import pytest
import shapely
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from dermotrace.app.gui.dialogs.export import ExportDialog
from dermotrace.core.settings import read_settings
from dermotrace.core.storage.records import State

from making import FIRST, SECOND, THIRD


def move_pointer(hands, direction, times):
    for _ in range(times):
        QTest.keyClick(hands.canvas, direction, Qt.KeyboardModifier.ShiftModifier)
    return hands.canvas.view.to_image(hands.canvas.keys.at)


def tab_to(text):
    for _ in range(40):
        focused = QApplication.focusWidget()
        if isinstance(focused, QPushButton) and focused.text().startswith(text):
            return focused
        QTest.keyClick(focused, Qt.Key.Key_Tab)
    pytest.fail(f"Tab never reaches {text}")


def test_the_first_key_only_shows_the_pointer_and_then_it_sets_and_removes_a_point(hands):
    hands.key("K")
    assert hands.document.study.state(FIRST) == State.NEW
    point = move_pointer(hands, Qt.Key.Key_Up, 25)
    assert hands.outline.distance(point) > 5
    hands.key("K")
    assert hands.outline.distance(point) < 1e-3
    hands.key("Backspace")
    assert (hands.document.name, hands.document.draft.points) == (FIRST, ())


def test_while_k_is_held_the_arrows_drag_rather_than_turn_the_page(hands):
    for key in ("C", "B", "K"):
        hands.key(key)
    start = hands.canvas.view.to_image(hands.canvas.keys.at)
    QTest.keyPress(hands.canvas, Qt.Key.Key_K)
    for _ in range(30):
        hands.key("Right")
    QTest.keyRelease(hands.canvas, Qt.Key.Key_K)
    end = (start[0] + 90 / hands.canvas.view.scale, start[1])
    assert hands.document.name == FIRST
    assert hands.outline.shape.contains(shapely.LineString([start, end]))


def test_the_pointer_pans_at_the_edge(hands):
    for _ in range(6):
        hands.command("zoom_in")
    left = hands.canvas.view.to_image(hands.canvas.rect().topLeft().toPointF())[0]
    assert move_pointer(hands, Qt.Key.Key_Left, 200)[0] < left
    assert hands.canvas.rect().contains(hands.canvas.keys.at.toPoint())


def test_enter_presses_the_button_that_tab_reached_and_then_accepts_again(hands):
    hands.key("V")
    tab_to("No lesion")
    hands.key("Return")
    hands.key("Return")
    works = [hands.document.study.work(name) for name in (FIRST, SECOND)]
    assert [work.latest.tool for work in works] == ["No lesion", "Accept"]


def test_a_slider_that_is_disabled_does_not_pass_enter_to_the_next_button(hands):
    hands.window.bar.slider.setFocus()
    hands.key("C")
    hands.key("Return")
    assert hands.document.study.state(FIRST) == State.EDITED


def test_enter_on_cancel_does_not_export(hands, clinic):
    hands.key("Return")
    hands.key("Ctrl+E")
    dialog = hands.window.findChild(ExportDialog)
    (cancel,) = (b for b in dialog.findChildren(QPushButton) if b.text() == "Cancel")
    cancel.setFocus()
    QTest.keyClick(cancel, Qt.Key.Key_Return)
    hands.settle()
    assert not hands.window.findChild(ExportDialog)
    assert not list(clinic.glob("*-export"))


def test_enter_opens_an_image_from_the_contact_sheet(hands):
    for key in ("Ctrl+2", "Home", "Right", "Right", "Return"):
        hands.key(key)
    assert (hands.document.name, hands.canvas.hasFocus()) == (THIRD, True)
    assert hands.document.study.state(THIRD) == State.NEW


def test_the_first_hint_goes_once_it_has_been_followed(hands):
    hands.key("Return")
    assert "press Enter" in hands.messages
    hands.key("+")
    assert (hands.messages, read_settings().taught) == ("", True)
