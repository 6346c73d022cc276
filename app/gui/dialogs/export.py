"""Choosing what to export and where, and doing it in the background."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QLineEdit, QWidget

from dermotrace.app.gui.common.widgets import Dialog, IncludeEdited, ask, button, column, label, row
from dermotrace.app.gui.common.workers import Workers
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.formats import exporting
from dermotrace.core.formats.names import Format
from dermotrace.core.progress import Progress
from dermotrace.core.storage import review_folders
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.selection import Chosen, select, unaccepted
from dermotrace.core.study.take import Take
from dermotrace.core.wording import counted

FORMATS = {
    Format.PNG: ("Masks (PNG)", "White on black, at each image's full size."),
    Format.OVERLAY: ("Pictures with the outline", "For notes and slides."),
    Format.DATASET: (
        "Dataset for training",
        "Images and masks under codes, with no camera or patient data.",
    ),
    Format.NNUNET: ("Dataset for nnU-Net", "The same dataset, in nnU-Net's folders."),
    Format.YOLO: ("YOLO", "Images and polygons, in Ultralytics' folders."),
    Format.NIFTI: ("NIfTI", "One volume of a single slice for each image."),
    Format.COCO: ("COCO", "One JSON file for all the images."),
    Format.LABELME: ("labelme", "One JSON file for each image."),
    Format.DICOM_SEG: (
        "DICOM SEG",
        "For a PACS. A photograph is wrapped as DICOM beside its outline.",
    ),
}


@dataclass(frozen=True)
class Order:
    folder: Path
    form: Format
    take: Take
    reader: str
    edited: bool
    keep_names: bool
    replace: bool = False

    def chosen(self, session: ReadingSession) -> list[Chosen]:
        return session.select(self.take, self.reader, edited=self.edited)


class ExportDialog(Dialog):
    def __init__(
        self, parent: QWidget, state: WindowState, done: Callable[[str, Path, list[str]], object]
    ) -> None:
        super().__init__(parent, "Export")
        document = state.document
        assert document.session
        self.session, self.study = document.session, document.session.study
        self._parent = parent
        self._workers = state.workers
        self._done = done
        self.form, self.whose = QComboBox(), QComboBox()
        for form, (name, _) in FORMATS.items():
            self.form.addItem(name, form)
        for reader in [self.study.reader, *self.study.colleagues]:
            self.whose.addItem(f"Accepted by {reader}", (Take.ACCEPTED, reader))
            if self.study.colleagues:
                self.whose.addItem(f"Accepted by {reader}, and approved", (Take.APPROVED, reader))
        if self.study.colleagues:
            self.whose.addItem("The majority of all readers", (Take.MAJORITY, self.study.reader))
            self.whose.addItem("STAPLE of all readers", (Take.STAPLE, self.study.reader))
        if select(self.study, Take.FINAL):
            final = self.session.select(Take.FINAL)
            self.whose.insertItem(0, "The final outlines", (Take.FINAL, self.study.reader))
            self.whose.setCurrentIndex(len(final) < len(self.session.select()))
        self._about = label(kind="quiet", wrap=True)
        self.withheld = label(wrap=True)
        self.edited = IncludeEdited()
        self.keep_names = QCheckBox("Keep the images' own names")
        self.folder = QLineEdit()
        self.folder.setAccessibleName("Folder")
        self.start = button("Export", self._start, primary=True)
        fields = QFormLayout()
        fields.addRow("Format", self.form)
        fields.addRow("", self._about)
        fields.addRow("Outlines", self.whose)
        fields.addRow("Into", row(self.folder, button("Choose…", self._browse)))
        self.setLayout(
            column(
                fields,
                self.withheld,
                self.edited,
                self.keep_names,
                None,
                row(None, button("Cancel", self.reject), self.start),
                margin=16,
            )
        )
        self.setMinimumWidth(600)
        for signal in (
            self.form.currentIndexChanged,
            self.whose.currentIndexChanged,
            self.edited.toggled,
        ):
            signal.connect(self._update)
        self._update()

    def _order(self) -> Order:
        take, reader = self.whose.currentData()
        folder, form = Path(self.folder.text()).expanduser(), Format(self.form.currentData())
        return Order(
            self.study.folder / folder,
            form,
            Take(take),
            reader,
            self.edited.isChecked(),
            self.keep_names.isChecked(),
        )

    def _update(self) -> None:
        order, folder = self._order(), self.study.folder
        if not self.folder.isModified():
            beside = folder.parent if review_folders.is_writable(folder.parent) else Path.home()
            self.folder.setText(str(beside / f"{folder.name}-{order.form}-export"))
        self._about.setText(FORMATS[order.form][1])
        self.keep_names.setVisible(order.form in (Format.DATASET, Format.NNUNET))
        self.edited.offer(len(unaccepted(self.study, order.reader)) * (order.take != Take.FINAL))
        count = len(order.chosen(self.session))
        hidden = 0
        if self.session.blind:
            hidden = len(select(self.study, order.take, order.reader, edited=order.edited)) - count
        self.withheld.setText(f"Left out, as blind reading hides them from you: {hidden:,}.")
        self.withheld.setVisible(hidden > 0)
        nothing = "Nothing to export" if hidden else "Nothing is accepted yet"
        self.start.setText(f"Export {counted(count, 'outline')}" if count else nothing)
        self.start.setEnabled(count > 0)

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(
            self, "Export into", str(self.study.folder.parent)
        ):
            self.folder.setText(chosen)
            self.folder.setModified(True)

    def _start(self) -> None:
        _run(self._parent, self._workers, self.session, self._order(), self._done)
        self.accept()


def _run(
    parent: QWidget,
    workers: Workers,
    session: ReadingSession,
    order: Order,
    done: Callable[[str, Path, list[str]], object],
) -> None:
    study = session.study

    def work(progress: Progress) -> tuple[int, list[str]]:
        study.refresh()
        study.settle(progress)
        return exporting.export(
            study,
            order.chosen(session),
            order.folder,
            order.form,
            replace=order.replace,
            keep_names=order.keep_names,
            progress=progress,
        )

    def finished(result: tuple[int, list[str]]) -> None:
        done(
            f"Exported {counted(result[0], 'outline')} to {order.folder}.", order.folder, result[1]
        )

    def failed(error: Exception) -> None:
        if not isinstance(error, exporting.AlreadyExported):
            workers.report(error)
        elif ask(parent, "Export", f"{error} Replace it?", ["Replace"]):
            _run(parent, workers, session, replace(order, replace=True), done)

    workers.run("Exporting", work, finished, failed)
