"""Files that are easily read as something else, and damaged ones."""

import io
import json
import random

import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import settings
from PIL import ExifTags, Image

from dermotrace.core import UserError, read_mask
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.formats.importing.plan import Plan
from dermotrace.core.images.listing import scan
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import outline_of, save

ROWS, COLUMNS = np.indices((64, 96))


def oval(x, y, across, down):
    return ((COLUMNS - x) / across) ** 2 + ((ROWS - y) / down) ** 2 < 1


LESION, IN_A_CORNER = oval(24, 40, 18, 12), oval(0, 0, 40, 30)
NEARLY_ALL = oval(30, 32, 66, 60)


def photo(path, lesion=LESION, inside=(110, 65, 45), **options):
    noise = np.random.default_rng(list(str(path.parts[-2:]).encode())).normal(0, 4, lesion.shape)
    pixels = np.where(lesion[..., None], inside, (220, 175, 155)) + noise[..., None]
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(path, **options)
    return path


@pytest.mark.parametrize("lesion", [IN_A_CORNER, NEARLY_ALL])
def test_a_black_lesion_that_the_frame_cuts_is_refused_unless_the_picture_tells(tmp_path, lesion):
    black, white = save(tmp_path / "black.png", ~lesion), save(tmp_path / "white.png", lesion)
    for image in (None, photo(tmp_path / "faint.png", lesion, (220, 175, 155))):
        assert np.array_equal(read_mask(white, image), lesion)
        with pytest.raises(UserError, match="which side of the border"):
            read_mask(black, image)
    assert np.array_equal(read_mask(black, photo(tmp_path / "a.png", lesion)), lesion)


def test_score_takes_the_pictures_for_a_doubtful_reference(tmp_path, run):
    photo(tmp_path / "images" / "a.jpg", IN_A_CORNER)
    save(tmp_path / "ours" / "a_segmentation.png", IN_A_CORNER)
    save(tmp_path / "theirs" / "a.png", ~IN_A_CORNER)
    command = "score", tmp_path / "ours", tmp_path / "theirs", "--json"
    status, _, said = run(*command)
    assert status == 1
    assert "--images" in said
    assert json.loads(run(*command, "--images", tmp_path / "images")[1])["mean"]["dice"] == 1


def test_score_replaces_its_own_table_and_no_other(tmp_path, run):
    mask, table = save(tmp_path / "a.png", LESION), tmp_path / "study.csv"
    assert [run("score", mask, mask, "--csv", table)[0] for _ in range(2)] == [0, 0]
    table.write_text("name,diagnosis")
    assert "in the way" in run("score", mask, mask, "--csv", table)[2]
    assert table.read_text() == "name,diagnosis"


def test_no_real_mask_is_read_as_its_skin_either_way_round(real_data, tmp_path):
    folder, checked = real_data / "ham10000" / "val", 0
    for path in (folder / "masks").iterdir():
        lesion = np.asarray(Image.open(path)) > 127
        if lesion[[0, 0, -1, -1], [0, -1, 0, -1]].any():
            image = folder / "images" / path.name.replace("_segmentation.png", ".jpg")
            assert np.array_equal(read_mask(path), lesion)
            try:
                read = read_mask(save(tmp_path / "a.png", ~lesion), image)
            except UserError:
                read = lesion
            assert np.array_equal(read, lesion)
            checked += 1
    assert checked > 5


def test_a_lesion_saved_as_0_among_ones_is_refused(tmp_path):
    with pytest.raises(UserError, match="seems to mark the skin"):
        read_mask(save(tmp_path / "m.png", np.uint8(~LESION)), photo(tmp_path / "a.jpg"))


def test_a_figures_white_margin_does_not_invert_the_mask(tmp_path):
    with pytest.raises(UserError, match="margin"):
        read_mask(save(tmp_path / "m.png", np.pad(LESION, 4, constant_values=True)))


@pytest.mark.parametrize("kind", [np.uint8, np.int64])
def test_a_stack_whose_first_page_is_blank_is_not_taken_for_no_lesion(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([LESION & False, LESION]).astype(kind))
    with pytest.raises(UserError, match="several pages"):
        read_mask(tmp_path / "a.tif")


