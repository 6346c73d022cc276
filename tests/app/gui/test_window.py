import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QFileDialog, QLabel, QMenu

from dermotrace.app.gui.dialogs.help import GUIDE
from dermotrace.app.gui.dialogs.history import HistoryDialog
from dermotrace.core import compare, read_mask
from dermotrace.core.settings import remember_folder
from dermotrace.core.storage import store
from dermotrace.core.storage.records import Proposed, State
from dermotrace.core.study.study import Study
from dermotrace.models import Segmenter

from driving import wait_until
from making import FIRST, FOURTH, SECOND, THIRD, disc, outline_of, posix_only, put


def test_the_window_shows_the_proposal_of_propose_file_and_its_scores(hands, clinic, images):
    assert hands.outline == Segmenter.load().propose_file(images / FIRST).outline
    reference = read_mask(clinic / "masks" / "synthetic_01_segmentation.png")
    model, reader = hands.window.side.scores.cells["dice"]
    before = f"{compare(hands.outline.to_mask(), reference).dice:.3f}"
    hands.click((330, 150))
    assert (model.text(), reader.text()) == (
        before,
        f"{compare(hands.outline.to_mask(), reference).dice:.3f}",
    )
    assert model.text() != reader.text()
    assert hands.window.state.prefetcher.get(THIRD).proposal, "the next images are outlined ahead"


def test_enter_accepts_and_shows_the_next_unreviewed_image(hands, images):
    proposed = hands.outline
    for key in ("D", "F", "A", "Return"):
        hands.key(key)
    assert (hands.document.name, hands.window.status.saved.text()) == (THIRD, "Saved")
    hands.key("N")
    hands.key("X")
    study = Study(images, "Ann")
    assert [study.state(name) for name in study.names] == [
        "accepted",
        "flagged",
        "accepted",
        "excluded",
    ]
    assert outline_of(study, FIRST) == proposed
    assert study.work(FIRST).is_unchanged(study.work(FIRST).latest)
    assert outline_of(study, THIRD).is_empty
    assert study.work(THIRD).last(Proposed).model == Segmenter.load().hash


def test_enter_never_accepts_what_has_not_been_shown(hands):
    accept = hands.window.commands["accept"]
    assert not accept.autoRepeat()
    for _ in range(3):
        accept.trigger()  # with no painting in between
    hands.key("H")
    hands.key("Return")
    assert [hands.document.study.state(name) for name in (FIRST, SECOND)] == ["accepted", "new"]


def test_undo_after_enter_goes_back_to_that_image(hands):
    hands.key("Return")
    hands.key("Ctrl+Z")
    assert (hands.document.name, hands.document.study.state(FIRST)) == (FIRST, State.NEW)


def test_typing_a_note_triggers_no_shortcut_and_the_note_stays_with_its_image(hands, images):
    note = hands.window.side.note
    note.setFocus()
    QTest.keyClicks(note, "fade next")
    hands.key("Return")
    hands.command("next")
    work = Study(images, "Ann").work(FIRST)
    assert (work.note, work.state, note.text()) == ("fade next", State.NEW, "")


def test_a_corrupt_image_shows_its_cause_and_the_others_still_work(open_window, images):
    (images / FIRST).write_bytes((images / FIRST).read_bytes()[:3000])
    hands = open_window(images)
    assert f"{FIRST} cannot be read: the file is cut short" in hands.document.image.error
    hands.key("X")
    hands.key("D")
    assert not hands.outline.is_empty
    assert Study(images, "Ann").state(FIRST) == State.EXCLUDED


def test_zoom_to_the_lesion_is_remembered_and_brings_full_detail(open_window, images):
    Image.open(images / FIRST).resize((4000, 3000)).save(images / FIRST)
    hands = open_window(images)
    whole = hands.canvas.view.scale
    hands.key("Z")
    hands.window.close()
    canvas = open_window(images).canvas
    assert canvas.view.scale > 1.3 * whole
    wait_until(lambda: canvas.pyramid.pixels[-1].shape == (3000, 4000, 3))


