"""The panel beside the image: reference, scores, size, other readers and the note."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFileDialog, QScrollArea, QSizePolicy, QWidget

from dermotrace.app.gui.common.widgets import TextBox, column, holder, label, narrow_choice, row
from dermotrace.app.gui.panels.fields import FieldsPanel
from dermotrace.app.gui.panels.labels import LabelsPanel
from dermotrace.app.gui.panels.readers import Readers
from dermotrace.app.gui.panels.scores import ScoreTable, SizeTable
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.app.gui.state.study_fields import StudyFields
from dermotrace.app.gui.state.view_options import ViewOptions
from dermotrace.core.study.reference import FinalOutlines, MaskFolder

NOTE_LINES = 3, 8
"""The least and the most."""


class SidePanel(QScrollArea):
    """It leads with the scores if there is a reference, and otherwise with the size."""

    reference_chosen = Signal(str, str)

    def __init__(self, live: LiveScores, fields: StudyFields, options: ViewOptions) -> None:
        super().__init__(widgetResizable=True)
        self.document = live.document
        self.against = narrow_choice("Reference", 10)
        self.against.setToolTip(
            "The ground truth: a folder of masks, another reader, or the final outlines"
        )
        self.against.activated.connect(self._choose)
        self.labels = LabelsPanel(live)
        self.scores = ScoreTable(live)
        self.sizes = SizeTable(live)
        self.readers = Readers(live, options)
        self.fields = FieldsPanel(fields)
        self.note = TextBox("Note")
        self.note.edited.connect(self.document.type_note)
        self.note.finished.connect(self.document.keep_note)
        least, most = (lines * self.fontMetrics().lineSpacing() + 10 for lines in NOTE_LINES)
        self.note.setMinimumHeight(least)
        self.note.setMaximumHeight(most)
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.buttons = row()
        top = row(label("Against", "heading"), self.against)
        top.setStretch(1, 1)
        self._scoring = holder(column(top, self.scores))
        sizing = holder(column(label("Size", "heading"), self.sizes, self.buttons))
        self._figures = column(sizing, self._scoring)
        self._figures.setSpacing(12)
        layout = column(self.labels, self._figures, self.readers, self.fields, margin=10)
        layout.addWidget(self.note, stretch=1)
        layout.addStretch()
        self.setWidget(holder(layout))
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.document.changed.connect(self._show_note)
        self.document.opened.connect(lambda: self.scores.make_room(False))
        self.verticalScrollBar().rangeChanged.connect(self._avoid_scrolling)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().height() > event.oldSize().height():
            self.scores.make_room(False)
        super().resizeEvent(event)

    def add_button(self, button: QWidget) -> None:
        """Put a button under the sizes, and make room for it."""
        self.buttons.addWidget(button)
        if content := self.widget():
            self.setMinimumWidth(
                max(self.buttons.minimumSize().width() + 20, content.minimumSizeHint().width()) + 36
            )

    def list_references(self) -> None:
        study, reference = self.document.study, self.document.reference
        self._figures.insertWidget(0 if reference else 1, self._scoring)
        with QSignalBlocker(self.against):
            self.against.clear()
            if isinstance(reference, MaskFolder):
                self.against.addItem(
                    reference.label,
                    ("folder", str(reference.folder)) if reference.folder else ("found", ""),
                )
            self.against.addItem("no reference", ("none", ""))
            for colleague in study.colleagues if study else ():
                self.against.addItem(colleague, ("reader", colleague))
            if study and study.colleagues:
                self.against.addItem(FinalOutlines.label, ("final", ""))
            self.against.addItem("Choose a folder of masks…", ("choose", ""))
            self.against.setCurrentText(reference.label if reference else "no reference")

    def _avoid_scrolling(self, _top: int, bottom: int) -> None:
        if bottom:
            self.scores.make_room(True)

    def _show_note(self) -> None:
        image = self.document.image
        self.note.show_text(self.document.note)
        self.note.setReadOnly(not (image and image.identity))

    def _choose(self) -> None:
        kind, value = self.against.currentData()
        if kind == "choose" and self.document.study:
            start = str(self.document.study.folder.parent)
            kind = "folder"
            value = QFileDialog.getExistingDirectory(self, "Folder of reference masks", start)
            if not value:
                self.list_references()
                return
        self.reference_chosen.emit(kind, value)
