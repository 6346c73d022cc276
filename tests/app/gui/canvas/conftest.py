import pytest
from PySide6.QtCore import QPointF

from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.core import Proposal
from dermotrace.core.study.study import Study
from dermotrace.models.card import model_hash

from making import FIRST, disc, put


class Darkness:
    """Stands in for the network: it outlines whatever is darker than the frame's top edge."""

    device, notice = "cpu", ""

    def __init__(self, digest):
        self.hash, self.seen = digest, []

    def propose(self, pixels, size=None):
        self.seen.append(pixels.shape)
        red = pixels[::2, ::2, 0].astype("f4")
        return Proposal((red[0].mean() - 25 - red) / 8, size or pixels.shape[1::-1], self.hash)


@pytest.fixture(autouse=True)
def without_network(monkeypatch):
    """The tools need some proposal, but not the time that torch takes to make a good one."""
    monkeypatch.setattr(
        ModelLoader,
        "_load",
        lambda self, path, _: setattr(self, "segmenter", Darkness(model_hash(path))),
    )


@pytest.fixture
def hands(open_window, images):
    """On a disc of radius 60 at (200, 150), zoomed in off centre."""
    put(Study(images, "Ann"), FIRST, disc())
    hands = open_window(images)
    hands.canvas.zoom(1.4, QPointF(330, 310))
    assert hands.canvas.devicePixelRatioF() == 1.5
    return hands
