import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from PIL import Image

from dermotrace.core import UserError
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage import store
from dermotrace.core.storage.cache import Cache
from dermotrace.core.storage.journal import NotSaved
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study.repeats import repeat_of
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, THIRD, disc, outline_of, put


@pytest.fixture
def reviewed(images):
    """Ann's store, after she has accepted a disc on the first image."""
    return put(Study(images, "Ann"), FIRST, disc()).journal.store


def test_work_is_there_on_reopening_and_belongs_to_its_reader(images, reviewed):
    assert outline_of(Study(images, " ann "), FIRST) == disc()
    bob = Study(images, "../Bob'; --")
    assert (bob.state(FIRST), bob.colleagues) == (State.NEW, ["Ann"])
    assert put(bob, FIRST, disc()).journal.store.path.parent == images / "dermotrace-review"


def test_a_renamed_and_retagged_file_keeps_its_work(images, reviewed):
    exif = Image.Exif()
    exif[0x010E] = "anonymised"
    Image.open(images / FIRST).save(images / "renamed.jpg", exif=exif, quality=90)
    (images / FIRST).unlink()
    study = Study.settled(images, "Ann")
    assert outline_of(study, "renamed.jpg") == disc()
    assert not study.missing
    put(study, "renamed.jpg", disc(radius=70))
    assert len(Study(images, "Ann").work("renamed.jpg").all(Revision)) == 2


def test_another_picture_under_the_old_name_does_not_inherit_it(images, reviewed):
    (images / SECOND).replace(images / FIRST)
    study = Study.settled(images, "Ann")
    assert study.state(FIRST) == State.NEW
    assert [work.sighting.path for work in study.missing] == [FIRST]


def test_two_files_that_swap_names_take_their_work_along(images, reviewed):
    put(Study(images, "Ann"), SECOND, disc(radius=20))
    for old, new in ((FIRST, "x"), (SECOND, FIRST), ("x", SECOND)):
        (images / old).rename(images / new)
    study = Study.settled(images, "Ann")
    assert (outline_of(study, SECOND), outline_of(study, FIRST)) == (disc(), disc(radius=20))


def test_work_travels_with_a_copy_of_the_folder(images, reviewed, tmp_path):
    shutil.copytree(images, tmp_path / "copy", copy_function=shutil.copy)
    assert outline_of(Study.settled(tmp_path / "copy", "Ann"), FIRST) == disc()


def test_a_parent_and_a_child_folder_see_each_others_work(clinic, images):
    put(Study(clinic, "Ann"), f"images/{FIRST}", disc(radius=10))
    child = Study(images, "Ann")
    assert outline_of(child, FIRST) == disc(radius=10)
    put(child, FIRST, disc(radius=20))
    put(child, SECOND, disc(radius=30))
    parent = Study(clinic, "Ann")
    assert [outline_of(parent, f"images/{name}") for name in (FIRST, SECOND)] == [
        disc(radius=20),
        disc(radius=30),
    ]


def test_work_on_a_read_only_folder_is_kept_elsewhere(images, home, read_only):
    read_only.add(images)
    assert put(Study(images, "Ann"), FIRST, disc()).journal.store.path.is_relative_to(home)
    assert not (images / "dermotrace-review").exists()
    read_only.clear()
    assert outline_of(Study(images, "Ann"), FIRST) == disc()


def test_work_goes_on_in_a_review_that_has_become_read_only(images, reviewed, read_only):
    read_only.add(reviewed.path.parent)
    before = reviewed.path.read_bytes()
    put(Study(images, "Ann"), FIRST, disc(radius=20))
    study = Study(images, "Ann")
    assert reviewed.path.read_bytes() == before
    assert (outline_of(study, FIRST), len(study.work(FIRST).all(Revision)), study.missing) == (
        disc(radius=20),
        2,
        [],
    )


def test_added_files_and_a_colleagues_work_appear_on_refresh(images):
    study = Study(images, "Bob")
    assert not study.refresh(quickly=True)
    put(Study(images, "Ann"), FIRST, disc())
    shutil.copy(images / SECOND, images / "new.jpg")
    assert study.refresh(quickly=True)
    assert "new.jpg" in study.names
    assert outline_of(study, FIRST, "Ann") == disc()


def test_two_windows_of_one_reader_lose_nothing(images):
    one, two = Study(images, "Ann"), Study(images, "Ann")
    for number, study in enumerate((one, two, one, two)):
        put(study, FIRST, disc(radius=10 + number))
    for study in (one, two, Study(images, "Ann")):
        study.refresh()
        assert len(study.work(FIRST).all(Revision)) == 4
        assert outline_of(study, FIRST) == disc(radius=13)


@pytest.mark.parametrize("recover", [retry_unsaved, lambda: None])
def test_a_save_to_a_share_that_went_away_is_kept_and_lands_later(images, reviewed, home, recover):
    study = Study(images, "Ann")
    study.identify(SECOND)
    review = reviewed.path.parent.rename(images.parent / "away")
    with pytest.raises(NotSaved, match="kept on this computer"):
        put(study, SECOND, disc(radius=33))
    assert study.unsaved
    assert not reviewed.path.exists()
    shutil.rmtree(reviewed.path.parent, ignore_errors=True)
    review.rename(reviewed.path.parent)
    recover()
    Study(images, "Ann").save()
    assert not list((home / "unsaved").iterdir())
    assert outline_of(Study(images, "Ann"), SECOND) == disc(radius=33)


