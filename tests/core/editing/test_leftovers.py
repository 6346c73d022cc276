import numpy as np
import pytest
import shapely

from dermotrace.core.editing import leftovers
from dermotrace.core.editing.border_points import through
from dermotrace.core.editing.distance_field import Grid, Guide
from dermotrace.core.editing.draft import Draft

from making import SIZE, disc

SKIN, BROWN, INK = (220, 180, 160), (110, 70, 50), (90, 40, 150)
LESION, OTHER = disc(140, 150, 45), disc(250, 150, 40)
WHOLE = Grid(np.zeros(2), np.array(SIZE), SIZE, SIZE[0])
ONLY_INK_GOES = pytest.mark.parametrize(("colour", "stays"), [(INK, False), (BROWN, True)])


def picture(colour):
    pixels = np.full((300, 400, 3), SKIN, np.uint8)
    pixels[LESION.to_mask()], pixels[OTHER.to_mask()] = BROWN, colour
    return pixels


def joined(neck):
    bridge = shapely.box(140, 150 - neck / 2, 250, 150 + neck / 2)
    return LESION.with_shape(LESION.shape | OTHER.shape | bridge)


def kept_share(lesion, start, clicks, pixels):
    """How much of the lesion is still outlined after the clicks, all of which are on the border."""
    guide = Guide(pixels, np.where(start.to_mask(), 3, -3).astype(np.float32))
    outline = through(Draft(start), clicks, guide).outline
    assert max(map(outline.distance, clicks)) < 1e-3
    return (outline.shape & lesion.shape).area / lesion.shape.area


@pytest.mark.parametrize("step", [0.2, 0.35, 0.5])
def test_points_along_one_side_keep_the_rest_of_a_lesion_with_a_dark_centre(step):
    pixels = picture(SKIN)
    pixels[disc(132, 150, 34).to_mask()] = (40, 30, 30)
    clicks = [(140 + 45 * np.cos(a), 150 + 45 * np.sin(a)) for a in step * np.arange(-2, 4)]
    assert kept_share(LESION, disc(140, 150, 48), clicks, pixels) > 0.95


def test_points_round_a_dark_lobe_keep_the_paler_body():
    lobe, pixels = disc(190, 150, 18), picture(SKIN)
    pixels[lobe.to_mask()] = (40, 30, 30)
    lesion = LESION.with_shape(LESION.shape | lobe.shape)
    clicks = [(182, 134), (202, 137), (202, 163), (182, 166)]
    assert kept_share(lesion, lesion.with_shape(lesion.shape.buffer(3)), clicks, pixels) > 0.95


@pytest.mark.parametrize("colour", [BROWN, (170, 125, 100), INK])
def test_a_small_correction_at_a_waist_keeps_both_halves(colour):
    start = joined(neck=24).with_shape(joined(neck=24).shape.buffer(3))
    assert kept_share(OTHER, start, [(140, 105), (186, 148)], picture(colour)) > 0.8


def test_a_click_where_the_picture_cuts_a_lesion_off_does_not_shrink_it():
    lesion = disc(200, 150, 180)
    pixels = np.where(lesion.to_mask()[..., None], BROWN, SKIN).astype(np.uint8)
    assert kept_share(lesion, lesion, [(200, 1)], pixels) > 0.995


@ONLY_INK_GOES
def test_a_point_that_pinches_the_outline_into_an_eight_keeps_the_lesions_half(colour, stays):
    field = WHOLE.signed_distance(joined(neck=3))
    before, point = joined(neck=70).to_mask(), np.array([(197.0, 151.5)])
    kept = leftovers.unpinched(WHOLE, field, point, before, picture(colour)) > 0
    assert (kept[150, 140], kept[150, 250]) == (True, stays)


def test_a_waist_that_was_there_before_the_point_is_left_alone():
    field, point = WHOLE.signed_distance(joined(neck=3)), np.array([(197.0, 151.5)])
    assert leftovers.unpinched(WHOLE, field, point, field > 0, picture(INK))[150, 250] > 0


@ONLY_INK_GOES
def test_a_piece_torn_from_the_one_with_the_points_goes_unless_it_looks_the_same(colour, stays):
    field = WHOLE.signed_distance(LESION.with_shape(LESION.shape | OTHER.shape))
    points = np.array([(95.0, 150), (185, 150)])
    kept = leftovers.without_islands(WHOLE, field, points, picture(colour)) > 0
    assert (kept[150, 140], kept[150, 250]) == (True, stays)
