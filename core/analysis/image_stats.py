"""Each image's figures, worked out once and then kept in the study's index."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

from dermotrace.core.errors import UserError
from dermotrace.core.geometry.consensus import majority
from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.metrics import Scores, compare_outlines
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.picture import Spacing
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.reference import Keyed, Reference
from dermotrace.core.study.study import Study

MAJORITY = "the majority of the others"


@dataclass
class ImageFigures:
    """`taught` says that `model` was fine-tuned on this image, so that its score proves nothing.

    `agreement` is by pair of readers, each with whether all its outlines were independent.
    """

    name: str
    state: State
    confidence: float | None = None
    model: str = ""
    taught: bool = False
    independent: bool = False
    unchanged: bool = False
    gestures: int = 0
    seconds: float = 0.0
    scale: str = ""
    outline_size: Measurements | None = None
    proposal_size: Measurements | None = None
    reference_size: Measurements | None = None
    model_scores: Scores | None = None
    reader_scores: Scores | None = None
    correction: Scores | None = None
    agreement: dict[tuple[str, str], tuple[Scores, float, bool]] = field(default_factory=dict)
    problem: str = ""

    @property
    def scores(self) -> Scores | None:
        """Those that say most about the image as it stands."""
        return self.reader_scores or self.model_scores or self.correction


class Figures:
    """For one reader against one reference. `model` is the hash of the model for new images."""

    def __init__(self, study: Study, reference: Reference | None, model: str) -> None:
        self.study, self.reference, self.model = study, reference, model

    def of_all(self, names: Iterable[str], progress: Progress = quietly) -> list[ImageFigures]:
        names, rows = list(names), []
        try:
            for done, name in enumerate(names):
                progress(done, len(names))
                rows.append(self.of(name))
        finally:
            self.study.index.flush()
        return rows

    def of(self, name: str) -> ImageFigures:
        row = ImageFigures(name, self.study.state(name))
        if row.state != State.EXCLUDED:
            try:
                self._fill(row)
            except UserError as error:
                row.problem = str(error)
        return row

    def proposal(self, name: str) -> tuple[Keyed | None, str]:
        """The proposal that the reader worked from, or else the present one, and its model."""
        if (record := proposal_cache.stored(self.study, name)) and (work := self.study.work(name)):
            return Keyed.stored(work, record), record.model
        if proposal_cache.confidence(self.study, name, self.model) is None:
            return None, ""

        def load() -> Outline:
            if not (proposal := proposal_cache.cached(self.study, name, self.model)):
                raise UserError(f"{name} needs outlining again: its proposal has left the cache.")
            return proposal.outline

        return Keyed(f"{self.model} {self.study.file_key(name)}", load), self.model

    def outline(self, name: str) -> Keyed | None:
        work = self.study.work(name)
        started = work and work.latest and work.latest.draft
        return Keyed.stored(work, work.latest) if work and work.latest and started else None

    def scores(
        self, ours: Keyed | None, theirs: Keyed | None, spacing: Spacing | None
    ) -> Scores | None:
        if not ours or not theirs:
            return None
        key = f"{ours.key} {theirs.key} {spacing}"

        def find() -> list[object]:
            return list(compare_outlines(ours.outline, theirs.outline, spacing).as_dict().values())

        return Scores(*self.study.index.remember("scores", key, find))  # type: ignore[arg-type]

    def size(self, shape: Keyed, spacing: Spacing | None) -> Measurements:
        def find() -> list[object]:
            return list(measure(shape.outline, spacing).as_dict().values())

        return Measurements(*self.study.index.remember("sizes", f"{shape.key} {spacing}", find))  # type: ignore[arg-type]

    def _fill(self, row: ImageFigures) -> None:
        study, name = self.study, row.name
        (proposal, row.model), outline = self.proposal(name), self.outline(name)
        works = study.works_on(name)
        if not (proposal or works):
            return
        spacing, row.scale = study.scale(name)
        row.confidence = proposal_cache.confidence(study, name, self.model)
        row.taught = any(work.has_taught(row.model) for work in works)
        if (work := study.work(name)) and work.latest and outline:
            history = work.all(Revision)
            row.independent = work.is_independent(work.latest)
            row.unchanged = work.is_unchanged(work.latest)
            row.gestures = sum(revision.gesture for revision in history)
            row.seconds = sum(revision.seconds for revision in history)
        row.outline_size = self.size(outline, spacing) if outline else None
        row.proposal_size = self.size(proposal, spacing) if proposal else None
        if len(works) > 1:
            self._agree(row, spacing)
        if reference := self.reference.of(name) if self.reference else None:
            row.reference_size = self.size(reference, spacing)
            row.model_scores = self.scores(proposal, reference, spacing)
            row.reader_scores = self.scores(outline, reference, spacing)
        else:
            row.correction = self.scores(proposal, outline, spacing)

    def _agree(self, row: ImageFigures, spacing: Spacing | None) -> None:
        counted = {
            work.journal.reader: (Keyed.stored(work, revision), work.is_independent(revision))
            for work in self.study.works_on(row.name)
            if (revision := work.counted)
        }

        def enter(pair: tuple[str, str], theirs: Keyed, independent: bool) -> None:
            if scores := self.scores(counted[pair[0]][0], theirs, spacing):
                row.agreement[pair] = scores, self.size(theirs, spacing).longest, independent

        for a, b in combinations(sorted(counted), 2):
            enter((a, b), counted[b][0], counted[a][1] and counted[b][1])
        for reader in sorted(counted) if len(counted) > 2 else ():
            others = [shape for other, (shape, _) in counted.items() if other != reader]
            enter((reader, MAJORITY), _majority(others), all(own for _, own in counted.values()))


def _majority(shapes: list[Keyed]) -> Keyed:
    key = "+".join(sorted(shape.key for shape in shapes))
    return Keyed(key, lambda: majority([shape.outline for shape in shapes]))
