"""The panel beside the image: reference, scores, size, other readers and the note."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QScrollArea

from dermotrace.app.gui.common.widgets import ActionButton, TextField, column, holder, label, row
from dermotrace.app.gui.panels.readers import Readers
from dermotrace.app.gui.panels.scores import ScoreTable, SizeTable
from dermotrace.app.gui.state.live_scores import LiveScores
from dermotrace.core.storage.records import Note
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reference import MaskFolder
from dermotrace.core.study.study import Study


class SidePanel(QScrollArea):
    reference_chosen = Signal(str, str)

    def __init__(self, readout: LiveScores, buttons: list[ActionButton]) -> None:
        super().__init__(widgetResizable=True)
        self.document = readout.document
        self.against = QComboBox(minimumContentsLength=10)
        self.against.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.against.setAccessibleName("Reference")
        self.against.setToolTip("The ground truth: a folder of masks, or another reader")
        self.against.activated.connect(self._choose)
        self.scores = ScoreTable(readout)
        self.sizes = SizeTable(readout)
        self.readers = Readers(readout)
        self.note = TextField("Note")
        self.note.editingFinished.connect(self.keep_note)
        self._noting: tuple[Study, Identity] | None = None
        top = row(label("Against", "heading"), self.against)
        top.setStretch(1, 1)
        layout = column(
            top,
            self.scores,
            label("Size", "heading"),
            self.sizes,
            row(*buttons),
            self.readers,
            None,
            self.note,
            margin=10,
        )
        for place in (5, 2):
            layout.insertSpacing(place, 8)
        self.setWidget(holder(layout))
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setMinimumWidth(layout.minimumSize().width() + 36)
        self.document.moved.connect(self._show_note)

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
            self.against.addItem("Choose a folder of masks…", ("choose", ""))
            self.against.setCurrentText(reference.label if reference else "no reference")

    def keep_note(self) -> None:
        """It goes to the image that it was typed for, even if the reader has just moved on."""
        if self._noting and self.note.isModified():
            self.note.setModified(False)
            study, identity = self._noting
            study.record(identity, Note(text=self.note.text()))
            self.document.saver.save(study)

    def _show_note(self) -> None:
        self.keep_note()
        study, sheet = self.document.study, self.document.sheet
        self._noting = (study, sheet.identity) if study and sheet and sheet.identity else None
        work = study.work(self.document.name) if study else None
        self.note.setText(work.note if work else "")
        self.note.setReadOnly(self._noting is None)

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
