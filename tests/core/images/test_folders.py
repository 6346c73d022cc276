import shutil

import numpy as np
import pytest
from PIL import Image

from dermotrace.core import UserError, compare
from dermotrace.core.images import mask_png
from dermotrace.core.images.listing import scan
from dermotrace.core.images.pairing import Pairing, output_stems
from dermotrace.core.study.reference import MaskFolder
from dermotrace.core.study.study import Study

from making import FIRST, disc, posix_only, save, save_dicom


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def pairs(folder):
    listing = scan(folder)
    pairing = Pairing.found(folder, listing)
    return {name: (mask := pairing.mask_for(name)) and mask.name for name in listing.images}


@posix_only
def test_a_folder_lists_its_images_in_natural_order_and_nothing_else(tmp_path):
    wanted = ["arm_lesion.jpg", "b/é t.v1.2.PNG", "img2.JPG", "img10.jpg", "痣.heic"]
    touch(
        tmp_path,
        *wanted,
        "._img2.JPG",
        "Thumbs.db",
        "DICOMDIR",
        "notes.txt",
        "README",
        "x_superpixels.png",
    )
    touch(tmp_path, "img2_mask.png", "masks/img10.png", "dermotrace-review/cache/a.png")
    pixels = np.zeros((2, 2, 3), np.uint8)
    save_dicom(tmp_path / "1.2.840.7", pixels)
    save_dicom(tmp_path / "seg.dcm", pixels, SOPClassUID="1.2.840.10008.5.1.4.1.1.66.4")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    (tmp_path / "a link").symlink_to(tmp_path / "b")
    assert scan(tmp_path).images == ["1.2.840.7", *wanted]


@pytest.mark.parametrize(
    ("opened", "image", "mask"),
    [
        ("", "ISIC_1.jpg", "ISIC_1_segmentation.png"),
        ("", "ISIC_1.jpg", "ISIC_1_Segmentation.png"),
        ("", "a.b.jpg", "a.b_mask.png"),
        ("", "images/a.jpg", "masks/a.png"),
        ("images", "images/p1/a.jpg", "masks/p1/a.png"),
        (
            "ISIC-2017_Training_Data",
            "ISIC-2017_Training_Data/I.jpg",
            "ISIC-2017_Training_Part1_GroundTruth/I_segmentation.png",
        ),
        (
            "",
            "IMD002/IMD002_Dermoscopic_Image/IMD002.bmp",
            "IMD002/IMD002_lesion/IMD002_lesion.bmp",
        ),
        ("", "caf\u00e9.jpg", "cafe\u0301_mask.png"),
    ],
)
def test_reference_masks_are_found_in_the_usual_layouts(tmp_path, opened, image, mask):
    touch(tmp_path, image, mask, "IMD002/IMD002_roi/IMD002_R1_Label4.bmp")
    assert list(pairs(tmp_path / opened).values()) == [mask.rpartition("/")[2]]


def test_an_image_never_gets_the_mask_of_its_namesake_in_another_folder(tmp_path):
    touch(tmp_path, "p1/a.jpg", "p1/a_mask.png", "p2/a.jpg", "a.jpg")
    assert pairs(tmp_path) == {"a.jpg": None, "p1/a.jpg": "a_mask.png", "p2/a.jpg": None}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (["a.jpg", "a_mask.png", "a_segmentation.png"], "a_mask.png and a_segmentation.png"),
        (["a.jpg", "a.png", "a_mask.png"], "a.jpg or of a.png"),
    ],
)
def test_doubt_about_a_mask_names_both_files(tmp_path, files, named):
    touch(tmp_path, *files)
    with pytest.raises(UserError, match=named):
        pairs(tmp_path)


def test_namesakes_get_masks_of_their_own_that_pair_again(tmp_path):
    names = ["a.jpg", "a.png", "b.jpg", "p/b.jpg"]
    stems = output_stems(names)
    assert list(stems.values()) == ["a.jpg", "a.png", "b", "p/b"]
    pairing = Pairing(names, {stems[name] + mask_png.ENDING: name for name in names})
    assert [pairing.mask_for(name) for name in names] == names


def test_a_smaller_mask_is_scaled_and_a_turned_one_is_named(clinic, images):
    path = save(
        clinic / "masks" / "synthetic_01_segmentation.png", disc(100, 75, 30, (200, 150)).to_mask()
    )
    reference = MaskFolder(Study(images)).of(FIRST)
    assert compare(reference.outline.to_mask(), disc().to_mask()).dice > 0.99
    assert "200×150" in reference.remark
    save(path, disc().to_mask().T)
    with pytest.raises(
        UserError, match=f"{path.name} is 300×400 but {FIRST} is 400×300. .*rotated"
    ):
        _ = MaskFolder(Study(images)).of(FIRST).outline


