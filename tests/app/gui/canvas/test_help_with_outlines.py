"""The closer look, Snap to the pigment and the reader's style, in the real window."""

import numpy as np
import pytest
import shapely
from PySide6.QtCore import Qt

from dermotrace.core.storage.records import Revision

from driving import arc
from making import disc, save

SHIFT = Qt.KeyboardModifier.ShiftModifier
SPOT = disc(215, 140, 14)


@pytest.fixture
def nails(tmp_path):
    """Three pictures of a nail of radius 100, 96 and 92, with a dark spot on it."""
    for n in range(3):
        pixels = np.full((300, 400, 3), (225, 190, 170), np.uint8)
        pixels[disc(radius=100 - 4 * n).to_mask()] = (170, 135, 115)
        pixels[SPOT.to_mask()] = (70, 45, 35)
        save(tmp_path / "nails" / f"{n}.png", pixels)
    return tmp_path / "nails"


def tools_used(hands):
    return [r.tool for r in hands.document.study.work("0.png").all(Revision)]


def test_a_loop_inside_means_this_and_the_model_looks_closer_unless_the_reader_has_gone_on(
    open_window, nails
):
    hands = open_window(nails)
    assert hands.outline.radius == pytest.approx(100, abs=2)
    hands.stroke(arc(212, 142, 30))
    assert (hands.outline.shape ^ SPOT.shape).area < 0.15 * SPOT.shape.area
    hands.key("Ctrl+Z")
    assert hands.outline.radius == pytest.approx(30, abs=0.5), "the reader's own loop"

    hands.window.assistant.lane.hold()
    hands.stroke(arc(212, 142, 24))
    hands.key("Return")
    hands.key("A")
    hands.window.assistant.lane.release()
    hands.settle()
    assert hands.outline.radius == pytest.approx(24, abs=0.5)

    hands.key("C")
    hands.click((215, 140))
    assert tools_used(hands)[-1] == "Closer look"
    assert hands.outline.shape.contains(shapely.Point(215, 140))


def test_blind_reading_asks_no_model_and_records_help_from_colour(open_window, nails):
    open_window(nails).command("blind")
    hands = open_window(nails)
    looks = hands.window.state.model.segmenter.seen if hands.window.state.model.segmenter else []
    before = len(looks)
    hands.stroke(arc(200, 150, 90))
    hands.stroke(arc(212, 142, 30))
    assert hands.outline.radius == pytest.approx(30, abs=0.5)
    work = hands.document.study.work("0.png")
    assert not work.had_colour_help(work.latest)
    hands.key("C")
    hands.click((215, 140))
    assert work.had_colour_help(work.latest)
    assert (len(looks), "Closer look" in tools_used(hands)) == (before, False)


def test_snapping_one_stretch_and_then_all_keeps_the_readers_point(open_window, nails):
    hands = open_window(nails)
    hands.key("C")
    hands.stroke(arc(200, 150, 112))
    hands.click((312, 150), modifier=SHIFT)
    assert hands.outline.distance((300, 150)) < 1.5
    assert hands.outline.distance((88, 150)) < 0.5
    hands.stroke(arc(200, 150, 109, 60, 120), modifier=SHIFT)
    assert hands.outline.distance((200, 250)) < 1.5
    hands.command("proposal_again")
    hands.click((200, 42))
    hands.key("G")
    assert hands.outline.distance((200, 42)) < 1e-3
    assert hands.outline.distance((100, 150)) < 1.5


def test_the_next_outline_is_drawn_as_the_reader_does_until_that_is_turned_off(open_window, nails):
    hands = open_window(nails)
    shown = hands.window.drawing_style.button
    assert not shown.isVisible()
    hands.key("C")
    hands.stroke(arc(200, 150, 80))
    hands.key("Return")
    assert hands.outline.radius < 0.95 * 96
    assert (shown.isVisible(), shown.text()) == (True, "Drawing tighter, as you do")
    hands.command("follow_style")
    assert (shown.isVisible(), hands.outline.radius) == (False, pytest.approx(96, abs=2))
    hands.command("follow_style")
    assert hands.outline.radius < 0.95 * 96
    hands.command("reset_style")
    assert (shown.isVisible(), hands.outline.radius) == (False, pytest.approx(96, abs=2))
