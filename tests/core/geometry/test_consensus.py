import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dermotrace.core import Outline
from dermotrace.core.geometry.consensus import majority, staple

from making import SIZE, disc, ring


def ellipses(seed, count):
    y, x = np.mgrid[:90, :120]
    shapes = np.random.default_rng(seed).integers((50, 38, 15, 12), (70, 52, 45, 36), (count, 4))
    return [((x - cx) * b) ** 2 + ((y - cy) * a) ** 2 < (a * b) ** 2 for cx, cy, a, b in shapes]


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_the_majority_holds_what_most_cover_and_nothing_that_most_leave_out(seed, count):
    masks = ellipses(seed, count)
    votes, found = np.sum(masks, axis=0), majority(list(map(Outline.from_mask, masks))).to_mask()
    assert found[votes > count / 2].all()
    assert not found[votes < count / 2].any()


@pytest.mark.parametrize(("radii", "x"), [((40, 60), 200), ((10, 40, 60, 90), 200), ((40, 60), 0)])
def test_a_tied_border_lies_midway_even_at_the_edge_of_the_picture(radii, x):
    found = majority([disc(x, radius=radius) for radius in radii]).shape
    assert shapely.hausdorff_distance(found, disc(x, radius=50).shape) < 0.5


def test_a_hole_or_a_part_that_only_one_of_two_drew():
    two_parts = disc().with_shape(disc().shape | disc(350, 50, 20).shape)
    assert len(majority([disc(), two_parts]).parts) == 1
    assert majority([ring(), ring()]).shape.area == pytest.approx(ring().shape.area)
    assert majority([disc(), Outline.empty(SIZE)]).is_empty


@pytest.mark.parametrize(
    ("seed", "count", "pixels", "sum_of_places"),
    [
        (0, 2, 540, 2576988),
        (1, 3, 3666, 18862296),
        (2, 4, 1994, 10489788),
        (3, 5, 1260, 6535906),
        (4, 6, 2125, 12768568),
        (5, 7, 2133, 11515066),
    ],
)
def test_staple_gives_the_pixels_that_simpleitk_gives(seed, count, pixels, sum_of_places):
    """The values are those of SimpleITK 2.6.0's STAPLE(masks, 1.0, 1.0) > 0.5."""
    found = staple(list(map(Outline.from_mask, ellipses(seed, count)))).to_mask()
    assert (found.sum(), np.flatnonzero(found).sum()) == (pixels, sum_of_places)


def test_staple_of_readers_who_agree_on_nothing_or_everything():
    whole = Outline.from_mask(np.ones((3, 4)))
    assert staple([Outline.empty(SIZE)] * 3).is_empty
    assert staple([whole] * 3).to_mask().all()
    assert np.array_equal(staple([ring()] * 3).to_mask(), ring().to_mask())
