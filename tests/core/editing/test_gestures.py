import numpy as np
import pytest
import shapely

from dermotrace.core import Outline, Proposal, Style
from dermotrace.core.editing import border_points, edits
from dermotrace.core.editing.closer_look import CloserLook
from dermotrace.core.editing.distance_field import Guide
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.drag import Pull
from dermotrace.core.editing.gestures import Meaning, grabbed, may_be_a_slip, meaning, trimmed

from making import SIZE, cone, disc

PIXEL = 0.3
"""A screen pixel, with the 400 × 300 picture filling a window. The disc's border is at x = 260."""


def line(*corners):
    return [tuple(p) for p in shapely.get_coordinates(shapely.LineString(corners).segmentize(2))]


def circle(x, y, radius, degrees=350):
    angles = np.radians(np.linspace(0, degrees, 40))
    return list(zip(x + radius * np.cos(angles), y + radius * np.sin(angles), strict=True))


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        (line((260, 150), (285, 150)), Meaning.DRAG),
        (line((255.5, 150), (285, 150)), Meaning.DRAG),
        (line((255.5, 150), (235, 152)), Meaning.DRAG),
        (line((264.5, 150), (240, 145)), Meaning.DRAG),
        (line((255.5, 150), (280, 172)), Meaning.DRAG),
        (line((255.5, 150), (295, 150), (280, 151)), Meaning.DRAG),
        (line((210, 150), (280, 150)), Meaning.DRAG),
        (line((260, 150), (190, 150)), Meaning.DRAG),
        (line((200, 90), (260, 85), (275, 125), (260, 150)), Meaning.STROKE),
        (line((203, 95), (235, 115), (255, 147)), Meaning.STROKE),
        (circle(200, 150, 68, 70), Meaning.STROKE),
        (line((230, 10), (230, 290)), Meaning.STROKE),
        (line((40, 280), (360, 280)), Meaning.STRAY),
        (line((40, 220), (360, 220)), Meaning.STRAY),
        (line((390, 150), (320, 150)), Meaning.STRAY),
        (line((190, 145), (212, 160)), Meaning.STRAY),
        (circle(200, 150, 20), Meaning.LOOP),
        (circle(270, 150, 6), Meaning.LOOP),
        (circle(200, 150, 1.5), Meaning.STRAY),
        (line((260, 150), (245, 149), (245, 151.5), (260, 151)), Meaning.DRAG),
        (line((256, 144), (220, 144), (220, 156), (256, 156)), Meaning.STROKE),
        (circle(238, 150, 18, 320), Meaning.LOOP),
    ],
)
def test_what_a_path_means(path, meant):
    assert meaning(disc(), path, PIXEL) == meant


def test_with_no_outline_an_open_curve_is_closed_but_a_line_makes_no_sliver():
    empty = Outline.empty(SIZE)
    assert meaning(empty, circle(200, 150, 50, 240), PIXEL) == Meaning.LOOP
    assert meaning(empty, line((40, 280), (200, 283), (360, 280)), PIXEL) == Meaning.STRAY


def test_a_long_drag_takes_hold_where_it_crosses_and_a_long_stroke_loses_its_ends():
    assert grabbed(disc(), line((200, 155), (290, 155)), PIXEL) == pytest.approx((259.8, 155), 0.01)
    ends = trimmed(disc(), line((236, 10), (236, 290)), PIXEL)[[0, -1], 1]
    assert ends == pytest.approx((102, 198), abs=0.1)


def test_a_gesture_that_changes_nothing_gives_the_very_same_draft():
    draft = Draft(Proposal(cone(), SIZE).outline)
    for changed in (
        edits.paint(draft, [(190, 150), (213.3, 161.7)], 9.1),
        edits.erase(draft, [(20, 20)], 9),
        edits.cut_loop(draft, circle(40, 40, 20)),
        edits.add_loop(draft, circle(200, 150, 20)),
        edits.fill_holes(draft),
        edits.keep_largest(draft),
    ):
        assert changed is draft


def test_a_loop_inside_a_part_replaces_that_part_alone():
    two = edits.add_loop(Draft(disc()), circle(40, 40, 20))
    narrowed = edits.narrow_to(two, circle(210, 150, 25)).outline
    assert narrowed.shape.area == pytest.approx(np.pi * (20**2 + 25**2), rel=0.01)
    assert edits.narrow_to(two, circle(250, 150, 25)) is None


