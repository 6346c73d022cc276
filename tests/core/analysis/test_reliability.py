import numpy as np
import pytest
from scipy import stats

from dermotrace.core.analysis.intervals import summarise
from dermotrace.core.analysis.reliability import icc, limits_of_agreement

JUDGES = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
WRIGHT = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
MINI = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]


def patients_of_four(count):
    random = np.random.default_rng(1)
    values = random.normal(size=(count, 1)) + random.normal(0, 0.2, (count, 4))
    return values, [str(n) for n in range(count) for _ in range(4)]


def by_scipy(rows, statistic):
    found = stats.bootstrap(
        (np.arange(len(rows)),),
        lambda drawn: statistic(rows[drawn]),
        n_resamples=2000,
        method="percentile",
        vectorized=False,
    )
    return tuple(found.confidence_interval)


@pytest.fixture(autouse=True)
def seeded_scipy():
    np.random.seed(0)


def test_the_icc_is_that_of_shrout_and_fleiss():
    """Their table 2 gives .29. The further digits and the interval are as R gives them."""
    assert icc(JUDGES) == pytest.approx((0.2897638, 0.0187865, 0.7610844), abs=1e-6)


def test_the_icc_where_there_is_little_to_go_on():
    assert icc([[1, 1], [2, 2], [5, 5]]) == pytest.approx((1, 1, 1))
    assert icc([[1, 2], [3, 4]]) is icc([[2, 2]] * 5) is None
    assert np.isnan(icc(JUDGES, ["one patient"] * 6).low)


def test_the_limits_are_those_of_bland_and_altmans_peak_flows():
    """The Lancet, 1986: a mean difference of -2.1 l/min, with a standard deviation of 38.8."""
    limits = limits_of_agreement(np.subtract(WRIGHT, MINI))
    assert limits.bias.value == pytest.approx(-2.1, abs=0.05)
    assert (limits.upper.value - limits.bias.value) / 1.96 == pytest.approx(38.8, abs=0.05)
    assert limits.lower.value + limits.upper.value == pytest.approx(2 * limits.bias.value)


def test_intervals_resample_patients():
    values, patients = patients_of_four(30)
    summary, by_image = summarise(values.ravel(), patients), summarise(values.ravel())
    assert (summary.low, summary.high) == pytest.approx(by_scipy(values, np.mean), abs=0.04)
    assert summary.high - summary.low > 1.7 * (by_image.high - by_image.low)
    upper = by_scipy(values, lambda drawn: drawn.mean() + 1.96 * drawn.std(ddof=1))
    assert limits_of_agreement(values.ravel(), patients).upper[1:] == pytest.approx(upper, abs=0.08)
    table = np.stack([values, values + np.random.default_rng(2).normal(0.3, 0.4, (30, 1))], axis=2)
    expected = by_scipy(table, lambda drawn: icc(drawn.reshape(-1, 2)).value)
    _, low, high = icc(table.reshape(-1, 2))
    expected = min(expected[0], low), max(expected[1], high)
    assert icc(table.reshape(-1, 2), patients)[1:] == pytest.approx(expected, abs=0.02)


def test_knowing_the_patients_never_narrows_the_interval_of_readers_who_differ_in_style():
    random = np.random.default_rng(3)
    table = random.normal(100, 20, (12, 1)) + random.normal((0, 10), 1, (12, 2))
    patients = [str(n // 2) for n in range(12)]
    assert icc(table, patients).low == icc(table).low < 0.1
    assert np.isnan(icc(table[:4], patients[:4]).low)


def test_the_biases_interval_is_the_one_that_bland_and_altman_give():
    limits = limits_of_agreement(np.subtract(WRIGHT, MINI))
    assert limits.bias[1:] == pytest.approx((-22.0, 17.8), abs=0.1)
    reach = 2.120 * 38.765 * np.sqrt(1 / 17 + 1.96**2 / 32)
    assert limits.upper.high - limits.upper.value == pytest.approx(reach, abs=0.05)


def test_past_a_thousand_patients_the_interval_is_the_normal_one():
    values, patients = patients_of_four(1500)
    summary = summarise(values.ravel(), patients)
    assert summary.high - summary.low == pytest.approx(3.92 * stats.sem(values.mean(1)), rel=0.06)
