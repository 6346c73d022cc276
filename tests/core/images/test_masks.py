import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from dermotrace.core import Outline, UserError, compare, read_mask
from dermotrace.core.images import mask_png

from making import FIRST, SIZE, disc, ring, save


def palette(mask, colours=(0, 0, 0, 128, 0, 0)):
    image = Image.fromarray(mask.astype(np.uint8)).convert("P")
    image.putpalette(colours)
    return image


def coloured(mask, inside, outside):
    return Image.fromarray(np.where(mask[..., None], inside, outside).astype(np.uint8))


def with_void(mask):
    return np.where(mask, 1, 255 * ndimage.binary_dilation(mask, iterations=5)).astype(np.uint8)


def cut_out(mask):
    noise = np.random.default_rng(0).integers(0, 120, (*mask.shape, 3))
    noise[140:160] = 0
    return Image.fromarray(np.dstack([noise, mask * 255]).astype(np.uint8))


def photograph(path, lesion):
    noise = np.random.default_rng(0).integers(-9, 9, (*lesion.shape, 3))
    skin = np.where(lesion[..., None], (110, 65, 45), (220, 175, 155))
    return save(path, (skin + noise).astype(np.uint8))


MASK_FORMS = {
    "0 and 1.png": lambda mask: Image.fromarray(mask.astype(np.uint8)),
    "labels.png": lambda mask: Image.fromarray(
        (mask * (1 + np.arange(400) // 200 * 2)).astype(np.uint8)
    ),
    "0 and 255.bmp": lambda mask: Image.fromarray(mask.astype(np.uint8) * 255),
    "1 bit.png": Image.fromarray,
    "16 bits.png": lambda mask: Image.fromarray(mask.astype(np.uint16) * 65535),
    "floats.tif": lambda mask: Image.fromarray(mask.astype(np.float32)),
    "palette.png": palette,
    "red on black.png": lambda mask: coloured(mask, (255, 0, 0), (0, 0, 0)),
    "green on clear.png": lambda mask: coloured(mask, (0, 200, 0, 120), (255, 255, 255, 0)),
    "black on clear.png": lambda mask: coloured(mask, (0, 0, 0, 255), (0, 0, 0, 0)),
    "black on white.png": lambda mask: Image.fromarray(~mask),
    "black on white.jpg": lambda mask: coloured(mask, (0, 0, 0), (255, 255, 255)),
    "red on white.png": lambda mask: coloured(mask, (200, 0, 0), (255, 255, 255)),
    "navy on yellow.png": lambda mask: coloured(mask, (0, 0, 60), (250, 240, 0)),
    "yellow on purple.png": lambda mask: coloured(mask, (253, 231, 36), (68, 1, 84)),
    "black on green.png": lambda mask: coloured(mask, (0, 0, 0), (0, 255, 0)),
    "dark grey.png": lambda mask: Image.fromarray(mask.astype(np.uint8) * 38),
    "1 and 2.png": lambda mask: Image.fromarray(2 - mask.astype(np.uint8)),
    "white at index 0.png": lambda mask: palette(~mask, [255, 255, 255, 0, 0, 0]),
    "red on index 0.png": lambda mask: palette(mask, [255, 255, 255, 255, 0, 0]),
    "void.png": lambda mask: Image.fromarray(with_void(mask)),
    "void palette.png": lambda mask: palette(
        with_void(mask), [0] * 3 + [128, 0, 0] * 254 + [224] * 3
    ),
    "clear hole.png": lambda mask: coloured(mask, (0, 0, 0, 0), (0, 0, 0, 255)),
    "cut-out.png": cut_out,
    "lossy.jpg": lambda mask: Image.fromarray(mask.astype(np.uint8) * 255),
}


@pytest.mark.parametrize("name", MASK_FORMS)
def test_masks_read_alike_however_they_were_saved(tmp_path, name):
    MASK_FORMS[name](disc().to_mask()).save(tmp_path / name)
    assert compare(read_mask(tmp_path / name), disc().to_mask()).dice == 1


def test_a_photograph_is_not_taken_for_a_mask(synthetic):
    with pytest.raises(UserError, match="photograph"):
        read_mask(synthetic / "images" / FIRST)


@pytest.mark.parametrize("name", ["soft.png", "red.png", "red.jpg", "on white.png", "palette.png"])
def test_a_soft_edge_is_cut_at_half(tmp_path, name):
    mask = disc().to_mask()
    inside = (255, 255, 255) if name == "soft.png" else (200, 30, 30)
    image = coloured(mask, inside, (255 * ("white" in name),) * 3).filter(ImageFilter.BoxBlur(1))
    (image.quantize(8) if "palette" in name else image).save(tmp_path / name)
    assert compare(read_mask(tmp_path / name), mask).dice > 0.99


@pytest.mark.parametrize("scale", [np.float32(1), 255])
def test_a_map_of_probabilities_is_cut_at_half(tmp_path, scale):
    soft = ndimage.gaussian_filter(disc().to_mask().astype(np.float32), 6) * scale
    path = save(tmp_path / "a.tif", soft if scale == 1 else np.rint(soft).astype(np.uint8))
    assert compare(read_mask(path), disc().to_mask()).dice > 0.99


@pytest.mark.parametrize("kind", ["int64", "uint64", "float64", "uint32", "int16", "bool"])
def test_numpys_types_are_read_from_a_tiff(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", ring().to_mask().astype(kind))
    assert np.array_equal(read_mask(tmp_path / "a.tif"), ring().to_mask())


def test_an_inverting_table_does_not_change_which_pixels_are_the_lesion(tmp_path):
    large = disc(radius=230).to_mask()
    tifffile.imwrite(tmp_path / "a.tif", large * np.uint8(255), photometric="miniswhite")
    assert np.array_equal(read_mask(tmp_path / "a.tif"), large)


LESIONS = {
    "touches every edge": disc(radius=235).to_mask(),
    "fills the frame": np.ones(SIZE[::-1], bool),
    "in a corner": disc(10, 10, 120).to_mask(),
    "at an edge": disc(200, 0, 120).to_mask(),
}


@pytest.mark.parametrize("name", LESIONS)
def test_a_white_lesion_is_never_inverted_wherever_it_lies(tmp_path, name):
    image = photograph(tmp_path / "a.png", LESIONS[name])
    assert np.array_equal(read_mask(save(tmp_path / "m.png", LESIONS[name]), image), LESIONS[name])


@pytest.mark.parametrize("name", ["in a corner", "at an edge", "touches every edge"])
def test_the_picture_tells_a_black_lesion_that_the_frame_cuts(tmp_path, name):
    image = photograph(tmp_path / "a.png", LESIONS[name])
    assert np.array_equal(read_mask(save(tmp_path / "m.png", ~LESIONS[name]), image), LESIONS[name])


LARGE_LESIONS = {
    "takes one corner": disc(100, 75, 190).to_mask(),
    "takes two corners": disc(60, 150, 250).to_mask(),
    "leaves two corners apart": disc(160, 150, 260).to_mask(),
}


@pytest.mark.parametrize("name", LARGE_LESIONS)
def test_a_large_pale_lesion_is_refused_rather_than_read_as_its_skin(tmp_path, name):
    lesion = LARGE_LESIONS[name]
    pale, dark = photograph(tmp_path / "a.png", ~lesion), photograph(tmp_path / "b.png", lesion)
    black = save(tmp_path / "black" / "m.png", ~lesion)
    with pytest.raises(UserError, match="which side of the border"):
        read_mask(black, pale)
    assert np.array_equal(read_mask(black, dark), lesion)
    assert np.array_equal(read_mask(save(black, np.uint8(lesion)), pale), lesion)


def test_a_pale_lesion_in_white_is_not_inverted_for_taking_two_corners(tmp_path):
    lesion = LARGE_LESIONS["takes two corners"]
    with pytest.raises(UserError, match="the picture disagree"):
        read_mask(save(tmp_path / "m.png", lesion), photograph(tmp_path / "a.png", ~lesion))


@pytest.mark.parametrize("black", [True, False])
def test_the_picture_decides_where_a_border_winds_evenly_across_the_frame(tmp_path, black):
    rows, columns = np.indices(SIZE[::-1])
    lesion = columns < 150 + 15 * np.sin(rows * 2 * np.pi / 75)
    mask = save(tmp_path / "m.png", lesion ^ black)
    assert np.array_equal(read_mask(mask, photograph(tmp_path / "a.png", lesion)), lesion)


def test_our_own_masks_are_never_second_guessed(tmp_path):
    for mask in (~disc().to_mask(), disc().to_mask() & ~disc(radius=58).to_mask()):
        (tmp_path / "a.png").write_bytes(mask_png.encode(Outline.from_mask(mask)))
        assert np.array_equal(read_mask(tmp_path / "a.png"), mask)


def two_colours(path):
    image = coloured(disc().to_mask(), (250, 50, 83), (0, 0, 0))
    ImageDraw.Draw(image).rectangle((5, 5, 60, 20), (0, 40, 0))
    image.save(path)
    return path


def test_two_colours_are_named_unless_a_legend_says_which_is_the_lesion(tmp_path):
    with pytest.raises(UserError, match="“#fa3253” and “#002800”"):
        read_mask(two_colours(tmp_path / "a.png"))
    (tmp_path / "labelmap.txt").write_text(
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\nruler:0,40,0::\nLesion:250,50,83::\n"
    )
    assert np.array_equal(read_mask(tmp_path / "a.png"), disc().to_mask())


def test_a_low_label_beside_a_high_one_does_not_vanish(tmp_path):
    values = disc(90).to_mask() * 3 + disc(300).to_mask() * 255
    with pytest.raises(UserError, match="“3” and “255”"):
        read_mask(save(tmp_path / "a.png", values.astype(np.uint8)))


@pytest.mark.parametrize("width", [1, 3, 8])
def test_a_line_is_refused_on_black_and_on_a_photograph(synthetic, tmp_path, width):
    for image, cause in (
        (Image.new("RGB", SIZE), "only a line"),
        (Image.open(synthetic / "images" / FIRST), "photograph"),
    ):
        ImageDraw.Draw(image).ellipse((100, 80, 300, 220), outline="lime", width=width)
        image.save(tmp_path / "a.png")
        with pytest.raises(UserError, match=cause):
            read_mask(tmp_path / "a.png")


def test_a_checkerboard_is_refused_and_stripes_are_traced():
    rows, columns = np.indices((450, 600))
    with pytest.raises(UserError, match="speckled"):
        Outline.from_mask((rows + columns) % 2)
    assert len(Outline.from_mask(columns % 2).parts) == 300


def test_real_masks_that_reach_the_edges_are_white_on_black(real_data):
    folder, checked = real_data / "ham10000" / "repeats", 0
    for path in (folder / "masks").iterdir():
        white = np.asarray(Image.open(path)) > 127
        if white[0].any() and white[-1].any():
            image = folder / "images" / path.name.replace("_segmentation.png", ".jpg")
            assert np.array_equal(read_mask(path, image), white)
            checked += 1
    assert checked > 5


@pytest.mark.parametrize("name", ["palette.png", "red on index 0.png", "green on clear.png"])
def test_an_empty_mask_is_empty_whatever_its_background_looks_like(tmp_path, name):
    MASK_FORMS[name](np.zeros(SIZE[::-1], bool)).save(tmp_path / name)
    assert not read_mask(tmp_path / name).any()


def test_a_palettes_two_classes_are_not_joined(tmp_path):
    classes = disc(90).to_mask() + 2 * disc(300).to_mask()
    palette(classes, [0, 0, 0, 128, 0, 0, 0, 128, 0]).save(tmp_path / "a.png")
    with pytest.raises(UserError, match="“1” and “2”"):
        read_mask(tmp_path / "a.png")
    (tmp_path / "class_names.txt").write_text("_background_\nruler\nlesion")
    assert np.array_equal(read_mask(tmp_path / "a.png"), disc(300).to_mask())


def test_a_legend_names_white_among_other_colours(tmp_path):
    image = coloured(disc().to_mask(), (255, 255, 255), (0, 0, 0))
    ImageDraw.Draw(image).rectangle((5, 5, 60, 20), (255, 0, 0))
    image.save(tmp_path / "a.png")
    (tmp_path / "labelmap.txt").write_text(
        "background:0,0,0::\nlesion:255,255,255::\nruler:255,0,0::\n"
    )
    assert np.array_equal(read_mask(tmp_path / "a.png"), disc().to_mask())


def test_a_list_of_names_may_have_colons_and_is_found_from_a_relative_path(tmp_path, monkeypatch):
    classes = disc(90).to_mask() + 2 * disc(300).to_mask()
    save(tmp_path / "masks" / "a.png", classes.astype(np.uint8))
    (tmp_path / "class_names.txt").write_text("_background_\nartefact: ink\nlesion")
    monkeypatch.chdir(tmp_path / "masks")
    for path in ("a.png", tmp_path / "masks" / "a.png"):
        assert np.array_equal(read_mask(path), disc(300).to_mask())
