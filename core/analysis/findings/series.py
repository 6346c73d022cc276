"""A study's pairs of outlines, gathered into the comparisons that its tables have a row for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.intervals import Estimate, mean_of
from dermotrace.core.analysis.pairs import Kind, Pair

AGAINST_REFERENCE = (Kind.MODEL, Kind.STYLED, Kind.READER, Kind.FINAL)
OF_MODELS = (Kind.MODEL, Kind.STYLED, Kind.PROPOSAL)


@dataclass(frozen=True)
class Series:
    """The same two sources on many images. `first` and `second` are names for people to read."""

    kind: Kind
    first: str
    second: str
    assisted: bool
    pairs: list[Pair]

    @property
    def title(self) -> str:
        """The short title, which leaves out the reference."""
        if self.kind in AGAINST_REFERENCE:
            return self.first + ", assisted" * self.assisted
        return self.full_title

    @property
    def full_title(self) -> str:
        if self.kind == Kind.REPEAT:
            words = f"{self.first}'s repeat and first reading"
        else:
            words = f"{self.first} {'against' if self.kind in AGAINST_REFERENCE else 'and'} "
            words += self.second
        return words + ", assisted" * self.assisted

    @cached_property
    def dice(self) -> Estimate:
        return mean_dice(self.pairs)


def series_of(rows: Sequence[ImageStats], names: Mapping[str, str]) -> list[Series]:
    """Group the rows' pairs, in the order of `Kind`. `names` are from `model_names`.

    A model's pairs on the images that it was fine-tuned on are left out.
    """
    gathered = defaultdict(list)
    for pair in (pair for row in rows for pair in row.pairs if not pair.taught):
        gathered[pair.kind, first_name(pair, names), pair.second, pair.assisted].append(pair)
    order = sorted(gathered, key=lambda key: (list(Kind).index(key[0]), key[3], key[1:]))
    return [Series(*key, gathered[key]) for key in order]


def model_names(rows: Sequence[ImageStats], known: Mapping[str, str]) -> dict[str, str]:
    """By hash, a name of its own for each model in the rows. `known` are the library's."""
    hashes = {each.model for row in rows for each in (row, *row.colleagues)}
    hashes |= {p.first.split()[0] for row in rows for p in row.pairs if p.kind in OF_MODELS}
    names: dict[str, str] = {}
    for number, digest in enumerate(sorted(hashes - {""}), 1):
        name = known.get(digest)
        names[digest] = name if name and name not in names.values() else f"model {number}"
    return names


def first_name(pair: Pair, names: Mapping[str, str]) -> str:
    if pair.kind not in OF_MODELS:
        return pair.first
    model, _, reader = pair.first.partition(" ")
    return f"{names[model]} in {reader}'s style" if reader else names[model]


def of_kind(series: Iterable[Series], *kinds: Kind) -> list[Series]:
    return [one for one in series if one.kind in kinds]


def unassisted(series: Sequence[Series]) -> list[Series]:
    """Those that were drawn independently, or all if there are none such."""
    return [one for one in series if not one.assisted] or list(series)


def patients_in(pairs: Sequence[Pair]) -> list[str]:
    return [pair.patient for pair in pairs]


def mean_over(pairs: Sequence[Pair], values: Iterable[float | None]) -> Estimate | None:
    """Of a value for each pair, with an interval that resamples their patients."""
    return mean_of(values, patients_in(pairs))


def mean_dice(pairs: Sequence[Pair]) -> Estimate:
    mean = mean_over(pairs, (pair.scores.dice for pair in pairs))
    assert mean
    return mean


def distances(pairs: Sequence[Pair], unit: str) -> tuple[list[Pair], list[float | None]]:
    """The pairs that are measured in this unit, and their ASSD."""
    own = [pair for pair in pairs if pair.scores.unit == unit]
    return own, [pair.scores.assd for pair in own]


def units_of(series: Iterable[Series]) -> list[str]:
    return sorted({pair.scores.unit for one in series for pair in one.pairs})
