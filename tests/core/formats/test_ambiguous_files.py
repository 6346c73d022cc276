"""Files whose meaning depends on how they were saved, or on the files beside them."""

import json

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from dermotrace.core import UserError, read_mask
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.images.listing import scan
from dermotrace.core.images.pairing import Pairing
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import outline_of, save

ROWS, COLUMNS = np.indices((64, 96))
LESION = np.hypot(COLUMNS - 30, ROWS - 36) < 16
SPOT = np.hypot(COLUMNS - 76, ROWS - 20) < 8
BOX = (COLUMNS >= 10) & (COLUMNS < 50) & (ROWS >= 20) & (ROWS < 40)
BLACK, WHITE = np.zeros_like(LESION), np.ones_like(LESION)


def photo(path, lesion=LESION, inside=(110, 65, 45), outside=(220, 175, 155)):
    noise = np.random.default_rng(list(path.name.encode())).normal(0, 4, (*lesion.shape, 3))
    return save(path, (np.where(lesion[..., None], inside, outside) + noise).astype(np.uint8))


@pytest.mark.parametrize("name", ["a.jpg", "a.webp", "a.tif"])
@pytest.mark.parametrize("quality", [20, 75, 95])
def test_a_lossy_mask_of_0_and_1_is_refused(tmp_path, name, quality):
    Image.fromarray(np.uint8(LESION)).save(tmp_path / name, quality=quality, compression="jpeg")
    with pytest.raises(UserError, match="lossy compression"):
        read_mask(tmp_path / name)


def test_a_lossless_webp_of_0_and_1_is_read(tmp_path):
    Image.fromarray(np.uint8(LESION)).save(tmp_path / "a.webp", lossless=True)
    assert np.array_equal(read_mask(tmp_path / "a.webp"), LESION)


def test_a_black_jpeg_is_no_lesion_only_beside_a_sound_one(tmp_path):
    black = save(tmp_path / "a.jpg", np.uint8(BLACK))
    save(tmp_path / "b.jpg", np.uint8(LESION))
    with pytest.raises(UserError, match="all black"):
        read_mask(black)
    save(tmp_path / "b.jpg", np.uint8(LESION) * 255)
    assert not read_mask(black).any()


@pytest.mark.parametrize("name", ["{}.png", "case{}/mask.png"])
def test_a_white_mask_fills_the_frame_unless_its_siblings_are_drawn_on_white(tmp_path, name):
    white = save(tmp_path / name.format(1), WHITE)
    save(tmp_path / name.format(2), LESION)
    assert read_mask(white).all()
    save(tmp_path / name.format(2), ~LESION)
    with pytest.raises(UserError, match="may mean no lesion"):
        read_mask(white)
    assert read_mask(save(white, np.uint8(WHITE))).all()
    assert not read_mask(save(white, BLACK)).any()


@pytest.mark.parametrize("pale", [LESION, np.hypot(COLUMNS - 48, ROWS) < 20])
def test_white_round_a_pale_patch_is_a_doubt_that_numbers_settle(tmp_path, pale):
    image = photo(tmp_path / "a.jpg", pale, inside=(230, 190, 175), outside=(110, 70, 50))
    with pytest.raises(UserError, match="the picture disagree"):
        read_mask(save(tmp_path / "m.png", ~pale), image)
    assert np.array_equal(read_mask(save(tmp_path / "m.png", pale), image), pale)
    assert np.array_equal(read_mask(save(tmp_path / "m.png", np.uint8(~pale)), image), ~pale)


def test_white_in_a_corner_is_a_doubt_among_masks_that_are_drawn_on_white(tmp_path):
    corner = np.hypot(COLUMNS, ROWS) < 30
    image = photo(tmp_path / "a.jpg", corner)
    mask = save(tmp_path / "masks" / "a.png", corner)
    save(mask.with_name("b.png"), ~LESION)
    assert np.array_equal(read_mask(mask, image), corner)
    save(mask.with_name("c.png"), ~SPOT)
    with pytest.raises(UserError, match="the masks beside it are not"):
        read_mask(mask, image)
    assert np.array_equal(read_mask(save(mask, np.uint8(corner)), image), corner)