def test_a_models_own_mask_is_not_found_as_the_reference(clinic, images):
    (clinic / "masks" / "synthetic_01_segmentation.png").write_bytes(
        mask_png.encode(disc(), proposed=True)
    )
    assert MaskFolder(Study(images)).of(FIRST) is None
    assert MaskFolder(Study(images), clinic / "masks").of(FIRST)


def lay_out(synthetic, folder, images, masks):
    photo = Image.open(synthetic / "images" / FIRST)
    for name in images:
        save(folder / name, np.asarray(photo))
    for name in masks:
        save(folder / name, disc().to_mask())


LAYOUTS = [
    ("images/a.jpg", "labels/a.png"),
    ("images/a.png", "labels/a.jpg"),
    ("train_images/a.png", "train_masks/a.png"),
    ("images/train/a.jpg", "annotations/train/a.png"),
    ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
    ("HAM10000_images_part_2/a.jpg", "HAM10000_segmentations_lesion_tschandl/a_segmentation.png"),
    ("imagesTr/a_0000.png", "labelsTr/a.png"),
    ("photos/a.jpg", "Umrisse/a.png"),
    ("images/a.jpg", "truth/a_gt.png"),
]


@pytest.mark.parametrize(("image", "mask"), LAYOUTS)
def test_masks_are_told_by_what_they_are(synthetic, tmp_path, image, mask):
    lay_out(synthetic, tmp_path, [image], [mask])
    assert pairs(tmp_path) == {image: mask.rpartition("/")[2]}
    if "_0000" not in image:
        assert list(pairs((tmp_path / image).parent).values()) == [mask.rpartition("/")[2]]


def test_another_sets_masks_beside_the_folder_are_no_reference(synthetic, tmp_path):
    masks = ["case_Jones_masks/a.png", "case_2_masks/a.png", "other/a.png", "predictions/a.png"]
    lay_out(synthetic, tmp_path, ["case_1_images/a.jpg"], masks)
    assert pairs(tmp_path / "case_1_images") == {"a.jpg": None}


def test_photographs_stay_images_whatever_they_are_called(synthetic, tmp_path):
    names = ["a.jpg", "a.png", "a_polarised.jpg", "labels/a.png"]
    lay_out(synthetic, tmp_path, names, [])
    assert scan(tmp_path).images == names


def test_masks_are_told_among_many_patients_folders_by_a_few_looks(synthetic, tmp_path):
    lay_out(synthetic, tmp_path, ["0/a.jpg"], ["0/a.png"])
    for number in range(1, 40):
        shutil.copytree(tmp_path / "0", tmp_path / str(number))
    assert pairs(tmp_path) == {f"{number}/a.jpg": "a.png" for number in range(40)}


def test_each_split_gets_its_own_masks(synthetic, tmp_path):
    images = ["test_images/1.jpg", "train_images/1.jpg"]
    lay_out(synthetic, tmp_path, images, ["train_masks/1.png"])
    assert pairs(tmp_path) == {images[0]: None, images[1]: "1.png"}
    assert pairs(tmp_path / "test_images") == {"1.jpg": None}


@pytest.mark.parametrize(
    ("mask", "image"),
    [
        ("train/my-mole_jpg.rf.0123456789abcdef0123456789abcdef_mask.png", "my mole.jpg"),
        ("1a2b3c4d-my_mole.png", "my mole.jpg"),
        ("20240131-my mole.png", None),
        ("C:/Users/x/day1/a.png", "2024/day1/a.jpg"),
        ("elsewhere/b.png", "p1/b.jpg"),
        ("elsewhere/a.png", None),
        ("p2/b.png", None),
        ("day2/b.png", None),
        ("p1/b_2.png", None),
        ("p1/b_left.png", None),
    ],
)
def test_a_renamed_or_moved_mask_pairs_only_where_one_image_fits(mask, image):
    images = ["my mole.jpg", "2024/day1/a.jpg", "2024/day2/a.jpg", "p1/b.jpg"]
    pairing = Pairing(images, {mask: True})
    assert [name for name in images if pairing.mask_for(name)] == ([image] if image else [])


@posix_only
def test_folders_that_go_too_deep_are_named(tmp_path):
    touch(tmp_path, "a.jpg", "deep/" + "d/" * 110 + "b.jpg")
    listing = scan(tmp_path)
    assert listing.images == ["a.jpg"]
    assert "deep go more than 100 deep" in listing.problems[0]


@posix_only
def test_a_link_that_cannot_be_followed_does_not_keep_the_folder_from_opening(tmp_path):
    touch(tmp_path, "a.jpg")
    (tmp_path / "archive").symlink_to("x" * 300)
    assert scan(tmp_path).images == ["a.jpg"]
