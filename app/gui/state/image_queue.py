"""The images in the order that the reader goes through them."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Job, Workers
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.app.gui.state.study_fields import StudyFields
from dermotrace.core.analysis.image_stats import ImageStats, Scorer
from dermotrace.core.analysis.sort_filter import (
    Arrangement,
    arrange,
    including,
    second_reading_order,
)
from dermotrace.core.progress import Progress
from dermotrace.core.study.repeats import original

AHEAD = 3


class ImageQueue(QObject):
    """The order stands still while the reader works, and changes only when they ask for another.

    `agreement` is the Dice by which a second reading is sorted.
    """

    arranged = Signal()
    finished = Signal()

    def __init__(
        self, document: Document, workers: Workers, model: ModelLoader, fields: StudyFields
    ) -> None:
        super().__init__(document)
        self.document, self._workers, self._model = document, workers, model
        self.fields, self._blind = fields, False
        self.names: list[str] = []
        self.arrangement = Arrangement()
        self.stats: dict[str, ImageStats] = {}
        self.agreement: dict[str, float | None] = {}
        self._worklist: list[str] | None = None
        self._rows: dict[str, int] = {}
        self._survey: Job | None = None
        document.opened.connect(self._reset)
        document.wanted.connect(self._reveal)
        document.changed.connect(self._follow_blindness)
        document.changed.connect(self._follow_worklist)
        fields.changed.connect(self._follow_fields)

    @property
    def row(self) -> int | None:
        return self._rows.get(self.document.name)

    def arrange(self, **changes: object) -> None:
        """Apply another search, filter or order. Scores that it needs are fetched meanwhile."""
        self.arrangement = replace(self.arrangement, **changes)  # type: ignore[arg-type]
        self.rearrange(to_top="sort" in changes)
        if self.arrangement.needs_stats and changes.keys() - {"search"}:
            self.survey(lambda _: self.rearrange(to_top=True))

    def rearrange(self, *, to_top: bool = False) -> None:
        document = self.document
        if not (session := document.session):
            self._set([])
        elif not session.reviewing:
            self._set(arrange(session, self.arrangement, self.stats, self.fields.visible))
        if self.names:
            self.go_to(self.names[0] if to_top or not document.name else document.name)

    def take_in_files(self) -> None:
        """Drop the images that have gone and add the new ones, leaving the rest in order."""
        document = self.document
        if not (session := document.session):
            return
        study = session.study
        if self.arrangement == Arrangement() and not document.reviewing:
            names = list(session.names)
        else:
            present = set(study.names if document.reviewing else session.names)
            added = (
                []
                if document.reviewing
                else arrange(session, self.arrangement, self.stats, self.fields.visible)
            )
            names = list(dict.fromkeys([*filter(present.__contains__, self.names), *added]))
        row = min(self.row or 0, len(names) - 1)
        if names != self.names:
            self._set(names)
        is_there = original(document.name) in study.names
        self.go_to(document.name if is_there else names[row] if names else "")

    def go_to(self, name: str, direction: int = 1) -> None:
        row = self._rows.get(name)
        upcoming = []
        if row is not None:
            steps = (*(direction * n for n in range(1, AHEAD + 1)), -direction)
            upcoming = [
                self.names[row + step] for step in steps if 0 <= row + step < len(self.names)
            ]
            upcoming.insert(1, self._next_to_do(row, within=200) or name)
        self.document.show(name, list(dict.fromkeys(other for other in upcoming if other != name)))

    def step(self, direction: int) -> None:
        row = 0 if self.row is None else self.row + direction
        if 0 <= row < len(self.names):
            self.go_to(self.names[row], direction)

    def go_on(self) -> None:
        """To the next image that still needs work, going round to any that were skipped."""
        if name := self._next_to_do(-1 if self.row is None else self.row, within=len(self.names)):
            self.go_to(name)
        else:
            self.finished.emit()

    def review(self, colleague: str) -> None:
        """Go through a colleague's outlines, worst agreement first. "" goes back to one's own."""
        document = self.document
        if not colleague or not (session := document.session):
            document.review("")
            self.rearrange()
            return

        def begin(agreement: dict[str, float | None]) -> None:
            names, self.agreement = list(agreement), agreement
            if document.session is session and names:
                document.review(colleague)
                self._set(names)
                self.go_to(names[0])
            elif not names:
                document.notice.emit(f"{colleague} has not accepted any outlines yet.")

        scorer = Scorer(session)
        self._workers.run(
            "Comparing", lambda progress: second_reading_order(scorer, colleague, progress), begin
        )

    def survey(self, done: Callable[[list[ImageStats]], object], *, outline: bool = True) -> None:
        """Work out every image's scores. With `outline`, new images are outlined for that."""
        document = self.document
        if not (session := document.session):
            return
        if self._survey:
            self._survey.cancel()
        names = session.study.names
        scorer = Scorer(session, self._model.for_job(), names if outline else ())

        def work(progress: Progress) -> list[ImageStats]:
            return scorer.of_all(names, progress)

        def arrive(rows: list[ImageStats]) -> None:
            if document.session is session:
                self.stats = {row.name: row for row in rows}
                done(rows)

        self._survey = job = self._workers.run("Outlining" if outline else "Scoring", work, arrive)
        job.ended.connect(lambda: setattr(self, "_survey", None) if self._survey is job else None)

    def _next_to_do(self, row: int, within: int) -> str | None:
        document, count = self.document, len(self.names)
        for step in range(1, min(within, count) + 1):
            name = self.names[(row + step) % count]
            if document.session and name != document.name and document.session.is_to_do(name):
                return name
        return None

    def _reveal(self, names: list[str]) -> None:
        """List the images that an undo is about to change, and go to one that is alone."""
        if (session := self.document.session) and not set(names) <= self._rows.keys():
            self._set(
                including(
                    self.names, names, list(dict.fromkeys([*session.names, *session.study.names]))
                )
            )
        if len(names) == 1 and names[0] in self._rows:
            self.go_to(names[0])

    def _follow_blindness(self) -> None:
        """A list that was filtered or sorted by scores would give them away."""
        was_blind, self._blind = self._blind, self.document.blind
        if self._blind and not was_blind and self.arrangement.needs_stats:
            self.arrangement = self.arrangement.without_stats()
            self.rearrange()

    def _follow_worklist(self) -> None:
        """The work has been divided, or divided again. Whoever has lost the open image moves on."""
        session = self.document.session
        if not session or (worklist := session.worklist) == self._worklist:
            return
        self._worklist = worklist
        if not session.reviewing:
            self.rearrange(to_top=self.document.name not in session.names)

    def _follow_fields(self) -> None:
        """A field may be removed or hidden while the list goes by it, or is searched for it."""
        kept = self.arrangement.within(self.fields.visible)
        if kept != self.arrangement or (kept.search and not self.fields.visible):
            self.arrangement = kept
            self.rearrange()

    def _set(self, names: list[str]) -> None:
        self.names, self._rows = names, {name: row for row, name in enumerate(names)}
        self.arranged.emit()

    def _reset(self) -> None:
        if self._survey:
            self._survey.cancel()
        self.arrangement, self.stats, self._blind = Arrangement(), {}, self.document.blind
        session = self.document.session
        self._worklist = session.worklist if session else None
        self._set(list(session.names) if session else [])
