import shutil

import pytest
from PySide6.QtCore import QMimeData, QPoint, QRect
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QLabel

from dermotrace.app.gui.panels.scores import correction_words
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.metrics import compare_outlines
from dermotrace.core.study.study import Study

from driving import LEFT, wait_until
from making import FIRST, SECOND, THIRD, disc, put


def box(widget):
    return QRect(widget.mapTo(widget.window(), QPoint()), widget.size())


def on_screen(hands):
    return [topic for topic, banner in hands.window.banners.shown.items() if banner.isVisible()]


def test_the_panel_leads_with_sizes_and_has_no_dice_until_there_is_a_reference(
    open_window, clinic, images
):
    masks = shutil.move(clinic / "masks", clinic.parent / "elsewhere")
    hands = open_window(images)
    side = hands.window.side
    assert not any("Dice" in own.text() for own in side.findChildren(QLabel) if own.isVisible())
    assert box(side.sizes).top() < box(side.against).top()
    assert side.scores.remark.text() == "The proposal is unchanged."
    hands.document.apply("Loop", Draft(hands.outline.with_shape(hands.outline.shape.buffer(5))))
    hands.settle()
    assert side.scores.remark.text().startswith("Corrected: the border by")
    side.reference_chosen.emit("folder", str(masks))
    hands.settle()
    assert side.scores.names["dice"].isVisible()
    assert box(side.scores).top() < box(side.sizes).top()


def test_a_correction_is_told_as_a_distance_and_a_change_of_area():
    words = correction_words(compare_outlines(disc(radius=50), disc(radius=60))).split()
    assert float(words[4]) == pytest.approx(10, abs=0.5)
    assert float(words[-1].rstrip("%.")) == pytest.approx(100 * (1.2**2 - 1), abs=1)


def test_banners_lie_over_the_picture_one_at_a_time_and_wait_for_a_gesture_to_end(hands):
    banners, canvas = hands.window.banners, hands.canvas
    banners.dismiss("hint")
    hands.settle()
    before = box(canvas), canvas.view
    hands.drag((260, 150), (300, 150), release=False)
    banners.say("The disk is full.", "problem", urgent=True)
    hands.settle()
    assert on_screen(hands) == []
    hands.mouse("Release", (300, 150))
    wait_until(lambda: on_screen(hands) == ["problem"], 10)
    banners.say("Second.", "second")
    banners.say("A long third. " * 30, "third")
    hands.settle()
    assert on_screen(hands) == ["third"]
    assert (box(canvas), canvas.view) == before
    assert box(canvas).contains(box(banners))
    words, outline = banners.shown["third"].words, hands.outline
    assert words.height() >= words.heightForWidth(words.width())
    QTest.mouseClick(words, LEFT)
    hands.push("Close", banners.shown["third"])
    assert (on_screen(hands), hands.outline) == (["second"], outline)
    hands.push("1 more, with a warning")
    assert on_screen(hands) == ["problem"]
    banners.say("Second.", "second")
    assert on_screen(hands) == ["second"]


def test_a_failed_save_is_never_hidden_and_an_offer_hides_nothing(hands):
    banners = hands.window.banners
    banners.say("Not saved.", "saving", urgent=True)
    assert on_screen(hands) == ["saving"]
    banners.say("How far apart?", "scale")
    banners.say("The model can learn.", "suggestion")
    banners.say("Not saved.", "saving", urgent=True)
    assert on_screen(hands) == ["saving", "scale"]
    banners.dismiss("saving", "scale")
    assert on_screen(hands) == ["suggestion"]


def test_the_note_wraps_what_is_pasted_and_keeps_it_as_one_paragraph(hands, images):
    note, pasted = hands.window.side.note, QMimeData()
    assert note.height() >= 3 * note.fontMetrics().lineSpacing()
    pasted.setText("Itches.\nSeen in May.")
    note.setFocus()
    note.insertFromMimeData(pasted)
    hands.key("Esc")
    assert Study(images, "Ann").work(FIRST).note == "Itches. Seen in May."
    hands.key("Ctrl+Z")
    assert note.text() == ""


def test_the_contact_sheet_takes_the_place_of_the_list_and_keeps_its_search(hands):
    window = hands.window
    before = box(window.images.tiles), box(hands.canvas)
    hands.command("contact_sheet")
    assert not window.images.tiles.isVisible()
    assert box(window.images.search).bottom() < box(window.contact_sheet).top()
    assert window.images.search.isVisible()
    window.contact_sheet.tiles.selectAll()
    assert window.selected()[:3] == [FIRST, SECOND, THIRD]
    hands.command("image_view")
    assert (box(window.images.tiles), box(hands.canvas)) == before
    assert window.selected() == [FIRST]


def test_cells_fill_the_sheet_and_a_selection_is_only_tinted(hands):
    hands.command("contact_sheet")
    tiles = hands.window.contact_sheet.tiles
    tiles.selectAll()
    for width in (1300, 1190):
        hands.window.resize(width, 740)
        hands.settle()
        first = tiles.model().index(0, 0)
        wait_until(lambda first=first: tiles.width() % tiles.visualRect(first).width() < 25, 10)
    cell = tiles.visualRect(first)
    beside_caption = QRect(cell.bottomRight() - QPoint(12, 12), cell.bottomRight())
    colour = tiles.viewport().grab(beside_caption).toImage().pixelColor(0, 0)
    assert 0.03 < abs(colour.lightnessF() - tiles.palette().base().color().lightnessF()) < 0.15


def test_a_full_panel_folds_its_lesser_scores_rather_than_scroll(hands):
    window, side = hands.window, hands.window.side
    window.resize(1366, 1000)
    hands.command("add_structures")
    assert side.scores.names["recall"].isVisible()
    spare = side.height() - side.widget().minimumSizeHint().height()
    window.resize(1366, 1000 - spare - 20)
    wait_until(lambda: side.scores.more.text() == "Show all", 60)
    wait_until(lambda: not side.verticalScrollBar().maximum(), 60)
    assert side.scores.names["dice"].isVisible() and not side.scores.names["recall"].isVisible()
    hands.push("Show all")
    assert side.scores.names["recall"].isVisible()


def test_nothing_stays_on_the_picture_in_a_second_reading(open_window, images):
    for name in (FIRST, SECOND, THIRD):
        put(Study(images, "Bob"), name, disc())
    hands = open_window(images)
    hands.window.banners.report("Exported.", [])
    assert on_screen(hands) == ["result"]  # the hint makes way
    hands.push("Close")
    hands.push("Got it")
    hands.window.readers.second_reading("Bob")
    hands.settle()
    assert on_screen(hands) == []
    hands.window.banners.report("Exported.", [])
    for expected in (["result"], []):
        hands.key("Return")
        assert on_screen(hands) == expected
    hands.push("End the second reading")
    assert hands.window.images.search.isVisible() and not hands.document.reviewing


def test_the_buttons_of_dialogs_have_no_icons(qtbot):
    qtbot.addWidget(buttons := QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel))
    hint = buttons.style().StyleHint.SH_DialogButtonBox_ButtonsHaveIcons
    assert not buttons.style().styleHint(hint, None, buttons)
