"""Scores and sizes, worked out once and then kept in the study's index."""

from dermotrace.core.geometry.lesions import Cell, size_columns
from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.metrics import Scores, compare_outlines
from dermotrace.core.picture import Spacing
from dermotrace.core.study.reference import Keyed
from dermotrace.core.study.study import Study


class CachedScores:
    """An outline is loaded only if a figure that is asked for is not known yet."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._scores: dict[str, Scores] = {}
        self._sizes: dict[str, Measurements] = {}

    def scores(
        self, ours: Keyed | None, theirs: Keyed | None, spacing: Spacing | None
    ) -> Scores | None:
        if not ours or not theirs:
            return None
        key = f"{ours.key} {theirs.key} {spacing}"
        if known := self._scores.get(key):
            return known

        def find() -> list[object]:
            return list(compare_outlines(ours.outline, theirs.outline, spacing).as_dict().values())

        self._scores[key] = Scores(*self.study.index.remember("scores", key, find))  # type: ignore[arg-type]
        return self._scores[key]

    def size(self, shape: Keyed, spacing: Spacing | None) -> Measurements:
        key = f"{shape.key} {spacing}"
        if known := self._sizes.get(key):
            return known

        def find() -> list[object]:
            return list(measure(shape.outline, spacing).as_dict().values())

        self._sizes[key] = Measurements(*self.study.index.remember("sizes", key, find))  # type: ignore[arg-type]
        return self._sizes[key]

    def size_columns(self, shape: Keyed, spacing: Spacing | None) -> dict[str, Cell]:
        """For a table, with each separate lesion's."""

        def find() -> list[tuple[str, Cell]]:
            return list(size_columns(shape.outline, spacing).items())

        return dict(self.study.index.remember("columns", f"{shape.key} {spacing}", find))
