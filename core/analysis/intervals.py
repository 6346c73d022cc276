"""Statistics over images."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000
BOOTSTRAP_UP_TO = 1000


@dataclass(frozen=True)
class Summary:
    """`low` and `high` bound the mean's 95% interval. `undefined` values are counted, not used."""

    count: int
    undefined: int
    mean: float
    low: float
    high: float
    deviation: float
    minimum: float
    first_quartile: float
    median: float
    third_quartile: float
    maximum: float


def summarise(values: Iterable[float | None]) -> Summary | None:
    """None if no value is defined.

    The interval is a seeded percentile bootstrap, which does not depend on the values' order.
    Past a thousand values the normal interval is as good, and takes no time.
    """
    given = list(values)
    known = np.sort([value for value in given if value is not None])
    if not (count := len(known)):
        return None
    mean, deviation = known.mean(), known.std(ddof=1) if count > 1 else 0.0
    if count <= BOOTSTRAP_UP_TO:
        means = np.random.default_rng(0).choice(known, (RESAMPLES, count)).mean(axis=1)
        low, high = np.percentile(means, (2.5, 97.5))
    else:
        low, high = mean + np.array([-1.96, 1.96]) * deviation / np.sqrt(count)
    numbers = mean, low, high, deviation, *np.percentile(known, (0, 25, 50, 75, 100))
    return Summary(count, len(given) - count, *map(float, numbers))
