"""Each image's scores and sizes, worked out once and then kept in the study's index."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple, TypeVar

from dermotrace.core.analysis.label_pairs import Pair, label_pairs
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.consensus import majority
from dermotrace.core.geometry.lesions import Cell, size_columns
from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.metrics import Scores, compare_outlines
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.picture import Spacing
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import State, Styled
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.proposal_cache import Proposer
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import Keyed

MAJORITY = "the majority of the others"
Shape = TypeVar("Shape")


class Comparison(NamedTuple):
    """The proposal and the reader against the reference; with none, the one against the other."""

    model: Scores | None = None
    reader: Scores | None = None
    correction: Scores | None = None


def compare_all(
    proposal: Shape | None,
    outline: Shape | None,
    reference: Shape | None,
    score: Callable[[Shape, Shape], Scores | None],
) -> Comparison:
    """The scores of one image, for the panel beside it and for the study's statistics."""
    if reference:
        return Comparison(*(score(s, reference) if s else None for s in (proposal, outline)))
    return Comparison(correction=score(proposal, outline) if proposal and outline else None)


@dataclass
class ImageStats:
    """One image's row in the study's statistics.

    Attributes
    ----------
    hidden
        Blind reading hides its scores, so the row has only its name and state.
    taught
        `model` was fine-tuned on this image, so that its score proves nothing.
    colour_help
        A tool that follows the picture's colours placed some of the border.
    model_scores
        Those of the model's own proposal, as is `proposal_size`.
    styled_scores
        Those of the proposal that the reader saw, if their style had moved it.
    agreement
        By pair of readers: their scores, the second's longest diameter, and whether
        all their outlines were independent.
    """

    name: str
    state: State
    hidden: bool = False
    confidence: float | None = None
    model: str = ""
    taught: bool = False
    independent: bool = False
    colour_help: bool = False
    unchanged: bool = False
    gestures: int = 0
    seconds: float = 0.0
    scale: str = ""
    outline_size: Measurements | None = None
    proposal_size: Measurements | None = None
    reference_size: Measurements | None = None
    model_scores: Scores | None = None
    styled_scores: Scores | None = None
    reader_scores: Scores | None = None
    correction: Scores | None = None
    agreement: dict[tuple[str, str], tuple[Scores, float, bool]] = field(default_factory=dict)
    labels: list[Pair] = field(default_factory=list)
    problem: str = ""

    @property
    def scores(self) -> Scores | None:
        """Those that say most about the image as it stands."""
        return self.reader_scores or self.model_scores or self.correction


class Scorer:
    """Scores a study's images for one reader, with the session's present reference and model.

    `get_segmenter` is called only if an image needs outlining: one whose proposal has left the
    cache, or one in `outline` that has none. That is done as the image's turn comes, so no
    result depends on what the cache holds.
    """

    def __init__(
        self,
        session: ReadingSession,
        get_segmenter: Callable[[], Proposer] | None = None,
        outline: Iterable[str] = (),
    ) -> None:
        self.session, self.study = session, session.study
        self.reference, self.model = session.reference, session.model
        self._get_segmenter, self._outline = get_segmenter, set(outline)

    def of_all(self, names: Iterable[str], progress: Progress = quietly) -> list[ImageStats]:
        names, rows = list(names), []
        try:
            for done, name in enumerate(names):
                progress(done, len(names))
                rows.append(self.of(name))
        finally:
            self.study.index.flush()
        return rows

    def of(self, name: str) -> ImageStats:
        row = ImageStats(name, self.study.state(name), self.session.hides(name))
        if row.state != State.EXCLUDED and not row.hidden:
            try:
                self._fill(row)
            except UserError as error:
                row.problem = str(error)
        return row

    def proposal(self, name: str) -> tuple[Keyed | None, str]:
        """The proposal that the reader worked from, or else the present one, and its model."""
        if (record := proposal_cache.stored(self.study, name)) and (work := self.study.work(name)):
            return Keyed.stored(work, record), record.model

        def load() -> Outline:
            if proposal := proposal_cache.cached(self.study, name, self.model):
                return proposal.outline
            if not self._get_segmenter:
                raise UserError(f"{name} needs outlining again: its proposal has left the cache.")
            return proposal_cache.propose(self.study, name, self._get_segmenter()).outline

        proposal = Keyed(f"{self.model} {self.study.file_key(name)}", load)
        if proposal_cache.confidence(self.study, name, self.model) is None:
            if not (self._get_segmenter and name in self._outline):
                return None, ""
            _ = proposal.outline
        return proposal, self.model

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

    def size_columns(self, shape: Keyed, spacing: Spacing | None) -> dict[str, Cell]:
        """For a table, with each separate lesion's."""

        def find() -> list[tuple[str, Cell]]:
            return list(size_columns(shape.outline, spacing).items())

        return dict(self.study.index.remember("columns", f"{shape.key} {spacing}", find))

    def _fill(self, row: ImageStats) -> None:
        study, name = self.study, row.name
        (proposal, row.model), outline = self.proposal(name), self.outline(name)
        works = study.works_on(name)
        if not (proposal or works):
            return
        spacing, row.scale = study.scale(name)
        row.confidence = proposal_cache.confidence(study, name, self.model)
        row.taught = any(work.has_taught(row.model) for work in works)
        if (work := study.work(name)) and work.latest and outline:
            history = work.revisions_of()
            row.independent = work.is_independent(work.latest)
            row.colour_help = work.had_colour_help(work.latest)
            row.unchanged = work.is_unchanged(work.latest)
            row.gestures = sum(revision.gesture for revision in history)
            row.seconds = sum(revision.seconds for revision in history)
        row.outline_size = self.size(outline, spacing) if outline else None
        row.proposal_size = self.size(proposal, spacing) if proposal else None
        if len(works) > 1:
            self._agree(row, spacing)
        reference = self.reference.of(name) if self.reference else None
        row.reference_size = self.size(reference, spacing) if reference else None
        row.model_scores, row.reader_scores, row.correction = compare_all(
            proposal, outline, reference, lambda a, b: self.scores(a, b, spacing)
        )
        plain = work.plain_proposal if work and work.state != State.NEW else None
        if work and isinstance(plain, Styled):
            own = Keyed.stored(work, plain)
            row.styled_scores, row.proposal_size = row.model_scores, self.size(own, spacing)
            row.model_scores = self.scores(own, reference, spacing)
        row.labels = list(label_pairs(study, self.reference, name))

    def _agree(self, row: ImageStats, spacing: Spacing | None) -> None:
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
