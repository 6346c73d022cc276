import gzip
import json
import shutil
import struct
import subprocess

import highdicom
import numpy as np
import pydicom
import pytest
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from dermotrace.core import Outline, UserError, read_image
from dermotrace.core.csv_files import read_csv
from dermotrace.core.formats.exporting import AlreadyExported, export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.formats.names import Format
from dermotrace.core.progress import Cancelled
from dermotrace.core.storage.records import State, Verdict
from dermotrace.core.study.reference import MaskFolder
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take

from making import (
    FIRST,
    FOURTH,
    SECOND,
    SIZE,
    THIRD,
    disc,
    outline_of,
    posix_only,
    put,
    ring,
    save,
    save_dicom,
)

OUTLINES = {
    FIRST: disc().with_shape(disc(200.3).shape | disc(395, 5, 30).shape),
    SECOND: ring(),
    THIRD: Outline.empty(SIZE),
}


@pytest.fixture
def study(images):
    study = Study(images, "Ann")
    for name, outline in OUTLINES.items():
        put(study, name, outline)
    put(study, FOURTH, disc(), State.EDITED)
    return study


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def write(study, folder, form=Format.PNG, **options):
    count, problems = export(study, select(study), folder, form, **options)
    assert not problems
    return count


def test_masks_are_one_channel_of_0_and_255_for_accepted_outlines_only(study, out):
    assert write(study, out) == 3
    image = Image.open(out / "synthetic_02_segmentation.png")
    assert image.mode == "L"
    assert np.array_equal(image, ring().to_mask() * 255)
    rows = read_csv(out / "manifest-png.csv")
    assert [(row["image"], row["reader"], row["edited"]) for row in rows] == [
        (n, "Ann", "yes") for n in OUTLINES
    ]
    assert float(rows[1]["area_px"]) == pytest.approx(np.pi * (80**2 - 25**2), rel=1e-3)
    assert len(select(study, edited=True)) == 4


@pytest.mark.parametrize("form", ["png", "coco", "labelme", "dicom-seg", "yolo", "nifti"])
def test_an_export_is_imported_back_as_the_same_masks(study, images, out, form):
    for name in ("twin.dcm", "twin.png", "sub/twin.png"):
        (save_dicom if "dcm" in name else save)(
            images / name, np.full((300, 400, 3), 20 * len(name), np.uint8)
        )
    study.refresh()
    outlines = OUTLINES | {
        "twin.dcm": disc(radius=11),
        "twin.png": disc(radius=22),
        "sub/twin.png": disc(radius=33),
    }
    for name, outline in outlines.items():
        put(study, name, outline)
    write(study, out, form)
    bob = Study(images, "Bob")
    result = import_outlines(bob, out)
    assert (result.count, result.problems) == (6, [])
    for name, outline in outlines.items():
        assert np.array_equal(outline_of(bob, name).to_mask(), outline.to_mask())


def test_pycocotools_decodes_the_exact_masks(study, out):
    write(study, out, Format.COCO)
    coco = COCO(out / "annotations.json")
    decoded = {coco.imgs[a["image_id"]]["file_name"]: coco.annToMask(a) for a in coco.anns.values()}
    assert decoded.keys() == {FIRST, SECOND}
    assert all(np.array_equal(mask, OUTLINES[name].to_mask()) for name, mask in decoded.items())


def test_cocos_packed_run_lengths_are_imported(images, tmp_path):
    packed = coco_masks.encode(np.asfortranarray(ring().to_mask()))
    annotation = {"image_id": 7, "segmentation": packed | {"counts": packed["counts"].decode()}}
    listed = [
        {"id": n, "file_name": name, "width": 400, "height": 300}
        for n, name in ((7, FIRST), (8, SECOND))
    ]
    (tmp_path / "coco.json").write_text(
        json.dumps({"images": listed, "annotations": [annotation]}), "utf-8-sig"
    )
    study = Study(images)
    assert import_outlines(study, tmp_path / "coco.json").count == 1
    assert np.array_equal(outline_of(study, FIRST).to_mask(), ring().to_mask())


def check_seg(folder, name, out):
    study = Study(folder, "Ann")
    width, height = size = study.header(name).size
    outline = disc(width / 2, height / 2, height / 4, size)
    put(study, name, outline)
    write(study, out, Format.DICOM_SEG)
    (path,) = out.glob("*_seg.dcm")
    source = (
        folder / name if name.endswith(".dcm") else path.with_name(path.name.replace("_seg", ""))
    )
    uid = pydicom.dcmread(source).SOPInstanceUID
    assert np.array_equal(
        highdicom.seg.segread(path).get_pixels_by_source_instance([uid])[0, ..., 0],
        outline.to_mask(),
    )
    assert np.array_equal(read_image(source).pixels, read_image(folder / name).pixels)
    if not shutil.which("dciodvfy"):
        pytest.skip("dciodvfy is not installed")
    for file in out.glob("*.dcm"):
        report = subprocess.run(["dciodvfy", file], capture_output=True, text=True).stderr
        assert [line for line in report.splitlines() if line.startswith("Error")] == []


