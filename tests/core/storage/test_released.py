"""Stores, models, settings and exports that commit 8fcb1af wrote. See released/make.py."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.names import Format
from dermotrace.core.storage.records import Lesson, Origin, Proposed, Revision, Scale, State
from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study.reference import chosen_reference
from dermotrace.core.study.selection import Take, select
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, THIRD, disc, outline_of, put

WRITTEN_IN = "/tmp/released"


def drawn(radius):
    return disc(100, 75, radius, (200, 150))


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Unpacked, with the full paths in the settings and in the waiting save pointed at it."""
    with tarfile.open(Path(__file__).parent / "released" / "written.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    def moved(text):
        if not isinstance(text, str) or not text.startswith(WRITTEN_IN):
            return text
        return str(tmp_path / Path(text).relative_to(WRITTEN_IN))

    def with_paths_moved(pairs):
        return {moved(k): [*map(moved, v)] if isinstance(v, list) else moved(v) for k, v in pairs}

    settings = tmp_path / "home" / "settings.json"
    settings.write_text(
        json.dumps(json.loads(settings.read_text(), object_pairs_hook=with_paths_moved))
    )
    with closing(sqlite3.connect(next(tmp_path.glob("home/unsaved/*.sqlite")))) as db, db:
        (target,) = db.execute("SELECT value FROM about WHERE name = 'target'").fetchone()
        target = json.dumps(moved(json.loads(target)))
        db.execute("UPDATE about SET value = ? WHERE name = 'target'", (target,))
    monkeypatch.setenv("DERMOTRACE_HOME", str(tmp_path / "home"))
    return tmp_path


@pytest.fixture
def folder(released):
    return released / "clinic" / "images"


def test_a_store_opens_whole(folder):
    study = Study.settled(folder, "Ann")
    work = study.work(FIRST)
    assert [work.draft(r).outline for r in work.all(Revision)] == [drawn(30), drawn(40)]
    assert work.draft(work.last(Proposed)).outline.shape.area == pytest.approx(80 * 60, rel=0.02)
    assert (work.note, work.origin(work.latest)) == ("Łódź, left arm", Origin.CORRECTED)
    assert work.is_confirmed(work.latest) and work.last(Lesson).held_out
    assert [study.state(name) for name in (FIRST, THIRD)] == [State.ACCEPTED, State.EXCLUDED]
    assert (study.rules.blind, study.readers) == (True, ["Ann", "Bob"])
    assert (study.missing, study.conflicts, study.problems) == ([], [], [])
    assert outline_of(study, FIRST, "Bob") == drawn(45)
    assert [item.name for item in select(study, Take.APPROVED)] == [FIRST]


def test_its_files_are_never_changed_and_new_work_comes_after_theirs(folder):
    before = {path: path.read_bytes() for path in folder.glob("dermotrace-review/reader-*")}
    put(study := Study.settled(folder, "Ann"), FIRST, drawn(50), at=0)
    study.back_up()
    assert {path: path.read_bytes() for path in before} == before
    for path in before:  # nor are they needed any longer
        path.unlink()
    study = Study.settled(folder, "Ann")
    assert (outline_of(study, FIRST), len(study.work(FIRST).all(Revision))) == (drawn(50), 3)


def test_a_scale_that_it_copied_follows_its_source(folder):
    study = Study.settled(folder, "Ann")
    assert study.scale(SECOND) == ((0.05, 0.05), "assumed")
    study.record(study.identify(FIRST), Scale(spacing=(0.01, 0.01), source="ruler"))
    assert study.scale(SECOND) == ((0.01, 0.01), "assumed")


def test_a_conflicted_copy_of_a_store_is_more_records(folder):
    store = Study(folder, "Bob").work(FIRST).journal.store.path
    old = store.with_name(f"{store.name[:23]}.sqlite")
    store.unlink()
    copy = shutil.copy(old, old.with_stem(f"{old.stem} (Bob's conflicted copy 2026-01-02)"))
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("DELETE FROM records WHERE kind = 'revision'")
    Study(folder, "Ann")  # whoever opens the folder first rescues what only the copy has
    copy.unlink()
    assert outline_of(Study.settled(folder, "Bob"), FIRST) == drawn(45)


@pytest.mark.parametrize("recover", [retry_unsaved, lambda: None])
def test_a_save_that_was_waiting_lands(released, folder, recover):
    recover()
    Study(folder, "Ann").save()
    assert not list(released.glob("home/unsaved/*"))
    assert outline_of(Study.settled(folder, "Ann"), SECOND) == drawn(25)


def test_work_kept_elsewhere_is_found_even_after_the_settings_are_lost(released):
    assert outline_of(Study.settled(released / "read-only", "Ann"), FIRST) == drawn(15)
    (released / "home" / "settings.json").write_text("{")
    assert outline_of(Study.settled(released / "read-only", "Ann"), FIRST) == drawn(15)


def test_its_choice_of_reference_holds(released, folder):
    assert chosen_reference(Study(folder, "Ann")).folder == released / "clinic" / "masks"


def test_its_export_can_be_replaced(released, folder):
    study = Study.settled(folder, "Bob")
    assert export(study, select(study), released / "exported", Format.PNG, replace=True) == (1, [])
    assert len(list(released.glob("exported/*.png"))) == 1


def test_its_models_are_in_the_library_and_compute_what_they_did(released):
    import torch

    from dermotrace.models import library
    from dermotrace.models.model import Model

    expected = json.loads((released / "expected.json").read_text())
    tuned = library.in_use()
    assert (tuned.name, tuned.kind, tuned.hash) == ("tuned-1", "fine-tuned", expected["hash"])
    assert (library.base().name, tuned.card.outlines, tuned.card.margin) == ("colleague", 21, 0.1)
    with torch.no_grad():
        picture = torch.linspace(0, 1, 3 * 64 * 64).reshape(1, 3, 64, 64)
        logits = Model.load(tuned.path).network(picture).flatten()[::401].tolist()
    assert len(set(expected["logits"])) > 5
    assert logits == pytest.approx(expected["logits"], rel=1e-2, abs=1e-5)
