import multiprocessing
import os
import signal
from functools import partial

import numpy as np
import pytest
from finishing import finish_at_once
from PySide6.QtWidgets import QFileDialog

from dermotrace.app.gui.dialogs import finetune as finetune_dialog
from dermotrace.app.gui.dialogs.export import ExportDialog
from dermotrace.app.gui.dialogs.models import ModelsDialog
from dermotrace.core import read_mask
from dermotrace.core.storage.records import Lesson, State
from dermotrace.core.study.study import Study
from dermotrace.models import library
from dermotrace.models.tuning import process
from dermotrace.models.tuning.outcome import Outcome, Request

from driving import wait_until
from making import FIRST, SECOND, THIRD, outline_of

NO_SOCKETS = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.getaddrinfo", "socket.sendto"):
        open(os.environ["SOCKET_LOG"], "a").write(event)
sys.addaudithook(refuse)
"""


@pytest.fixture
def sockets(tmp_path, monkeypatch):
    """Notes any use of the network by Python, here and in the fine-tune's process."""
    log = tmp_path / "sockets.log"
    (tmp_path / "sitecustomize.py").write_text(NO_SOCKETS)
    monkeypatch.setenv("SOCKET_LOG", str(log))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for name in ("connect", "bind", "sendto"):
        monkeypatch.setattr(f"socket.socket.{name}", lambda *_: log.write_text("socket"))
    return log


@pytest.fixture
def quick(monkeypatch):
    """Makes a fine-tune take one step."""
    monkeypatch.setattr(finetune_dialog, "Request", partial(Request, seconds=1e-3))


def begin_finetune(hands):
    hands.command("finetune")
    hands.window.finetuning.dialog.start.click()
    return hands.window.finetuning.job


def test_open_edit_undo_accept_reopen_export_and_finetune(
    open_window, wide_clinic, tmp_path, sockets, quick
):
    hands = open_window(wide_clinic)
    proposed = hands.outline
    x, y = proposed.shape.bounds[2] + 15, proposed.shape.centroid.y
    hands.click((x, y))
    corrected = hands.outline
    hands.click((proposed.shape.centroid.x, proposed.shape.bounds[1] - 25))
    hands.key("Ctrl+Z")
    hands.key("Return")
    hands.key("+")
    hands.window.close()

    hands = open_window(wide_clinic)
    assert (hands.document.name, hands.document.image.standing.state) == (SECOND, State.EDITED)
    assert outline_of(hands.document.study, FIRST) == corrected != proposed

    hands.command("export")
    dialog = hands.window.findChild(ExportDialog)
    dialog.folder.setText(str(tmp_path / "out"))
    dialog.folder.setModified(True)
    assert dialog.edited.text().endswith("not accepted: 1 outline")
    dialog.edited.click()
    hands.settle()
    hands.push("Export 23 outlines", dialog)
    assert np.array_equal(
        read_mask(tmp_path / "out" / "synthetic_01_segmentation.png"), corrected.to_mask()
    )

    hands.command("reset_style")
    hands.key("D")
    untouched = hands.outline
    job = begin_finetune(hands)
    wait_until(lambda: hands.window.finetuning.dialog.bar.value())
    if os.name != "nt":
        assert os.getpriority(os.PRIO_PROCESS, job.process.pid) > os.getpriority(os.PRIO_PROCESS, 0)
    wait_until(lambda: hands.window.finetuning.dialog.outcome, 300)
    hands.settle()
    assert (
        "images that it had not seen, Dice rose from"
        in hands.window.finetuning.dialog.outcome.sentence.text()
    )
    assert [entry.kind for entry in library.entries()].count(library.TUNED) == 1
    assert hands.document.name == THIRD
    assert hands.outline.shape.area > 1.05 * untouched.shape.area
    study = Study(wide_clinic, "Ann")
    assert outline_of(study, FIRST) == corrected
    assert (
        sum(lesson.held_out for work in study.works().values() for lesson in work.all(Lesson)) == 8
    )
    assert b"synthetic" not in library.in_use().path.read_bytes()
    assert not sockets.exists()

    hands.command("models")
    models = hands.window.findChild(ModelsDialog)
    models.table.setCurrentItem(models.table.topLevelItem(0))
    hands.push("Use this model", models)
    assert hands.outline == untouched


def test_with_too_few_outlines_it_says_how_many_more(hands):
    hands.key("Return")
    hands.command("finetune")
    dialog = hands.window.finetuning.dialog
    assert "Accept 19 more" in dialog.need.text()
    assert not dialog.start.isEnabled()


@pytest.mark.parametrize("ending", ["none", "cancel", "crash", "close"])
def test_an_interrupted_finetune_leaves_the_model_and_no_process(
    open_window, images, small_weights, monkeypatch, ending
):
    """It is interrupted when a better model is all but adopted, as the ending "none" shows."""
    bundled = library.entries()
    better = Outcome("Better.", better=True, weights=small_weights)
    monkeypatch.setattr(process, "_work", partial(finish_at_once, better))
    hands = open_window(images)
    job, dialog = hands.window.finetuning.job, hands.window.finetuning.dialog
    job.lane.hold()
    job.start(Request((images,), "Ann"))
    wait_until((images / "sending").exists)
    if ending == "crash":
        os.kill(job.process.pid, signal.SIGTERM)
    elif ending != "none":
        dialog.cancel.click() if ending == "cancel" else hands.window.close()
    job.lane.release()
    hands.settle()
    assert multiprocessing.active_children() == []
    assert (library.in_use().kind == library.TUNED) == (ending == "none")
    assert (len(library.entries()) > len(bundled)) == (ending == "none")
    if ending == "crash":
        assert "unchanged" in dialog.outcome.sentence.text()


def test_a_finetune_is_suggested_but_never_started(open_window, wide_clinic):
    hands = open_window(wide_clinic)
    hands.key("Return")
    assert "22 new outlines" in hands.messages
    assert hands.window.finetuning.job.request is None


def test_a_colleagues_model_is_added_used_saved_and_removed(
    hands, small_weights, tmp_path, monkeypatch, answer
):
    (theirs := tmp_path / "theirs.safetensors").write_bytes(small_weights)
    monkeypatch.setattr(process, "_work", partial(finish_at_once, Outcome("Checked.")))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(theirs), ""))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "copy"), ""))
    window = hands.window
    hands.command("models")
    hands.push("Add a colleague's")
    hands.push("Use the added model")
    assert window.state.model.name == library.in_use().name == "theirs"
    hands.command("models")
    dialog = window.findChild(ModelsDialog)
    hands.push("Save as a file")
    assert (tmp_path / "copy").read_bytes() == small_weights
    answer("Delete")
    hands.push("Remove")
    assert "is in use" in dialog.message.text()
    dialog.table.setCurrentItem(dialog.table.topLevelItem(0))
    hands.push("Use this model")
    dialog.table.setCurrentItem(dialog.table.topLevelItem(dialog.table.topLevelItemCount() - 1))
    hands.push("Remove")
    assert {entry.kind for entry in library.entries()} == {library.BUNDLED}
