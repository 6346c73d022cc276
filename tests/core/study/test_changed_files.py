"""Files that are corrected, rotated, replaced and swapped, with work on them."""

import os
import shutil

import numpy as np
import pydicom
import pytest
from PIL import Image

from dermotrace.core import read_image, read_mask
from dermotrace.core.csv_files import read_csv
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.names import Format
from dermotrace.core.storage.records import Note, Revision, Scale, State, Verdict
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.repeats import repeat_of
from dermotrace.core.study.selection import Take, select
from dermotrace.core.study.study import Study
from dermotrace.core.study.turning import find_rotated, turn_work

from making import FIRST, SECOND, THIRD, copy_scale, disc, outline_of, put, save_dicom

OFF_CENTRE = disc(90, 70, 40)


def rotate(path, way=Image.Transpose.ROTATE_90):
    Image.fromarray(read_image(path).pixels).transpose(way).save(path, quality=92)


def test_a_corrected_pixel_spacing_is_used_and_so_is_it_where_it_was_copied(images, tmp_path):
    path = save_dicom(images / "a.dcm", read_image(images / FIRST).pixels, PixelSpacing=[0.4, 0.4])
    study = Study(images, "Ann")
    put(study, "a.dcm", disc(radius=50))
    assert copy_scale(study, "a.dcm", [SECOND]) == (1, [])
    study.save()
    dataset = pydicom.dcmread(path)
    dataset.PixelSpacing = [0.04, 0.04]
    dataset.save_as(path)
    assert study.scale(SECOND) == ((0.04, 0.04), "assumed")
    export(study, select(study), tmp_path / "out", Format.PNG)
    (row,) = read_csv(tmp_path / "out" / "manifest-png.csv")
    longest = next(
        value
        for column, value in row.items()
        if column.startswith("longest") and value and "px" not in column
    )
    assert float(longest) == pytest.approx(4, rel=0.01)


def test_a_copied_scale_follows_its_source_and_goes_with_it(images):
    rotate(images / THIRD)
    study = Study(images, "Ann")

    def measure(spacing):
        study.record(study.identify(FIRST), Scale(spacing=spacing, source="ruler"))

    measure((0.1, 0.1))
    copy_scale(study, FIRST, [SECOND])
    copy_scale(study, SECOND, [THIRD])
    measure((0.02, 0.03))
    study.save()
    assert [study.scale(name)[0] for name in (SECOND, THIRD)] == [(0.02, 0.03), (0.03, 0.02)]
    measure(None)
    assert study.scale(SECOND) == study.scale(THIRD) == (None, "")
    (images / FIRST).unlink()
    assert Study.settled(images, "Ann").scale(SECOND) == ((0.02, 0.03), "assumed")


def test_a_record_made_from_the_old_picture_never_lands_on_the_new_one(images):
    study = Study(images, "Ann")
    old = study.identify(FIRST)
    accepted = put(study, FIRST, disc()).latest
    rotate(images / FIRST)
    study.look(FIRST)
    study.record(old, Revision(tool="Undo", state=State.ACCEPTED, draft=accepted.draft))
    study.save()
    for seen in (study, Study.settled(images, "Ann")):
        assert seen.state(FIRST) == State.NEW
        assert [len(work.all(Revision)) for work in seen.missing] == [2]


def test_a_file_that_is_replaced_after_it_was_chosen_is_not_exported(images, tmp_path):
    study = Study(images, "Ann")
    for name in (FIRST, SECOND):
        put(study, name, disc())
    chosen = select(study)
    shutil.copy(images / THIRD, images / FIRST)
    assert export(study, chosen, tmp_path / "out", Format.PNG) == (
        1,
        [f"{FIRST} is no longer the picture that was outlined."],
    )


