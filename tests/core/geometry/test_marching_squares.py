import numpy as np
import pytest
from skimage.measure import find_contours

from dermotrace.core.geometry.marching_squares import zero_lines


@pytest.mark.parametrize("seed", range(5))
def test_the_lines_are_those_of_scikit_image_in_their_order(seed):
    noise = np.random.default_rng(seed).normal(0.3 * seed - 0.5, 1, (9 + seed, 20))
    field = np.pad(noise.astype(np.float32), 1, constant_values=-1)
    lines, expected = zero_lines(field), find_contours(field, 0)
    assert len(lines) == len(expected) > 2
    for line, contour in zip(lines, expected, strict=True):
        assert np.array_equal(line, contour[:, ::-1])


def test_a_field_with_nothing_above_zero_has_no_lines():
    assert zero_lines(-np.ones((4, 5))) == []
