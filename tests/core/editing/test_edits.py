import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dermotrace.core import Outline, Proposal, compare
from dermotrace.core.editing import border_points, edits
from dermotrace.core.editing.distance_field import Guide
from dermotrace.core.editing.draft import Draft, lie_on
from dermotrace.core.editing.drag import Pull
from dermotrace.core.editing.polygon import Corner, corners

from making import SIZE, cone, disc, ring

GUIDE = Guide(logits=cone())
STARTS = [disc(), ring(), disc(10, 10), Outline.from_mask(disc().to_mask()), Outline.empty(SIZE)]


def any_edit(draft, rng, within=((-40, -40), (440, 340))):
    """A random edit, whose points all lie in a box."""
    points = [tuple(p) for p in rng.uniform(*within, (5, 2)).tolist()]
    guide = GUIDE if rng.random() < 0.7 else Guide()
    choices = [
        lambda: border_points.click(draft, points[0], guide),
        lambda: border_points.click(draft, points[1], guide),
        lambda: edits.paint(draft, points[:2], 6),
        lambda: edits.erase(draft, points[:2], 6),
        lambda: edits.add_loop(draft, points),
        lambda: edits.cut_loop(draft, points),
        lambda: edits.smooth(draft),
    ]
    if not draft.outline.is_empty:
        choices += [
            lambda: Pull(draft, points[0], 15).finish(points[1]),
            lambda: border_points.Offset(draft, guide).at(rng.uniform(-1, 1)),
        ]
    if within[0][0] < 0:
        choices += [
            lambda: edits.redraw(draft, points),
            lambda: edits.fill_holes(draft),
            lambda: edits.keep_largest(draft),
        ]
        choices += [lambda: Corner(draft, points[0], 9).finish(points[1])] * (
            not draft.outline.is_empty
        )
        choices += [lambda: border_points.remove_point(draft, 0, guide)] * bool(draft.points)
    return choices[rng.integers(len(choices))]()


@given(st.integers(0, 10**6), st.sampled_from(STARTS))
def test_any_sequence_of_edits_leaves_a_valid_outline_inside_the_image(seed, start):
    rng, draft = np.random.default_rng(seed), Draft(start)
    for _ in range(8):
        draft = any_edit(draft, rng)
        assert draft.outline.shape.is_valid
        assert draft.outline.is_empty or shapely.box(0, 0, *SIZE).covers(draft.outline.shape)
        assert all(draft.outline.distance(point.at) < 1e-3 for point in draft.points)
        assert Draft.from_bytes(draft.to_bytes()) == draft


@given(st.integers(0, 10**6))
def test_corrections_survive_every_later_gesture_that_does_not_touch_them(seed):
    rng = np.random.default_rng(seed)
    stroke = [(149, 118), (128, 135), (133, 150), (126, 165), (149, 182)]
    draft = border_points.through(edits.redraw(Draft(disc()), stroke), [(165, 92)], GUIDE)
    by_hand = shapely.get_coordinates(shapely.LineString(stroke).segmentize(1))
    for _ in range(4):
        draft = Draft.from_bytes(any_edit(draft, rng, within=((245, 125), (280, 175))).to_bytes())
        assert lie_on(draft.outline.border, by_hand).all()
        assert draft.outline.distance((165, 92)) < 1e-3


@given(st.integers(0, 10**6), st.sampled_from([(400, 300), (8000, 5500)]))
def test_the_outline_passes_through_every_border_point(seed, size):
    points = np.random.default_rng(seed).uniform(0.02, 0.98, (6, 2)) * size
    outline = Proposal(cone(), size).through(map(tuple, points))
    assert max(outline.distance(point) for point in points) < 1e-3


def test_two_clicks_loosen_an_outline_that_is_too_tight_all_round():
    outline = Proposal(cone(), SIZE).through([(280, 150), (120, 150)])
    assert compare(outline.to_mask(), disc(radius=80).to_mask()).dice > 0.9


