"""Choosing what to export and where, and doing it in the background."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os.path import expanduser
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QLineEdit, QWidget

from dermotrace.app.gui.common.widgets import Dialog, IncludeEdited, ask, button, column, label, row
from dermotrace.app.gui.common.workers import Lane, Workers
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


@dataclass(frozen=True)
class Start:
    """Where exports go by default, and whether final outlines are offered, and preferred."""

    place: Path
    has_final: bool
    prefers_final: bool


@dataclass(frozen=True)
class Counts:
    """Of outlines: those to export, those hidden by blind reading, and those only corrected."""

    chosen: int
    hidden: int
    unaccepted: int


class ExportDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        state: WindowState,
        lane: Lane,
        done: Callable[[str, Path, list[str]], object],
    ) -> None:
        super().__init__(parent, "Export")
        document = state.document
        assert document.session
        self.session, self.study = document.session, document.session.study
        self._parent = parent
        self._workers, self._lane, self._place = state.workers, lane, self.study.folder.parent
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
        for widget in (self.withheld, self.edited):
            widget.hide()
        for control in (self.whose, self.start):
            control.setEnabled(False)
        self.form.currentIndexChanged.connect(self._describe)
        self._describe()
        lane.submit(partial(_start_of, self.session), self.awaiting(self._begin))

    def _begin(self, start: Start) -> None:
        self._place = start.place
        if start.has_final:
            self.whose.insertItem(0, "The final outlines", (Take.FINAL, self.study.reader))
            self.whose.setCurrentIndex(0 if start.prefers_final else 1)
        self.whose.setEnabled(True)
        self.whose.currentIndexChanged.connect(self._count)
        self.edited.toggled.connect(self._count)
        self._describe()
        self._count()

    def _order(self) -> Order:
        take, reader = self.whose.currentData()
        folder = expanduser(self.folder.text().strip() or self._usual_folder())  # noqa: PTH111
        return Order(
            self.study.folder / folder,
            Format(self.form.currentData()),
            Take(take),
            reader,
            self.edited.isChecked(),
            self.keep_names.isChecked(),
        )

    def _usual_folder(self) -> str:
        return str(self._place / f"{self.study.folder.name}-{self.form.currentData()}-export")

    def _describe(self) -> None:
        form = Format(self.form.currentData())
        if not self.folder.isModified():
            self.folder.setText(self._usual_folder())
        self._about.setText(FORMATS[form][1])
        self.keep_names.setVisible(form in (Format.DATASET, Format.NNUNET))

    def _count(self) -> None:
        self.start.setEnabled(False)
        count = partial(_counts_of, self.session, self._order())
        self._lane.submit(count, self.awaiting(self._show_counts), key="count")

    def _show_counts(self, counts: Counts) -> None:
        count, hidden = counts.chosen, counts.hidden
        self.edited.offer(counts.unaccepted)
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


def _start_of(session: ReadingSession) -> Start:
    study = session.study
    place = study.folder.parent if review_folders.is_writable(study.folder.parent) else Path.home()
    if not (final := len(session.select(Take.FINAL))):
        return Start(place, has_final=False, prefers_final=False)
    return Start(place, has_final=True, prefers_final=final >= max(len(session.select()), 1))


def _counts_of(session: ReadingSession, order: Order) -> Counts:
    study, chosen, hidden = session.study, len(order.chosen(session)), 0
    # How many are final, or were approved, is itself hidden.
    if session.blind and order.take == Take.FINAL:
        hidden = sum(map(session.hides, study.names))
    elif session.blind:
        take = Take.ACCEPTED if order.take == Take.APPROVED else order.take
        every = select(study, take, order.reader, edited=order.edited)
        hidden = sum(session.withholds(item, order.take) for item in every)
    edited = 0 if order.take == Take.FINAL else len(unaccepted(study, order.reader))
    return Counts(chosen, hidden, edited)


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
