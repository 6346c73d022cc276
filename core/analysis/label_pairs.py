"""Comparing the labels of one image: between readers, and between a reader and the reference."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from dermotrace.core.geometry.overlap import dice_of
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Label, Revision
from dermotrace.core.study.labels import labels_of
from dermotrace.core.study.reference import Keyed, Reference, counted_label
from dermotrace.core.study.study import Study


@dataclass(frozen=True)
class LabelPair:
    """Two opinions on one label in one image. `first` and `second` say whether each found it."""

    image: str
    label: Label
    names: tuple[str, str]
    independent: bool
    first: bool
    second: bool
    dice: float


def label_pairs(
    study: Study, reference: Reference | None, name: str, works: list[Work]
) -> Iterator[LabelPair]:
    """For the labels that are not hidden, among those who have looked for them and accepted."""
    if not any(revision.labels for work in works for revision in work.all(Revision)):
        return
    works = sorted(works, key=lambda work: work.journal.reader)
    for label in (label for label in labels_of(study) if not label.hidden):
        opinions = {
            work.journal.reader: (Keyed.of_label(work, last, label), _is_own(work, last, label))
            for work in works
            if (last := counted_label(work, label))
        }
        if reference and opinions and reference.label not in opinions:
            opinions[reference.label] = reference.label_of(name, label), True
        for names in combinations(opinions, 2):
            (ours, alone), (theirs, apart) = (opinions[who] for who in names)
            if ours and theirs:
                yield LabelPair(
                    name, label, names, alone and apart, *_compared(study, ours, theirs)
                )


def _compared(study: Study, ours: Keyed, theirs: Keyed) -> tuple[bool, bool, float]:
    def find() -> list[float]:
        one, other = ours.outline, theirs.outline
        return [not one.is_empty, not other.is_empty, dice_of(one, other)]

    first, second, dice = study.index.remember("labels", f"{ours.key} {theirs.key}", find)
    return bool(first), bool(second), dice


def _is_own(work: Work, revision: Revision, label: Label) -> bool:
    """Whether it was drawn before the reader had seen a reference or a colleague's outlines."""
    marking = label.key, dict(revision.labels)[label.key]
    made = next(other for other in work.all(Revision) if marking in other.labels)
    return not made.saw_reference