@pytest.mark.parametrize("alpha", [[], [WHITE * 65535], [LESION]])
@pytest.mark.parametrize("value", [1, 255])
def test_low_values_in_16_bit_colour_are_read(tmp_path, alpha, value):
    values = np.dstack([LESION * value] * 3 + alpha).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), values)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb")
    for name in ("a.png", "a.tif"):
        assert np.array_equal(read_mask(tmp_path / name), LESION)


def test_a_coco_box_as_a_polygon_is_no_outline_unless_we_wrote_it(tmp_path):
    ann = Study(photo(tmp_path / "images" / "a.jpg").parent, "Ann")
    import_outlines(ann, save(tmp_path / "a.png", BOX))
    export(ann, select(ann), tmp_path / "out", "coco")
    file = tmp_path / "out" / "annotations.json"
    assert not import_outlines(bob := Study(ann.folder, "Bob"), file).problems
    assert np.array_equal(outline_of(bob, "a.jpg").to_mask(), BOX)
    theirs = json.loads(file.read_text()) | {"info": {}}
    file.write_text(json.dumps(theirs))
    assert "only a box" in import_outlines(eva := Study(ann.folder, "Eva"), file).problems[0]
    del theirs["annotations"][0]["bbox"]
    file.write_text(json.dumps(theirs))
    assert "not just a bounding box" in import_outlines(Study(ann.folder, "Cy"), file).notes[0]
    theirs["annotations"][0]["segmentation"] = [[30, 20, 50, 30, 30, 40, 10, 30]]
    file.write_text(json.dumps(theirs))
    assert import_outlines(eva, file).count == 1


def test_label_studios_brush_files_pair_through_the_projects_table(tmp_path):
    photo(tmp_path / "images" / "a.jpg")
    study, given = Study(photo(tmp_path / "images" / "b.jpg").parent), tmp_path / "given"
    for name, mask in {"Lesion-0": LESION, "Lesion-1": SPOT, "Ruler-0": BOX}.items():
        save(given / f"task-1-annotation-7-by-1-tag-{name}.png", mask)
    assert "as CSV or JSON too" in import_outlines(study, given).problems[0]
    row = f'7,1,/data/upload/3/0a1b2c3d-b.jpg,"{[0] * 50_000}"'
    (given / "project.csv").write_text(f"annotation_id,id,image,tag\n{row}")
    assert not import_outlines(study, given).problems
    assert list(study.works()) == ["b.jpg"]
    assert np.array_equal(outline_of(study, "b.jpg").to_mask(), LESION | SPOT)
    assert [key for key, _ in study.work("b.jpg").latest.labels] == ["ruler"]


def test_a_brush_file_gives_way_to_the_json_of_its_annotation(tmp_path):
    study = Study(photo(tmp_path / "images" / "a.jpg").parent)
    stroke = save(tmp_path / "given" / "task-1-annotation-7-by-1-tag-Lesion-0.png", LESION)
    value = {"points": [[10, 10], [50, 10], [30, 60]]}
    drawn = {"type": "polygon", "value": value, "original_width": 96, "original_height": 64}
    task = {"id": 1, "data": {"image": "a.jpg"}, "annotations": [{"id": 7, "result": [drawn]}]}
    stroke.with_name("project.json").write_text(json.dumps([task]))
    result = import_outlines(study, stroke.parent)
    assert (result.count, result.problems) == (1, [])
    assert stroke.name in str(result.notes)


def test_a_single_task_pairs_with_the_only_image(tmp_path):
    photo(tmp_path / "a.jpg")
    save(tmp_path / "task-1-annotation-7-by-1-tag-Mole-0.png", LESION)
    assert not import_outlines(study := Study(tmp_path), tmp_path).problems
    assert np.array_equal(outline_of(study, "a.jpg").to_mask(), LESION)


def test_masks_under_annotations_are_not_images_whatever_they_are_called(tmp_path):
    for name in ("a", "b"):
        photo(tmp_path / "images" / f"{name}.jpg")
        save(tmp_path / "annotations" / f"{name}_1stHO.png", LESION)
    save(tmp_path / "annotations" / "old" / "17.png", LESION)
    photo(tmp_path / "annotations" / "c.jpg")
    listing = scan(tmp_path)
    assert listing.images == ["annotations/c.jpg", "images/a.jpg", "images/b.jpg"]
    assert Pairing.found(tmp_path, listing).mask_for("images/b.jpg").name == "b_1stHO.png"
