"""Opening a folder, and keeping up with it while it is open."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from dermotrace.app.gui.common.declarations import Action, Choice, Declarations, Submenu
from dermotrace.app.gui.common.widgets import ask
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.relinking import RelinkController
from dermotrace.app.gui.panels.welcome import recent_folders
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.errors import UserError
from dermotrace.core.images.synthetic import demo_folder
from dermotrace.core.settings import (
    about_folder,
    default_reader,
    remember,
    remember_folder,
)
from dermotrace.core.storage import review_folders
from dermotrace.core.storage.store import Damaged, Unavailable
from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study.proposal_cache import read_confidences
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import Reference, chosen_reference
from dermotrace.core.study.study import Study
from dermotrace.models import library

POLL_SECONDS = 4


class FolderController(Controller):
    refreshed = Signal()
    """The files, the readers, the rules or the reference may be others now."""

    def __init__(self, window: Workspace, reader: str | None) -> None:
        super().__init__(window)
        self.reader: str = reader or default_reader()
        self._relinking = RelinkController(window)
        self._lane, self._upkeep = self.workers.lane("open"), self.workers.lane("upkeep")
        self.refreshed.connect(window.side.list_references)
        self.refreshed.connect(window.changed)
        window.side.reference_chosen.connect(self.use_reference)
        window.welcome.choose.connect(self.choose)
        window.welcome.demo.connect(self.open_demo)
        window.welcome.chosen.connect(self.open)
        self._poll = QTimer(self, singleShot=True)
        self._poll.timeout.connect(self.refresh)
        self._moved = QTimer(self, singleShot=True, interval=1000)
        self._moved.timeout.connect(lambda: self._upkeep.submit(self.remember_place, key="place"))
        self.document.moved.connect(self._moved.start)
        self._lane.submit(retry_unsaved, self._mention_unsaved)

    def actions(self) -> Declarations:
        yield Action(
            "open",
            "Open…",
            self.choose,
            "File/open Toolbar/main",
            keys="Ctrl+O",
            icon="mdi6.folder-open-outline",
            prominent=True,
        )
        yield Submenu("Recent", "Recent folders", "File/open", choices=self._recent)
        yield Action("demo", "Open the demo", self.open_demo, "File/open")
        yield Action("quit", "Quit", self.window.close, "File/quit", keys="Ctrl+Q")

    def choose(self) -> None:
        start = str(self.document.study.folder.parent if self.document.study else Path.home())
        if folder := QFileDialog.getExistingDirectory(self.window, "Folder of images", start):
            self.open(Path(folder))

    def open_demo(self) -> None:
        self.workers.run("Making the demo", lambda _: demo_folder(), self.open)

    def open(self, path: Path, reference: Path | None = None, image: str = "") -> None:
        """A folder, or an image in one. If that fails, whatever was open stays open."""

        def work() -> tuple[ReadingSession, str, bool]:
            self.state.saver.save_now()
            if leaving:
                leaving.index.flush()
            study = Study(path.parent if path.is_file() else path, reader)
            if not study.names:
                raise UserError(
                    f"{study.folder} holds no images: no JPEG, PNG, BMP, TIFF, WebP, HEIC or "
                    "DICOM files."
                )
            remember_folder(
                study.folder,
                **({"reference": ["folder", str(reference.resolve())]} if reference else {}),
            )
            name = path.name if path.is_file() else image
            place = about_folder(study.folder).get("places", {}).get(study.reader, "")
            read_confidences(study)
            session = ReadingSession.resume(study, self._reference(study))
            return session, name or place, study.needs_a_place

        leaving, reader = self.document.study, self.reader
        self.document.save()
        self.remember_place()
        self._lane.submit(
            work, lambda opened: self._show(*opened), partial(self._failed, path), key="open"
        )

    def switch_reader(self, reader: str) -> None:
        self.reader = reader
        remember(reader=reader)
        if study := self.document.study:
            self.remember_place()
            self.document.open(None)  # nothing more may be done under the old name
            self.open(study.folder)
        self.refreshed.emit()

    def use_reference(self, kind: str, value: str) -> None:
        if study := self.document.study:
            remember_folder(study.folder, reference=[kind, value])
            self.refresh(quickly=False)

    def use_model(self) -> None:
        """The study's, if it has fixed one, and otherwise the library's."""
        study, model = self.document.study, self.state.model
        try:
            if not (study and model.hash and study.rules.model == model.hash):  # spare the share
                model.use(library.for_study(study) if study else library.in_use().path)
        except (UserError, OSError) as error:
            model.do_without(error)
        self.document.changed.emit()

    def refresh(self, *, quickly: bool = True) -> None:
        if not (study := self.document.study):
            return

        def work() -> tuple[bool, Reference | None, float]:
            start = time.monotonic()
            news = study.refresh(quickly=quickly) or not quickly
            study.index.flush()
            return news, self._reference(study) if news else None, time.monotonic() - start

        self._upkeep.submit(
            work, lambda found: self._take_news(study, *found), self._refresh_failed, key=quickly
        )

    def remember_place(self) -> None:
        if (study := self.document.study) and (name := self.document.name):
            remember_folder(
                study.folder,
                places=about_folder(study.folder).get("places", {}) | {study.reader: name},
            )

    def leave(self) -> None:
        """Save everything, as the window closes and once the lanes have stopped."""
        if session := self.document.session:
            self.state.saver.save(session)
            if session.done:
                with suppress(UserError, OSError):
                    session.study.refresh(quickly=True)
                    session.reconcile()
            self.state.saver.save_now()
            session.study.index.flush()
        self.remember_place()

    def _recent(self) -> list[Choice]:
        return [Choice(str(folder), partial(self.open, folder)) for folder in recent_folders()]

    def _reference(self, study: Study) -> Reference | None:
        try:
            return chosen_reference(study)
        except UserError as error:
            self.workers.problem.emit(f"There is no reference. {error}")
            return None

    def _show(self, session: ReadingSession, name: str, needs_a_place: bool) -> None:
        study = session.study
        self.banners.dismiss("problem", "conflict", "read-only", "finished", "suggestion", "result")
        self.document.open(session)
        self.use_model()
        self.queue.go_to(name if name in session.names else session.names[0])
        self.refreshed.emit()
        if study.unsaved:
            self.document.commit()
        if needs_a_place:
            keep = partial(self._keep_work_in, study, study.review_folder)
            choices = {
                "Keep it on this computer": keep,
                "Choose a folder…": partial(self._choose_place, study),
            }
            self.banners.say(
                "This folder is read-only. Where should your work on it be kept?",
                "read-only",
                choices,
            )
        self._upkeep.submit(study.back_up, failed=partial(self._failed, study.folder, quiet=True))
        self._relinking.check(study)
        self._poll.start(1000 * POLL_SECONDS)

    def _take_news(
        self, study: Study, news: bool, reference: Reference | None, seconds: float
    ) -> None:
        if not (session := self.document.session) or study is not session.study:
            return
        self._poll.start(round(1000 * max(POLL_SECONDS, 40 * seconds)))
        if news:
            session.reference = reference
            self._relinking.restore_corrections()
            self.use_model()
            self.queue.take_in_files()
            self.refreshed.emit()
            self._relinking.check(study)
        elif self.document.image:
            self.queue.go_to(self.document.name)  # reloads it if its file has changed

    def _refresh_failed(self, error: Exception) -> None:
        """A share that is away for a moment is no news. A failed save says so by itself."""
        if isinstance(error, Damaged) and self.document.study:
            self._failed(self.document.study.folder, error)
            return
        self._poll.start(1000 * POLL_SECONDS)
        if not isinstance(error, UserError | OSError):
            raise error

    def _failed(self, path: Path, error: Exception, *, quiet: bool = False) -> None:
        if not isinstance(error, Damaged):
            if not (quiet and isinstance(error, Unavailable | OSError)):
                self.workers.report(error)
            return
        store, restore = error.store, "Restore the backup"
        words = (
            "Your saved work on this folder is damaged. The file will be set aside, not deleted."
        )
        if store.backup.exists():
            words += (
                " There is a backup from "
                f"{time.strftime('%d %B %Y, %H:%M', time.localtime(store.backup.stat().st_mtime))}."
            )
        if choice := ask(
            self.window,
            "Damaged work",
            words,
            [restore] * store.backup.exists() + ["Start afresh"],
        ):
            self.document.open(None)
            store.set_aside(restore=choice == restore)
            self.open(path)

    def _choose_place(self, study: Study) -> None:
        if chosen := QFileDialog.getExistingDirectory(self.window, "Where to keep the work"):
            self._keep_work_in(study, Path(chosen) / review_folders.own_place(study.folder).name)

    def _keep_work_in(self, study: Study, place: Path) -> None:
        self._upkeep.submit(partial(study.keep_work_in, place))
        self.refresh(quickly=False)

    def _mention_unsaved(self, waiting: list[Path]) -> None:
        if waiting:
            where = ", ".join(sorted(set(map(str, waiting))))
            self.banners.say(
                f"Some earlier work is kept on this computer until it can be saved in {where}.",
                "waiting",
                urgent=True,
            )