@pytest.mark.parametrize("name", ["odd.jpg", "odd.png", "spaced.dcm"])
def test_a_seg_is_valid_and_holds_the_exact_mask(images, tmp_path, out, name):
    pixels = read_image(images / FIRST).pixels[:299, :397].copy()
    path = tmp_path / "one" / name
    save_dicom(path, pixels, PixelSpacing=[0.01, 0.02]) if name == "spaced.dcm" else save(
        path, pixels
    )
    check_seg(path.parent, name, out)


def test_the_seg_of_a_film_refers_to_its_first_frame(images, tmp_path, out):
    frames = np.stack([read_image(images / name).pixels for name in (FIRST, SECOND)])
    kind = pydicom.uid.MultiFrameTrueColorSecondaryCaptureImageStorage
    film = save_dicom(tmp_path / "one" / "film.dcm", frames, SOPClassUID=kind)
    put(study := Study(film.parent, "Ann"), film.name, ring())
    write(study, out, Format.DICOM_SEG)
    seg = pydicom.dcmread(out / "film_seg.dcm")
    source = seg.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence[0].SourceImageSequence
    assert (source[0].ReferencedSOPClassUID, source[0].ReferencedFrameNumber) == (kind, 1)
    assert np.array_equal(seg.pixel_array, ring().to_mask())
    assert import_outlines(Study(film.parent, "Bob"), out).count == 1


def test_coco_points_at_upright_copies_if_an_image_is_stored_turned(study, images, out):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(images / FIRST).save(images / "turned.jpg", exif=exif)
    study.refresh()
    put(study, "turned.jpg", disc(size=(300, 400)))
    write(study, out, Format.COCO)
    for entry in COCO(out / "annotations.json").imgs.values():
        with Image.open(out / entry["file_name"]) as stored:
            assert stored.size == (entry["width"], entry["height"])
            assert 0x0112 not in stored.getexif()
    result = import_outlines(Study(images, "Bob"), out)
    assert (result.count, result.problems) == (4, [])


@posix_only
@pytest.mark.parametrize("name", ["a\\b.jpg", "caf\udce9.jpg"])
def test_odd_names_survive_the_coco_round_trip(images, out, name):
    try:
        (images / FIRST).rename(images / name)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    (images / SECOND).rename(images / "b.jpg")
    put(study := Study(images, "Ann"), name, ring())
    write(study, out, Format.COCO)
    import_outlines(bob := Study(images, "Bob"), out)
    assert list(bob.works()) == [name]


def test_nifti_has_x_first_and_the_spacing_in_itks_directions(tmp_path, out):
    pixels = np.zeros((300, 400, 3), np.uint8)
    image = save_dicom(tmp_path / "one" / "a.dcm", pixels, PixelSpacing=[0.25, 0.5])
    put(study := Study(image.parent, "Ann"), "a.dcm", disc(90, 60, 30))
    write(study, out, Format.NIFTI)
    data = gzip.decompress((out / "a.nii.gz").read_bytes())
    assert struct.unpack_from("<4h", data, 40) == (3, 400, 300, 1)
    assert struct.unpack_from("<8f", data, 280) == (-0.5, 0, 0, 0, 0, -0.25, 0, 0)
    assert data[352:] == disc(90, 60, 30).to_mask().tobytes()


def test_yolo_polygons_keep_a_hole_for_an_ordinary_filler(study, out):
    write(study, out, Format.YOLO)
    (line,) = next(out.glob("labels/*/synthetic_02.txt")).read_text().splitlines()
    kind, *numbers = line.split()
    points = np.reshape(np.array(numbers, float), (-1, 2)) * SIZE
    filled = coco_masks.decode(coco_masks.frPyObjects([points.ravel().tolist()], 300, 400))
    assert kind == "0"
    assert np.array_equal(filled[..., 0], ring().to_mask())


def test_nnunet_gets_numbered_labels_and_no_names(study, out):
    write(study, out, Format.NNUNET)
    (fold,) = json.loads((out / "splits_final.json").read_text())
    cases = fold["train"] + fold["val"]
    assert json.loads((out / "dataset.json").read_text())["numTraining"] == len(cases) == 3
    assert "synthetic" not in str(cases)
    areas = {np.asarray(Image.open(out / "labelsTr" / f"{case}.png")).sum() for case in cases}
    assert areas == {outline.to_mask().sum() for outline in OUTLINES.values()}
    assert all((out / "imagesTr" / f"{case}_0000.png").exists() for case in cases)


