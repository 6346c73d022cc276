import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely.ops import substring

from dermotrace.core import Outline
from dermotrace.core.editing import border_points, edits
from dermotrace.core.editing.distance_field import Guide
from dermotrace.core.editing.draft import Draft, lie_on
from dermotrace.core.editing.snap import snap

from making import disc

SIZE = (800, 600)
NOTCH = shapely.Polygon([(480, 300), (540, 275), (540, 325)])
LESION = Outline.empty(SIZE).with_shape(disc(400, 300, 120, SIZE).shape - NOTCH)
LOOSE = Draft(disc(404, 296, 138, SIZE))


def photograph(lesion=LESION):
    """Noisy skin with a lesion, and hairs across and along its border."""
    pixels = np.full((600, 800, 3), (215, 175, 155), np.uint8)
    pixels[lesion.to_mask()] = (140, 95, 70)
    for start, end in (((0, 100), (800, 420)), ((268, 0), (274, 600)), ((100, 432), (700, 428))):
        cv2.line(pixels, start, end, (40, 30, 25), 4)
    return cv2.add(pixels, np.random.default_rng(0).integers(0, 12, pixels.shape, np.uint8))


PIXELS = photograph()


def farthest(outline, wanted):
    return shapely.hausdorff_distance(outline.border, wanted.border, densify=0.5)


@pytest.mark.parametrize("start", [LOOSE, Draft(disc(400, 300, 104, SIZE))])
def test_it_finds_the_edge_and_its_notch_from_either_side_and_ignores_hair(start):
    snapped = snap(start, PIXELS).outline
    assert farthest(snapped, LESION) < 7
    assert (snapped.shape ^ LESION.shape).area < 0.015 * LESION.shape.area


def test_it_keeps_the_readers_points_and_what_they_drew():
    stroke = [(330, 180), (360, 150), (440, 150), (470, 175)]
    draft = edits.redraw(border_points.click(LOOSE, (400, 440), Guide()), stroke)
    snapped = snap(draft, PIXELS)
    assert snapped.points == draft.points
    assert lie_on(snapped.outline.border, np.array([(400, 440), (400, 150)])).all()
    assert snapped.outline.distance((280, 300)) < 3


def test_an_outline_that_was_all_drawn_by_hand_is_snapped_all_round():
    drawn = edits.add_loop(Draft(Outline.empty(SIZE)), shapely.get_coordinates(LOOSE.outline.shape))
    assert farthest(snap(drawn, PIXELS).outline, LESION) < 7


def test_one_stretch_is_snapped_and_the_rest_is_left_exactly():
    snapped = snap(LOOSE, PIXELS, LOOSE.outline.border & shapely.box(490, 0, 800, 600)).outline
    assert snapped.distance((484, 300)) < 5
    rest = shapely.get_coordinates(LOOSE.outline.border & shapely.box(0, 0, 470, 600))
    assert lie_on(snapped.border, rest).all()
    assert (len(snapped.parts), len(snapped.parts[0].interiors)) == (1, 0)


def test_with_no_edge_nearby_nothing_changes():
    assert snap(LOOSE, photograph(Outline.empty(SIZE))) is LOOSE


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_any_patches_stay_valid_and_none_is_lost(seed):
    rng, draft = np.random.default_rng(seed), Draft(Outline.empty(SIZE))
    for _ in range(4):
        draft = edits.paint(draft, [tuple(rng.uniform((0, 0), SIZE))], rng.choice([1, 6, 40]))
    snapped = snap(draft, PIXELS).outline
    assert snapped.shape.is_valid
    assert all(part.intersects(snapped.shape) for part in draft.outline.parts)


def stretch_of(draft, start, share):
    return substring(draft.outline.parts[0].exterior, start, start + share, normalized=True)


@pytest.mark.parametrize("start", [0.13, 0.31, 0.48, 0.66, 0.8])
def test_a_snapped_stretch_slopes_into_the_rest_with_no_slit_then_or_later(start):
    snapped = snap(LOOSE, PIXELS, stretch_of(LOOSE, start, 0.12))
    assert snapped.outline.shape.length < 1.025 * LOOSE.outline.shape.length
    for later in (edits.smooth(snapped), border_points.Offset(snapped, Guide()).at(0.05)):
        assert later.outline.shape.length < 1.05 * LOOSE.outline.shape.length


def test_what_was_drawn_outside_the_pigment_stays_joined_to_the_lesion():
    drawn = edits.redraw(LOOSE, [(330, 180), (400, 150), (478, 180)])
    snapped = snap(drawn, PIXELS).outline
    assert len(snapped.parts) == 1
    assert snapped.shape.contains(shapely.LineString([(400, 152), (400, 300)]))
    assert snapped.distance((400, 420)) < 4
