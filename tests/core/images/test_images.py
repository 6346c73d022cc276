import io
import struct
import zlib

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageCms

from dermotrace.core import UserError, read_image, read_mask
from dermotrace.core.images.listing import scan
from dermotrace.core.images.read import read_header, read_preview

from making import FIRST, save, save_dicom

TURNS = Image.Transpose
STORED_AS = [
    None,
    TURNS.FLIP_LEFT_RIGHT,
    TURNS.ROTATE_180,
    TURNS.FLIP_TOP_BOTTOM,
    TURNS.TRANSPOSE,
    TURNS.ROTATE_90,
    TURNS.TRANSVERSE,
    TURNS.ROTATE_270,
]


@pytest.fixture
def clean(synthetic):
    return Image.open(synthetic / "images" / FIRST).copy()


def difference(path, expected):
    pixels = read_image(path).pixels
    assert read_header(path).size == pixels.shape[1::-1]
    return np.abs(pixels.astype(int) - np.asarray(expected)).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_comes_out_upright(clean, tmp_path, orientation, suffix):
    exif, turn = Image.Exif(), STORED_AS[orientation - 1]
    exif[0x0112] = orientation
    (clean if turn is None else clean.transpose(turn)).save(
        path := tmp_path / f"a.{suffix}", exif=exif, quality=95
    )
    assert difference(path, clean) < 2


WAYS = {
    "progressive.jpg": lambda image, path: image.save(path, progressive=True, quality=95),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path, quality=95),
    "two.jpg": lambda image, path: image.save(
        path, "MPO", save_all=True, append_images=[image.rotate(90)], quality=95
    ),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "palette.png": lambda image, path: image.quantize(256).save(path),
    "png.jpg": lambda image, path: image.save(path, "PNG"),
    "UPPER.JPG": lambda image, path: image.save(path, quality=95),
    "plain.bmp": lambda image, path: image.save(path),
    "lzw.tiff": lambda image, path: image.save(path, compression="tiff_lzw"),
    "broken profile.jpg": lambda image, path: image.save(path, icc_profile=b"nonsense", quality=95),
    "no_extension": lambda image, path: save_dicom(path, np.asarray(image)),
}


@pytest.mark.parametrize("name", WAYS)
def test_a_file_as_people_save_it_gives_the_clean_picture(clean, tmp_path, name):
    WAYS[name](clean, tmp_path / name)
    assert difference(tmp_path / name, clean) < 2


def test_sixteen_bits_of_colour_or_grey_give_the_clean_picture(clean, tmp_path):
    import cv2

    cv2.imwrite(str(tmp_path / "colour.png"), np.asarray(clean)[..., ::-1].astype(np.uint16) * 257)
    assert difference(tmp_path / "colour.png", clean) == 0
    grey = clean.convert("L")
    assert (
        difference(
            save(tmp_path / "grey.png", np.asarray(grey).astype(np.uint16) * 257),
            grey.convert("RGB"),
        )
        == 0
    )


def test_an_embedded_profile_is_converted_to_srgb(clean, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert (
        difference(
            save(tmp_path / "a.png", np.asarray(clean)[..., ::-1], icc_profile=swapped), clean
        )
        < 1
    )


def test_heic_opens(request):
    pixels = read_image(request.path.with_name("red_left_blue_right.heic")).pixels
    assert pixels[32, 10] == pytest.approx((200, 40, 40), abs=8)
    assert pixels[32, -10] == pytest.approx((40, 40, 200), abs=8)


def shipped(name):
    return pydicom.data.get_testdata_file(f"{name}.dcm", download=False)


@pytest.mark.parametrize(
    "name",
    [
        "SC_rgb_rle_16bit",
        "SC_rgb_rle_2frame",
        "SC_ybr_full_422_uncompressed",
        "SC_rgb_jpeg_dcmtk",
        "SC_rgb_jpeg_lossy_gdcm",
        "SC_rgb_dcmtk_+eb+cr",
        "SC_rgb_dcmtk_+eb+cy+n1",
        "SC_rgb_dcmtk_+eb+cy+s2",
        "SC_rgb_gdcm_KY",
        "SC_rgb_jls_lossy_line",
        "SC_rgb_jls_lossy_sample",
        "SC_rgb_jpeg_gdcm",
    ],
)
def test_dicom_gives_one_picture_in_every_colour_form_and_compression(name):
    expected = pydicom.dcmread(shipped("SC_rgb_rle")).pixel_array
    assert np.abs(read_image(shipped(name)).pixels.astype(int) - expected).mean() < 7


@pytest.mark.parametrize(
    "name", ["examples_palette", "examples_ybr_color", "ExplVR_BigEnd", "SC_rgb_small_odd"]
)
def test_other_dicom_forms_open_at_their_size(name):
    dataset, pixels = pydicom.dcmread(shipped(name)), read_image(shipped(name)).pixels
    assert pixels.shape == (dataset.Rows, dataset.Columns, 3)
    assert pixels.max() > 128


def test_inverted_grey_dicom_is_turned_back_and_spacing_is_x_first(tmp_path):
    ramp = np.tile(np.linspace(0, 4095, 256).astype(np.uint16), (4, 1))
    picture = read_image(
        save_dicom(tmp_path / "a.dcm", ramp, "MONOCHROME1", 12, PixelSpacing=[0.01, 0.02])
    )
    assert picture.pixels[0, :, 0].tolist() == list(range(255, -1, -1))
    assert picture.header.spacing == (0.02, 0.01)


def test_a_photographs_dpi_is_no_scale(clean, tmp_path):
    clean.save(tmp_path / "a.jpg", dpi=(300, 300))
    assert read_image(tmp_path / "a.jpg").header.spacing is None


def test_real_dicom_with_quoted_headers_opens(real_data):
    pictures = [read_preview(path) for path in (real_data / "dicom").iterdir()]
    assert max(picture.header.size for picture in pictures) == (6000, 4000)
    for picture in pictures:
        red, _, blue = picture.pixels.mean(axis=(0, 1))
        assert red > 0.9 * blue
        assert picture.header.patient[0] == "I"


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.tif", "a.webp", "a.dcm"])
@pytest.mark.parametrize("read", [read_image, read_preview])
def test_a_truncated_file_is_refused_by_name(clean, tmp_path, name, read):
    path = (save_dicom if name == "a.dcm" else save)(tmp_path / name, np.asarray(clean))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match=name):
        read(path)


