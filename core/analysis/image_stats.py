"""Each image's scores and sizes, for every reader and model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from dermotrace.core.analysis import label_pairs
from dermotrace.core.analysis.cached_scores import CachedScores
from dermotrace.core.analysis.pairs import Pair, Pairing, seen_proposal
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.measurements import Measurements
from dermotrace.core.geometry.metrics import Scores
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.picture import Spacing
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Proposed, State, Styled
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.proposal_cache import Proposer
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import Keyed
from dermotrace.core.study.team.patients import patients_of
from dermotrace.core.study.team.progress import is_left_out

Shape = TypeVar("Shape")
GetSegmenter = Callable[[], Proposer]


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
    """One reader's row for one image. It is of their `Work.reading`, or else their latest outline.

    Attributes
    ----------
    hidden
        Blind reading hides its scores, so the row has only its name and state.
    left_out
        The image is excluded from the study's figures.
    counted
        The outline is a reading, and so is in the study's figures.
    taught
        `model` was fine-tuned on this image, so that its score proves nothing.
    colour_help
        A tool that follows the picture's colours placed some of the border.
    model_scores
        Those of the model's own proposal, as is `proposal_size`.
    styled_scores
        Those of the proposal that the reader saw, if their style had moved it.
    scores
        Those that say most about the image as it stands now.
    colleagues, pairs, labels
        The other readers' rows, and all that is compared. Only the session's reader's row has them.
    """

    name: str
    reader: str
    state: State
    hidden: bool = False
    left_out: bool = False
    counted: bool = False
    patient: str = ""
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
    model_scores: Scores | None = None
    styled_scores: Scores | None = None
    reader_scores: Scores | None = None
    correction: Scores | None = None
    scores: Scores | None = None
    colleagues: list["ImageStats"] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    labels: list[label_pairs.Pair] = field(default_factory=list)
    problem: str = ""


class Scorer(CachedScores):
    """Scores a study's images as one reader may see them, with the session's reference and model.

    `get_segmenter` is called only if an image needs outlining: one whose proposal has left the
    cache, or one in `outline` that has none. That is done as the image's turn comes, so no
    result depends on what the cache holds. The `rivals` are other models, to be scored beside it.
    """

    def __init__(
        self,
        session: ReadingSession,
        get_segmenter: GetSegmenter | None = None,
        outline: Iterable[str] = (),
        rivals: Iterable[Proposer] = (),
    ) -> None:
        super().__init__(session.study)
        self.session, self.reference, self.model = session, session.reference, session.model
        self._get_segmenter, self._outline, self._rivals = get_segmenter, set(outline), list(rivals)

    @cached_property
    def patients(self) -> dict[str, str]:
        return patients_of(self.study)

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
        study, session = self.study, self.session
        row = ImageStats(name, study.reader, study.state(name))
        row.hidden = session.hides(name) or session.hides_proposal(name)
        if row.hidden:
            return row
        works = [w for w in study.works_on(name) if w.latest and w is not study.work(name)]
        row.colleagues = [ImageStats(name, work.journal.reader, work.state) for work in works]
        left_out, patient = is_left_out(study, name), self.patients.get(name, name)
        for each in (row, *row.colleagues):
            each.left_out, each.patient = left_out, patient
        try:
            if not left_out:
                self._fill(row)
        except UserError as error:
            row.problem = str(error)
        return row

    def proposal(self, name: str, reader: str | None = None) -> tuple[Keyed | None, str]:
        """The proposal that a reader worked from, or else the present one, and its model."""
        work = self.study.work(name, reader)
        if work and work.state != State.NEW and (record := work.last(Proposed)):
            return Keyed.stored(work, record), record.model
        if stored := self._stored(name).get(self.model):
            return stored, self.model
        if proposal_cache.fresh_confidence(self.study, name, self.model) is None:
            if not (self._get_segmenter and name in self._outline):
                return None, ""
            proposal_cache.propose(self.study, name, self._get_segmenter())
        return self._fresh(name, self.model, self._get_segmenter), self.model

    def plain_proposal(self, name: str, model: str) -> Keyed | None:
        """The model's own proposal, before any reader's style."""
        if stored := self._stored(name).get(model):
            return stored
        rival = next((rival for rival in self._rivals if rival.hash == model), None)
        return self._of_rival(name, rival) if rival else self.proposal(name)[0]

    def outline(self, name: str, reader: str | None = None) -> Keyed | None:
        """A reader's reading, or else their latest outline."""
        work = self.study.work(name, reader)
        if not work or work.state == State.EXCLUDED:
            return None
        revision = work.reading or work.latest
        return Keyed.stored(work, revision) if revision and revision.draft else None

    def _stored(self, name: str) -> dict[str, Keyed]:
        """By model, the proposals that are kept with the readers' work, before any style."""
        return {
            seen.model: Keyed.stored(work, plain)
            for work in self.study.works_on(name)
            if work.state != State.NEW
            and (seen := work.last(Proposed))
            and (plain := work.plain_proposal)
        }

    def _fresh(self, name: str, model: str, get_segmenter: GetSegmenter | None) -> Keyed:
        def load() -> Outline:
            if proposal := proposal_cache.cached(self.study, name, model):
                return proposal.outline
            if not get_segmenter:
                raise UserError(f"{name} needs outlining again: its proposal has left the cache.")
            return proposal_cache.propose(self.study, name, get_segmenter()).outline

        return Keyed(f"{model} {self.study.file_key(name)}", load)

    def _of_rival(self, name: str, rival: Proposer) -> Keyed:
        return self._fresh(name, rival.hash, lambda: rival)

    def _fill(self, row: ImageStats) -> None:
        study, name, readers = self.study, row.name, [row, *row.colleagues]
        seen = [self.proposal(name, each.reader) for each in readers]
        if not (seen[0][0] or study.works_on(name) or self._rivals):
            return
        spacing, scale = study.scale(name)
        truth = self.reference.of(name) if self.reference else None
        for each, (proposal, model) in zip(readers, seen, strict=True):
            each.scale, each.model = scale, model
            self._fill_reader(each, proposal, truth, spacing)
        proposals = {rival.hash: self._of_rival(name, rival) for rival in self._rivals}
        proposals |= {model: shape for shape, model in seen if shape} | self._stored(name)
        pairing = Pairing(self, name, row.patient, spacing, proposals)
        row.pairs = list(pairing.between_readers())
        if self.reference and truth:
            row.pairs += pairing.against(self.reference, truth)
        elif not self.reference:
            row.pairs += pairing.against_proposals()
        row.labels = list(label_pairs.label_pairs(study, self.reference, name))

    def _fill_reader(
        self, row: ImageStats, proposal: Keyed | None, truth: Keyed | None, spacing: Spacing | None
    ) -> None:
        def score(ours: Keyed, theirs: Keyed) -> Scores | None:
            return self.scores(ours, theirs, spacing)

        study, name = self.study, row.name
        work, outline = study.work(name, row.reader), self.outline(name, row.reader)
        stored = work.last(Proposed) if work and work.state != State.NEW else None
        fresh = None if stored else proposal_cache.fresh_confidence(study, name, self.model)
        row.confidence = stored.confidence if stored else fresh
        row.taught = any(other.has_taught(row.model) for other in study.works_on(name))
        row.proposal_size = self.size(proposal, spacing) if proposal else None
        row.model_scores, row.reader_scores, row.correction = now = compare_all(
            proposal, outline, truth, score
        )
        if work and work.latest and outline:
            revision, history = work.reading or work.latest, work.revisions_of()
            row.counted, row.outline_size = bool(work.reading), self.size(outline, spacing)
            row.independent = work.is_independent(revision)
            row.colour_help = work.had_colour_help(revision)
            row.unchanged = work.is_unchanged(revision)
            row.gestures = sum(step.gesture for step in history)
            row.seconds = sum(step.seconds for step in history)
            if work.latest.draft not in ("", revision.draft):
                now = compare_all(proposal, Keyed.stored(work, work.latest), truth, score)
        row.scores = now.reader or now.model or now.correction
        if work and stored and isinstance(plain := work.plain_proposal, Styled):
            own = Keyed.stored(work, plain)
            row.styled_scores = row.model_scores if seen_proposal(work) else None
            row.proposal_size = self.size(own, spacing)
            row.model_scores = self.scores(own, truth, spacing)
