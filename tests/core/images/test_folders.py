import numpy as np
import pytest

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
