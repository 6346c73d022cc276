"""File > Import outlines."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from dermotrace.app.gui.controllers.opening import Folders
from dermotrace.app.gui.panels.banner import Banners
from dermotrace.core.formats.importing import Imported, import_outlines
from dermotrace.core.wording import counted


class Importing:
    def __init__(self, window: QWidget, folders: Folders, banners: Banners) -> None:
        self.window, self.folders, self.banners = window, folders, banners
        self.document = folders.document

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
            self.document.workers.run(
                "Importing",
                lambda progress: import_outlines(study, Path(source), progress=progress),
                done,
            )
