"""The whole study's figures."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QScrollArea, QWidget

from dermotrace.app.gui.common.widgets import button, column, holder, label, row
from dermotrace.app.gui.panels.chart_view import ChartView
from dermotrace.app.gui.panels.fields import GroupChoice
from dermotrace.app.gui.state.image_queue import ImageQueue
from dermotrace.core.analysis.groups import group_section
from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.label_stats import label_sections
from dermotrace.core.analysis.study_stats import Section, not_outlined, study_sections
from dermotrace.models import library


class StudyView(QScrollArea):
    chosen = Signal(str)

    def __init__(self, queue: ImageQueue) -> None:
        super().__init__(widgetResizable=True)
        self.queue = queue
        self.sections: list[Section] = []
        self._by = ""
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setAccessibleName("Study figures")

    @property
    def by(self) -> str:
        """The field by which the scores are grouped, here and in a report, or ""."""
        return self._by if self._by in self.queue.fields.visible.columns else ""

    def group_by(self, field: str) -> None:
        self._by = field
        self.refresh()

    def refresh(self, *, outline: bool = False) -> None:
        self.sections = []
        self.setWidget(holder(column(label("Working out the figures…", "quiet"), None, margin=24)))
        self.queue.survey(self._show, outline=outline)

    def _show(self, rows: list[ImageStats]) -> None:
        document = self.queue.document
        assert document.study
        reference = document.reference.label if document.reference else None
        self.sections = study_sections(
            rows, document.study.reader, reference, library.names_by_hash()
        )
        self.sections += label_sections(rows)
        page, fields = column(margin=24), self.queue.fields.visible
        if self.by:
            about = document.study.reader, reference, library.names_by_hash()
            self.sections.insert(0, group_section(rows, fields, self.by, *about))
        if fields:
            page.addLayout(
                row(label("Scores by"), GroupChoice(fields, self.by, self.group_by), None)
            )
        if not_outlined(rows):
            outline = button("Outline the remaining images", lambda: self.refresh(outline=True))
            page.addLayout(row(outline, None))
        for section in self.sections:
            page.addWidget(label(section.title, "lead", wrap=True))
            page.addLayout(row(_table(section), None))
            for note in section.notes:
                page.addWidget(label(note, "quiet", wrap=True))
            views = [ChartView(chart, 0.9) for chart in section.charts]
            for first in range(0, len(views), 2):
                page.addLayout(row(*views[first : first + 2], None))
            for view in views:
                view.chosen.connect(self.chosen)
            page.addSpacing(20)
        page.addStretch()
        self.setWidget(holder(page))


def _table(section: Section) -> QWidget:
    grid = QGridLayout()
    grid.setContentsMargins(0, 4, 0, 4)
    grid.setHorizontalSpacing(26)
    for line, cells in enumerate([section.columns, *section.rows] if section.rows else []):
        if len(cells) == 1:
            grid.addWidget(label(cells[0], "heading"), line, 0, 1, len(section.columns))
            continue
        for place, cell in enumerate(cells):
            side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
            grid.addWidget(label(cell, "" if line else "quiet"), line, place, side)
    return holder(grid)
