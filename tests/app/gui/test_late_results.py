"""What a job brings when the reader has gone on in the meantime."""

import shutil
import threading

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from dermotrace.app.gui.dialogs.fields import FieldsDialog
from dermotrace.app.gui.dialogs.history import HistoryDialog
from dermotrace.app.gui.dialogs.rules import RulesDialog
from dermotrace.app.gui.dialogs.team import SettleDialog
from dermotrace.core.analysis import record
from dermotrace.core.study import fields
from dermotrace.core.study.final import finals_of
from dermotrace.core.study.study import Study

from driving import wait_until
from making import FIRST, SECOND, disc, put


def test_an_enter_that_was_meant_for_an_image_does_not_answer_a_dialog(open_window, images):
    for reader in ("Bob", "Cy"):
        put(Study(images, reader), FIRST, disc())
    hands = open_window(images)
    hands.command("settle")
    dialog = hands.window.findChild(SettleDialog)
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    assert dialog.isVisible() and not finals_of(hands.document.study)
    QTest.keyClick(dialog.settle, Qt.Key.Key_Return)
    assert list(finals_of(hands.document.study)) == [FIRST]


def test_the_clipboard_never_has_the_picture_of_an_earlier_image(hands, monkeypatch):
    slow, clipboard = threading.Event(), QApplication.clipboard()

    def picture(_folder, card):
        if card.title == FIRST:
            slow.wait(60)
        return np.zeros((8, 10 if card.title == FIRST else 20, 3), np.uint8)

    monkeypatch.setattr(record, "record_picture", picture)
    clipboard.setText("the last patient")
    hands.window.commands["copy_record"].trigger()
    assert clipboard.text() == ""
    hands.window.commands["next"].trigger()
    wait_until(lambda: hands.document.draft)
    hands.window.commands["copy_record"].trigger()
    wait_until(lambda: "is copied" in hands.messages)
    slow.set()
    hands.settle()
    assert clipboard.image().width() == 20
    clipboard.clear()


def test_fields_are_not_offered_for_editing_before_they_are_read(hands, images):
    state, study = hands.window.state, hands.document.study
    (table := images.parent / "table.csv").write_text(f"image,who\n{FIRST},P1\n")
    read = fields.read_table(table, study.folder, study.names)
    step = fields.import_table(study, read, fields.Roles("who"), None)
    slow = threading.Event()
    state.fields.lane.submit(lambda: slow.wait(60))
    hands.document.change(lambda session: session.perform(step))
    hands.window.commands["fields"].trigger()
    slow.set()
    hands.settle()
    assert hands.window.findChild(FieldsDialog).choice.roles.patient == "who"


def test_a_dialog_does_not_outlast_the_image_or_the_folder_that_it_is_about(
    hands, images, tmp_path
):
    def is_open(kind):
        return any(dialog.isVisible() for dialog in hands.window.findChildren(kind))

    hands.command("history")
    assert is_open(HistoryDialog)
    (other := tmp_path / "other").mkdir()
    shutil.move(images / FIRST, other)
    hands.window.folders.refresh(quickly=False)
    hands.settle()
    assert hands.document.name == SECOND and not is_open(HistoryDialog)
    hands.window.folders.open(other)
    hands.window.commands["rules"].trigger()
    assert is_open(RulesDialog)
    hands.settle()
    assert hands.document.study.folder == other and not is_open(RulesDialog)


def test_a_thumbnail_follows_a_file_that_is_replaced(hands, images):
    thumbnails = hands.window.state.thumbnails
    for name in (FIRST, SECOND):
        wait_until(lambda name=name: thumbnails.picture(name) is not None)
    first = thumbnails.picture(FIRST)
    assert thumbnails.picture(SECOND) != first
    shutil.copy(images / FIRST, images / SECOND)
    hands.command("next")
    wait_until(lambda: thumbnails.picture(SECOND) is not None)
    assert thumbnails.picture(SECOND) == first