def test_the_welcome_page_takes_a_dropped_folder_and_then_lists_it(open_window, images):
    hands, data = open_window(), QMimeData()
    assert hands.window.welcome.isVisible()
    data.setUrls([QUrl.fromLocalFile(images / THIRD)])
    hands.window.dropEvent(
        QDropEvent(
            QPointF(),
            Qt.DropAction.CopyAction,
            data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
    )
    hands.settle()
    hands.window.close()
    again = open_window()
    again.window.welcome.recent.itemAt(1).widget().click()
    again.settle()
    assert again.document.name == THIRD


def test_a_folder_with_no_images_leaves_the_open_one_alone(hands, tmp_path):
    (tmp_path / "empty").mkdir()
    hands.window.folders.open(tmp_path / "empty")
    hands.settle()
    assert "holds no images" in hands.messages
    assert hands.document.name == FIRST


def test_files_added_renamed_and_removed_while_open_are_followed(hands, images):
    hands.key("Return")
    (images / FIRST).rename(images / "z.jpg")
    (images / SECOND).unlink()
    hands.window.folders.refresh()
    hands.settle()
    assert hands.window.queue.names == [THIRD, FOURTH, "z.jpg"]
    assert (hands.document.name, hands.document.study.state("z.jpg")) == (FOURTH, State.ACCEPTED)
    (images / "z.jpg").unlink()
    hands.window.folders.refresh()
    hands.settle()
    assert "1 missing image" in hands.messages


def test_a_failed_save_is_shown_and_tried_again(hands, images, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0.01)
    hands.key("F")
    with closing(sqlite3.connect(hands.document.study.work(FIRST).journal.store.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        hands.click((330, 150))
        assert hands.window.status.saved.text() == "Not saved"
        assert "kept on this computer" in hands.messages
    hands.push("Try again")
    assert hands.window.status.saved.text() == "Saved"
    assert outline_of(Study(images, "Ann"), FIRST) == hands.outline


def test_a_damaged_store_offers_the_backup_made_at_the_last_opening(open_window, images, answer):
    path = put(Study(images, "Ann"), FIRST, disc()).journal.store.path
    open_window(images).window.close()
    path.write_bytes(b"rubbish" * 999)
    asked = answer("Restore")
    assert open_window(images).outline == disc()
    assert "set aside" in asked[0]


def test_a_read_only_folder_asks_once_where_to_keep_the_work(open_window, images, read_only):
    read_only.add(images)
    hands = open_window(images)
    hands.push("Keep it on this computer")
    hands.key("Return")
    hands.window.close()
    again = open_window(images)
    assert "read-only" not in again.messages
    assert again.document.study.state(FIRST) == State.ACCEPTED


def test_an_unexpected_error_is_shown_and_logged_without_patient_data(hands, home):
    try:
        raise KeyError("Smith_1961.jpg")
    except KeyError as error:
        hands.window.own_hook(KeyError, error, None)
    log = (home / "errors.log").read_text()
    assert "KeyError" in log
    assert "Smith" not in log
    assert "Something went wrong" in hands.messages


@posix_only
def test_markup_in_names_stays_text_in_every_label(open_window, images):
    (images / FIRST).rename(images / "<b>x.jpg")
    put(Study(images, "<i>Bob"), "<b>x.jpg", disc())
    hands = open_window(images)
    hands.window.banners.say("<b>x.jpg")
    hands.command("study_view")
    labels = [label for label in hands.window.findChildren(QLabel) if "<" in label.text()]
    assert len(labels) >= 2
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_any_revision_can_be_restored_from_the_history(hands):
    proposed = hands.outline
    hands.click((330, 150))
    hands.click((60, 150))
    hands.command("history")
    dialog = hands.window.findChild(HistoryDialog)
    dialog.table.setCurrentItem(dialog.table.topLevelItem(2))
    hands.settle()
    hands.push("Restore", dialog)
    assert hands.outline == proposed


def test_the_least_confident_images_can_come_first(hands, images):
    hands.window.images.sort.setCurrentText("Least confident first")
    hands.settle()
    confidences = [
        Segmenter.load().propose_file(images / name).confidence for name in hands.window.queue.names
    ]
    assert len(confidences) == 4
    assert np.all(np.diff(confidences) >= 0)
    assert hands.document.name == hands.window.queue.names[0]


def test_every_command_is_in_a_menu_and_every_button_has_a_name(hands):
    in_menus = {action for menu in hands.window.findChildren(QMenu) for action in menu.actions()}
    assert [name for name, action in hands.window.commands.items() if action not in in_menus] == [
        "cancel"
    ]
    bar = hands.window.menuBar().actions()
    paths = [
        f"{menu.iconText()} > {one.iconText()}" for menu in bar for one in menu.menu().actions()
    ]
    pages = " ".join(
        word for page in GUIDE.glob("*.md") for word in page.read_text("utf-8").split()
    )
    named = re.findall(r"\*\*(\w+ > [^*]+)\*\*", pages)
    assert len(named) > 10
    assert [name for name in named if not any(path.startswith(name) for path in paths)] == []
    buttons = [
        button for button in hands.window.findChildren(QAbstractButton) if button.isVisible()
    ]
    assert all(button.text() or button.accessibleName() for button in buttons)


def test_a_reference_that_has_gone_is_told_on_opening(open_window, images, tmp_path):
    remember_folder(images, reference=["folder", str(tmp_path / "gone")])
    assert "There is no reference." in open_window(images).messages


def test_enter_before_the_outline_is_shown_says_so_until_the_next_decision(hands):
    accept, prefetcher = hands.window.commands["accept"], hands.window.state.prefetcher
    for _ in range(2):
        accept.trigger()  # with no painting in between
    hands.settle()
    assert (hands.document.name, "was not accepted" in hands.messages) == (SECOND, True)
    hands.key("Return")
    assert (hands.document.name, "was not accepted" in hands.messages) == (THIRD, False)
    prefetcher.reset(hands.document.session)
    prefetcher.lane.hold()
    hands.key("D")
    assert not hands.document.image
    hands.key("Return")
    prefetcher.lane.release()
    hands.settle()
    assert hands.document.image and "was not accepted" in hands.messages
    assert hands.document.study.state(FOURTH) == State.NEW


def test_a_chart_does_not_replace_a_file_that_the_dialog_did_not_ask_about(
    hands, tmp_path, monkeypatch
):
    (theirs := tmp_path / "figure.svg").write_text("a figure for the paper")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "figure"), ""))
    hands.window.study_view.save_chart.emit(SimpleNamespace(svg=lambda: "<svg/>"))
    hands.settle()
    assert theirs.read_text() == "a figure for the paper"
    assert "figure.svg already exists" in hands.messages
