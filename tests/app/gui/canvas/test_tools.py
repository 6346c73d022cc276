"""Every tool, with real mouse events, zoomed in, at the tests' scale factor of 1.5."""

import numpy as np
import pytest
import shapely
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QInputDialog

from driving import ALT, RIGHT, arc
from making import FIRST, disc

AREA = np.pi * 60**2


def covers(hands, point):
    return hands.outline.shape.contains(shapely.Point(point))


def test_a_border_point_is_set_moved_and_removed(hands):
    hands.click((280, 150))
    hands.click((200, 100))
    assert (
        max(hands.outline.distance(p) for p in ((280, 150), (200, 100))) * hands.canvas.view.scale
        < 1
    )
    hands.drag((280, 150), (270, 170))
    assert [point.at for point in hands.document.draft.points] == [
        pytest.approx(p) for p in ((200, 100), (270, 170))
    ]
    hands.click((270, 170), button=RIGHT)
    assert len(hands.document.draft.points) == 1
    assert hands.outline.distance((260, 150)) < 3


def test_the_outline_is_dragged_with_a_reach_that_the_brackets_change(hands):
    gains = []
    for _ in range(2):
        hands.drag((260, 150), (270, 150))
        assert hands.outline.distance((270, 150)) < 0.1
        gains.append(hands.outline.shape.area - AREA)
        for key in ("Ctrl+Z", "]", "]", "]"):
            hands.key(key)
    assert gains[1] / gains[0] == pytest.approx(1.2**3, rel=0.15)


def test_a_stroke_from_the_outline_back_to_it_replaces_that_stretch(hands):
    hands.stroke([(200, 90), (230, 85), (260, 85), (275, 100), (275, 125), (260, 150)])
    assert hands.document.done[-1].label == "Stroke"
    assert max(hands.outline.distance(p) for p in ((260, 85), (275, 125), (140, 150))) < 0.1


def test_a_drag_from_beside_the_line_moves_it_and_a_stray_or_idle_gesture_changes_nothing(hands):
    beside = 260 - 15 / hands.canvas.view.scale
    hands.stroke([(200, 150), (210, 155)], button=RIGHT)
    hands.stroke([(260, 150), (280, 150), (260.3, 150)])
    hands.drag((100, 250), (300, 250))
    assert "did not start and end at the outline" in hands.messages
    hands.key("B")
    hands.drag((190, 150), (210, 153))
    assert (hands.outline, hands.document.done) == (disc(), [])
    hands.key("V")
    hands.drag((beside, 150), (280, 150))
    assert hands.outline.distance((280, 150)) < 0.1
    assert [covers(hands, (265, y)) for y in (144, 156)] == [True, True]


def test_a_far_click_counts_only_when_repeated_and_its_notice_then_goes(hands):
    hands.click((20, 20))
    hands.click((20, 280))
    assert (hands.outline, hands.document.done) == (disc(), [])
    assert "far from the outline" in hands.messages
    hands.click((22, 278))
    assert hands.outline.distance((22, 278)) < 0.5
    assert "far from the outline" not in hands.messages


def test_a_loop_adds_a_part_and_there_are_four_ways_to_cut_one_out(hands):
    hands.stroke(arc(300, 100, 15, 0, 340, 20))
    hands.stroke(arc(175, 150, 10, count=20), modifier=ALT)
    hands.stroke(arc(200, 125, 10, count=20), modifier=Qt.KeyboardModifier.ControlModifier)
    hands.stroke(arc(225, 150, 10, count=20), button=RIGHT)
    hands.key("T")
    hands.stroke(arc(200, 175, 10, count=20))
    assert hands.outline.shape.area == pytest.approx(AREA + np.pi * (15**2 - 4 * 10**2), rel=0.01)
    hands.key("Del")
    hands.click((300, 100))
    hands.command("fill_holes")
    assert hands.outline.shape.area == pytest.approx(AREA, rel=0.001)


def test_an_outline_is_drawn_from_nothing_even_off_the_image(hands):
    hands.key("C")
    assert hands.outline.is_empty
    hands.stroke(arc(400, 150, 50))
    assert hands.outline.shape.area == pytest.approx(np.pi * 50**2 / 2, rel=0.02)


def test_the_brush_adds_and_the_eraser_takes_away(hands):
    hands.key("B")
    hands.drag((250, 150), (300, 150))
    radius = hands.canvas.tool.size / hands.canvas.view.scale
    assert hands.outline.distance((300 + radius, 150)) < 0.1
    hands.click((200, 150), modifier=ALT)
    hands.key("E")
    hands.click((170, 150))
    assert [covers(hands, (x, 150)) for x in (170, 185, 200, 290)] == [False, True, False, True]


