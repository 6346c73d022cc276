"""Synced folders, shares that drop, renamed folders and read-only ones.

A folder is put out of reach by moving it to a hidden name elsewhere, where it is not looked for.
"""

import os
import shutil
import time

import pytest

from dermotrace.core.storage import review_folders
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.storage.records import Note, Reconciled, Revision, Rules, Scale, State
from dermotrace.core.storage.store import Damaged, Unavailable
from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, THIRD, disc, outline_of, posix_only, put

REVIEW = "dermotrace-review"


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """Opens a folder on another computer."""

    def open_study(folder, reader):
        with monkeypatch.context() as patch:
            patch.setenv("DERMOTRACE_HOME", str(tmp_path / "other computer"))
            return Study(folder, reader)

    return open_study


@pytest.mark.parametrize(
    "copy",
    ["{} (conflicted copy 2026-01-02)", "{}.sync-conflict-20260102-X", "{}-PC", "Copy of {}"],
)
def test_a_conflicted_copy_hides_nothing_and_can_be_deleted(images, copy):
    study = Study(images, "Ann")
    store = put(study, FIRST, disc()).journal.store.path
    before = store.read_bytes()
    study.record(study.identify(FIRST), Note(text="in the copy"))
    put(study, SECOND, disc(radius=20))
    conflicted = store.rename(store.with_stem(copy.format(store.stem)))
    store.write_bytes(before)
    untouched = conflicted.read_bytes()
    put(Study(images, "Ann"), SECOND, disc(radius=30))
    assert conflicted.read_bytes() == untouched
    conflicted.unlink()
    study = Study(images, "Ann")
    work = study.work(SECOND)
    assert study.work(FIRST).note == "in the copy"
    assert [work.draft(r).outline for r in work.all(Revision)] == [disc(radius=20), disc(radius=30)]


@pytest.mark.parametrize("older", [True, False])
def test_a_store_that_is_swapped_or_removed_while_it_is_open_loses_nothing(images, older):
    store = put(Study(images, "Ann"), FIRST, disc()).journal.store.path
    before = store.read_bytes()
    put(Study(images, "Ann"), SECOND, disc(radius=20))
    study = Study(images, "Ann")
    study.back_up()
    put(study, THIRD, disc(radius=30))
    store.write_bytes(before) if older else store.unlink()
    study.refresh()
    store.with_suffix(".sqlite.backup").unlink()
    for seen in (study, Study(images, "Ann")):
        radii = [round(outline_of(seen, name).radius) for name in (FIRST, SECOND, THIRD)]
        assert radii == [60, 20, 30]


def test_a_store_that_is_halfway_through_a_sync_is_not_called_damaged(images):
    study = Study(images, "Ann")
    store = put(study, FIRST, disc()).journal.store.path
    study.refresh()
    whole = store.read_bytes()
    store.write_bytes(whole[:5000])
    with pytest.raises(Unavailable):
        study.refresh()
    assert outline_of(study, FIRST) == disc()
    with pytest.raises(Damaged):  # it has stayed like that
        study.refresh()
    store.write_bytes(whole)
    study.refresh()


def test_an_older_store_that_came_back_overnight_is_made_whole_from_the_backup(images):
    store = put(Study(images, "Ann"), FIRST, disc()).journal.store.path
    before = store.read_bytes()
    put(study := Study(images, "Ann"), SECOND, disc(radius=20))
    study.back_up()
    store.write_bytes(before)
    Study(images, "Ann").back_up()
    assert outline_of(Study(images, "Ann"), SECOND) == disc(radius=20)


def test_a_correction_wins_over_a_colleague_whose_clock_is_ahead(images, elsewhere):
    bob, ahead = elsewhere(images, "Bob"), time.time() + 3600
    bob.record(bob.identify(FIRST), Scale(spacing=(0.2, 0.2), source="ruler", at=ahead))
    bob.add(Rules(blind=False, at=ahead))
    bob.save()
    ann = Study(images, "Ann")
    ann.record(ann.identify(FIRST), Scale(spacing=(0.02, 0.02), source="ruler"))
    ann.set_rules(Rules(blind=True))
    ann.save()
    bob.refresh()
    for study in (ann, bob):
        assert (study.scale(FIRST)[0], study.rules.blind) == ((0.02, 0.02), True)
        assert [reader for reader, _ in study.history(Rules)] == ["Bob", "Ann"]


def test_edits_that_did_not_see_each_other_are_both_kept_and_told(images, elsewhere):
    put(desk := Study(images, "Ann"), FIRST, disc())
    laptop = elsewhere(images, "Ann")
    put(desk, FIRST, disc(radius=20))
    put(laptop, FIRST, disc(radius=30))
    assert len(list((images / REVIEW).glob("reader-*"))) == 2
    for study in (desk, laptop):
        study.refresh()
        work = study.work(FIRST)
        assert (study.conflicts, outline_of(study, FIRST)) == ([FIRST], disc(radius=30))
        assert [work.draft(rival).outline for rival in work.rivals] == [disc(radius=20)]
    put(laptop, FIRST, disc(radius=40))
    desk.add_to(work.key, Reconciled(revisions=(desk.work(FIRST).rivals[0].uid,)))
    assert desk.conflicts == laptop.conflicts == []