@pytest.mark.parametrize("reopened", [True, False])
def test_swapped_files_of_one_length_and_time_export_their_own_outlines(images, tmp_path, reopened):
    (folder := tmp_path / "bitmaps").mkdir()
    for name, source in (("a.bmp", FIRST), ("b.bmp", SECOND)):
        Image.open(images / source).save(folder / name)
        os.utime(folder / name, (10**9, 10**9))
    study = Study(folder, "Ann")
    put(study, "a.bmp", disc(radius=20))
    put(study, "b.bmp", disc(radius=30))
    study.index.flush()
    for old, new in (("a.bmp", "x"), ("b.bmp", "a.bmp"), ("x", "b.bmp")):
        (folder / old).rename(folder / new)
    if reopened:
        study = Study.settled(folder, "Ann")
        assert outline_of(study, "b.bmp") == disc(radius=20)
    assert export(study, select(study), tmp_path / "out", Format.PNG) == (2, [])
    for name, radius in (("a", 30), ("b", 20)):
        mask = read_mask(tmp_path / "out" / f"{name}_segmentation.png")
        assert np.array_equal(mask, disc(radius=radius).to_mask())


def turn_all(images, reader):
    study = Study.settled(images, reader)
    for rotated in find_rotated(study):
        if rotated.work.journal.is_own:
            turn_work(study, rotated)
    study.save()
    return Study.settled(images, reader)


@pytest.mark.parametrize("way", Image.Transpose)
def test_an_outline_is_turned_with_its_file(images, way):
    put(Study(images, "Ann"), FIRST, OFF_CENTRE)
    rotate(images / FIRST, way)
    study = turn_all(images, "Ann")
    expected = np.asarray(Image.fromarray(OFF_CENTRE.to_mask()).transpose(way))
    assert np.array_equal(outline_of(study, FIRST).to_mask(), expected)
    assert (study.state(FIRST), study.missing, study.conflicts) == (State.ACCEPTED, [], [])


def test_the_note_the_scale_and_an_approval_are_turned_too_and_back_again(images):
    ann = Study(images, "Ann")
    ann.record(ann.identify(FIRST), Note(text="left arm"))
    ann.record(ann.identify(FIRST), Scale(spacing=(0.1, 0.2), source="ruler"))
    accepted = put(ann, FIRST, OFF_CENTRE).latest
    bob = Study(images, "Bob")
    bob.record(bob.identify(FIRST), Verdict(revision=accepted.uid, approved=True))
    bob.save()
    original = (images / FIRST).read_bytes()
    rotate(images / FIRST)
    turn_all(images, "Bob")
    ann = turn_all(images, "Ann")
    assert (ann.work(FIRST).note, ann.scale(FIRST)[0]) == ("left arm", (0.2, 0.1))
    assert [item.name for item in select(ann, Take.APPROVED)] == [FIRST]
    put(ann, FIRST, disc(70, 310, 20, (300, 400)))
    (images / FIRST).write_bytes(original)
    ann = turn_all(images, "Ann")
    assert np.array_equal(outline_of(ann, FIRST).to_mask(), disc(90, 70, 20).to_mask())
    assert (len(ann.work(FIRST).all(Revision)), ann.conflicts, ann.missing) == (2, [], [])


def test_another_picture_of_the_turned_size_is_not_taken_for_a_rotation(images):
    put(Study(images, "Ann"), FIRST, disc())
    rotate(images / SECOND)
    (images / SECOND).replace(images / FIRST)
    assert find_rotated(Study.settled(images, "Ann")) == []


def test_a_repeat_is_turned_with_its_image(images):
    put(study := Study(images, "Ann"), FIRST, disc())
    put(study, repeat_of(FIRST), OFF_CENTRE)
    rotate(images / FIRST)
    study = turn_all(images, "Ann")
    assert study.state(repeat_of(FIRST)) == State.ACCEPTED
    turned = outline_of(study, repeat_of(FIRST)).to_mask()
    assert np.array_equal(turned, np.rot90(OFF_CENTRE.to_mask()))


def test_a_scale_that_is_set_on_a_repeat_is_undone_and_copied_as_its_images(images):
    session = ReadingSession(study := Study(images, "Ann"))

    def measure(name, step):
        session.add("Scale", [(study.identify(name), Scale(spacing=(step, step), source="ruler"))])

    measure(FIRST, 0.1)
    measure(repeat_of(FIRST), 0.2)
    session.undo()
    assert study.scale(FIRST)[0] == (0.1, 0.1)
    copy_scale(study, repeat_of(FIRST), [SECOND])
    measure(FIRST, 0.3)
    assert study.scale(SECOND)[0] == (0.3, 0.3)
