"""Every two outlines of one image that a study's figures compare."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import combinations
from operator import attrgetter
from typing import NamedTuple

from dermotrace.core.analysis.cached_scores import CachedScores
from dermotrace.core.geometry.consensus import majority
from dermotrace.core.geometry.measurements import Measurements
from dermotrace.core.geometry.metrics import Scores
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Proposed, Styled
from dermotrace.core.study.reference import FinalOutlines, Keyed, Reference
from dermotrace.core.study.repeats import repeat_of

MAJORITY = "the majority of the others"


class Kind(StrEnum):
    """What is compared. A model goes by its hash, and in a reader's style by "hash reader"."""

    READERS = "reader and reader"
    REPEAT = "repeat and first reading"
    MAJORITY = "reader and majority"
    MODEL = "model and reference"
    STYLED = "styled model and reference"
    READER = "reader and reference"
    FINAL = "final and reference"
    PROPOSAL = "model and reader"


class Pair(NamedTuple):
    """Two outlines of one image, with their scores and each one's size.

    Attributes
    ----------
    patient
        A number that the images of one patient share.
    assisted
        A reader had a proposal, a reference or a colleague's outline in view.
    taught
        The model was fine-tuned on this image, so that the pair proves nothing.
    """

    kind: Kind
    image: str
    patient: str
    first: str
    second: str
    scores: Scores
    sizes: tuple[Measurements, Measurements]
    assisted: bool
    taught: bool


class _Side(NamedTuple):
    name: str
    shape: Keyed
    assisted: bool = False
    taught: bool = False


class ImagePairs:
    """The pairs of one image, from every reader's work and, by its hash, each model's proposal."""

    def __init__(
        self,
        cached: CachedScores,
        name: str,
        patient: str,
        works: Sequence[Work],
        proposals: Mapping[str, Keyed],
    ) -> None:
        self._cached, self._name, self._patient = cached, name, patient
        self._works = sorted(works, key=attrgetter("journal.reader"))
        self._readings = {work: side for work in self._works if (side := _reading(work))}
        self._models = [
            _Side(model, shape, taught=self._was_taught(model))
            for model, shape in proposals.items()
        ]

    def between_readers(self) -> Iterator[Pair]:
        sides = list(self._readings.values())
        for one, other in combinations(sides, 2):
            yield self._pair(Kind.READERS, one, other)
        for side in sides:
            repeat = self._cached.study.work(repeat_of(self._name), side.name)
            if repeat and (again := _reading(repeat)):
                yield self._pair(Kind.REPEAT, again, side)
            if len(sides) > 2:
                others = [other for other in sides if other is not side]
                shape = Keyed.combined([self._cached.shared(o.shape) for o in others], majority)
                assisted = any(other.assisted for other in others)
                yield self._pair(Kind.MAJORITY, side, _Side(MAJORITY, shape, assisted))

    def against(self, reference: Reference, truth: Keyed) -> Iterator[Pair]:
        """Each model, each reader and the final outline, unless that is the reference itself."""
        second = _Side(reference.label, truth)
        for model in self._models:
            yield self._pair(Kind.MODEL, model, second)
        for work, side in self._readings.items():
            if isinstance(work.plain_proposal, Styled) and (seen := seen_proposal(work)):
                name, shape = f"{seen.model} {side.name}", Keyed.stored(work, seen)
                styled = _Side(name, shape, taught=self._was_taught(seen.model))
                yield self._pair(Kind.STYLED, styled, second)
            if side.name != reference.label:
                yield self._pair(Kind.READER, side, second)
        is_judged = any(work.has_judged for work in self._works)
        may_be_final = is_judged and not isinstance(reference, FinalOutlines)
        if may_be_final and (settled := FinalOutlines(self._cached.study).of(self._name)):
            yield self._pair(Kind.FINAL, _Side("Final outlines", settled, assisted=True), second)

    def against_proposals(self) -> Iterator[Pair]:
        """With no reference: what each reader corrected, or every model if they drew unaided."""
        for work, side in self._readings.items():
            if side.assisted and (seen := seen_proposal(work)):
                yield self._pair(Kind.PROPOSAL, _Side(seen.model, Keyed.stored(work, seen)), side)
            else:
                yield from (self._pair(Kind.PROPOSAL, m, side) for m in self._models)

    def _was_taught(self, model: str) -> bool:
        return any(work.has_taught(model) for work in self._works)

    def _pair(self, kind: Kind, one: _Side, other: _Side) -> Pair:
        cached = self._cached
        return Pair(
            kind,
            self._name,
            self._patient,
            one.name,
            other.name,
            cached.scores(one.shape, other.shape),
            (cached.size(one.shape), cached.size(other.shape)),
            one.assisted or other.assisted,
            one.taught,
        )


def seen_proposal(work: Work) -> Proposed | None:
    """The proposal that the reader drew from. One is also stored for those who drew without it."""
    revision = work.reading or work.latest
    return work.last(Proposed) if revision and revision.saw_proposal else None


def _reading(work: Work) -> _Side | None:
    if not (revision := work.reading):
        return None
    return _Side(
        work.journal.reader, Keyed.stored(work, revision), not work.is_independent(revision)
    )
