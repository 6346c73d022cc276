"""The whole study's figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QComboBox, QGridLayout, QScrollArea, QWidget

from dermotrace import models
from dermotrace.app.gui.common.widgets import button, column, holder, label, row
from dermotrace.app.gui.common.workers import Job
from dermotrace.app.gui.panels.chart_view import ChartView
from dermotrace.app.gui.panels.fields import GroupChoice
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.analysis.charts import Figure
from dermotrace.core.analysis.image_stats import GetSegmenter, Scorer
from dermotrace.core.progress import Progress
from dermotrace.core.study.reading import ReadingSession
from dermotrace.models import library

if TYPE_CHECKING:
    from dermotrace.core.analysis.findings import Findings
    from dermotrace.core.analysis.sections import Section

CHART_SCALE = 0.9


@dataclass(frozen=True)
class Survey:
    """`waiting` images are not outlined yet, and `models` are those that could be compared."""

    findings: "Findings"
    waiting: int
    models: list[str]


class StudyView(QScrollArea):
    """It follows the study while it is in sight. `rival` is the other model to score, or ""."""

    chosen = Signal(str)
    save_chart = Signal(object)

    def __init__(self, state: WindowState) -> None:
        super().__init__(widgetResizable=True)
        self._state, self.document = state, state.document
        self.findings: Findings | None = None
        self.rival = self._by = ""
        self._job: Job | None = None
        self._basis: tuple[object, ...] = ()
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setAccessibleName("Study figures")
        self.document.changed.connect(self._follow)

    @property
    def sections(self) -> list["Section"]:
        return [*self.findings.groups, *self.findings.sections] if self.findings else []

    @property
    def by(self) -> str:
        """The field by which the scores are grouped, here and in a report, or ""."""
        return self._by if self._by in self._state.fields.visible.columns else ""

    def group_by(self, field: str) -> None:
        self._by = field
        self.refresh()

    def compare_with(self, model: str) -> None:
        self.rival = model
        self.refresh()

    def refresh(self, *, outline: bool = False) -> None:
        self.findings = None
        self.setWidget(holder(column(label("Working out the figures…", "quiet"), None, margin=24)))
        self._survey(outline=outline)

    def _present_basis(self) -> tuple[object, ...]:
        """First what decides which figures may be seen, and then what else they depend on."""
        if not (session := self.document.session):
            return ()
        seeing = session, session.study.rules.uid, session.blind, session.reviewing
        return seeing, session.reference, session.model, session.study.version, session.study.names

    def _follow(self) -> None:
        if not (self.isVisible() and (basis := self._present_basis())):
            return
        if basis[:1] != self._basis[:1]:
            self.refresh()
        elif basis != self._basis and not self._job:
            self._survey(outline=False)

    def _survey(self, *, outline: bool) -> None:
        if self._job:
            self._job.cancel()
        if not (session := self.document.session):
            return
        self._basis = self._present_basis()
        get_segmenter = self._state.model.for_job()
        work = partial(_work_out, session, get_segmenter, outline, self.by, self.rival)

        def end(survey: Survey | Exception) -> None:
            if self._job is not job:
                return
            self._job = None
            if isinstance(survey, Exception):
                self.rival = ""
                self.setWidget(
                    holder(column(row(button("Try again", self.refresh), None), None, margin=24))
                )
                self._state.workers.report(survey)
            else:
                self._show(survey)
                self._follow()

        title = "Outlining" if outline or self.rival else "Scoring"
        self._job = job = self._state.workers.run(title, work, end, end)

    def _show(self, survey: Survey) -> None:
        self.findings = findings = survey.findings
        page, headlines = column(self._choices(survey), margin=24), QGridLayout()
        headlines.setHorizontalSpacing(28)
        for place, headline in enumerate(findings.headlines):
            line, side = divmod(place, 2)
            sentence = label(headline.sentence, "heading", wrap=True)
            headlines.addWidget(sentence, 2 * line, side, Qt.AlignmentFlag.AlignTop)
            headlines.addWidget(self._chart(headline.chart), 2 * line + 1, side)
        headlines.setColumnStretch(2, 1)
        for section in findings.groups:
            self._add(page, section)
        page.addLayout(headlines)
        for caveat in findings.caveats:
            page.addWidget(label(caveat, "quiet", wrap=True))
        page.addSpacing(16)
        for section in findings.sections:
            self._add(page, section)
        if findings.appendix.rows:
            page.addLayout(self._folded(findings.appendix))
        page.addStretch()
        scrolled = self.verticalScrollBar().value()
        self.setWidget(holder(page))
        self.verticalScrollBar().setValue(scrolled)

    def _choices(self, survey: Survey) -> QBoxLayout:
        choices = row()
        if fields := self._state.fields.visible:
            choices.addLayout(row(label("Scores by"), GroupChoice(fields, self.by, self.group_by)))
            choices.addSpacing(16)
        if survey.models[1:]:
            rivals = QComboBox()
            rivals.setAccessibleName("Also score the model")
            rivals.addItems(["none", *survey.models])
            rivals.setCurrentText(self.rival)
            rivals.activated.connect(
                lambda place: self.compare_with(survey.models[place - 1] if place else ""),
                Qt.ConnectionType.QueuedConnection,
            )
            choices.addLayout(row(label("Also score the model"), rivals))
        if survey.waiting:
            outline = partial(self.refresh, outline=True)
            choices.addWidget(button("Outline the remaining images", outline))
        choices.addStretch()
        return choices

    def _add(self, page: QBoxLayout, section: "Section") -> None:
        page.addWidget(label(section.title, "lead", wrap=True))
        if section.rows:
            page.addLayout(row(_table(section.columns, section.rows), None))
        for note in section.notes:
            page.addWidget(label(note, "quiet", wrap=True))
        charts = [self._chart(chart) for chart in section.charts]
        for first in range(0, len(charts), 2):
            page.addLayout(row(*charts[first : first + 2], None))
        page.addSpacing(20)

    def _folded(self, section: "Section") -> QBoxLayout:
        def unfold() -> None:
            opener.hide()
            self._add(place, section)

        opener = button(section.title, unfold)
        place = column(row(opener, None))
        return place

    def _chart(self, chart: Figure) -> QWidget:
        view = ChartView(chart, CHART_SCALE)
        view.chosen.connect(self.chosen)
        view.offer_saving(partial(self.save_chart.emit, chart))
        return view


def _work_out(
    session: ReadingSession,
    get_segmenter: GetSegmenter | None,
    outline: bool,
    by: str,
    rival: str,
    progress: Progress,
) -> Survey:
    from dermotrace.core.analysis.findings import findings_of
    from dermotrace.core.analysis.findings.conduct import not_outlined
    from dermotrace.core.analysis.groups import asked_for

    names = session.study.names
    rivals = [models.Segmenter.load(rival)] if rival else []
    scorer = Scorer(session, get_segmenter, names if outline else (), rivals)
    rows, known = scorer.of_all(names, progress), library.names_by_hash()
    findings = findings_of(scorer, rows, known, asked_for(session, [by] if by else []))
    return Survey(findings, not_outlined(rows), list(known.values()))


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> QWidget:
    grid = QGridLayout()
    grid.setContentsMargins(0, 4, 0, 4)
    grid.setHorizontalSpacing(26)
    for line, cells in enumerate([columns, *rows]):
        if len(cells) == 1:
            grid.addWidget(label(cells[0], "heading"), line, 0, 1, len(columns))
            continue
        for place, cell in enumerate(cells):
            text = label(cell, "" if line else "quiet")
            side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
            text.setAlignment(side | Qt.AlignmentFlag.AlignTop)
            grid.addWidget(text, line, place)
    return holder(grid)
