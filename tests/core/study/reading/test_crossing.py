"""What is done unaware of another window, another computer or a changed file."""

import shutil

import pytest

from dermotrace.core import Proposal, read_mask
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.records import Note, Scale, State
from dermotrace.core.study.reading import Outdated, ReadingSession
from dermotrace.core.study.study import Study
from dermotrace.core.study.turning import describe_unplaced

from making import FIRST, SECOND, SIZE, cone, disc, outline_of, put


def begin(images, reader="Ann"):
    session = ReadingSession(Study.settled(images, reader), model="m1")
    image = session.open(FIRST)
    image.proposal = Proposal(cone(), SIZE, "m1")
    return session, image


def set_scale(study, spacing):
    study.record(study.identify(FIRST), Scale(spacing=(spacing, spacing), source="ruler"))
    study.save()


def test_a_correction_outlasts_an_enter_whose_window_closed_before_it_heard_of_it(
    images, run, tmp_path
):
    (first, image), (second, stale) = begin(images), begin(images)
    first.edit(image, "Draw", Draft(disc(radius=90)))
    first.accept(image)
    second.accept(stale)
    first.save()
    second.save()
    status, _, said = run("export", images, "-o", tmp_path / "out", "--reader", "Ann")
    assert (status, "That is kept" in said) == (0, True)
    (mask,) = (tmp_path / "out").glob("*.png")
    assert (read_mask(mask) == disc(radius=90).to_mask()).all()
    study = Study(images, "Ann")
    assert (outline_of(study, FIRST), study.conflicts) == (disc(radius=90), [])


def test_an_exclusion_that_crossed_a_correction_is_left_for_the_reader(images):
    (first, image), (second, stale) = begin(images), begin(images)
    first.edit(image, "Draw", Draft(disc(radius=90)))
    second.toggle(stale, State.EXCLUDED)
    first.save()
    second.save()
    later = ReadingSession(Study(images, "Ann"))
    assert later.reconcile() == []
    assert (later.study.state(FIRST), later.study.conflicts) == (State.EXCLUDED, [FIRST])


@pytest.mark.parametrize("decide", [ReadingSession.accept, ReadingSession.accept_no_lesion])
def test_nothing_is_accepted_on_a_file_that_has_just_been_replaced(images, decide):
    session, image = begin(images)
    shutil.copyfile(images / SECOND, images / FIRST)
    with pytest.raises(Outdated, match="has just been changed"):
        decide(session, image)
    assert not session.done


def test_notes_that_crossed_are_both_shown_until_one_is_written_over_them(images):
    one, two = Study(images, "Ann"), Study(images, "Ann")
    for study, texts in ((one, ["left", "left arm"]), (two, ["bleeds"])):
        for text in texts:
            study.record(study.identify(FIRST), Note(text=text))
        study.save()
    session = ReadingSession(study := Study(images, "Ann"))
    assert study.work(FIRST).note == "left arm / bleeds"
    session.write_note(study.identify(FIRST), "right arm")
    assert study.work(FIRST).note == "right arm"
    session.undo()
    assert study.work(FIRST).note == "left arm / bleeds"


@pytest.mark.parametrize(("later", "crossed"), [(0.01, [FIRST]), (0.101, [])])
def test_scales_that_crossed_and_differ_are_told_until_one_is_set_again(images, later, crossed):
    ann, bob = Study(images, "Ann"), Study(images, "Bob")
    set_scale(ann, 0.1)
    set_scale(bob, later)
    ann.refresh()
    assert ann.crossed_scales == crossed
    assert len(describe_unplaced(ann)) == len(crossed)
    set_scale(ann, 0.5)
    assert Study(images, "Bob").crossed_scales == []


@pytest.mark.parametrize("levels", [0, 1])
def test_work_follows_a_folder_that_is_moved_under_another_parent(images, tmp_path, levels):
    put(study := Study(images, "Ann"), FIRST, disc())
    old = images.parents[0] if levels else images
    (archive := tmp_path / "archive" / "2024").mkdir(parents=True)
    shutil.copytree(images, tmp_path / "copy")
    new = old.rename(archive / old.name) / images.relative_to(old)
    study.add_to(study.work(FIRST).key, Note(text="followed"))
    study.save()
    assert (study.folder, Study(new, "Ann").work(FIRST).note) == (new, "followed")
    assert Study(tmp_path / "copy", "Ann").work(FIRST).note == ""