def test_a_mask_of_the_stored_pixels_of_an_upside_down_photo_is_refused(tmp_path):
    exif, stored = Image.Exif(), LESION[::-1, ::-1]
    exif[ExifTags.Base.Orientation] = 3
    image = photo(tmp_path / "images" / "a.jpg", stored, exif=exif)
    mask = save(tmp_path / "given" / "a.png", stored)
    assert "camera's rotation" in import_outlines(Study(image.parent), mask).problems[0]
    with pytest.raises(UserError, match="camera's rotation"):
        read_mask(mask, image)
    assert import_outlines(Study(image.parent), save(mask, LESION)).count == 1


@pytest.mark.parametrize("rows_first", [True, False])
def test_the_picture_tells_the_axes_of_a_square_array(tmp_path, rows_first):
    lesion = LESION[:, :64]
    study = Study(photo(tmp_path / "images" / "a.jpg", lesion).parent)
    values = np.uint8(lesion if rows_first else lesion.T)
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / "a.nii")
    import_outlines(study, tmp_path / "a.nii")
    assert np.array_equal(outline_of(study, "a.jpg").to_mask(), lesion)


def test_our_yolo_export_comes_back_where_a_name_repeats(tmp_path):
    lesions = {"a": LESION, "later/a": IN_A_CORNER}
    for name, lesion in lesions.items():
        photo(tmp_path / "images" / f"{name}.jpg", lesion)
        save(tmp_path / "given" / f"{name}.png", lesion)
    import_outlines(ann := Study(tmp_path / "images", "Ann"), tmp_path / "given")
    export(ann, select(ann), tmp_path / "out", "yolo")
    assert not import_outlines(bob := Study(ann.folder, "Bob"), tmp_path / "out").problems
    for name, lesion in lesions.items():
        assert np.array_equal(outline_of(bob, f"{name}.jpg").to_mask(), lesion)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("case{}/image.jpg", "case{}/mask.png"),
        ("a{}_json/img.png", "a{}_json/label.png"),
        ("img_{}.jpg", "mask_{}.png"),
        ("photos/{}.jpg", "truth/gt-{}.png"),
    ],
)
def test_a_mask_whose_name_begins_with_its_role_is_paired(tmp_path, image, mask):
    for number in (1, 2):
        photo(tmp_path / image.format(number))
        save(tmp_path / mask.format(number), LESION)
    photo(tmp_path / "mask on the face.jpg")
    listing = scan(tmp_path)
    assert set(listing.images) == {image.format(1), image.format(2), "mask on the face.jpg"}
    assert Pairing.found(tmp_path, listing).mask_for(image.format(2)) == tmp_path / mask.format(2)
    assert import_outlines(Study(tmp_path), tmp_path).count == 2


def encoded(mode, form):
    Image.fromarray(LESION).convert(mode).save(data := io.BytesIO(), form)
    return data.getvalue()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "form", ["1 png", "P png", "RGBA png", "P bmp", "F tiff", "L jpeg", "RGB webp", "seg dcm"]
)
def test_a_damaged_mask_or_seg_gives_an_outline_or_a_message(tmp_path, form):
    mode, ending = form.split()
    study = Study(photo(tmp_path / "images" / "a.jpg").parent)
    if mode == "seg":
        import_outlines(study, save(tmp_path / "a.png", LESION))
        export(study, select(study), tmp_path / "out", "dicom-seg")
    sound = (
        (tmp_path / "out" / "a_seg.dcm").read_bytes() if mode == "seg" else encoded(mode, ending)
    )
    chance, path = random.Random(form), tmp_path / f"a.{ending}"
    for _ in range(settings().max_examples // 2):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(min(len(data), chance.choice([150, 4000])))] = chance.randrange(
                256
            )
        path.write_bytes(data[: chance.choice([None, None, chance.randrange(len(data))])])
        try:
            choice = Plan.read(study, path).choose()
        except UserError as error:
            assert "Passed over" in str(error)
        else:
            assert choice.taken or path.name in str(choice.problems)
