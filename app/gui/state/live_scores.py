"""The open image's scores and measurements, refreshed in a lane after each gesture."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.prefetch import LoadedImage
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.measurements import Measurements, measure
from dermotrace.core.geometry.metrics import Scores, compare_outlines
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.drawing import READERS
from dermotrace.core.picture import Spacing
from dermotrace.core.study.reference import Keyed, Reference
from dermotrace.core.study.study import Study


@dataclass(frozen=True)
class Colleague:
    name: str
    colour: str
    outline: Outline
    dice: float


@dataclass
class Facts:
    """`correction` is the proposal against the outline, for when there is no reference."""

    reference: Outline | None = None
    remark: str = ""
    model: Scores | None = None
    reader: Scores | None = None
    correction: Scores | None = None
    size: Measurements | None = None
    colleagues: list[Colleague] = field(default_factory=list)


class LiveScores(QObject):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document, self.facts = document, Facts()
        self._lane = document.workers.lane(behind=document.sheets.lane)
        self._asked: tuple[object, ...] = ()
        self._loaded: dict[str, Keyed] = {}
        self._scored: tuple[tuple[object, ...], Scores] | None = None
        document.moved.connect(self._clear)
        document.changed.connect(self._refresh)

    def _clear(self) -> None:
        self.facts, self._asked, self._loaded = Facts(), (), {}
        self._lane.clear()
        self.changed.emit()

    def _refresh(self) -> None:
        document = self.document
        study, sheet, draft = document.study, document.sheet, document.draft
        if not (study and sheet and sheet.picture and draft):
            return
        hidden = document.hides(sheet.name)
        spacing = study.scale(sheet.name, sheet.picture.header)[0]
        reference = None if hidden else document.reference
        others = [
            work.accepted
            for work in study.works_on(sheet.name)
            if work is not study.work(sheet.name)
        ]
        question = (sheet, draft.outline, document.proposed, spacing, reference, hidden, others)
        if question == self._asked:
            return
        if hidden and (self.facts.reference or self.facts.colleagues or self.facts.correction):
            self._clear()
        self._asked = question
        work = partial(
            self._find, study, sheet, draft.outline, document.proposed, spacing, reference, hidden
        )
        self._lane.submit(work, partial(self._arrive, question, sheet), key="facts")

    def _arrive(self, question: tuple[object, ...], sheet: LoadedImage, facts: Facts) -> None:
        if question is self._asked:
            self.facts = facts
            sheet.saw_reference |= bool(facts.reference or facts.colleagues)
            self.changed.emit()

    def _find(
        self,
        study: Study,
        sheet: LoadedImage,
        outline: Outline,
        proposed: Outline | None,
        spacing: Spacing | None,
        reference: Reference | None,
        hidden: bool,
    ) -> Facts:
        facts = Facts(size=measure(outline, spacing))
        try:
            if truth := self._once(reference.of(sheet.name) if reference else None):
                facts.reference, facts.remark = truth.outline, truth.remark
        except UserError as error:
            facts.remark = str(error)
        if facts.reference:
            facts.model = (
                self._model_scores(proposed, facts.reference, spacing) if proposed else None
            )
            if outline == proposed:
                facts.reader = facts.model
            elif sheet.standing.draft or sheet.theirs:
                facts.reader = compare_outlines(outline, facts.reference, spacing)
        elif proposed:
            facts.correction = compare_outlines(proposed, outline, spacing)
        for number, name in enumerate([] if hidden else study.colleagues):
            work = study.work(sheet.name, name)
            with suppress(UserError):
                if (
                    work
                    and work.accepted
                    and (theirs := self._once(Keyed.stored(work, work.accepted)))
                ):
                    dice = compare_outlines(outline, theirs.outline).dice
                    facts.colleagues.append(
                        Colleague(name, READERS[number % len(READERS)], theirs.outline, dice)
                    )
        return facts

    def _once(self, shape: Keyed | None) -> Keyed | None:
        return shape and self._loaded.setdefault(shape.key, shape)

    def _model_scores(self, *question: object) -> Scores:
        if not self._scored or self._scored[0] != question:
            self._scored = question, compare_outlines(*question)  # type: ignore[arg-type]
        return self._scored[1]
