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


@ONLY_INK_GOES
def test_points_all_round_a_lesion_drop_ink_beside_it_but_not_more_lesion(colour, stays):
    start = joined(neck=16)
    guide = Guide(picture(colour), np.where(start.to_mask(), 3, -3).astype(np.float32))
    clicks = [(95, 150), (140, 105), (140, 195), (186, 144), (186, 156)]
    outline = through(Draft(start), clicks, guide).outline
    assert max(map(outline.distance, clicks)) < 1e-3
    assert (outline.shape & LESION.shape).area > 0.95 * LESION.shape.area
    assert outline.shape.contains(shapely.Point(250, 150)) == stays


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
