"""The window's commands that ask something, or run as a job, and then report."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from dermotrace.app.gui.common.widgets import ask, ask_text
from dermotrace.app.gui.controllers.opening import Folders
from dermotrace.app.gui.dialogs import help as help_dialogs
from dermotrace.app.gui.dialogs.export import ExportDialog
from dermotrace.app.gui.panels.banner import Banners
from dermotrace.app.gui.state import decisions
from dermotrace.core.analysis.image_stats import Figures, ImageFigures
from dermotrace.core.study.scales import copy_scale
from dermotrace.core.wording import counted
from dermotrace.models import library


class Errands:
    def __init__(self, window: QWidget, folders: Folders, banners: Banners) -> None:
        self.window, self.folders, self.banners = window, folders, banners
        self.queue, self.document = folders.queue, folders.document

    def export(self) -> None:
        ExportDialog(self.window, self.document, self._written).open()

    def report(self) -> None:
        if not (study := self.document.study):
            return
        proposed = str(study.folder.parent / f"{study.folder.name}-report.html")
        if not (
            chosen := QFileDialog.getSaveFileName(
                self.window, "Save the report", proposed, "Web page (*.html)"
            )[0]
        ):
            return
        page = Path(chosen if chosen.lower().endswith(".html") else f"{chosen}.html")

        def write(rows: list[ImageFigures]) -> None:
            from dermotrace.core.analysis.report import write_report

            figures = Figures(study, self.document.reference, self.document.outliner.hash)
            shown = self.queue.revealed(rows)
            self.document.workers.run(
                "Writing the report",
                lambda _: write_report(figures, shown, library.names_by_hash(), page),
                lambda _: self._written(
                    f"Wrote {page}, and a CSV of every image beside it.", page, []
                ),
            )

        self.queue.survey(write)

    def outline_all(self) -> None:
        def done(rows: list[ImageFigures]) -> None:
            self.banners.report(
                f"Outlines are ready for {counted(sum(bool(row.model) for row in rows), 'image')}.",
                [],
            )
            self.document.changed.emit()

        self.queue.survey(done)

    def ask_length(self) -> float | None:
        length, given = QInputDialog.getDouble(
            self.window, "Set scale", "The length of that line, in millimetres:", 5, 0.01, 1000, 2
        )
        return length if given else None

    def copy_scale(self, selected: list[str]) -> None:
        study, source = self.document.study, self.document.name
        if not study:
            return
        if not (targets := [name for name in selected if name != source]):
            self.banners.say(
                "Select the images in the list first, with Ctrl or Shift, and end on the one "
                "that has the scale."
            )
            return

        def done(result: tuple[int, list[str]]) -> None:
            self.banners.report(
                f"The scale is now assumed for {counted(result[0], 'image')}.", result[1]
            )
            self.document.saver.save(study)

        self.document.workers.run(
            "Copying the scale", partial(copy_scale, study, source, targets), done
        )

    def another_reader(self) -> None:
        if name := ask_text(
            self.window, "Reader", "Your name, as colleagues and reports will see it:"
        ):
            self.folders.switch_reader(name)

    def second_reading(self, colleague: str) -> None:
        words = (
            "You will see the outlines of others, so your own on those images will no longer "
            "count as blind."
        )
        if not self.document.blind or ask(self.window, "Second reading", words, ["Go on"]):
            self.queue.review(colleague)

    def send_back(self) -> None:
        if note := ask_text(
            self.window, "Send back", f"What should {self.document.reviewing} look at?"
        ):
            decisions.send_back(self.queue, note)

    def self_check(self) -> None:
        def work(_: object) -> str:
            from dermotrace.app.doctor import examine

            return examine()[0]

        self.document.workers.run(
            "Checking", work, partial(help_dialogs.show_self_check, self.window)
        )

    def _written(self, words: str, path: Path, problems: list[str]) -> None:
        self.banners.report(
            words,
            problems,
            {"Open": partial(QDesktopServices.openUrl, QUrl.fromLocalFile(path)), "Close": None},
        )