@pytest.mark.parametrize("number", range(4))
def test_the_seg_of_a_real_dicom_file_is_valid(real_data, tmp_path, out, number):
    source = sorted((real_data / "dicom").iterdir())[number]
    (tmp_path / "one").mkdir()
    shutil.copyfile(source, tmp_path / "one" / source.name)
    check_seg(tmp_path / "one", source.name, out)


@pytest.mark.parametrize("form", [Format.DATASET, Format.DICOM_SEG, Format.OVERLAY])
def test_pictures_are_exported_upright_and_without_their_exif(images, out, form):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Secret Person"
    Image.open(images / FIRST).save(images / "Smith.jpg", exif=exif)
    study = Study(images, "Ann")
    put(study, "Smith.jpg", disc(size=(300, 400)))
    write(study, out, form)
    picture = next(
        out.glob({"dataset": "images/*", "dicom-seg": "Smith.dcm", "overlay": "*.jpg"}[form])
    )
    pixels = read_image(picture).pixels[: 400 if form == Format.OVERLAY else None]  # less its words
    assert np.abs(pixels.astype(int) - read_image(images / "Smith.jpg").pixels).mean() < 4
    assert b"Secret" not in picture.read_bytes()


def test_a_dataset_has_stable_codes_whose_key_stays_in_the_review_folder(study, images, out):
    write(study, out, Format.DATASET)
    rows = read_csv(out / "manifest-dataset.csv")
    assert "synthetic" not in str(rows) + str(list(out.rglob("*.png"))).replace(str(out), "")
    assert {row["split"] for row in rows} == {"train", "val"}
    key = read_csv(images / "dermotrace-review" / "dataset-key.csv")
    assert [f"images/{row['code']}.png" for row in key] == [row["image"] for row in rows]
    (images / FIRST).rename(images / "a.jpg")
    write(Study.settled(images, "Ann"), out, Format.DATASET, replace=True)
    assert read_csv(out / "manifest-dataset.csv") == rows


def test_earlier_files_are_replaced_only_when_told_and_references_never(study, clinic, out):
    write(study, out)
    put(study, SECOND, ring(), State.EXCLUDED)
    with pytest.raises(AlreadyExported):
        write(study, out)
    write(study, out, replace=True)
    assert len(list(out.glob("*.png"))) == 2
    before = {path: path.read_bytes() for path in (clinic / "masks").iterdir()}
    with pytest.raises(UserError, match="in the way"):
        write(study, clinic / "masks", replace=True)
    assert {path: path.read_bytes() for path in (clinic / "masks").iterdir()} == before


@pytest.mark.parametrize("form", Format)
def test_an_export_into_the_study_is_never_listed_as_images_or_references(study, images, form):
    for folder in (images, images / "exported"):
        write(study, folder, form)
    assert Study(images).listing.images == [FIRST, SECOND, THIRD, FOURTH]
    assert Study(images).listing.masks == []


@pytest.mark.parametrize("place", ["masks", "masks/first", "labels", "sent"])
def test_an_export_beside_the_study_is_a_reference_only_if_chosen(study, clinic, images, place):
    shutil.rmtree(clinic / "masks")
    write(study, clinic / place)
    assert MaskFolder(Study(images)).of(FIRST) is None
    assert MaskFolder(Study(images), clinic / place).of(FIRST)


def test_a_cancelled_export_leaves_only_whole_files_that_its_manifest_lists(study, out):
    def cancel(done, _total):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        write(study, out, progress=cancel)
    listed = {row["files"] for row in read_csv(out / "manifest-png.csv")}
    assert {path.name for path in out.iterdir()} == listed | {"manifest-png.csv"}


def test_a_formula_in_a_name_stays_text_in_the_manifest(images, out):
    (images / FIRST).rename(images / "=cmd().jpg")
    put(study := Study(images, "@Ann"), "=cmd().jpg", disc())
    write(study, out)
    assert (
        (out / "manifest-png.csv")
        .read_text("utf-8-sig")
        .splitlines()[1]
        .startswith("'=cmd().jpg,'@Ann,")
    )
    assert write(study, out, replace=True) == 1


def test_an_import_keeps_the_readers_own_work_and_names_what_it_cannot_use(study, clinic):
    save(clinic / "masks" / "stray_segmentation.png", disc().to_mask())
    result = import_outlines(study, clinic / "masks")
    assert (result.count, len(result.kept)) == (0, 4)
    assert "stray_segmentation.png" in result.problems[0]
    assert outline_of(study, SECOND) == ring()
    assert import_outlines(study, clinic / "masks", replace=True).count == 4


def test_an_approval_selects_an_outline_until_it_is_edited(study, images):
    bob = Study(images, "Bob")
    bob.record(bob.identify(FIRST), Verdict(revision=study.work(FIRST).latest.uid, approved=True))
    bob.save()
    study.refresh()
    assert [item.name for item in select(study, Take.APPROVED)] == [FIRST]
    put(study, FIRST, disc())
    assert select(study, Take.APPROVED) == []