@pytest.mark.parametrize("saved_before", [True, False])
def test_nothing_is_written_into_an_empty_mount_point(images, home, tmp_path, saved_before):
    study = Study(images, "Ann")
    if saved_before:
        put(study, SECOND, disc())
    identity = study.identify(FIRST)
    server = images.rename(tmp_path / ".server")
    images.mkdir()
    study.record(identity, Note(text="kept"))
    study.cache.put("key", b"thumbnail")
    study.index.flush()
    with pytest.raises(NotSaved):
        study.save()
    with pytest.raises(Unavailable):
        study.refresh()
    assert retry_unsaved() == [images]
    Study(images, "Ann").save()
    images.rmdir()  # it is still empty
    server.rename(images)
    assert retry_unsaved() == []
    assert Study(images, "Ann").work(FIRST).note == "kept"


@pytest.mark.parametrize("levels", [0, 1])
def test_work_follows_a_folder_that_is_renamed_while_it_is_open(images, levels):
    study = Study(images, "Ann")
    identity, old = study.identify(FIRST), [images, images.parent][levels]
    shutil.copytree(old, old.with_name("a copy"))
    new = old.rename(old.with_name("renamed")) / images.relative_to(old)
    images.mkdir(parents=True)
    study.record(identity, Note(text="followed"))
    study.save()
    assert (study.folder, list(images.iterdir())) == (new, [])
    assert Study(new, "Ann").work(FIRST).note == "followed"
    put(study, SECOND, disc())
    assert Study(new, "Ann").state(SECOND) == State.ACCEPTED


def test_waiting_work_finds_its_study_under_any_name_and_no_other(images, tmp_path, home):
    study = Study(images, "Ann")
    study.record(study.identify(FIRST), Note(text="found"))
    moved = images.rename(tmp_path / ".archived")
    images.mkdir()
    shutil.copyfile(moved / SECOND, images / FIRST)
    with pytest.raises(NotSaved):
        study.save()
    Study(images, "Ann").save()
    assert retry_unsaved() == [images]
    assert not list(images.glob("*/reader-*"))
    Study(moved, "Ann").save()
    study.save()  # the window that was left open learns that it has landed
    assert not (study.unsaved or list(home.glob("unsaved/*")))
    assert Study(moved, "Ann").work(FIRST).note == "found"


def test_a_review_folder_that_is_deleted_while_it_is_open_is_written_again(images):
    put(study := Study(images, "Ann"), FIRST, disc())
    shutil.rmtree(images / REVIEW)
    study.refresh()
    assert outline_of(Study(images, "Ann"), FIRST) == disc()


def test_a_read_only_folders_work_outlives_the_settings_and_a_new_path(
    images, home, tmp_path, read_only
):
    read_only.update([images, tmp_path / "mounted elsewhere"])
    study = Study(images, "Ann")
    assert study.needs_a_place
    study.cache.put("key", b"thumbnail")
    put(study, FIRST, disc())
    study.keep_work_in(tmp_path / "kept")
    study.cache.put("key", b"thumbnail")
    study.index.flush()
    assert not [*home.rglob("cache"), *home.rglob("index*")]
    assert list(tmp_path.glob("kept/cache/*"))
    for path in [*home.glob("settings.json"), *home.glob("review-*/reader-*")]:
        path.unlink()
    assert outline_of(Study(images, "Ann"), FIRST) == disc()
    moved = images.rename(tmp_path / "mounted elsewhere")
    assert outline_of(Study(moved, "Ann"), FIRST) == disc()


def test_a_chosen_place_that_is_out_of_reach_is_named_and_not_made_anew(
    images, tmp_path, read_only
):
    read_only.add(images)
    Study(images, "Ann").keep_work_in(tmp_path / "kept")
    (tmp_path / "kept").rename(tmp_path / "unplugged")
    study = Study(images, "Ann")
    assert "kept, which cannot be reached" in study.problems[0]
    with pytest.raises(NotSaved):
        put(study, FIRST, disc())
    (tmp_path / "unplugged").rename(tmp_path / "kept")
    study.save()
    assert outline_of(Study(images, "Ann"), FIRST) == disc()


@posix_only
def test_whether_a_folder_is_writable_is_found_by_writing(tmp_path):
    assert review_folders.is_writable(tmp_path)
    tmp_path.chmod(0o555)
    assert review_folders.is_writable(tmp_path) == (os.geteuid() == 0)
    tmp_path.chmod(0o755)
    assert not list(tmp_path.iterdir())


def test_a_copy_of_a_read_only_folder_gets_its_work_and_the_original_keeps_it(
    images, tmp_path, read_only
):
    read_only.add(images)
    put(Study(images, "Ann"), FIRST, disc())
    copy = shutil.copytree(images, tmp_path / "copy")
    ejected = images.rename(tmp_path / "ejected")
    assert outline_of(Study(copy, "Ann"), FIRST) == disc()
    assert list(copy.glob(f"{REVIEW}/reader-*"))
    assert outline_of(Study(ejected.rename(images), "Ann"), FIRST) == disc()


def test_work_that_waits_for_a_folder_that_has_become_read_only_is_not_hidden(
    images, tmp_path, read_only
):
    study = Study(images, "Ann")
    study.record(study.identify(FIRST), Note(text="waiting"))
    away = images.rename(tmp_path / ".away")
    with pytest.raises(NotSaved):
        study.save()
    read_only.add(away.rename(images) / REVIEW)
    Study(images, "Ann").save()
    assert Study(images, "Ann").work(FIRST).note == "waiting"
