"""File > Import outlines."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.opening import FolderController
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.formats.importing import Imported, import_outlines
from dermotrace.core.wording import counted


class ImportController(Controller):
    def __init__(self, window: Workspace, folders: FolderController) -> None:
        super().__init__(window)
        self.folders = folders

    def actions(self) -> Declarations:
        yield Action(
            "import", "Import outlines…", self.import_outlines, "File/exchange", Needs.STUDY
        )

    def import_outlines(self) -> None:
        def done(result: Imported) -> None:
            kept = (
                f" Your own work on {counted(len(result.kept), 'image')} was kept."
                if result.kept
                else ""
            )
            self.banners.report(
                f"Imported {counted(result.count, 'outline')}.{kept}", result.problems
            )
            self.folders.refresh(quickly=False)

        study = self.document.study
        if study and (
            source := QFileDialog.getExistingDirectory(
                self.window, "Folder of masks, COCO, labelme or SEG files"
            )
        ):
            self.workers.run(
                "Importing",
                lambda progress: import_outlines(study, Path(source), progress=progress),
                done,
            )
