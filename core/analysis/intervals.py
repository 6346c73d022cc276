"""Statistics over images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
BOOTSTRAP_UP_TO = 1000
FEWEST_PATIENTS = 3


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Summary:
    """`low` and `high` bound the mean's 95% interval. `undefined` values are counted, not used."""

    count: int
    undefined: int
    patients: int
    mean: float
    low: float
    high: float
    deviation: float
    minimum: float
    first_quartile: float
    median: float
    third_quartile: float
    maximum: float

    @property
    def estimate(self) -> Estimate:
        """The mean. It has no interval if there are too few patients to resample."""
        interval = (self.low, self.high) if self.patients >= FEWEST_PATIENTS else (np.nan, np.nan)
        return Estimate(self.mean, *interval)


def summarise(values: Iterable[float | None], patients: Sequence[str] = ()) -> Summary | None:
    """None if no value is defined.

    The interval is a seeded percentile bootstrap, which does not depend on the values' order.
    With a key in `patients` for each value, it resamples whole patients, and is not a number if
    there is only one. Past a thousand the normal interval is as good, and takes no time.
    """
    given = list(values)
    defined = np.array([value for value in given if value is not None], float)
    if not (count := len(known := np.sort(defined))):
        return None
    mean, deviation = known.mean(), known.std(ddof=1) if count > 1 else 0.0
    keys = [key for key, value in zip(patients, given, strict=False) if value is not None]
    if shares_patients(keys):
        counts, sums = resampled_sums(np.column_stack([np.ones(count), defined]), keys).T
        low, high = middle_95(sums / counts)
    elif count <= BOOTSTRAP_UP_TO:
        low, high = middle_95(np.random.default_rng(0).choice(known, (RESAMPLES, count)).mean(1))
    else:
        low, high = mean + np.array([-1.96, 1.96]) * deviation / np.sqrt(count)
    numbers = mean, low, high, deviation, *np.percentile(known, (0, 25, 50, 75, 100))
    return Summary(count, len(given) - count, len(set(keys)) or count, *map(float, numbers))


def mean_of(values: Iterable[float | None], patients: Sequence[str] = ()) -> Estimate | None:
    return summary.estimate if (summary := summarise(values, patients)) else None


def shares_patients(patients: Sequence[str]) -> bool:
    return len(set(patients)) < len(patients)


def resampled_sums(terms: np.ndarray, patients: Sequence[str] = ()) -> np.ndarray:
    """The column sums of `terms`, which has a row for each image, in each bootstrap resample.

    Whole patients are drawn. With fewer than two, the sums are not numbers.
    """
    owners = np.unique(patients, return_inverse=True)[1] if patients else np.arange(len(terms))
    totals = np.column_stack([np.bincount(owners, column) for column in terms.T])
    totals = totals[np.lexsort(totals.round(9).T)]
    count, random = len(totals), np.random.default_rng(0)
    if count < 2:
        return np.full((RESAMPLES, terms.shape[1]), np.nan)
    if count <= BOOTSTRAP_UP_TO:
        drawn = random.integers(count, size=(RESAMPLES, count))
        return np.column_stack([column[drawn].sum(axis=1) for column in totals.T])
    spread = np.linalg.qr(totals - totals.mean(axis=0), "r")
    return np.asarray(totals.sum(0) + random.standard_normal((RESAMPLES, len(spread))) @ spread)


def middle_95(resampled: np.ndarray) -> tuple[float, float]:
    """The percentile interval, of those resamples in which the figure is defined."""
    defined = resampled[np.isfinite(resampled)]
    low, high = np.percentile(defined, (2.5, 97.5)) if defined.size else (np.nan, np.nan)
    return float(low), float(high)
