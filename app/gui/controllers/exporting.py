"""Writing results out: an export, or a report."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from dermotrace import models
from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.analysis.charts import Figure
from dermotrace.core.atomic import replacing
from dermotrace.core.errors import UserError
from dermotrace.core.progress import Progress
from dermotrace.models import library


class ExportController(Controller):
    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self._lane = self.workers.lane("export")
        window.study_view.save_chart.connect(self._save_chart)

    def actions(self) -> Declarations:
        yield Action(
            "export",
            "Export…",
            self._export,
            "File/exchange Toolbar/main",
            Needs.STUDY,
            keys="Ctrl+E",
            icon="mdi6.tray-arrow-up",
            prominent=True,
        )
        yield Action("report", "Save a report…", self._report, "File/exchange", Needs.STUDY)

    def _export(self) -> None:
        from dermotrace.app.gui.dialogs.export import ExportDialog

        ExportDialog(self.window, self.state, self._lane, self._written).open()

    def _report(self) -> None:
        if not (session := self.document.session):
            return
        folder = session.study.folder
        proposed = str(folder.parent / f"{folder.name}-report.html")
        chosen, _ = QFileDialog.getSaveFileName(
            self.window, "Save the report", proposed, "Web page (*.html)"
        )
        if not chosen:
            return
        page = Path(chosen if chosen.lower().endswith(".html") else f"{chosen}.html")
        get_segmenter = self.state.model.for_job()
        by = list(filter(None, [self.window.study_view.by]))
        compared = list(filter(None, [self.window.study_view.rival]))

        def write(progress: Progress) -> list[str]:
            from dermotrace.core.analysis.report import make_report

            rivals = map(models.Segmenter.load, compared)
            return make_report(
                session,
                get_segmenter,
                library.names_by_hash(),
                page,
                progress,
                by=by,
                rivals=rivals,
            )

        words = f"Wrote {page}, and its tables beside it."
        self.workers.run("Writing the report", write, partial(self._written, words, page))

    def _save_chart(self, chart: Figure) -> None:
        assert self.document.study
        folder = self.document.study.folder
        chosen, _ = QFileDialog.getSaveFileName(
            self.window, "Save the chart", f"{folder}-chart.svg", "Drawing (*.svg)"
        )
        if not chosen:
            return
        path = Path(chosen if chosen.lower().endswith(".svg") else f"{chosen}.svg")

        def write(_: Progress) -> list[str]:
            if path != Path(chosen) and path.exists():  # the dialog asked about another name
                raise UserError(f"{path} already exists. To replace it, choose it by that name.")
            with replacing(path) as unfinished:
                unfinished.write_text(chart.svg(), "utf-8", "replace")
            return []

        self.workers.run("Saving the chart", write, partial(self._written, f"Wrote {path}.", path))

    def _written(self, words: str, path: Path, problems: list[str]) -> None:
        self.document.save()  # a report's pictures count as shown
        show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(path))
        self.banners.report(words, problems, {"Open": show, "Close": None})