def test_a_busy_store_is_tried_again_and_never_called_damaged(images, reviewed, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0.01)
    study = Study(images, "Ann")
    with closing(sqlite3.connect(reviewed.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(store.Unavailable):
            Study(images, "Ann")
        with pytest.raises(NotSaved):
            put(study, THIRD, disc())
    study.save()
    assert Study(images, "Ann").state(THIRD) == State.ACCEPTED


@pytest.mark.parametrize("damage", [b"", b"rubbish" * 999])
def test_a_damaged_store_is_set_aside_and_its_backup_restored(images, reviewed, damage):
    study = Study(images, "Ann")
    study.back_up()
    reviewed.path.write_bytes(damage)
    for attempt in (study.back_up, lambda: Study(images, "Ann")):
        with pytest.raises(store.Damaged):
            attempt()
    assert "damaged" in Study(images, "Bob").problems[0]
    assert reviewed.set_aside(restore=True).read_bytes() == damage
    assert outline_of(Study(images, "Ann"), FIRST) == disc()


def test_a_store_from_a_newer_version_is_refused_untouched(images, reviewed):
    with closing(sqlite3.connect(reviewed.path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = reviewed.path.read_bytes()
    with pytest.raises(UserError, match="newer Dermotrace"):
        Study(images, "Ann")
    assert reviewed.path.read_bytes() == before


def test_a_damaged_index_or_cache_is_no_more_than_a_miss(images, reviewed):
    Study(images, "Ann").index.path.write_bytes(b"rubbish" * 999)
    (reviewed.path.parent / "cache").write_text("a file in the way")
    study = Study(images, "Ann")
    study.cache.put("key", b"data")
    assert (study.cache.get("key"), study.header(FIRST).size) == (None, (400, 300))


def test_the_cache_stays_under_its_cap(tmp_path):
    cache = Cache(lambda: tmp_path / "cache", cap=50_000)
    for number in range(100):
        cache.put(str(number), os.urandom(2000))
    assert sum(path.stat().st_size for path in cache.folder.iterdir()) < 53_000


KILLER = """
import itertools, os, random, signal, sys
from pathlib import Path
from dermotrace.core.storage.archive import Archive
from dermotrace.core.images.listing import Listing
from dermotrace.core.storage.records import Revision
from dermotrace.core.storage.store import blob_name
folder, key, draft = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]).read_bytes()
random.seed(0)
archive = Archive(folder, "Ann")
for kill in range(200):
    archive.refresh(Listing())  # it raises if the last kill has left the store unreadable
    delay = random.uniform(1e-5, 0.004)
    if not os.fork():
        for step in itertools.count():
            blob = draft + f"{kill} {step}".encode()  # zlib ignores what follows its stream
            record = Revision(image=key, tool="Test", state="edited", draft=blob_name(blob))
            archive.add(archive.journal_for(""), record, [blob])
            archive.save()
            os.write(1, (record.uid + "\\n").encode())
            # With no handler, the alarm ends the process at once, as a kill would.
            step or signal.setitimer(signal.ITIMER_REAL, delay)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGALRM, "a save failed"
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_every_confirmed_save_survives_200_kills(images, tmp_path):
    key = put(Study(images, "Ann"), FIRST, outline := disc(radius=10)).key
    (draft := tmp_path / "draft").write_bytes(Draft(outline).to_bytes())
    done = subprocess.run(
        [sys.executable, "-c", KILLER, images, key, draft],
        capture_output=True,
        text=True,
        check=True,
    )
    confirmed = set(done.stdout.split())
    study = Study(images, "Ann")
    study.back_up()
    work = study.work(FIRST)
    assert len(confirmed) >= 200
    assert confirmed <= {revision.uid for revision in work.all(Revision)}
    assert all(work.draft(r).outline == outline for r in work.all(Revision))


def test_the_version_changes_when_older_work_is_synced_late(images, tmp_path):
    laptop = shutil.copytree(images, tmp_path / "laptop")
    store = put(Study(laptop, "Bob"), FIRST, disc()).journal.store.path
    put(Study(images, "Bob"), SECOND, disc())
    before = (ann := Study(images, "Ann")).version
    shutil.copy(store, ann.review_folder / f"{store.name[:23]}-0123abcd.sqlite")
    ann.refresh()
    assert ann.work(FIRST, "Bob").accepted
    assert ann.version != before


def test_a_repeat_goes_along_when_its_review_has_become_read_only(images, reviewed, read_only):
    put(Study(images, "Ann"), repeat_of(FIRST), disc(radius=30))
    read_only.add(reviewed.path.parent)
    put(Study(images, "Ann"), FIRST, disc(radius=20))
    assert outline_of(Study(images, "Ann"), repeat_of(FIRST)) == disc(radius=30)
