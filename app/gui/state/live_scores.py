"""The open image's scores and measurements, refreshed in a lane after each gesture."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Lane
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.label_facts import REFERENCE, LabelFacts, label_facts
from dermotrace.core.analysis.image_stats import compare_all
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.lesions import Lesion, separate_lesions
from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.metrics import Scores, compare_outlines
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.picture import Spacing
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Label, Revision
from dermotrace.core.study.labels import Marking
from dermotrace.core.study.reading.colours import colour_of
from dermotrace.core.study.reference import Keyed, Reference
from dermotrace.core.study.repeats import original


@dataclass(frozen=True)
class Colleague:
    name: str
    colour: str
    outline: Outline
    dice: float | None


@dataclass
class Facts:
    """`correction` is the proposal against the outline, for when there is no reference.

    All concern the lesion, except `labels`, which are by key.
    """

    reference: Outline | None = None
    remark: str = ""
    model: Scores | None = None
    reader: Scores | None = None
    correction: Scores | None = None
    size: Measurements | None = None
    lesions: list[Lesion] = field(default_factory=list)
    colleagues: list[Colleague] = field(default_factory=list)
    labels: dict[str, LabelFacts] = field(default_factory=dict)

    @property
    def has_others(self) -> bool:
        """Whether they give away a reference or a colleague's outline."""
        return bool(
            self.reference or self.colleagues or any(f.others for f in self.labels.values())
        )

    def colleagues_on(self, label: str) -> list[Colleague]:
        """With their outlines of the label with this key or, for "", of the lesion."""
        if not label:
            return self.colleagues
        facts = self.labels.get(label)
        return [
            replace(c, outline=facts.others[c.name], dice=facts.dice.get(c.name))
            for c in self.colleagues
            if facts and c.name in facts.others
        ]


@dataclass(frozen=True)
class Request:
    """All that the facts depend on. It holds nothing that blind reading hides.

    `drawn` is false while the outline is only the empty one that stands in for none.
    """

    name: str
    outline: Outline
    drawn: bool
    proposed: Outline | None
    spacing: Spacing | None
    reference: Reference | None
    colleagues: tuple[tuple[str, str, Work, Revision], ...]
    labels: tuple[tuple[Label, Marking | None], ...]


class LiveScores(QObject):
    changed = Signal()

    def __init__(self, document: Document, lane: Lane) -> None:
        super().__init__(document)
        self.document, self._lane, self.facts = document, lane, Facts()
        self._asked: Request | None = None
        self._finder = FactFinder()
        document.moved.connect(self._clear)
        document.changed.connect(self._refresh)

    def _clear(self) -> None:
        self.facts, self._asked, self._finder = Facts(), None, FactFinder()
        self._lane.clear()
        self.changed.emit()

    def _refresh(self) -> None:
        document = self.document
        session, image, draft = document.session, document.image, document.lesion
        if not (session and image and image.picture and draft):
            return
        hidden = session.hides(image.name)
        proposed, markings = session.proposed(image), session.markings(image)
        request = Request(
            original(image.name),
            draft.outline,
            bool(image.standing.draft or image.theirs or proposed),
            proposed,
            document.spacing,
            None if hidden else session.reference,
            tuple(
                (reader, colour_of(session.study, reader), work, work.accepted)
                for reader, work in session.colleagues_on(image.name).items()
                if work.accepted
            ),
            tuple((label, markings.get(label.key)) for label in document.labels),
        )
        if request == self._asked:
            return
        if hidden and (self.facts.has_others or self.facts.correction):
            self._clear()
        self._asked = request
        find = partial(self._finder.find, request)
        self._lane.submit(find, partial(self._arrive, request), key="facts")

    def _arrive(self, request: Request, facts: Facts) -> None:
        if request is self._asked:
            self.facts = facts
            if facts.has_others:
                self.document.mark_reference_shown()
            self.changed.emit()


class FactFinder:
    """Works in the lane, for one image, and keeps what the next gesture will need again."""

    def __init__(self) -> None:
        self._loaded: dict[str, Keyed] = {}
        self._model_scores: tuple[object, Scores] | None = None

    def find(self, request: Request) -> Facts:
        outline = request.outline
        facts = Facts(
            size=measure(outline, request.spacing),
            lesions=separate_lesions(outline, request.spacing),
        )
        try:
            if request.reference and (truth := request.reference.of(request.name)):
                truth = self._loaded.setdefault(truth.key, truth)
                facts.reference, facts.remark = truth.outline, truth.remark
        except UserError as error:
            facts.remark = str(error)
        facts.model, facts.reader, facts.correction = compare_all(
            request.proposed,
            outline if request.drawn else None,
            facts.reference,
            partial(self._score, request),
        )
        for reader, colour, work, revision in request.colleagues:
            with suppress(UserError):
                theirs = self._loaded.setdefault(revision.draft, Keyed.stored(work, revision))
                dice = compare_outlines(outline, theirs.outline).dice
                facts.colleagues.append(Colleague(reader, colour, theirs.outline, dice))
        for label, marking in request.labels:
            others = {}
            try:
                others = self._others(request, label)
            except UserError as error:
                facts.remark = str(error)
            own = marking.draft.outline if marking else None
            facts.labels[label.key] = label_facts(own, outline, request.spacing, others)
        return facts

    def _others(self, request: Request, label: Label) -> dict[str, Outline]:
        reference = request.reference
        found = {REFERENCE: reference.label_of(request.name, label) if reference else None}
        for reader, _, work, revision in request.colleagues:
            found[reader] = Keyed.of_label(work, revision, label)
        return {who: self._loaded.setdefault(k.key, k).outline for who, k in found.items() if k}

    def _score(self, request: Request, ours: Outline, theirs: Outline) -> Scores:
        question = ours, theirs, request.spacing
        if self._model_scores and self._model_scores[0] == question:
            return self._model_scores[1]
        scores = compare_outlines(*question)
        if ours is request.proposed:
            self._model_scores = question, scores
        return scores
