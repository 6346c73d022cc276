"""The panel beside the image: reference, scores, size, other readers and the note."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QScrollArea, QWidget

from dermotrace.app.gui.common.widgets import TextField, column, holder, label, row
from dermotrace.app.gui.panels.fields import FieldsPanel
from dermotrace.app.gui.panels.labels import LabelsPanel
from dermotrace.app.gui.panels.readers import Readers
from dermotrace.app.gui.panels.scores import ScoreTable, SizeTable
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.app.gui.state.study_fields import StudyFields
from dermotrace.app.gui.state.view_options import ViewOptions
from dermotrace.core.study.reference import FinalOutlines, MaskFolder


class SidePanel(QScrollArea):
    reference_chosen = Signal(str, str)

    def __init__(self, live: LiveScores, fields: StudyFields, options: ViewOptions) -> None:
        super().__init__(widgetResizable=True)
        self.document = live.document
        self.against = QComboBox(minimumContentsLength=10)
        self.against.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.against.setAccessibleName("Reference")
        self.against.setToolTip(
            "The ground truth: a folder of masks, another reader, or the final outlines"
        )
        self.against.activated.connect(self._choose)
        self.labels = LabelsPanel(live)
        self.scores = ScoreTable(live)
        self.sizes = SizeTable(live)
        self.readers = Readers(live, options)
        self.fields = FieldsPanel(fields)
        self.note = TextField("Note")
        self.note.textEdited.connect(self.document.type_note)
        self.note.editingFinished.connect(self.document.keep_note)
        self.buttons = row()
        top = row(label("Against", "heading"), self.against)
        top.setStretch(1, 1)
        layout = column(
            top,
            self.scores,
            label("Size", "heading"),
            self.sizes,
            self.buttons,
            self.readers,
            self.fields,
            None,
            self.note,
            margin=10,
        )
        for place in (5, 2):
            layout.insertSpacing(place, 8)
        layout.insertWidget(0, self.labels)
        self.setWidget(holder(layout))
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.document.changed.connect(self._show_note)

    def add_button(self, button: QWidget) -> None:
        """Put a button under the sizes, and make room for it."""
        self.buttons.addWidget(button)
        if content := self.widget():
            self.setMinimumWidth(
                max(self.buttons.minimumSize().width() + 20, content.minimumSizeHint().width()) + 36
            )

    def list_references(self) -> None:
        study, reference = self.document.study, self.document.reference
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

    def _show_note(self) -> None:
        image = self.document.image
        if self.note.text() != self.document.note:
            self.note.setText(self.document.note)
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