def test_a_long_drag_leaves_the_far_half_where_it_is():
    outline = Pull(Draft(disc()), (260, 150), 20).finish((395, 150)).outline
    assert outline.distance((395, 150)) < 0.1
    assert (disc().shape - outline.shape).area < 1


def test_only_a_click_far_outside_the_outline_or_off_the_picture_may_be_a_slip():
    assert may_be_a_slip(disc(), (10, 10), PIXEL)
    assert may_be_a_slip(disc(), (200, -10), PIXEL)
    assert not may_be_a_slip(disc(), (200, 1), PIXEL)
    assert not may_be_a_slip(disc(y=65), (200, -10), PIXEL)
    assert not may_be_a_slip(disc(), (200, 150), PIXEL)


@pytest.mark.parametrize("with_model", [True, False])
@pytest.mark.parametrize("clicks", [[(336, 150)], [(200, 144), (336, 150)]])
def test_a_click_on_one_lobe_of_a_waisted_lesion_keeps_the_other(with_model, clicks):
    lobes = disc(110, 150, 55).shape | disc(290, 150, 50).shape | shapely.box(110, 142, 290, 158)
    outline = disc().with_shape(lobes)
    pixels = np.full((300, 400, 3), (220, 180, 160), np.uint8)
    pixels[mask := outline.to_mask()] = (110, 70, 50)
    guide = Guide(pixels, np.where(mask, 3, -3).astype(np.float32)) if with_model else Guide()
    bent = border_points.through(Draft(outline), clicks, guide).outline
    assert (bent.shape & disc(110, 150, 55).shape).area > 0.9 * np.pi * 55**2


@pytest.mark.parametrize("with_model", [True, False])
@pytest.mark.parametrize("clicks", [[(262, 150), (232, 122), (232, 180), (226, 150)], [(215, 150)]])
def test_later_or_deep_clicks_do_not_pull_the_far_side_into_the_pigment(with_model, clicks):
    pixels = np.full((300, 400, 3), (220, 180, 160), np.uint8)
    pixels[disc().to_mask()] = (110, 70, 50)
    guide = Guide(pixels, cone() / 8) if with_model else Guide()
    outline = border_points.through(Draft(disc(radius=62)), clicks, guide).outline
    assert outline.shape.bounds[0] < 141.5


@pytest.mark.parametrize("enclosed", ["spot", "skin"])
def test_four_clicks_round_a_spot_drop_the_rest_but_round_a_notch_they_do_not(enclosed):
    pixels = np.full((300, 400, 3), 220, np.uint8)
    pixels[disc(radius=120).to_mask()] = 160
    pixels[disc(260, 150, 20).to_mask()] = 60 if enclosed == "spot" else 220
    clicks = [(280, 150), (260, 170), (240, 150), (260, 130)]
    outline = Proposal(cone(radius=120), SIZE, pixels=pixels).through(clicks)
    assert max(map(outline.distance, clicks)) < 1e-3
    assert outline.shape.contains(shapely.Point(170, 150)) == (enclosed == "skin")
    assert (outline.radius < 21) == (enclosed == "spot")


def darkest(pixels):
    """Stands in for a model: it outlines whatever is darker than the frame's edge."""
    grey = pixels[..., 0].astype(np.float32)
    return Proposal((np.median(grey[0]) - 20 - grey) / 5, pixels.shape[1::-1])


@pytest.fixture
def toenail():
    """A spot at (430, 280) on a nail, seen at half size."""
    pixels = np.full((300, 400, 3), 220, np.uint8)
    pixels[disc(radius=120).to_mask()] = 160
    pixels[disc(215, 140, 12).to_mask()] = 60
    return CloserLook(darkest, pixels, (800, 600), Style())


def test_a_closer_look_finds_the_spot_in_a_rough_loop(toenail):
    found = toenail.within(edits.area_of(circle(436, 284, 45)))
    assert (found ^ shapely.Point(430, 280).buffer(24)).area < 0.05 * found.area


@pytest.mark.parametrize("loop", [circle(430, 280, 25), circle(330, 300, 30), circle(445, 280, 22)])
def test_a_careful_loop_or_one_that_the_model_cannot_follow_stands(toenail, loop):
    assert toenail.within(edits.area_of(loop)) is None


def test_a_closer_look_finds_what_was_clicked_on_or_nothing(toenail):
    assert toenail.at((432, 282)).contains(shapely.Point(430, 280).buffer(22))
    nail = shapely.Point(400, 300).buffer(240)
    assert toenail.at((432, 282), rejected=nail).area == pytest.approx(np.pi * 24**2, rel=0.05)
    assert toenail.at((30, 30)) is None
