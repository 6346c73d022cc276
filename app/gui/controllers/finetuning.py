"""The window's side of fine-tuning and of the model library."""

from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QStatusBar, QWidget

from dermotrace.app.gui.common.widgets import button
from dermotrace.app.gui.controllers.opening import Folders
from dermotrace.app.gui.dialogs.finetune import FinetuneDialog
from dermotrace.app.gui.dialogs.models import ModelsDialog
from dermotrace.app.gui.panels.banner import Banners
from dermotrace.app.gui.state.finetune_job import FinetuneJob
from dermotrace.core.settings import folders_present
from dermotrace.core.storage.records import Lesson
from dermotrace.models import library
from dermotrace.models.tuning.outcome import FEWEST_OUTLINES, Outcome, Request, Status


class Learning(QObject):
    def __init__(
        self, window: QWidget, status: QStatusBar, folders: Folders, banners: Banners
    ) -> None:
        super().__init__(window)
        self._window, self._folders, self._banners = window, folders, banners
        self.document = folders.document
        self.tuner = FinetuneJob(self.document)
        self.dialog = FinetuneDialog(window, self.document, self.tuner)
        self._added = ""
        self._suggested_at = 0
        self._progress = button("", self.dialog.begin)
        self._progress.setStyleSheet("padding: 1px 10px")
        status.insertPermanentWidget(1, self._progress)
        self._progress.hide()
        self.dialog.chosen.connect(self._show_image)
        self.dialog.adopt.connect(self._use_added)
        self.tuner.advanced.connect(self._advance)
        self.tuner.finished.connect(self._finish)
        self.document.opened.connect(lambda: setattr(self, "_suggested_at", 0))

    def show_models(self) -> None:
        dialog = ModelsDialog(self._window, self.document.workers, self._folders.use_model)
        dialog.added.connect(self.check_model)
        dialog.open()

    def check_model(self, file: Path) -> None:
        if self.tuner.process:
            self._banners.say("Wait for the fine-tune to end, and then add the model.")
            return
        self.tuner.start(Request(folders_present(), self._folders.reader, candidate=file))
        self.dialog.show()

    def suggest(self) -> None:
        """Each time that enough outlines have been accepted which no fine-tune has used."""
        if not (study := self.document.study) or self.tuner.process or study.rules.model:
            return
        fresh = sum(
            bool(work.accepted) and not work.all(Lesson) for work in list(study.works().values())
        )
        self._suggested_at = min(self._suggested_at, fresh)
        if fresh >= self._suggested_at + FEWEST_OUTLINES:
            self._suggested_at = fresh
            words = (
                f"You have accepted {fresh} new outlines. The model can learn from them, to save "
                "you corrections."
            )
            self._banners.say(words, "suggestion", {"Fine-tune…": self.dialog.begin, "Later": None})

    def _advance(self, status: Status) -> None:
        self._banners.dismiss("suggestion")
        self._progress.setText(f"{status.words}: {status.share:.0%}")
        self._progress.setVisible(self.tuner.process is not None)

    def _finish(self, outcome: Outcome) -> None:
        self._progress.hide()
        if (request := self.tuner.request) and (file := request.candidate) and not outcome.failed:
            self._added = library.take_in(file.read_bytes(), library.ADDED, file.stem).name
        self._folders.use_model()
        self._folders.refresh(quickly=False)
        # A dialog that came up by itself would swallow the reader's Enter.
        if not self.dialog.isVisible():
            self._banners.say(
                outcome.reason,
                "result",
                {"Details": self.dialog.show, "Close": None},
                urgent=outcome.failed,
            )

    def _use_added(self) -> None:
        library.use(self._added)
        self._folders.use_model()

    def _show_image(self, folder: Path, name: str) -> None:
        if self.document.study and self.document.study.folder == folder:
            self._folders.queue.go_to(name)
        else:
            self._folders.open(folder, image=name)