def test_removing_a_point_lets_the_outline_go_back():
    bent = border_points.click(Draft(disc()), (280, 150), GUIDE)
    back = border_points.remove_point(bent, 0, GUIDE)
    assert not back.points
    assert compare(back.outline.to_mask(), disc().to_mask()).dice > 0.97


@pytest.mark.parametrize("start", [disc(90, 150, 40), Outline.empty(SIZE)])
def test_a_click_on_another_lesion_adds_it(start):
    pixels = np.full((300, 400, 3), (220, 180, 160), np.uint8)
    pixels[disc(90, 150, 40).to_mask() | disc(300, 120, 30).to_mask()] = (110, 70, 50)
    outline = border_points.click(Draft(start), (305, 118), Guide(pixels)).outline
    assert compare(outline.to_mask(), start.to_mask() | disc(300, 120, 30).to_mask()).dice > 0.95


def test_tighter_and_looser_move_the_outline_steadily_and_never_remove_it():
    offset = border_points.Offset(Draft(disc()), GUIDE)
    areas = [offset.at(amount).outline.shape.area for amount in (-1, -0.3, 0, 0.3, 1)]
    assert 0 < areas[0] < areas[1] < areas[2] < areas[3] < areas[4]
    assert offset.at(0).outline == disc()


def test_a_drag_moves_only_its_reach_and_leaves_no_spike():
    outline = Pull(Draft(disc()), (260, 150), 40).finish((280, 150)).outline
    assert outline.distance((280, 150)) < 0.01
    assert outline.distance((200, 90)) < 1e-6
    far = Pull(Draft(disc()), (260, 150), 5).finish((320, 150)).outline
    assert far.shape.intersection(shapely.LineString([(290, 0), (290, 300)])).length > 40


def test_a_stroke_replaces_the_smaller_stretch_and_its_overshoot_is_trimmed():
    outline = edits.redraw(Draft(disc()), [(230, y) for y in range(85, 216, 5)]).outline
    expected = disc().shape - shapely.box(230, 0, 400, 300)
    assert (outline.shape ^ expected).area < 30


def test_a_ring_keeps_its_hole_through_an_edit():
    for draft in (
        border_points.click(Draft(ring()), (285, 150), Guide()),
        edits.paint(Draft(ring()), [(280, 150)], 9),
    ):
        assert len(draft.outline.parts[0].interiors) == 1
    assert edits.fill_holes(Draft(ring())).outline.shape.area == pytest.approx(
        np.pi * 80**2, rel=1e-3
    )


def test_parts_can_be_deleted_or_all_but_the_largest_dropped():
    two = edits.paint(Draft(disc()), [(40, 40)], 15)
    assert edits.keep_largest(two).outline.shape.equals(disc().shape)
    assert edits.delete_part(two, (200, 150)).outline.shape.area == pytest.approx(
        np.pi * 15**2, rel=0.01
    )


def test_smoothing_takes_out_a_staircase_and_keeps_the_area():
    smooth = edits.smooth(Draft(Outline.from_mask(disc().to_mask()))).outline
    assert smooth.border.length == pytest.approx(2 * np.pi * 60, rel=0.01)
    assert smooth.shape.area == pytest.approx(np.pi * 60**2, rel=0.01)


def test_a_polygons_corners_can_be_moved_added_and_removed():
    square = edits.add_loop(
        Draft(Outline.empty(SIZE)), [(100, 100), (200, 100), (200, 200), (100, 200)]
    )
    assert len(corners(square.outline)) == 4
    assert Corner(square, (201, 201), 5).finish((300, 200)).outline.shape.area == pytest.approx(
        15000
    )
    assert Corner(square, (150, 100), 5).finish((150, 50)).outline.shape.area == pytest.approx(
        12500
    )
    assert Corner(square, (100, 100), 5).removed().outline.shape.area == pytest.approx(5000)
