"""What an export takes, and what it does when it fails halfway."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from dermotrace.core import UserError, read_image
from dermotrace.core.csv_files import read_csv
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.formats.names import Format
from dermotrace.core.images import mask_png
from dermotrace.core.images.fingerprint import fingerprint
from dermotrace.core.images.near_duplicates import near_duplicates
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.storage.records import Lesson, Origin, State
from dermotrace.core.study.reference import MaskFolder, chosen_reference
from dermotrace.core.study.selection import Take, select
from dermotrace.core.study.study import Study

from making import FIRST, FOURTH, SECOND, THIRD, disc, posix_only, put, save


@pytest.fixture
def study(images):
    study = Study(images, "Ann")
    for name in (FIRST, SECOND, THIRD):
        put(study, name, disc())
    return study


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("form", [Format.OVERLAY, Format.DATASET])
def test_replacing_keeps_the_file_of_an_image_that_cannot_be_read_now(study, images, out, form):
    export(study, select(study), out, form)
    before = contents(out)
    chosen = select(study)
    (images / FIRST).write_bytes((images / FIRST).read_bytes()[:3000])
    count, problems = export(study, chosen, out, form, replace=True)
    assert (count, len(problems)) == (2, 1)
    assert contents(out).keys() == before.keys()
    assert len(read_csv(out / f"manifest-{form}.csv")) == 3


def test_a_file_for_all_images_is_not_replaced_by_one_that_lacks_an_outline(study, images, out):
    export(study, chosen := select(study), out, Format.COCO)
    before = contents(out)
    (images / FIRST).write_bytes(b"")
    with pytest.raises(UserError, match="left as it was"):
        export(study, chosen, out, Format.COCO, replace=True)
    assert contents(out) == before


def test_nor_is_it_replaced_where_it_comes_with_copies_of_the_images(study, images, out):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 3
    Image.open(images / FOURTH).save(images / "turned.jpg", exif=exif)
    put(study := Study(images, "Ann"), "turned.jpg", disc())
    export(study, chosen := select(study), out, Format.COCO)
    (images / FIRST).write_bytes(b"")
    with pytest.raises(UserError, match="left as it was"):
        export(study, chosen, out, Format.COCO, replace=True)
    assert len(json.loads((out / "annotations.json").read_text())["annotations"]) == 4


def test_nnunets_lists_include_the_case_that_is_kept_from_the_earlier_export(study, images, out):
    export(study, chosen := select(study), out, Format.NNUNET)
    before = contents(out)
    (images / FIRST).write_bytes(b"")
    assert export(study, chosen, out, Format.NNUNET, replace=True)[0] == 2
    assert json.loads((out / "dataset.json").read_text())["numTraining"] == 3
    assert contents(out)["splits_final.json"] == before["splits_final.json"]


def test_a_models_yolo_file_stays_marked_when_it_is_kept(images, tmp_path, out):
    put(study := Study(images, "Ann"), FIRST, disc(), origin=Origin.MODEL)
    put(study, SECOND, disc())
    export(study, chosen := select(study), out, Format.YOLO)
    (images / FIRST).write_bytes(b"")
    assert export(study, chosen, out, Format.YOLO, replace=True)[0] == 1
    assert "synthetic_01.txt" in (out / "data.yaml").read_text()


def test_an_image_that_may_not_be_opened_does_not_stop_a_dicom_export(study, out, monkeypatch):
    def refusing(path, *arguments, real=Path.open, **options):
        if path.name == FIRST:
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, *arguments, **options)

    chosen = select(study)
    monkeypatch.setattr(Path, "open", refusing)
    count, problems = export(study, chosen, out, Format.DICOM_SEG)
    assert (count, problems) == (2, [f"{FIRST} cannot be read: Permission denied."])
    assert len(read_csv(out / "manifest-dicom-seg.csv")) == 2


KILLED = """
import os, sys
from pathlib import Path
from dermotrace.core.formats.exporting import export
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
study = Study(Path(sys.argv[1]), "Ann")
export(study, select(study), study.folder, "overlay", progress=lambda n, _: n and os._exit(9))
"""


def test_a_killed_export_adds_no_images_and_can_be_redone(study, images):
    assert subprocess.run([sys.executable, "-c", KILLED, images], check=False).returncode == 9
    assert list(images.glob("*_outline.jpg"))
    again = Study.settled(images, "Ann")
    assert again.names == study.names
    assert export(again, select(again), images, Format.OVERLAY, replace=True) == (3, [])
    assert not [*images.glob(".*"), *images.glob("*unfinished*")]


@posix_only
@pytest.mark.skipif(sys.platform == "darwin", reason="its names must be UTF-8")
@pytest.mark.parametrize(
    "name", ["a | b", "a\\..\\b", "c:d", os.fsdecode(b"caf\xe9"), '["a"]', "a\nb"]
)
def test_an_export_with_an_odd_name_can_be_replaced(images, out, name):
    (images / FIRST).rename(images / f"{name}.jpg")
    put(study := Study(images, "Ann"), f"{name}.jpg", disc())
    for replace in (False, True):
        assert export(study, select(study), out, Format.PNG, replace=replace) == (1, [])
    assert contents(out).keys() == {f"{name}_segmentation.png", "manifest-png.csv"}


def test_a_majority_needs_more_readers_who_outlined_than_who_excluded(study, images):
    for reader, name, state in (
        ("Bob", FIRST, State.EXCLUDED),
        ("Cy", FIRST, State.EXCLUDED),
        ("Bob", SECOND, State.EXCLUDED),
        ("Cy", SECOND, State.ACCEPTED),
    ):
        put(Study(images, reader), name, disc(), state)
    study.refresh()
    assert [item.name for item in select(study, Take.MAJORITY)] == [SECOND, THIRD]


def grow(folder, reader, numbers):
    for number in numbers:
        if not (path := folder / f"{number}.png").exists():
            save(path, np.random.default_rng(number).integers(0, 256, (24, 24, 3), np.uint8))
    study = Study(folder, reader)
    for number in numbers:
        put(study, f"{number}.png", disc(12, 12, 5, (24, 24)))
    return study


def splits(study, out):
    _, problems = export(study, select(study), out, Format.DATASET, replace=True, keep_names=True)
    rows = read_csv(out / "manifest-dataset.csv")
    return {row["image"].removeprefix("images/"): row["split"] for row in rows}, problems


def test_an_image_keeps_its_side_as_the_study_grows_and_for_every_reader(tmp_path, out):
    first, _ = splits(grow(tmp_path / "study", "Ann", range(16)), out)
    grown, _ = splits(grow(tmp_path / "study", "Ann", range(16, 32)), out)
    theirs, _ = splits(grow(tmp_path / "study", "Bob", range(8, 24)), out)
    assert list(first.values()).count("val") == 8
    assert first.items() <= grown.items() >= theirs.items()


def test_a_copy_of_a_held_out_picture_is_never_trained_on(tmp_path, out):
    folder = tmp_path / "study"
    ann = grow(folder, "Ann", range(4))
    ann.record(ann.identify("0.png"), Lesson(held_out=True, model=""))
    ann.save()
    for number in (10, 11):
        shutil.copy(folder / "0.png", folder / f"{number}.png")
    bob = grow(folder, "Bob", [1, 2, 10, 11])
    bob.record(bob.identify("11.png"), Lesson(held_out=False, model=""))
    sides, problems = splits(bob, out)
    assert (sides["10.png"], "11.png" in sides) == ("val", False)
    assert "11.png is left out" in problems[0]


def test_a_picture_that_is_nudged_or_turned_a_little_is_a_near_duplicate(synthetic):
    pictures = [read_image(path).pixels for path in sorted((synthetic / "images").iterdir())]
    prints = [fingerprint(pixels) for pixels in pictures]
    for change in (
        lambda pixels: np.roll(pixels, (3, 3), (0, 1)),
        lambda pixels: np.asarray(Image.fromarray(pixels).rotate(2, Image.Resampling.BILINEAR)),
        lambda pixels: np.rot90(pixels[3:, 3:] // 4 * 3),
    ):
        changed = [fingerprint(change(pixels)) for pixels in pictures]
        assert sorted(near_duplicates(changed, prints)) == [(n, n) for n in range(len(prints))]


def test_our_own_export_beside_the_images_is_no_reference(study, clinic):
    assert chosen_reference(study).of(FIRST)
    shutil.rmtree(clinic / "masks")
    export(study, select(study), clinic / "masks", Format.PNG)
    study.refresh()
    assert not (reference := chosen_reference(study)) or not reference.of(FIRST)
    assert Pairing.found(study.folder, study.listing, with_exports=True).mask_for(FIRST)


def test_our_own_masks_are_no_reference_even_without_their_manifest(study, clinic):
    shutil.rmtree(clinic / "masks")
    export(study, select(study), clinic / "masks", Format.PNG)
    (clinic / "masks" / "manifest-png.csv").unlink()
    assert not chosen_reference(study).of(FIRST)
    assert MaskFolder(study, clinic / "masks").of(FIRST)


@pytest.mark.parametrize("form", [Format.PNG, Format.DATASET])
def test_replacing_keeps_the_files_of_an_image_that_was_cut_short_before_the_study_opened(
    study, images, out, form
):
    count, _ = export(study, select(study), out, form)
    before = sorted(out.rglob("*"))
    (images / FIRST).write_bytes((images / FIRST).read_bytes()[:2000])
    study = Study.settled(images, "Ann")
    written, (problem,) = export(study, select(study), out, form, replace=True)
    assert (written, FIRST in problem, sorted(out.rglob("*"))) == (count - 1, True, before)


def test_a_models_imported_mask_has_no_vote_beside_a_readers_outline(images):
    for reader in ("Model one", "Model two"):
        put(Study(images, reader), FIRST, disc(radius=20), origin="model")
    put(study := Study(images, "Ann"), FIRST, disc())
    assert [item.outline() for item in select(study, Take.MAJORITY)] == [disc()]


def test_a_models_imported_mask_is_no_independent_reading_and_no_truth(images, tmp_path, out):
    (masks := tmp_path / "given").mkdir()
    for name, proposed in ((FIRST, True), (SECOND, False)):
        (masks / name).with_suffix(".png").write_bytes(mask_png.encode(disc(), proposed=proposed))
    import_outlines(study := Study(images, "Ann"), masks)
    works = [study.work(name) for name in (FIRST, SECOND)]
    assert [work.is_independent(work.latest) for work in works] == [False, True]
    export(study, select(study), out, Format.DATASET, keep_names=True)
    assert [mask_png.is_proposal(path) for path in sorted(out.glob("masks/*"))] == [True, False]
    assert [row["origin"] for row in read_csv(out / "manifest-dataset.csv")] == [
        "model",
        "imported",
    ]
    work = put(study, FIRST, disc(radius=70))
    assert (work.origin(work.latest), work.is_independent(work.latest)) == ("corrected", False)
