import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from dermotrace.core import Outline, Proposal, UserError
from dermotrace.core.geometry.outline import enclosed

from making import cone

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=st.nothing())


@given(masks)
def test_a_mask_comes_back_from_its_outline_exactly(mask):
    outline = Outline.from_mask(mask)
    assert outline.shape.is_valid
    assert outline.shape.area == mask.sum()
    assert np.array_equal(outline.to_mask(), mask)


@given(st.integers(0, 10**6))
def test_a_pixel_is_inside_when_its_centre_is(seed):
    scribble = np.random.default_rng(seed).uniform(-8, 38, (9, 2))
    outline = Outline.empty((30, 20)).with_shape(enclosed(scribble))
    rows, columns = np.mgrid[:20, :30] + 0.5
    assert np.array_equal(outline.to_mask(), shapely.contains_xy(outline.shape, columns, rows))


def test_a_dithered_mask_is_refused():
    with pytest.raises(UserError, match="speckled"):
        Outline.from_mask(np.indices((1000, 1000)).sum(axis=0) % 2)


def test_a_proposal_is_traced_between_the_pixels_of_its_small_map():
    outline = Proposal(cone(), (4000, 3000)).outline
    radii = np.linalg.norm(shapely.get_coordinates(outline.shape) - (2000, 1500), axis=1)
    assert radii == pytest.approx(600, abs=1.5)


def test_a_proposal_drops_specks_and_fills_holes():
    logits = np.minimum(np.maximum(cone(), cone(30, 30, 8)), -cone(radius=10))
    assert Proposal(logits, (400, 300)).outline.shape.area == pytest.approx(np.pi * 60**2, rel=0.01)


def test_a_lesion_that_fills_the_frame_reaches_its_corners():
    assert Proposal(np.ones((6, 8), np.float32), (400, 300)).outline.to_mask().all()


def test_confidence_is_the_sure_area_over_the_possible_area():
    assert Proposal(cone(), (400, 300)).confidence == pytest.approx((54 / 66) ** 2, abs=0.01)
    nothing = Proposal(np.full((6, 8), -5, np.float32), (400, 300))
    assert nothing.outline.is_empty
    assert nothing.confidence == 0
