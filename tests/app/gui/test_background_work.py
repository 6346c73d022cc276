"""Gestures made while a lane's work is still outstanding."""

import errno
import threading
from contextlib import contextmanager

from PySide6.QtTest import QTest

from dermotrace.app.gui.common.workers import Lane, Workers
from dermotrace.core.storage.records import State
from dermotrace.core.study.study import Study

from driving import wait_until
from making import FIRST, SECOND, THIRD, outline_of


@contextmanager
def holding(hands, name):
    lane = hands.window.findChild(Lane, name)
    lane.hold()
    yield
    lane.release()
    hands.settle()


def test_a_lane_drops_stale_tasks_and_keeps_its_place_behind_another(qapp):
    workers, results = Workers(), []
    first = workers.lane("first")
    second = workers.lane("second", behind=first)
    first.hold()
    for number in range(3):
        first.submit(lambda number=number: number, results.append, key="same")
    second.submit(lambda: threading.current_thread().name, results.append)
    assert not workers.busy
    first.release()
    wait_until(lambda: not workers.busy)
    for lane in workers.stop():
        lane.join()
    assert sorted(map(str, results)) == ["2", "second_0"]


def test_edits_during_a_slow_save_are_not_called_saved_and_all_arrive(hands, images):
    with holding(hands, "save"):
        hands.click((330, 150))
        corrected = hands.outline
        hands.key("Return")
        hands.key("F")
        assert hands.window.status.saved.text() == "Saving…"
        assert Study(images, "Ann").state(FIRST) == State.NEW
    study = Study(images, "Ann")
    assert (outline_of(study, FIRST), study.state(SECOND)) == (corrected, State.FLAGGED)
    assert hands.window.status.saved.text() == "Saved"


def test_scores_that_arrive_late_never_show_in_blind_reading(hands):
    with holding(hands, "scores"):
        hands.key("D")
        hands.command("blind")
    assert hands.window.state.scores.facts.reference is None
    assert not hands.document.session.shown(hands.document.image.identity).reference


def test_keys_do_nothing_to_an_image_that_is_still_loading(hands, images):
    with holding(hands, "prefetch"):
        (images / SECOND).write_bytes((images / THIRD).read_bytes())
        for key in ("D", "Return", "F", "N"):
            hands.key(key)
    assert (hands.document.name, hands.document.done) == (SECOND, [])


def test_a_note_being_typed_is_saved_without_leaving_it(hands, images):
    hands.window.side.note.setFocus()
    QTest.keyClicks(hands.window.side.note, "fades")
    assert hands.window.status.saved.text() == "Saving…"
    wait_until(lambda: hands.window.status.saved.text() == "Saved")
    assert Study(images, "Ann").work(FIRST).note == "fades"


def test_undo_lists_and_marks_an_image_that_the_search_left_out(hands):
    hands.click((330, 150))
    hands.window.images.search.setText("03")
    hands.window.queue.go_to(THIRD)
    hands.command("undo")
    assert (hands.document.name, hands.window.images.tiles.selected()) == (FIRST, [FIRST])


def test_blind_reading_ends_a_filter_by_scores_and_remembers_the_contact_sheet(hands, images):
    hands.command("contact_sheet")
    hands.settle()
    hands.window.images.filter.setCurrentText("Needs a look")
    hands.command("blind")
    assert hands.window.images.filter.currentText() == "All images"
    hands.push("Select all")
    hands.push("Accept selected")
    session = hands.document.session
    assert {session.study.state(name) for name in session.study.names} == {State.NEW}
    assert all(session.shown(session.study.identify(n)).proposal for n in session.study.names)


def test_settings_that_cannot_be_written_stop_nothing(hands, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("dermotrace.core.settings.replacing", full)
    for key in ("+", "Return", "Z"):
        hands.key(key)
    assert (hands.document.name, hands.messages) == (SECOND, "")
    assert hands.window.close()
