"""The main job, on a share that is slow or has hung."""

import threading

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from dermotrace.core.storage.records import State
from dermotrace.core.study import folder
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.models.tuning.outcome import Request

from driving import wait_until
from making import FIRST, FOURTH, SECOND, THIRD, disc, outline_of, put


def press(hands, *names):
    """Without waiting for the lanes."""
    for name in names:
        hands.window.commands[name].trigger()
        hands.window.repaint()
        QApplication.processEvents()


def test_the_gui_thread_touches_no_file_of_the_study_in_the_main_job(hands, images):
    put(Study(images, "Bob"), FOURTH, disc())
    hands.click((330, 150))
    for name in ("undo", "redo", "accept", "flag", "next", "previous"):
        hands.command(name)
    QTest.keyClicks(hands.window.side.note, "fades")
    hands.window.folders.refresh()
    hands.settle()
    hands.command("contact_sheet")
    hands.push("Select all")
    hands.push("Accept selected")
    study = Study(images, "Ann")
    assert (study.state(THIRD), study.work(SECOND).note) == (State.ACCEPTED, "fades")
    assert hands.document.study.colleagues == ["Bob"]


def test_changed_and_deleted_files_make_nobody_wait_either(hands, images):
    bob = Study(images, "Bob")
    for name in (SECOND, FOURTH):
        put(bob, name, disc())
    (images / FOURTH).unlink()
    with (images / SECOND).open("ab") as file:
        file.write(b"a tag")
    hands.window.folders.refresh()
    hands.settle()
    hands.click((330, 150))
    hands.command("accept")
    hands.command("accept")
    study = hands.document.study
    assert [work.sighting.path for work in study.missing] == [FOURTH]
    assert study.work(SECOND, "Bob").state == study.state(SECOND) == State.ACCEPTED


def test_reading_goes_on_while_the_share_hangs_and_is_saved_afterwards(hands, images, hung):
    with hung() as share:
        hands.window.folders.refresh(quickly=False)
        wait_until(lambda: "upkeep_0" in share.stuck)
        hands.stroke([(330, 150)], release=False)
        hands.mouse("Release", (330, 150))
        corrected = hands.outline
        press(hands, "undo", "redo", "accept", "flag", "next")
        assert (hands.document.name, hands.window.status.saved.text()) == (THIRD, "Saving…")
    hands.settle()
    study = Study(images, "Ann")
    assert (study.state(FIRST), study.state(SECOND)) == (State.ACCEPTED, State.FLAGGED)
    assert outline_of(study, FIRST) == corrected


def test_work_begun_in_the_middle_of_a_refresh_is_kept_and_waits_for_nothing(hands, monkeypatch):
    looking, begun, stamps_of = threading.Event(), threading.Event(), folder.stamps_of

    def slowly(*arguments):
        looking.set()
        begun.wait(60)
        return stamps_of(*arguments)

    monkeypatch.setattr(folder, "stamps_of", slowly)
    hands.window.folders.refresh(quickly=False)
    wait_until(looking.is_set)
    press(hands, "next")
    wait_until(lambda: hands.document.image)
    press(hands, "flag")
    begun.set()
    hands.settle()
    assert hands.document.study.state(SECOND) == State.FLAGGED


def test_a_finetune_waits_for_a_hung_save_and_can_be_cancelled_meanwhile(hands, images, hung):
    job = hands.window.finetuning.job
    with hung() as share:
        press(hands, "accept")
        wait_until(lambda: "save_0" in share.stuck)
        job.start(Request((images,), "Ann"))
        assert job.running and not job.process
        job.cancel()
    hands.settle()
    assert not job.process and Study(images, "Ann").state(FIRST) == State.ACCEPTED


def test_an_outline_never_passes_to_a_new_picture_that_the_share_was_slow_to_tell_of(
    hands, images, hung
):
    (images / SECOND).write_bytes((images / THIRD).read_bytes())
    with hung():
        press(hands, "next")
        old = hands.document.image
        press(hands, "accept", "previous")
        assert hands.document.study.state(SECOND) == State.ACCEPTED
    hands.settle()
    assert hands.document.name == SECOND
    assert not hands.document.image.identity.same_picture(old.identity)
    assert hands.document.image.standing.state == State.NEW
    study = Study.settled(images, "Ann")
    assert select(hands.document.study) == select(study) == []
    assert [work.sighting.digest for work in study.missing] == [old.identity.digest]
