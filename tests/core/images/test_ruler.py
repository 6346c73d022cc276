import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dermotrace.core import find_ruler, read_image
from dermotrace.core.images import artefacts, synthetic

SKIN = synthetic.generate(np.random.default_rng(4), (320, 240))[0][40:200, 50:270]


def ruled(pitch, degrees, count=21, long_every=5, shade=30, hairs=0):
    """Drawn large and reduced, so that ticks fall between pixels as they do in a photograph."""
    pixels = cv2.resize(SKIN, (1200, 900))
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    for tick in range(count):
        foot = (600, 450) + (tick - count / 2) * 2 * pitch * along
        length = max(1.2 * pitch, 18) * (2 if long_every and tick % long_every == 0 else 1)
        ends = np.round([foot * 16, (foot + length * along[::-1] * (1, -1)) * 16]).astype(int)
        cv2.line(pixels, *ends.tolist(), (shade,) * 3, 2, cv2.LINE_AA, 4)
    artefacts.add_hair(pixels, np.random.default_rng(1), hairs)
    return cv2.resize(pixels, (600, 450), interpolation=cv2.INTER_AREA)


@settings(max_examples=10)
@given(st.floats(5, 18), st.floats(0, 360))
def test_the_pitch_is_found_at_any_angle_and_through_hair(pitch, degrees):
    assert find_ruler(ruled(pitch, degrees, hairs=10)).pitch == pytest.approx(pitch, rel=0.01)


def test_the_finest_ticks_count_and_the_long_ones_are_noticed():
    ruler = find_ruler(ruled(4, 20, count=101))
    assert (round(ruler.pitch, 1), ruler.kind.long_every) == (4, 5)
    assert len(ruler.ticks) >= 99


def test_light_ticks_are_found_where_they_are():
    ruler = find_ruler(ruled(20, 0, count=12, long_every=0, shade=255))
    assert ruler.kind.light
    assert ruler.places[:, 0] == pytest.approx(180.25 + 20 * np.arange(12), abs=0.5)


def test_one_instrument_is_known_at_another_zoom_and_from_other_instruments():
    ruler = find_ruler(ruled(16, 10))
    assert ruler.kind.is_like(find_ruler(ruled(19, 100)).kind)
    assert not ruler.kind.is_like(find_ruler(ruled(8, 10)).kind)
    assert not ruler.kind.is_like(find_ruler(ruled(16, 10, long_every=2)).kind)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 3), (200, 300), (300, 400, 3)])
def test_a_blank_picture_has_no_ruler(shape):
    assert find_ruler(np.full(shape, 200, np.uint8)).pitch is None


def test_hair_is_no_ruler():
    assert not find_ruler(ruled(10, 0, count=0, hairs=80))


def test_what_is_no_picture_is_refused():
    with pytest.raises(ValueError, match="uint8"):
        find_ruler(np.zeros((50, 50, 3)))


@pytest.mark.parametrize(("name", "pitch"), [("0259237", 24.2), ("8059429", 126.5)])
def test_real_rulers_agree_with_the_distances_between_their_ticks(real_data, name, pitch):
    pixels = read_image(real_data / "rulers" / f"ISIC_{name}.jpg").pixels
    assert find_ruler(pixels).pitch == pytest.approx(pitch, rel=0.015)
