"""How well measurements agree: the intraclass correlation, and Bland and Altman's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dermotrace.core.analysis.intervals import (
    FEWEST_PATIENTS,
    Estimate,
    middle_95,
    resampled_sums,
    shares_patients,
)

ICC_FORM = "ICC(2,1): two-way random effects, absolute agreement, single measurement"
FEWEST = 3
"""With fewer images, neither figure is given."""


@dataclass(frozen=True)
class Limits:
    """The mean difference, and that mean less and plus 1.96 standard deviations."""

    bias: Estimate
    lower: Estimate
    upper: Estimate


def icc(table: ArrayLike, patients: Sequence[str] = ()) -> Estimate | None:
    """Shrout and Fleiss's ICC(2,1) of a table with a row for each image, a column for each reader.

    The interval is McGraw and Wong's, widened by a bootstrap of patients if any has several images.
    The bootstrap alone would hold the readers fixed, whom this form takes to be drawn at random.
    None for too few images, or if all values are the same.
    """
    values = np.asarray(table, float)
    if len(values) < FEWEST or not np.ptp(values):
        return None
    values = (values - values.mean()) / values.std()
    count, readers = values.shape
    terms = np.column_stack([np.ones(count), values.sum(1) ** 2, (values**2).sum(1), values])
    value, *squares = (float(x[0]) for x in _icc_of_sums(terms.sum(axis=0, keepdims=True)))
    estimate = Estimate(value, *_f_interval(value, squares, count, readers))
    if shares_patients(patients):
        return _widened(estimate, _icc_of_sums(resampled_sums(terms, patients))[0], patients)
    return estimate


def limits_of_agreement(differences: ArrayLike, patients: Sequence[str] = ()) -> Limits | None:
    """The bias and limits, from one difference for each image. None for too few images.

    The intervals are Bland and Altman's (1999), widened by a bootstrap of patients if any has
    several images.
    """
    from scipy.special import stdtrit

    values = np.asarray(differences, float)
    if len(values) < FEWEST:
        return None
    centred = values - values.mean()
    terms = np.column_stack([np.ones(len(values)), centred, centred**2])
    is_clustered, totals = shares_patients(patients), terms.sum(axis=0, keepdims=True)
    if is_clustered:  # the first row is the sample itself, and the others its resamples
        totals = np.vstack([totals, resampled_sums(terms, patients)])
    counts, sums, squares = totals.T
    with np.errstate(divide="ignore", invalid="ignore"):
        deviations = np.sqrt(np.maximum(squares - sums**2 / counts, 0) / (counts - 1))
    biases = values.mean() + sums / counts
    figures = biases, biases - 1.96 * deviations, biases + 1.96 * deviations
    count, estimates = len(values), []
    for each, multiple in zip(figures, (0, 1.96, 1.96), strict=True):
        error = deviations[0] * np.sqrt(1 / count + multiple**2 / (2 * (count - 1)))
        value, reach = float(each[0]), float(stdtrit(count - 1, 0.975) * error)
        estimate = Estimate(value, value - reach, value + reach)
        estimates.append(_widened(estimate, each[1:], patients) if is_clustered else estimate)
    return Limits(*estimates)


def _widened(estimate: Estimate, resampled: np.ndarray, patients: Sequence[str]) -> Estimate:
    """Its interval, which takes images to be independent, joined to that of resampled patients."""
    if len(set(patients)) < FEWEST_PATIENTS:
        return Estimate(estimate.value, np.nan, np.nan)
    low, high = middle_95(resampled)
    low, high = np.fmin(low, estimate.low), np.fmax(high, estimate.high)
    return Estimate(estimate.value, float(low), float(high))


def _icc_of_sums(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each row of summed terms: the ICC, and the mean squares of images, readers and error."""
    count, squared_rows, squared_cells = sums[:, :3].T
    columns, readers = sums[:, 3:], sums.shape[1] - 3
    correction = columns.sum(axis=1) ** 2 / (count * readers)
    of_images = squared_rows / readers - correction
    of_readers = (columns**2).sum(axis=1) / count - correction
    of_error = np.maximum(squared_cells - correction - of_images - of_readers, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        images, raters = of_images / (count - 1), of_readers / (readers - 1)
        error = of_error / ((count - 1) * (readers - 1))
        spread = images + (readers - 1) * error + readers * (raters - error) / count
        return (images - error) / spread, images, raters, error


def _f_interval(value: float, squares: Sequence[float], n: int, k: int) -> tuple[float, float]:
    """McGraw and Wong (1996), table 7, for `n` images and `k` readers."""
    from scipy.special import fdtri

    images, raters, error = squares
    if value > 1 - 1e-12 or images < 1e-12:
        return value, value
    a = k * value / (n * (1 - value))
    b = 1 + a * (n - 1)
    freedom = (a * raters + b * error) ** 2 / (
        (a * raters) ** 2 / (k - 1) + (b * error) ** 2 / ((n - 1) * (k - 1))
    )
    below, above = fdtri(n - 1, freedom, 0.975), fdtri(freedom, n - 1, 0.975)
    if not np.isfinite(below):
        return np.nan, np.nan
    rest = k * raters + (k * n - k - n) * error
    low = n * (images - below * error) / (below * rest + n * images)
    high = n * (above * images - error) / (rest + n * above * images)
    return float(low), float(high)
