import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRect, QSize
from PySide6.QtWidgets import QApplication, QWidget

from dermotrace.app.gui.canvas.painting import BACKDROP
from dermotrace.app.gui.canvas.picture_layer import PictureLayer
from dermotrace.app.gui.canvas.viewport import Viewport
from dermotrace.app.gui.state.view_options import Look

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)


def rendered(layer, view, look=None, pixels=PIXELS):
    """`view` is in device pixels, of which the canvas has 72 × 48."""
    canvas = QWidget()
    ratio = canvas.devicePixelRatioF()
    canvas.resize(QSize(72, 48) / ratio)
    image = layer.render([pixels], (40, 30), view.on_screen(1 / ratio), canvas, look or Look())
    return np.frombuffer(image.constBits(), np.uint8).reshape(48, 72, 4)[..., 2::-1].astype(int)


def test_the_picture_lies_where_the_view_says(qapp):
    expected = np.full((48, 72, 3), BACKDROP)
    expected[6:36, 36:] = PIXELS[:, :36]
    assert np.array_equal(rendered(PictureLayer(), Viewport(1, 36, 6)), expected)


def test_what_is_kept_from_the_last_frame_is_what_a_fresh_one_would_show(qapp):
    random, layer, view = np.random.default_rng(1), PictureLayer(), Viewport(1.7, 3.3, -2.1)
    for step in range(80):
        view = view.panned(QPointF(*random.integers(-12, 13, 2) + 0.3 * (step % 9 == 0)))
        view = view.zoomed(1.1, QPointF(), 1) if step % 17 == 0 else view
        view = view.kept_in_sight((40, 30), QSize(72, 48)) if step % 7 == 0 else view
        shown = view, Look(brightness=20 * (step // 25)), PIXELS if step < 60 else 255 - PIXELS
        assert np.abs(rendered(layer, *shown) - rendered(PictureLayer(), *shown)).max() <= 2


@pytest.mark.parametrize("tool", ["border", "brush"])
def test_a_gesture_leaves_no_trails_although_only_part_of_the_canvas_is_repainted(hands, tool):
    hands.command(tool)
    hands.stroke([(330, 150), (335, 150), (20, 20), (22, 200), (25, 205)], release=False)
    window, canvas = hands.window, hands.canvas
    area = QRect(canvas.mapTo(window, QPoint(0, 80)), canvas.size() - QSize(0, 80)).getRect()
    QApplication.processEvents()
    partly = window.screen().grabWindow(window.winId(), *area).toImage()
    canvas.repaint()
    assert not partly.isNull()
    assert partly == window.screen().grabWindow(window.winId(), *area).toImage()
