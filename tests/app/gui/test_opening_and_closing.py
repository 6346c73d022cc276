"""Opening and closing while the disk is slow, or has hung."""

import shutil
import threading

import pytest
from PySide6.QtCore import QTimer

from dermotrace.app.gui.state import opened_folder, saver
from dermotrace.core.editing.draft import Draft
from dermotrace.core.errors import UserError
from dermotrace.core.home import home
from dermotrace.core.settings import about_folder, read_settings
from dermotrace.core.storage.records import Revision, Rules, State
from dermotrace.core.storage.unsaved import spools
from dermotrace.core.study.study import Study

from driving import wait_until
from making import FIRST, SECOND, disc


def spooled_states():
    return [r.state for spool in spools() for r in spool.records if isinstance(r, Revision)]


@pytest.mark.parametrize("fails", [False, True])
def test_a_slow_folder_shows_its_first_picture_meanwhile(
    hands, images, tmp_path, monkeypatch, fails
):
    def slow_study(*arguments):
        assert read.wait(60)
        if fails:
            raise UserError("It has gone.")
        return Study(*arguments)

    (other := tmp_path / "other").mkdir()
    shutil.copy(images / SECOND, other)
    hands.command("accept")
    second, read = hands.document.image.picture.pixels, threading.Event()
    hands.command("next")
    before = hands.document.session, hands.document.name
    monkeypatch.setattr(opened_folder, "Study", slow_study)
    hands.window.folders.open(other)
    wait_until(lambda: hands.document.glimpse)
    assert (hands.canvas.pyramid.pixels[0] == second).all()
    assert hands.canvas.isVisible() and not hands.window.commands["accept"].isEnabled()
    read.set()
    hands.settle()
    assert not hands.document.glimpse and hands.window.commands["accept"].isEnabled()
    if fails:
        assert (hands.document.session, hands.document.name) == before
        assert "It has gone." in hands.messages
    else:
        assert (hands.document.study.folder, hands.document.name) == (other, SECOND)


def test_an_edit_made_while_the_folder_opens_again_is_on_the_screen_afterwards(hands, images):
    hands.window.folders.open(images / FIRST)
    hands.window.folders._lane.wait_for_rest()
    hands.document.apply("Draw", Draft(disc()))
    hands.settle()
    assert (hands.document.name, hands.document.image.standing.state) == (FIRST, State.EDITED)
    assert hands.outline.radius == pytest.approx(60, abs=0.1)


def test_closing_on_a_hung_share_keeps_the_work_here_and_then_delivers_it(
    hands, images, hung, monkeypatch
):
    def watch():
        if not hands.window.isVisible() and not share.answers.is_set():
            kept.extend(spooled_states())
            share.answers.set()

    monkeypatch.setattr(saver, "PATIENCE_SECONDS", 0.01)
    kept, timer = [], QTimer(interval=5)
    timer.timeout.connect(watch)
    with hung() as share:
        hands.window.commands["accept"].trigger()
        timer.start()
        assert hands.window.close()
        timer.stop()
    assert (kept, spooled_states()) == ([State.ACCEPTED], [])
    assert Study(images, "Ann").state(FIRST) == State.ACCEPTED
    assert about_folder(images)["places"] == {"Ann": SECOND}


def test_work_that_a_hung_share_does_not_take_is_soon_kept_on_this_computer(hands, images, hung):
    with hung():
        hands.window.commands["accept"].trigger()
        hands.window.state.saver._overdue.start(0)
        wait_until(lambda: any((home() / "unsaved").glob("*.sqlite")))
    hands.settle()
    assert spooled_states() == []
    assert Study(images, "Ann").state(FIRST) == State.ACCEPTED


def test_settings_models_and_damaged_work_are_no_business_of_the_gui_thread(hands, images, answer):
    hands.command("accept")
    store = hands.document.study.work(FIRST).journal.store
    store.back_up()
    asked = answer("Restore")
    hands.command("proposal")
    hands.window.folders.use_reference("none", "")
    hands.window.folders.switch_reader("Bob")
    hands.settle()
    hands.document.set_rules(Rules(model="0" * 16))
    hands.window.folders.use_model()
    hands.settle()
    assert "its file is missing" in hands.messages
    store.path.write_bytes(b"no store" * 1000)
    hands.window.folders.switch_reader("Ann")
    hands.settle()
    assert "There is a backup" in asked[0]
    assert hands.document.study.state(FIRST) == State.ACCEPTED
    hands.window.close()
    settings = read_settings()
    assert (settings.reader, settings.look["proposal"]) == ("Ann", True)
    assert about_folder(images)["reference"] == ["none", ""]


@pytest.fixture
def local(images, tmp_path):
    """A copy of the images that is not on the clinic's share."""
    return shutil.copytree(images, tmp_path / "local")


def accept_when_shown(hands):
    wait_until(lambda: hands.document.proposed and hands.document.shown is hands.outline, 15)
    hands.window.commands["accept"].trigger()


def test_another_folder_can_be_worked_on_while_the_share_hangs(local, hands, images, hung):
    document = hands.document
    with hung() as share:
        hands.window.folders.refresh(quickly=False)
        accept_when_shown(hands)
        wait_until(lambda: share.stuck >= {"upkeep_0", "stamps_0"}, 15)
        hands.window.folders.open(local)
        wait_until(lambda: document.study and document.study.folder == local, 15)
        assert f"kept on this computer until {images} answers" in hands.messages
        assert any((home() / "unsaved").glob("*.sqlite"))
        for _ in range(2):
            accept_when_shown(hands)
        wait_until(lambda: not document.study.unsaved, 15)
        assert [Study(local, "Ann").state(name) for name in (FIRST, SECOND)] == ["accepted"] * 2
        assert hands.window.status.saved.text() == "Saving…"
    hands.settle()
    assert [Study(images, "Ann").state(name) for name in (FIRST, SECOND)] == ["accepted", "new"]
    assert (hands.window.status.saved.text(), spooled_states()) == ("Saved", [])
    assert "kept on this computer" not in hands.messages


def test_a_folder_that_does_not_answer_is_named_and_gives_way_to_another(
    local, open_window, images, hung
):
    hands = open_window()
    with hung():
        hands.window.folders.open(images)
        wait_until(lambda: f"Still waiting for {images}" in hands.messages, 15)
        hands.window.folders.open(local)
        wait_until(lambda: hands.document.study, 15)
    hands.settle()
    assert (hands.document.study.folder, hands.document.glimpse) == (local, None)
    assert "Still waiting" not in hands.messages
