"""Rows of parallel strokes at even steps, and whether one is too regular to be skin or hair."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dermotrace.core.images.ruler.strokes import Strokes

SEEDS, TRIED = 600, 8
"""The strongest strokes that may start a row, and the most rows that are followed to their ends."""
PARALLEL = np.cos(np.radians(11))
FINEST = 2.5
REACH = 4
"""Steps to each side in which a seed looks for other ticks, and a row for its next tick."""
FEWEST, CURVED = 5, 9
"""The fewest ticks in a ruler, and the fewest that may be fitted with a curve."""
EVIDENCE = 20.0
"""How unlikely by chance a row must be, in the natural logarithms that `Comb.evidence` sums."""


@dataclass(frozen=True)
class Comb:
    """The stroke `ticks[i]` lies about `origin + numbers[i] * step`."""

    ticks: Strokes
    numbers: np.ndarray
    origin: np.ndarray
    step: np.ndarray

    @property
    def pitch(self) -> float:
        return float(np.hypot(*self.step))

    @property
    def axes(self) -> np.ndarray:
        """Unit vectors along the row, and along its ticks."""
        x, y = self.step / self.pitch
        return np.array([[x, y], [-y, x]])

    def along(self, numbers: np.ndarray) -> np.ndarray:
        """How far from the origin these ticks lie. A lens stretches a long row towards its ends."""
        seen = (self.ticks.centre - self.origin) @ self.axes[0]
        degree = 3 if len(seen) >= CURVED else 1
        return np.asarray(np.polyval(np.polyfit(self.numbers, seen, degree), numbers))

    def places(self) -> np.ndarray:
        """N×2: the middle of every tick from the first to the last, seen or not."""
        numbers = np.arange(self.numbers[0], self.numbers[-1] + 1)
        usual = np.abs(self.ticks.length / np.median(self.ticks.length) - 1) < 0.2
        across: np.ndarray = np.zeros(len(numbers))
        if usual.sum() >= max(CURVED, 0.6 * len(numbers)):
            seen = (self.ticks.centre[usual] - self.origin) @ self.axes[1]
            across = np.polyval(np.polyfit(self.numbers[usual], seen, 2), numbers)
        return np.asarray(self.origin + np.column_stack([self.along(numbers), across]) @ self.axes)

    @cached_property
    def evidence(self) -> float:
        """Grows with each tick that is in step, square to the row and level with the others."""
        along, across = ((self.ticks.centre - self.origin) @ self.axes.T).T
        length, curved = float(np.median(self.ticks.length)), len(along) >= CURVED
        out_of_step = np.abs(along - self.along(self.numbers)) / self.pitch
        askew = self.ticks.normal @ self.axes[1] * np.sign(self.ticks.normal @ self.axes[0])
        # Ticks stand on a common line, hang from one, or are centred on one.
        levels = across[:, None] + np.outer(self.ticks.length, [-0.5, 0, 0.5])
        if curved:
            askew = askew - np.polyfit(along, askew, 1)[0] * (along - along.mean())
            bows = np.vander(self.numbers, 3) @ np.polyfit(self.numbers, levels, 2)
            slight = np.ptp(bows, axis=0) < 0.03 * np.ptp(along)
            levels = np.column_stack([levels, (levels - bows)[:, slight]])
        uneven = np.abs(levels - np.median(levels, axis=0))
        level = np.log(0.3 * length / np.maximum(uneven, max(0.5, 0.03 * length))).clip(-1.5)
        each = (
            np.log(0.12 / np.maximum(out_of_step, max(0.006, 0.15 / self.pitch)))
            + np.log(0.15 / np.maximum(np.abs(askew), 0.02))
            + level[:, level.sum(axis=0).argmax()]
        )
        missing = np.ptp(self.numbers) + 1 - len(along)
        free = 2 if curved else 1
        return float(each.mean() * (len(each) - free) - 1.5 * (len(each) + missing))


def find_combs(strokes: Strokes) -> Iterator[Comb]:
    """The rows that chance does not explain."""
    used, tried = np.zeros(len(strokes), bool), 0
    for seed, pitch in _seeds(strokes[:SEEDS]):
        if used[seed]:
            continue
        comb, members = _followed(strokes, seed, pitch)
        used[members] = True
        if len(members) >= FEWEST and comb.evidence > EVIDENCE:
            yield comb
        if (tried := tried + 1) == TRIED:
            return


def _seeds(strokes: Strokes) -> list[tuple[int, float]]:
    """Strokes with like ones at even steps beside them, and that step. The likeliest are first."""
    normal = strokes.normal.astype(np.float32)
    seed, other = np.nonzero(np.abs(normal @ normal.T) > PARALLEL)
    x, y = (strokes.centre[other] - strokes.centre[seed]).T
    cos, sin = strokes.normal[seed].T
    along, across = x * cos + y * sin, y * cos - x * sin
    beside = (
        (np.abs(across) < strokes.length[other] / 2 + 1 + 0.04 * np.abs(along))
        & (np.abs(along) > FINEST)
        & (np.abs(along) < 10 * REACH * strokes.length[seed])
        & (np.abs(np.log(strokes.strength[other] / strokes.strength[seed])) < 0.9)
    )
    if not beside.any():
        return []
    order = np.lexsort((np.abs(along[beside]), seed[beside]))
    seed, along = seed[beside][order], along[beside][order]
    rank = np.arange(len(seed)) - np.searchsorted(seed, seed)
    near = rank < 4 * REACH
    distances = np.full((len(strokes), 4 * REACH), np.nan)
    distances[seed[near], rank[near]] = along[near]

    pitches = np.abs(distances[:, :3])
    steps = distances[:, None] / pitches[..., None]
    numbers = np.round(steps)
    closeness = 1 - np.abs(steps - numbers) / (0.05 + (0.25 / pitches[..., None]) * np.abs(numbers))
    score = np.zeros(pitches.shape)
    for number in (*range(-REACH, 0), *range(1, REACH + 1)):
        score += np.where(numbers == number, closeness, 0).max(axis=2).clip(0) ** 0.5
    best = score.max(axis=1)
    return [
        (int(i), float(pitches[i, score[i].argmax()]))
        for i in np.argsort(-best * strokes.strength**0.25)
        if best[i] > 2.2
    ]


def _followed(strokes: Strokes, seed: int, pitch: float) -> tuple[Comb, np.ndarray]:
    """Grows a row from one stroke, fitting it anew as it lengthens. Also gives its strokes."""
    normal, length = strokes.normal[seed], strokes.length[seed]
    offsets = strokes.centre - strokes.centre[seed]
    like = np.flatnonzero(
        (np.abs(strokes.normal @ normal) > PARALLEL)
        & (strokes.strength > 0.1 * strokes.strength[seed])
        & (np.abs(offsets @ (-normal[1], normal[0])) < 3 * length + 0.15 * np.abs(offsets @ normal))
    )
    members, pool = np.array([seed]), strokes[like]
    comb = Comb(strokes[members], np.zeros(1), strokes.centre[seed], normal * pitch)
    for _ in range(14):
        along, across = ((pool.centre - comb.origin) @ comb.axes.T).T
        steps = along / comb.pitch
        numbers = np.round(steps)
        # A lens stretches the row a little, so each tick is judged against those found near it.
        found = (comb.ticks.centre - comb.origin) @ comb.axes[0] / comb.pitch - comb.numbers
        error = np.abs(steps - numbers - np.interp(numbers, comb.numbers, _smoothed(found)))
        beyond = np.maximum(comb.numbers[0] - numbers, numbers - comb.numbers[-1]).clip(0)
        # A long row is sure enough of its step to be followed far, and into shadow.
        reach, faint = (len(members) // 2, 0.15) if len(members) > 12 else (REACH - 1, 0.35)
        usual = np.median(comb.ticks.length)
        fits = np.flatnonzero(
            (error < 0.06 + min(0.7 / comb.pitch, 0.2))
            & (beyond <= reach)
            & (np.abs(across) < pool.length / 2 + 0.3 * usual + 0.02 * beyond * comb.pitch)
            & (pool.length > 0.35 * usual)
            & (pool.strength > faint * np.median(comb.ticks.strength))
        )
        numbers, strongest = np.unique(numbers[fits], return_index=True)
        if len(numbers) > 12:
            numbers, strongest = _without_stragglers(numbers, strongest)
        if len(numbers) <= len(members):
            break
        members = like[fits[strongest]]
        comb = _fitted(strokes[members], numbers, comb.axes)
    return comb, members


def _without_stragglers(numbers: np.ndarray, strokes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A long row ends with three ticks in a run. Lone strokes beyond them are skin."""
    runs = np.flatnonzero(numbers[2:] - numbers[:-2] == 2)
    kept = slice(runs[0], runs[-1] + 3) if len(runs) else slice(0)
    return numbers[kept], strokes[kept]


def _smoothed(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.convolve(np.pad(values, 2, "edge"), np.full(5, 0.2), "valid"))


def _fitted(ticks: Strokes, numbers: np.ndarray, axes: np.ndarray) -> Comb:
    """The line through the ticks of the usual length, by medians, which a stray cannot pull."""
    places = ticks.centre @ axes.T
    first, second = np.triu_indices(len(numbers), 1)
    slopes = (places[second] - places[first]) / (numbers[second] - numbers[first])[:, None]
    unlike = np.abs(ticks.length[second] - ticks.length[first])
    step = np.median(slopes[unlike <= np.median(unlike)], axis=0)
    origin = np.median(places - numbers[:, None] * step, axis=0)
    return Comb(ticks, numbers, origin @ axes, step @ axes)
