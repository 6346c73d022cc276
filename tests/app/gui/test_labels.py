import numpy as np
import pytest
from PySide6.QtGui import QImage

from dermotrace.app.gui.dialogs import labels as labels_dialog
from dermotrace.app.gui.dialogs.history import HistoryDialog
from dermotrace.core.study.labels import colour_of
from dermotrace.core.study.revising import standing_of
from dermotrace.core.study.study import Study

from driving import arc
from making import FIRST, SECOND


def saved(images, reader="Ann"):
    labels = standing_of(Study(images, reader).work(FIRST)).labels
    return {key: marking.draft.outline for key, marking in labels.items()}


def test_a_label_is_drawn_undone_and_accepted_without_touching_the_lesion(hands, images):
    window, panel = hands.window, hands.window.side.labels
    assert not panel.isVisible() and not window.commands["loop"].isVisible()
    lesion = hands.outline
    hands.command("add_structures")
    hands.key("3")
    hands.stroke(arc(200, 150, 10))
    hands.stroke(arc(225, 150, 10))
    assert len(hands.outline.parts) == 2 and hands.document.lesion.outline == lesion
    assert hands.outline.shape.area == pytest.approx(2 * np.pi * 100, rel=0.08)
    share = (hands.outline.shape & lesion.shape).area / lesion.shape.area
    assert float(panel.rows["streaks"].state.text()[:-1]) == pytest.approx(100 * share, abs=0.3)
    assert panel.figures.text().startswith(f"{hands.outline.shape.area:.0f} px²")
    assert not window.side.scores.names["dice"].isVisible()
    hands.key("4")
    hands.push("Absent")
    assert [panel.rows[key].state.text() for key in ("globules", "vessels")] == ["absent", "–"]
    hands.key("0")
    hands.command("undo")
    assert hands.document.label == "globules" and list(saved(images)) == ["streaks"]
    hands.command("redo")

    hands.key("3")
    hands.command("history")
    history = window.findChild(HistoryDialog)
    assert history.table.topLevelItemCount() == 2
    history.table.setCurrentItem(history.table.topLevelItem(1))
    hands.settle()
    hands.push("Restore", history)
    hands.key("Return")
    assert hands.document.name == SECOND and hands.outline.is_empty
    assert {key: len(own.parts) for key, own in saved(images).items()} == {
        "globules": 0,
        "streaks": 1,
    }
    assert Study(images, "Ann").work(FIRST).accepted


def test_a_label_keeps_its_outlines_when_it_is_renamed_and_hidden(hands, images, monkeypatch):
    hands.command("labels")
    dialog = hands.window.findChild(labels_dialog.LabelsDialog)
    dialog.add(["Scar"])
    hands.document.activate("scar")
    hands.click((200, 150))
    monkeypatch.setattr(labels_dialog, "ask_text", lambda *_: "<b>Crust")
    hands.push("Rename", dialog)
    assert hands.window.side.labels.rows["scar"].button.text() == " 1  <b>Crust"
    hands.push("Hide", dialog)
    assert not hands.document.label and not hands.window.side.labels.isVisible()
    assert list(saved(images)) == ["scar"]


def test_blind_and_second_reading_cover_labels(open_window, images):
    ann = open_window(images)
    ann.command("add_structures")
    ann.key("1")
    ann.stroke(arc(200, 150, 20))
    ann.key("Return")
    bob = open_window(images, "Bob")
    bob.command("blind")
    bob.key("1")
    bob.stroke(arc(200, 150, 10))
    facts = bob.window.state.scores
    assert not facts.facts.has_others
    bob.command("blind")
    assert facts.facts.labels["pigment_network"].dice["Ann"] == pytest.approx(0.4, abs=0.03)

    bob.window.queue.review("Ann")
    bob.settle()
    assert bob.outline == saved(images)["pigment_network"]
    bob.stroke(arc(260, 150, 10))
    assert len(saved(images, "Bob")["pigment_network"].parts) == 2
    assert len(saved(images)["pigment_network"].parts) == 1


def test_the_contact_sheet_shows_the_labels_that_it_would_approve(open_window, images):
    ann = open_window(images)
    ann.command("add_structures")
    ann.key("2")
    ann.stroke(arc(200, 150, 40))
    ann.key("Return")
    bob = open_window(images, "Bob")
    bob.window.queue.review("Ann")
    bob.command("contact_sheet")
    bob.settle()
    picture = (
        bob.window.contact_sheet.tiles.grab().toImage().convertToFormat(QImage.Format_RGBX8888)
    )
    pixels = np.frombuffer(picture.bits(), np.uint8).reshape(picture.height(), -1, 4)[..., :3]
    ink = list(bytes.fromhex(colour_of(bob.document.labels[1])[1:]))
    rows, _ = np.nonzero(np.abs(pixels.astype(int) - ink).max(axis=2) < 50)
    assert np.ptp(rows) > 60  # the ring in the middle, and the dot below
