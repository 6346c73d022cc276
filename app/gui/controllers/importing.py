"""File > Import outlines."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.opening import FolderController
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.progress import Progress
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.wording import counted

if TYPE_CHECKING:
    from dermotrace.app.gui.dialogs.import_preview import Preview
    from dermotrace.core.formats.importing.plan import Choice, Plan


class ImportController(Controller):
    def __init__(self, window: Workspace, folders: FolderController) -> None:
        super().__init__(window)
        self.folders = folders

    def actions(self) -> Declarations:
        yield Action(
            "import", "Import outlines…", self.import_outlines, "File/exchange", Needs.STUDY
        )
        yield Action(
            "import_file",
            "Import a file of outlines…",
            self.import_file,
            "File/exchange",
            Needs.STUDY,
        )

    def import_outlines(self) -> None:
        self._read(QFileDialog.getExistingDirectory(self.window, "Folder of masks or outlines"))

    def import_file(self) -> None:
        self._read(QFileDialog.getOpenFileName(self.window, "File of outlines")[0])

    def _read(self, source: str) -> None:
        from dermotrace.app.gui.dialogs.import_preview import Preview
        from dermotrace.core.formats.importing.plan import Plan

        if not source or not (session := self.document.session):
            return

        def read(progress: Progress) -> tuple[Plan, Preview]:
            plan = Plan.read(session.study, Path(source), progress)
            return plan, Preview.of(session, plan, [], as_readers=False)

        self.workers.run("Reading the outlines", read, lambda both: self._ask(session, *both))

    def _ask(self, session: ReadingSession, plan: "Plan", preview: "Preview") -> None:
        from dermotrace.app.gui.dialogs.import_preview import ImportDialog

        def closed(accepted: int) -> None:
            for taken in dialog.seen:
                if taken.reader or not accepted:  # the reader has seen somebody else's outline
                    session.mark_shown(taken.entry.identity, reference=True)

        if session is self.document.session:
            store = partial(self._take, session)
            dialog = ImportDialog(self.window, self.workers, session, plan, preview, store)
            dialog.finished.connect(closed)
            dialog.open()

    def _take(self, session: ReadingSession, choice: "Choice") -> None:
        from dermotrace.core.formats.importing import Imported, take

        study = session.study

        def done(result: Imported) -> None:
            if session is self.document.session:
                self.document.change(lambda session: session.adopt(result.step))
            words = f"Imported {counted(result.count, 'outline')}"
            if result.readers != [study.reader]:
                words += f" for {', '.join(result.readers)}"
            if result.kept:
                words += f". The work already done on {counted(len(result.kept), 'image')} was kept"
            self.banners.report(f"{words}.", result.problems)
            self.folders.refresh(quickly=False)

        self.workers.run("Importing", lambda progress: take(study, choice, progress=progress), done)
