import numpy as np
import pytest
import shapely.affinity
from hypothesis import given
from hypothesis import strategies as st

from dermotrace.core import Outline, compare, measure
from dermotrace.core.analysis.intervals import summarise
from dermotrace.core.analysis.score_folders import pooled_scores
from dermotrace.core.geometry.metrics import compare_outlines

from making import disc


def brute_force(a, b, spacing):
    def border(mask):
        padded, steps = np.pad(mask, 1), ((0, 1), (2, 1), (1, 0), (1, 2))
        cells = [
            (c, r) for r, c in np.argwhere(mask) if not all(padded[r + i, c + j] for i, j in steps)
        ]
        return np.array(cells) * spacing

    table = np.linalg.norm(border(a)[:, None] - border(b), axis=2)
    return np.concatenate([table.min(axis=0), table.min(axis=1)])


@given(st.integers(0, 10**6), st.sampled_from([None, (0.02, 0.05)]))
def test_distances_equal_a_brute_force_computation(seed, spacing):
    rng = np.random.default_rng(seed)
    a, b = (
        np.kron(rng.random((6, 8)) < 0.4, np.ones((3, 3))) * (rng.random((18, 24)) < 0.95) > 0
        for _ in "ab"
    )
    distances = brute_force(a, b, spacing or 1)
    scores = compare(a, b, spacing)
    assert scores.assd == pytest.approx(distances.mean())
    assert scores.hd95 == pytest.approx(np.percentile(distances, 95))
    assert scores.unit == ("mm" if spacing else "px")
    assert compare_outlines(
        Outline.from_mask(a), Outline.from_mask(b), spacing
    ).as_dict() == pytest.approx(scores.as_dict())


def test_overlap_of_two_rectangles():
    mask, reference = np.zeros((2, 10, 20), bool)
    mask[:, :6], reference[:, 2:10] = True, True
    scores = compare(mask, reference)
    assert (scores.dice, scores.jaccard, scores.precision, scores.recall) == pytest.approx(
        (8 / 14, 0.4, 4 / 6, 0.5)
    )
    assert scores.thresholded_jaccard == 0


def test_two_empty_masks_agree_and_one_has_no_distance():
    nothing = Outline.empty((400, 300))
    assert compare_outlines(nothing, nothing).dice == 1
    scores = compare_outlines(nothing, disc())
    assert (scores.dice, scores.assd, scores.hd95) == (0, None, None)


def test_the_papers_protocol_counts_the_background_as_a_class():
    mask, reference = np.zeros((2, 10, 10), bool)
    mask[:2], reference[:4] = True, True
    assert pooled_scores([[mask, reference]])["jaccard"] == pytest.approx((20 / 40 + 60 / 80) / 2)


def test_a_summary_counts_undefined_values_and_brackets_the_mean():
    values = np.random.default_rng(0).normal(5, 2, 400)
    summary = summarise([*values, None])
    assert (summary.count, summary.undefined) == (400, 1)
    assert summary.high - summary.low == pytest.approx(2 * 1.96 * 2 / 20, rel=0.1)
    assert summary.low < values.mean() < summary.high


@given(
    st.floats(2, 5),
    st.floats(0.4, 1),
    st.floats(0, 180),
    st.sampled_from([(0.01, 0.01), (0.008, 0.012)]),
    st.booleans(),
)
def test_an_ellipse_is_measured_within_one_percent(a, flatness, angle, spacing, as_mask):
    b = a * flatness
    ellipse = shapely.affinity.rotate(
        shapely.affinity.scale(shapely.Point(6, 6).buffer(1, 128), a, b), angle
    )
    outline = Outline.empty((1500, 1200)).with_shape(
        shapely.transform(ellipse, lambda p: p / spacing)
    )
    size = measure(Outline.from_mask(outline.to_mask()) if as_mask else outline, spacing)
    ramanujan = np.pi * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))
    exact = np.pi * a * b, ramanujan, 2 * a, 2 * b
    assert (size.area, size.perimeter, size.longest, size.across) == pytest.approx(exact, rel=0.01)
