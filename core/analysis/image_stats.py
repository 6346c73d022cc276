"""Each image's scores and sizes, for every reader and model."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from dermotrace.core.analysis.cached_scores import CachedScores
from dermotrace.core.analysis.label_pairs import LabelPair, label_pairs
from dermotrace.core.analysis.pairs import ImagePairs, Pair, seen_proposal
from dermotrace.core.batch import each
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.measurements import Measurements
from dermotrace.core.geometry.metrics import Scores
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Proposed, Revision, State, Styled
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.proposal_cache import Proposer
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import Keyed
from dermotrace.core.study.team.patients import patients_of
from dermotrace.core.study.team.progress import is_left_out

Shape = TypeVar("Shape")
GetSegmenter = Callable[[], Proposer]
THREADED_RUN = 500
"""How many images are scored in threads after a cache miss. Cached ones are quicker in one."""


class Comparison(NamedTuple):
    """`model` and `reader` are against the reference. With none, `correction` compares the two."""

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
        return Comparison(
            score(proposal, reference) if proposal else None,
            score(outline, reference) if outline else None,
        )
    return Comparison(correction=score(proposal, outline) if proposal and outline else None)


@dataclass(slots=True)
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
        For sorting: the latest outline's against the reference, or else the proposal's, or else
        the correction.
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
    colleagues: Sequence["ImageStats"] = ()
    pairs: Sequence[Pair] = ()
    labels: Sequence[LabelPair] = ()
    problem: str = ""


class Scorer:
    """Scores a study's images as one reader may see them.

    Parameters
    ----------
    session
        Gives the reader, the reference and the model.
    get_segmenter
        Called only if an image needs outlining: one whose proposal has left the cache, or one in
        `outline` that has none. That is done as its turn comes, so no result depends on the cache.
    outline
        The images to outline, if they have no proposal yet.
    rivals
        Other models, to be scored beside the session's.
    """

    def __init__(
        self,
        session: ReadingSession,
        get_segmenter: GetSegmenter | None = None,
        outline: Iterable[str] = (),
        rivals: Iterable[Proposer] = (),
    ) -> None:
        self.session, self.study = session, session.study
        self.reference, self.model = session.reference, session.model
        self._get_segmenter, self._outline, self._rivals = get_segmenter, set(outline), list(rivals)
        self._loading = threading.Lock()
        self._had_cache_miss = False

    @cached_property
    def patients(self) -> dict[str, str]:
        return patients_of(self.study)

    def of_all(
        self, names: Iterable[str], progress: Progress = quietly, threads: int = 1
    ) -> list[ImageStats]:
        """A row for each image. Those that are not in the index yet are shared among `threads`."""
        names, rows = list(names), list[ImageStats]()
        try:
            while len(rows) < len(names):
                progress(len(rows), len(names))
                self._had_cache_miss = False
                rows.append(self.of(names[len(rows)]))
                if self._had_cache_miss and threads > 1:
                    run = names[len(rows) : len(rows) + THREADED_RUN]
                    for _, row in each(run, self.of, [], threads=threads):
                        progress(len(rows), len(names))
                        rows.append(row)
        finally:
            self.study.index.flush()
        return rows

    def of(self, name: str) -> ImageStats:
        """One image's row. Why it could not be scored, if so, is in its `problem`."""
        study, session = self.study, self.session
        own = study.work(name)
        row = ImageStats(name, study.reader, own.state if own else State.NEW)
        row.hidden = session.hides(name) or session.hides_proposal(name)
        if row.hidden:
            return row
        works = study.works_on(name)
        others = [work for work in works if work is not own and work.latest]
        row.left_out, row.patient = is_left_out(works), self.patients.get(name, name)
        row.colleagues = tuple(
            ImageStats(name, w.journal.reader, w.state, left_out=row.left_out, patient=row.patient)
            for w in others
        )
        try:
            if not row.left_out:
                self._fill(row, [own, *others], works)
        except UserError as error:
            row.problem = str(error)
        return row

    def proposal(self, name: str, reader: str | None = None) -> tuple[Keyed | None, str]:
        """The proposal that a reader worked from, or else the present one, and its model."""
        return self._proposal_of(name, self.study.work(name, reader))

    def plain_proposal(self, name: str, model: str) -> Keyed | None:
        """The model's own proposal, before any reader's style."""
        if stored := _stored(self.study.works_on(name)).get(model):
            return stored
        rival = next((rival for rival in self._rivals if rival.hash == model), None)
        return self._of_rival(name, rival) if rival else self.proposal(name)[0]

    def outline(self, name: str, reader: str | None = None) -> Keyed | None:
        """A reader's reading, or else their latest outline."""
        work = self.study.work(name, reader)
        revision = _scored_revision(work) if work else None
        return Keyed.stored(work, revision) if work and revision else None

    def _proposal_of(self, name: str, work: Work | None) -> tuple[Keyed | None, str]:
        if work and (record := _worked_from(work)):
            return Keyed.stored(work, record), record.model
        if stored := _stored(self.study.works_on(name)).get(self.model):
            return stored, self.model
        if proposal_cache.fresh_confidence(self.study, name, self.model) is not None:
            return self._cached_or_made(name, self.model, self._get_segmenter), self.model
        if not (self._get_segmenter and name in self._outline):
            return None, ""
        made = self._propose(name, self._get_segmenter)
        return Keyed(self._key(name, self.model), lambda: made), self.model

    def _cached_or_made(self, name: str, model: str, get_segmenter: GetSegmenter | None) -> Keyed:
        def load() -> Outline:
            if proposal := proposal_cache.cached(self.study, name, model):
                return proposal.outline
            if not get_segmenter:
                raise UserError(f"{name} needs outlining again: its proposal has left the cache.")
            return self._propose(name, get_segmenter)

        return Keyed(self._key(name, model), load)

    def _propose(self, name: str, get_segmenter: GetSegmenter) -> Outline:
        with self._loading:
            segmenter = get_segmenter()
        return proposal_cache.propose(self.study, name, segmenter).outline

    def _key(self, name: str, model: str) -> str:
        return proposal_cache.key_of(model, self.study.file_key(name))

    def _of_rival(self, name: str, rival: Proposer) -> Keyed:
        return self._cached_or_made(name, rival.hash, lambda: rival)

    def _fill(self, row: ImageStats, owners: Sequence[Work | None], works: list[Work]) -> None:
        """`owners` has the work of the row's reader and of each colleague, and `works` all."""
        study, name, readers = self.study, row.name, [row, *row.colleagues]
        seen = [self._proposal_of(name, work) for work in owners]
        if not (seen[0][0] or works or self._rivals):
            return
        spacing, scale = study.scale(name)
        cached = CachedScores(study, spacing)
        truth = self.reference.of(name) if self.reference else None
        proposals = {rival.hash: self._of_rival(name, rival) for rival in self._rivals}
        for reader, work, (proposal, model) in zip(readers, owners, seen, strict=True):
            reader.scale, reader.model = scale, model
            reader.taught = any(other.has_taught(model) for other in works)
            self._fill_reader(reader, work, proposal, truth, cached)
            if proposal:
                proposals[model] = proposal
        image_pairs = ImagePairs(cached, name, row.patient, works, proposals | _stored(works))
        row.pairs = pairs = list(image_pairs.between_readers())
        if self.reference and truth:
            pairs += image_pairs.against(self.reference, truth)
        elif not self.reference:
            pairs += image_pairs.against_proposals()
        row.labels = tuple(label_pairs(study, self.reference, name, works))
        self._had_cache_miss |= cached.had_cache_miss

    def _fill_reader(
        self,
        row: ImageStats,
        work: Work | None,
        proposal: Keyed | None,
        truth: Keyed | None,
        cached: CachedScores,
    ) -> None:
        stored, revision = (_worked_from(work), _scored_revision(work)) if work else (None, None)
        outline = Keyed.stored(work, revision) if work and revision else None
        if stored:
            row.confidence = stored.confidence
        else:
            row.confidence = proposal_cache.fresh_confidence(self.study, row.name, self.model)
        row.proposal_size = cached.size(proposal) if proposal else None
        now = compare_all(proposal, outline, truth, cached.scores)
        row.model_scores, row.reader_scores, row.correction = now
        if work and revision and outline:
            row.counted, row.outline_size = bool(work.reading), cached.size(outline)
            row.independent = work.is_independent(revision)
            row.colour_help = work.had_colour_help(revision)
            row.unchanged = work.is_unchanged(revision)
            for step in work.revisions_of():
                row.gestures += step.gesture
                row.seconds += step.seconds
            if (latest := work.latest) and latest.draft not in ("", revision.draft):
                now = compare_all(proposal, Keyed.stored(work, latest), truth, cached.scores)
        row.scores = now.reader or now.model or now.correction
        if work and stored and isinstance(plain := work.plain_proposal, Styled):
            own = Keyed.stored(work, plain)
            row.styled_scores = row.model_scores if seen_proposal(work) else None
            row.proposal_size = cached.size(own)
            row.model_scores = cached.scores(own, truth) if truth else None


def _worked_from(work: Work) -> Proposed | None:
    """The stored proposal. An image that is new again has none: it follows the model."""
    return None if work.state == State.NEW else work.last(Proposed)


def _scored_revision(work: Work) -> Revision | None:
    """The reading, or else the latest revision, if it has an outline and is not excluded."""
    revision = None if work.state == State.EXCLUDED else work.reading or work.latest
    return revision if revision and revision.draft else None


def _stored(works: Iterable[Work]) -> dict[str, Keyed]:
    """By model, the proposals that are kept with the readers' work, before any style."""
    return {
        seen.model: Keyed.stored(work, plain)
        for work in works
        if (seen := _worked_from(work)) and (plain := work.plain_proposal)
    }
