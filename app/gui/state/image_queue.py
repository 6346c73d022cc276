"""The images in the order that the reader goes through them."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from dermotrace.app.gui.common.workers import Job
from dermotrace.app.gui.state.document import Document
from dermotrace.core.analysis.image_stats import Figures, ImageFigures
from dermotrace.core.analysis.sort_filter import Arrangement, arrange, second_reading_order
from dermotrace.core.progress import Progress
from dermotrace.core.storage.records import State
from dermotrace.core.study.proposal_cache import propose_all

AHEAD = 3


class ImageQueue(QObject):
    """The order stands still while the reader works, and changes only when they ask for another."""

    arranged = Signal()
    finished = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self.names: list[str] = []
        self.arrangement = Arrangement()
        self.figures: dict[str, ImageFigures] = {}
        self._rows: dict[str, int] = {}
        self._survey: Job | None = None
        document.opened.connect(self._reset)
        document.wanted.connect(self.go_to)

    @property
    def row(self) -> int | None:
        return self._rows.get(self.document.name)

    def arrange(self, **changes: object) -> None:
        """Apply another search, filter or order. Figures that it needs are fetched meanwhile."""
        self.arrangement = replace(self.arrangement, **changes)  # type: ignore[arg-type]
        self.rearrange(to_top="sort" in changes)
        if self.arrangement.needs_figures and changes.keys() - {"search"}:
            self.survey(lambda _: self.rearrange(to_top=True))

    def rearrange(self, *, to_top: bool = False) -> None:
        document = self.document
        if not (study := document.study):
            self._set([])
        elif not document.reviewing:
            figures = {row.name: row for row in self.revealed(list(self.figures.values()))}
            self._set(arrange(study, self.arrangement, figures))
        if self.names:
            self.go_to(self.names[0] if to_top or not document.name else document.name)

    def take_in_files(self) -> None:
        """Drop the images that have gone and add the new ones, leaving the rest in order."""
        document = self.document
        if not (study := document.study):
            return
        if self.arrangement == Arrangement() and not document.reviewing:
            names = list(study.names)
        else:
            present = set(study.names)
            added = [] if document.reviewing else arrange(study, self.arrangement, self.figures)
            names = list(dict.fromkeys([*filter(present.__contains__, self.names), *added]))
        row = min(self.row or 0, len(names) - 1)
        if names != self.names:
            self._set(names)
        self.go_to(document.name if document.name in study.names else names[row] if names else "")

    def revealed(self, rows: list[ImageFigures]) -> list[ImageFigures]:
        """Without the figures that blind reading hides."""
        return [
            ImageFigures(row.name, row.state) if self.document.hides(row.name) else row
            for row in rows
        ]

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
        if not colleague or not (study := document.study):
            document.review("")
            self.rearrange()
            return

        def begin(names: list[str]) -> None:
            if document.study is study and names:
                document.review(colleague)
                self._set(names)
                self.go_to(names[0])
            elif not names:
                document.notice.emit(f"{colleague} has not accepted any outlines yet.")

        figures = Figures(study, document.reference, document.outliner.hash)
        document.workers.run(
            "Comparing", lambda progress: second_reading_order(figures, colleague, progress), begin
        )

    def survey(self, done: Callable[[list[ImageFigures]], object], *, outline: bool = True) -> None:
        """Work out every image's figures. With `outline`, new images are outlined first."""
        document, outliner = self.document, self.document.outliner
        if not (study := document.study):
            return
        if self._survey:
            self._survey.cancel()
        figures = Figures(study, document.reference, outliner.hash)
        outliner.warm_up()

        def work(progress: Progress) -> list[ImageFigures]:
            def politely(count: int, total: int) -> None:
                outliner.lane.wait_for_rest()
                progress(count, total)

            if outline and not outliner.failure:
                propose_all(study, study.names, outliner.wait_for_model(), politely)
            return figures.of_all(study.names, progress)

        def arrive(rows: list[ImageFigures]) -> None:
            if document.study is study:
                self.figures = {row.name: row for row in rows}
                done(rows)

        self._survey = job = document.workers.run(
            "Outlining" if outline else "Scoring", work, arrive
        )
        job.ended.connect(lambda: setattr(self, "_survey", None) if self._survey is job else None)

    def _next_to_do(self, row: int, within: int) -> str | None:
        document, count = self.document, len(self.names)
        for step in range(1, min(within, count) + 1):
            name = self.names[(row + step) % count]
            if document.study and name != document.name and self._is_to_do(name):
                return name
        return None

    def _is_to_do(self, name: str) -> bool:
        study, colleague = self.document.study, self.document.reviewing
        assert study
        if colleague:
            work = study.work(name, colleague)
            return study.reader not in study.verdicts(name, work.accepted if work else None)
        return study.state(name) in (State.NEW, State.EDITED)

    def _set(self, names: list[str]) -> None:
        self.names, self._rows = names, {name: row for row, name in enumerate(names)}
        self.arranged.emit()

    def _reset(self) -> None:
        if self._survey:
            self._survey.cancel()
        self.arrangement, self.figures = Arrangement(), {}
        self._set(list(self.document.study.names) if self.document.study else [])
