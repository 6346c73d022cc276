"""The window's side of fine-tuning and of the model library."""

from functools import partial
from pathlib import Path

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.common.widgets import button, small
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.opening import FolderController
from dermotrace.app.gui.dialogs.finetune import FinetuneDialog
from dermotrace.app.gui.dialogs.models import ModelsDialog
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.app.gui.state.finetune_job import FinetuneJob
from dermotrace.core.progress import Progress
from dermotrace.core.settings import folders_present
from dermotrace.core.storage.records import Lesson
from dermotrace.core.study.proposal_cache import propose_all
from dermotrace.core.study.study import Study
from dermotrace.core.wording import counted
from dermotrace.models import library
from dermotrace.models.tuning.outcome import FEWEST_OUTLINES, Outcome, Request, Status


class FinetuneController(Controller):
    def __init__(self, window: Workspace, folders: FolderController) -> None:
        super().__init__(window)
        self._folders, self._lane = folders, self.workers.lane("library", local=True)
        self.job = FinetuneJob(self.state)
        self.dialog = FinetuneDialog(window, self.state, self.job)
        self._added = ""
        self._suggested_at = 0
        self._progress = small(button("", self.dialog.begin))
        window.status.insertPermanentWidget(1, self._progress)
        self._progress.hide()
        self.dialog.chosen.connect(self._show_image)
        self.dialog.adopt.connect(self._use_added)
        self.job.advanced.connect(self._advance)
        self.job.finished.connect(self._finish)
        self.document.opened.connect(lambda: setattr(self, "_suggested_at", 0))
        self.document.accepted.connect(self.suggest)

    def actions(self) -> Declarations:
        yield Action(
            "outline_all", "Outline all images now", self.outline_all, "Study/model", Needs.STUDY
        )
        yield Action(
            "finetune",
            "Fine-tune…",
            self.dialog.begin,
            "Study/model Toolbar/main",
            Needs.STUDY,
            keys="Ctrl+T",
            icon="mdi6.school-outline",
            prominent=True,
        )
        yield Action("models", "Models…", self.show_models, "Study/model")

    def stop(self) -> None:
        self.job.cancel()

    def outline_all(self) -> None:
        study, get_segmenter = self.document.study, self.state.model.for_job()
        if not (study and get_segmenter):
            self.banners.say("There is no model to outline with.")
            return
        names = study.names

        def work(progress: Progress) -> list[str]:
            def in_turn(done: int, total: int) -> None:
                get_segmenter()
                progress(done, total)

            return propose_all(study, names, get_segmenter(), in_turn)

        def done(problems: list[str]) -> None:
            count = counted(len(names) - len(problems), "image")
            self.banners.report(f"Outlines are ready for {count}.", problems)
            self.document.changed.emit()

        self.workers.run("Outlining", work, done)

    def show_models(self) -> None:
        dialog = ModelsDialog(self.window, self.workers, self._lane, self._folders.use_model)
        dialog.added.connect(self.check_model)
        dialog.open()

    def check_model(self, file: Path) -> None:
        def start(folders: tuple[Path, ...]) -> None:
            if self.job.running:
                self.banners.say("Wait for the fine-tune to end, and then add the model.")
            else:
                self.job.start(Request(folders, self._folders.reader, candidate=file))
                self.dialog.show()

        self.workers.run("Looking for your folders", lambda _: folders_present(), start)

    def suggest(self) -> None:
        """Each time that enough outlines have been accepted which no fine-tune has used."""
        if (study := self.document.study) and not study.rules.model:
            count = partial(_count_fresh, study)
            self._lane.submit(count, partial(self._suggest, study), key="suggest")

    def _suggest(self, study: Study, fresh: int) -> None:
        if study is not self.document.study or self.job.running:
            return
        self._suggested_at = min(self._suggested_at, fresh)
        if fresh >= self._suggested_at + FEWEST_OUTLINES:
            self._suggested_at = fresh
            words = (
                f"You have accepted {fresh} new outlines. The model can learn from them, to save "
                "you corrections."
            )
            self.banners.say(words, "suggestion", {"Fine-tune…": self.dialog.begin, "Later": None})

    def _advance(self, status: Status) -> None:
        self.banners.dismiss("suggestion")
        self._progress.setText(f"{status.words}: {status.share:.0%}")
        self._progress.setVisible(self.job.running)

    def _finish(self, outcome: Outcome) -> None:
        self._progress.hide()
        if (request := self.job.request) and (file := request.candidate) and not outcome.failed:
            self._added = ""
            self._lane.submit(partial(self._take_in, file))
        self._folders.use_model()
        self._folders.refresh(quickly=False)
        # A dialog that came up by itself would swallow the reader's Enter.
        if not self.dialog.isVisible():
            self.banners.say(
                outcome.reason,
                "result",
                {"Details": self.dialog.show, "Close": None},
                urgent=outcome.failed,
            )

    def _take_in(self, file: Path) -> None:
        """In the lane, where `_use_added` comes after it."""
        self._added = library.take_in(file.read_bytes(), library.ADDED, file.stem).name

    def _use_added(self) -> None:
        self._lane.submit(
            lambda: self._added and library.use(self._added), lambda _: self._folders.use_model()
        )

    def _show_image(self, folder: Path, name: str) -> None:
        if self.document.study and self.document.study.folder == folder:
            self.queue.go_to(name)
        else:
            self._folders.open(folder, image=name)


def _count_fresh(study: Study) -> int:
    works = list(study.works().values())
    return sum(bool(work.accepted) and not work.all(Lesson) for work in works)