def test_a_polygon_is_clicked_out_and_its_corners_edited(hands):
    for key in ("C", "P"):
        hands.key(key)
    for corner in ((150, 100), (250, 100), (250, 200), (150, 200)):
        hands.click(corner)
    hands.key("Return")
    assert (hands.document.name, hands.outline.shape.area) == (FIRST, pytest.approx(10000))
    hands.drag((250, 200), (270, 200))
    assert hands.outline.shape.area == pytest.approx(11000)
    hands.click((270, 200), button=RIGHT)
    assert hands.outline.shape.area == pytest.approx(5000)


def test_the_slider_previews_live_and_is_one_gesture(hands):
    slider = hands.window.bar.slider
    middle = slider.rect().center()
    QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=middle)
    for step in (10, 20, 30):
        QTest.mouseMove(slider, middle + QPoint(step, 0))
    assert hands.canvas.preview.outline.shape.area > AREA
    assert not hands.document.done
    QTest.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=middle + QPoint(30, 0))
    looser = hands.outline.shape.area
    assert (len(hands.document.done), hands.canvas.preview) == (1, None)
    hands.canvas.setFocus()
    hands.key("-")
    assert AREA < hands.outline.shape.area < looser


def test_esc_cancels_a_gesture(hands):
    hands.drag((260, 150), (300, 150), release=False)
    hands.key("Esc")
    hands.mouse("Release", (300, 150))
    assert (hands.outline, hands.document.done) == (disc(), [])


def test_the_ruler_turns_the_figures_into_millimetres(hands, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: ("5", True))
    assert hands.window.side.scores.names["assd"].text() == "ASSD, px"
    hands.key("M")
    hands.drag((160, 120), (240, 180))
    assert hands.window.side.sizes.cells["longest"].text() == "6.00 mm"
    assert hands.window.side.scores.names["assd"].text() == "ASSD, mm"


def test_wheel_and_pinch_zoom_about_the_pointer_and_space_pans(hands):
    canvas = hands.canvas
    at = QPointF(300, 200)
    plain = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    before = canvas.view
    QApplication.sendEvent(
        canvas,
        QWheelEvent(at, at, QPoint(), QPoint(0, 120), *plain, Qt.ScrollPhase.NoScrollPhase, False),
    )
    device = QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(
        canvas,
        QNativeGestureEvent(
            Qt.NativeGestureType.ZoomNativeGesture, device, 2, at, at, at, 0.2, QPointF()
        ),
    )
    assert canvas.view.scale == pytest.approx(before.scale * 1.25 * 1.2)
    assert canvas.view.to_image(at) == pytest.approx(before.to_image(at))
    before = canvas.view
    QTest.keyPress(canvas, Qt.Key.Key_Space)
    hands.stroke([(200, 150), (210, 150)], release=False)
    ratio = canvas.devicePixelRatioF()
    moved = round(10 * before.scale * ratio) / ratio  # by whole pixels of the screen
    assert (canvas.view.x, hands.outline) == (pytest.approx(before.x + moved), disc())


def test_the_outline_is_painted_where_the_picture_says(hands):
    shot = hands.canvas.grab().toImage()
    on, off = (
        shot.pixelColor((hands.canvas.view.to_canvas(p) * 1.5).toPoint())
        for p in ((260, 150), (263, 150))
    )
    assert on.blue() > 200 > on.red()
    assert off.red() > off.blue()


def test_display_aids_change_the_picture_and_never_the_data(hands):
    shots = [hands.canvas.grab().toImage()]
    for aid, value in {
        "brightness": 40,
        "contrast": 40,
        "fill": 50,
        "unsure": True,
        "disagreement": True,
        "diameters": True,
    }.items():
        hands.window.state.options.set(aid, value)
        shots.append(hands.canvas.grab().toImage())
        assert shots[-1] != shots[-2], aid
    assert (hands.outline, hands.document.done) == (disc(), [])


@pytest.mark.parametrize("seed", range(3))
def test_undoing_everything_restores_the_start_and_redoing_the_end(
    hands, open_window, images, seed
):
    rng, start = np.random.default_rng(seed), hands.document.image.standing
    for _ in range(7):
        hands.key(str(rng.choice(["V", "V", "B", "E", "S", "+"])))
        hands.stroke(
            [tuple(p) for p in rng.uniform((120, 80), (280, 220), (rng.choice([1, 4]), 2))]
        )
    end, count = hands.document.image.standing, len(hands.document.done)
    assert end != start
    for key, expected in (("Ctrl+Z", start), ("Ctrl+Y", end)):
        for _ in range(count):
            hands.key(key)
        assert hands.document.image.standing == expected
    hands.window.close()
    assert open_window(images).document.image.standing == end
