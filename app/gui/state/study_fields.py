"""The open study's fields, kept up to date in a lane."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Lane
from dermotrace.app.gui.state.document import Document
from dermotrace.core.storage.records import FieldTable
from dermotrace.core.study.fields import Fields, fields_of, visible_fields
from dermotrace.core.study.reading import ReadingSession


class StudyFields(QObject):
    """`visible` lacks what blind reading hides. `whole` is only for making changes."""

    changed = Signal()

    def __init__(self, document: Document, lane: Lane) -> None:
        super().__init__(document)
        self.document, self.lane = document, lane
        self.visible = self.whole = Fields()
        self._asked: object = None
        self._blind = False
        document.opened.connect(self._reset)
        document.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Work them out again if anything that they depend on has changed."""
        if not (session := self.document.session):
            return
        study, was_blind, self._blind = session.study, self._blind, session.blind
        tables = sum(len(work.all(FieldTable)) for work in study.study_wide)
        hidden = session.hides(self.document.name)
        question = id(study.listing), study.is_settled, tables, study.rules, self._blind, hidden
        if question == self._asked:
            return
        if self._blind and not was_blind:
            self._take(self.whole, Fields())
        self._asked = question
        self.lane.submit(partial(_find, session), partial(self._arrive, question), key="fields")

    def _reset(self) -> None:
        self._asked = None
        self._take(Fields(), Fields())
        self.refresh()

    def _arrive(self, question: object, found: tuple[Fields, Fields]) -> None:
        if question is self._asked:
            self._take(*found)

    def _take(self, whole: Fields, visible: Fields) -> None:
        before, self.whole, self.visible = self.visible, whole, visible
        if visible is not before and (visible or before):
            self.changed.emit()


def _find(session: ReadingSession) -> tuple[Fields, Fields]:
    return fields_of(session.study), visible_fields(session)
