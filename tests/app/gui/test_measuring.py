"""A morning's clinic in the real window: scales, the record, and visits."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QLabel

from dermotrace.app.gui.dialogs.link_visits import LinkDialog
from dermotrace.app.gui.dialogs.ruler_sheet import RulerSheetDialog
from dermotrace.app.gui.dialogs.visits import VisitsDialog
from dermotrace.core import read_image
from dermotrace.core.analysis.record import RecordCard
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.names import Format
from dermotrace.core.study.reading import ReadingSession

from making import two_lesions_twice

BEFORE, AFTER, OTHER = "back_2025-03-14.jpg", "back_2026-03-20.jpg", "calf_2025-03-14.jpg"
STEP = 640 / 26


@pytest.fixture
def hands(open_window, tmp_path):
    images = two_lesions_twice(tmp_path / "clinic")
    (images / "visits.csv").unlink()
    return open_window(images)


def words_in(dialog):
    return " ".join(one.text() for one in dialog.findChildren(QLabel) if one.isVisible())


def compare(hands, names):
    hands.window.images.tiles.selected = lambda: names
    hands.command("link_visits")
    dialog = hands.window.findChild(LinkDialog)
    for name in names:
        dialog.dates[name].setText(name[5:15])
    hands.push("Link", dialog)
    hands.command("visits")
    return hands.window.findChild(VisitsDialog)


def test_a_scale_is_asked_for_set_once_and_replaced_aloud(hands, monkeypatch):
    study, tool = hands.document.study, hands.window.scale.tool
    assert not hands.window.commands["visits"].isVisible()
    hands.key("M")
    assert (len(tool.ruler.ticks), study.scale(BEFORE)[0]) == (11, None)
    hands.push("0.5 mm")
    assert study.scale(BEFORE)[0] == pytest.approx((0.5 / STEP,) * 2, rel=0.005)
    assert hands.canvas.tool is hands.window.default_tool
    assert "0.5 mm apart" in hands.window.side.sizes.source.text()

    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: ("5", True))
    hands.key("M")
    hands.drag(tool.ruler.places[2] - 4, tool.ruler.places[7] + 4)
    assert study.scale(BEFORE)[0] == pytest.approx((1 / STEP,) * 2, rel=0.005)
    assert "replaced" in hands.messages
    hands.push("Undo", hands.window.banners)
    assert study.scale(BEFORE)[0][0] == pytest.approx(0.5 / STEP, rel=0.005)


def test_a_dragged_length_must_be_typed_and_may_have_a_decimal_comma(hands, monkeypatch):
    typing = iter([None, "0", "2,5 mm"])  # first, Enter on whatever the box began with
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: (next(typing) or text, True))
    hands.key("M")
    hands.drag((200, 200), (300, 200))
    assert hands.document.study.scale(BEFORE)[0] == pytest.approx((0.025, 0.025))


def test_a_wrong_answer_for_the_ticks_gives_no_change_and_is_put_right_everywhere(hands):
    study = hands.document.study
    hands.key("M")
    hands.push("0.5 mm")
    hands.push("The same for every image")
    hands.push("Set the scale of 3 images", hands.window.findChild(RulerSheetDialog))
    hands.key("Enter")
    hands.key("Enter")
    hands.window.open_image(BEFORE)
    hands.settle()
    hands.key("M")
    hands.push("1 mm")
    dialog = compare(hands, [BEFORE, AFTER])
    assert "One scale must be wrong" in words_in(dialog)
    assert ("Area" in words_in(dialog), dialog.carry.isEnabled()) == (False, False)
    hands.push("Close", dialog)

    hands.command("same_ruler")
    sheet = hands.window.findChild(RulerSheetDialog)
    assert not sheet.confirm.isEnabled()
    sheet.replace.click()
    hands.push("Set the scale of 3 images", sheet)
    assert study.scale(AFTER)[0][0] == pytest.approx(1 / STEP / 0.85, rel=0.005)
    hands.push("Undo", hands.window.banners)
    assert study.scale(AFTER)[0][0] == pytest.approx(0.5 / STEP / 0.85, rel=0.005)


def test_masked_names_stay_masked_and_undated_visits_get_no_order(hands, monkeypatch):
    names, cards, lines = hands.document.study.names, [], RecordCard.lines
    monkeypatch.setattr(ReadingSession, "title", lambda _, name: f"Case {names.index(name) + 1}")
    monkeypatch.setattr(RecordCard, "lines", lambda card: cards.extend(lines(card)) or lines(card))
    hands.command("copy_record")
    QApplication.clipboard().clear()
    seen = [cards[0][0], hands.messages]
    hands.key("M")
    hands.push("1 mm")
    hands.push("The same for every image")
    sheet = hands.window.findChild(RulerSheetDialog)
    seen.append(sheet.tiles.item(0).text())
    hands.push("Cancel", sheet)
    hands.window.images.tiles.selected = lambda: [BEFORE, AFTER]
    hands.command("link_visits")
    seen.append(words_in(link := hands.window.findChild(LinkDialog)))
    hands.push("Link", link)
    hands.command("visits")
    dialog = hands.window.findChild(VisitsDialog)
    seen += [words_in(dialog), dialog.later.currentText()]
    assert all("Case " in words and ".jpg" not in words for words in seen)
    assert [layer.title for layer in dialog.view.layers] == ["Case 1", "Case 2"]


def test_growth_between_visits_from_the_ruler_to_the_carried_outline(hands):
    study = hands.document.study
    hands.key("M")
    hands.push("1 mm")
    hands.push("The same for every image")
    sheet = hands.window.findChild(RulerSheetDialog)
    sheet.tiles.item(1).setCheckState(Qt.CheckState.Unchecked)
    hands.push("Set the scale of 2 images", sheet)
    assert study.scale(AFTER)[0][0] == pytest.approx(1 / STEP / 0.85, rel=0.005)
    assert study.scale(OTHER)[0] is None
    hands.key("Enter")
    hands.key("Enter")
    hands.window.open_image(BEFORE)
    hands.settle()

    dialog = compare(hands, [AFTER, BEFORE])
    assert "equal millimetres" in words_in(dialog)
    assert "Area +1" in words_in(dialog)
    assert "the noise of" in words_in(dialog)
    earlier = hands.outline
    hands.push("Start from the earlier outline", dialog)
    assert (hands.document.name, hands.outline.radius) == (
        AFTER,
        pytest.approx(earlier.radius * 0.85, 0.01),
    )
    assert study.work(AFTER).origin(study.work(AFTER).latest) == "carried"


def test_two_pairs_of_points_align_what_could_not_be(hands):
    dialog = compare(hands, [BEFORE, OTHER])
    view = dialog.view
    assert "Not aligned" in words_in(dialog)
    assert "no measured scale" in words_in(dialog)
    hands.push("Align by hand", dialog)
    for side, point in ((0, (250, 240)), (1, (320, 180)), (0, (390, 240)), (1, (320, 320))):
        x, y, _ = view.layers[side].matrix @ (*point, 1)
        at = view.view.to_canvas((x, y)) + QPointF(side * (view.width() - view.pane.width()), 0)
        QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=at.toPoint())
    assert dialog.alignment.for_points @ (320, 240, 1) == pytest.approx((320, 250, 1), abs=3)
    hands.push("Flick", dialog)
    assert view.flicked
    hands.push("Align automatically", dialog)
    assert not dialog.alignment


def test_the_record_is_copied_saved_and_exported_as_one_picture(hands, monkeypatch, tmp_path):
    hands.key("Enter")
    hands.window.open_image(BEFORE)
    hands.settle()
    monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(tmp_path / "a.jpg")])
    hands.command("save_record")
    hands.command("copy_record")
    export(hands.document.study, hands.document.session.select(), tmp_path / "out", Format.OVERLAY)
    saved = read_image(tmp_path / "a.jpg").pixels
    assert np.array_equal(saved, read_image(tmp_path / "out" / f"{BEFORE[:-4]}_outline.jpg").pixels)
    assert QApplication.clipboard().image().size().toTuple() == saved.shape[1::-1]
    QApplication.clipboard().clear()


def test_the_caliper_and_the_margin_measure_and_change_nothing(hands, monkeypatch):
    hands.key("M")
    hands.push("1 mm")
    tags, outline = [], hands.outline
    monkeypatch.setattr("dermotrace.app.gui.canvas.painting.Pen.tag", lambda *a: tags.append(a[2]))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: (text, True))
    hands.command("margin")
    hands.key("Shift+M")
    hands.drag((200, 200), (200 + 3 * STEP, 200 + 4 * STEP))
    assert {"5.00 mm", "Margin 2 mm"} <= set(tags)
    assert hands.outline == outline
