"""Scores and sizes, worked out once and then kept in the study's index."""

from dermotrace.core.geometry.lesions import Cell, size_columns
from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.metrics import Comparable, Scores
from dermotrace.core.picture import Spacing
from dermotrace.core.study.reference import Keyed
from dermotrace.core.study.study import Study


class CachedScores:
    """The scores and sizes of one image's outlines, at its scale.

    An outline is loaded only if a figure that is asked for is not in the index yet, and only once.
    """

    def __init__(self, study: Study, spacing: Spacing | None) -> None:
        self.study, self.spacing = study, spacing
        self._scores: dict[tuple[str, str], Scores] = {}
        self._sizes: dict[str, Measurements] = {}
        self._shapes: dict[str, Keyed] = {}
        self._comparables: dict[str, Comparable] = {}

    @property
    def had_cache_miss(self) -> bool:
        """Whether any score had to be worked out."""
        return bool(self._comparables)

    def shared(self, shape: Keyed) -> Keyed:
        """One object for all shapes with this key, so that their outline is loaded only once."""
        return self._shapes.setdefault(shape.key, shape)

    def scores(self, ours: Keyed, theirs: Keyed) -> Scores:
        def find() -> list[object]:
            return list(self._comparable(ours).against(self._comparable(theirs)).as_dict().values())

        if not (scores := self._scores.get((ours.key, theirs.key))):
            key = f"{ours.key} {theirs.key} {self.spacing}"
            scores = Scores(*self.study.index.remember("scores", key, find))  # type: ignore[arg-type]
            self._scores[ours.key, theirs.key] = scores
        return scores

    def size(self, shape: Keyed) -> Measurements:
        def find() -> list[object]:
            return list(measure(self.shared(shape).outline, self.spacing).as_dict().values())

        if not (size := self._sizes.get(shape.key)):
            key = f"{shape.key} {self.spacing}"
            size = Measurements(*self.study.index.remember("sizes", key, find))  # type: ignore[arg-type]
            self._sizes[shape.key] = size
        return size

    def size_columns(self, shape: Keyed) -> dict[str, Cell]:
        """The outline's sizes as a table's cells, with those of each separate lesion."""

        def find() -> list[tuple[str, Cell]]:
            outline = self.shared(shape).outline
            return list(size_columns(outline, self.spacing, self.size(shape)).items())

        return dict(self.study.index.remember("columns", f"{shape.key} {self.spacing}", find))

    def _comparable(self, shape: Keyed) -> Comparable:
        if shape.key not in self._comparables:
            self._comparables[shape.key] = Comparable(self.shared(shape).outline, self.spacing)
        return self._comparables[shape.key]