def test_a_picture_over_the_limit_is_refused_from_its_header(tmp_path):
    data = save(tmp_path / "huge.png", np.zeros((2, 2), np.uint8)).read_bytes()
    header = b"IHDR" + struct.pack(">2I", 20000, 10000) + data[24:29]
    (tmp_path / "huge.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    for read in (read_image, read_mask):
        with pytest.raises(UserError, match="over the limit of 150 megapixels"):
            read(tmp_path / "huge.png")


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_preview_is_the_same_picture_at_a_quarter_size(clean, tmp_path, suffix):
    clean.resize((4000, 3000)).save(path := tmp_path / f"a.{suffix}", compress_level=0)
    preview = read_preview(path)
    assert preview.header.size == (4000, 3000)
    assert np.abs(preview.pixels.astype(int) - clean.resize((1000, 750))).mean() < 2


@pytest.mark.parametrize("name", ["a.tif", "a.png", "grey.tif", "turned.tif"])
def test_twelve_bits_in_sixteen_give_the_clean_picture(clean, tmp_path, name):
    import cv2

    expected = clean.convert("L").convert("RGB") if "grey" in name else clean
    deep = np.asarray(expected).astype(np.uint16) << 4
    if name == "turned.tif":
        tifffile.imwrite(tmp_path / name, np.rot90(deep), extratags=[(274, "H", 1, 6)])
    else:
        cv2.imwrite(str(tmp_path / name), deep[..., 0] if "grey" in name else deep[..., ::-1])
    assert difference(tmp_path / name, expected) == 0


@pytest.mark.parametrize("subsampling", [0, 2])
def test_an_ordinary_jpeg_in_dicom_that_is_tagged_rgb_keeps_its_colours(
    clean, tmp_path, subsampling
):
    clean.save(data := io.BytesIO(), "JPEG", quality=95, subsampling=subsampling)
    without_jfif = data.getvalue()[:2] + data.getvalue()[20:]
    dataset = pydicom.dcmread(path := save_dicom(tmp_path / "a.dcm", np.asarray(clean)))
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    dataset.PixelData = pydicom.encaps.encapsulate([without_jfif])
    dataset["PixelData"].is_undefined_length = True
    dataset.save_as(path)
    assert difference(path, clean) < 2


@pytest.mark.parametrize("name", ["SC_jpeg_no_color_transform", "SC_jpeg_no_color_transform_2"])
def test_a_jpeg_that_really_holds_rgb_is_not_converted(name):
    expected = pydicom.dcmread(shipped(name)).pixel_array
    assert np.array_equal(read_image(shipped(name)).pixels, expected)


@pytest.mark.parametrize("implicit", [False, True])
def test_dicom_with_no_preamble_is_listed_and_read(clean, tmp_path, implicit):
    bare = pydicom.Dataset(pydicom.dcmread(save_dicom(tmp_path / "IM1", np.asarray(clean))))
    bare.file_meta, bare.preamble = pydicom.dataset.FileMetaDataset(), None
    pydicom.dcmwrite(tmp_path / "IM1", bare, implicit_vr=implicit, little_endian=True)
    assert (tmp_path / "IM1").read_bytes()[:2] == b"\x08\0"
    assert scan(tmp_path).images == ["IM1"]
    assert difference(tmp_path / "IM1", clean) == 0


def test_the_spacing_at_the_sensor_is_no_scale(clean, tmp_path):
    path = save_dicom(tmp_path / "a.dcm", np.asarray(clean), ImagerPixelSpacing=[0.01, 0.01])
    assert read_header(path).spacing is None
