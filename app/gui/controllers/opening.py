"""Opening a folder, and keeping up with it while it is open."""

import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from dermotrace.app.gui.common.declarations import Action, Choice, Declarations, Submenu
from dermotrace.app.gui.common.widgets import Dialog, ask
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.relinking import RelinkController
from dermotrace.app.gui.panels.banner import Choices
from dermotrace.app.gui.panels.welcome import recent_folders
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.app.gui.state.garbage import collect_long_lived, long_lived
from dermotrace.app.gui.state.model_loader import ModelFile
from dermotrace.app.gui.state.opened_folder import (
    OpenedFolder,
    open_folder,
    remember_place,
    usable_reference,
)
from dermotrace.core.errors import UserError
from dermotrace.core.images.synthetic import demo_folder
from dermotrace.core.settings import default_reader, remember_folder
from dermotrace.core.storage import review_folders
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.store import Damaged, Store, Unavailable
from dermotrace.core.storage.unsaved import retry_unsaved
from dermotrace.core.study.reading import LoadedImage, ReadingSession
from dermotrace.core.study.reference import Reference
from dermotrace.core.study.study import Study

POLL_SECONDS = 4
LARGE_STUDY = 1000
"""Images, whose records may be enough to be `long_lived`."""
GLIMPSE_MS = 100
"""A folder that takes longer than this to open shows its first picture meanwhile."""
PATIENCE_SECONDS = 1
"""How long opening waits for the earlier work to be saved, before keeping it on this computer."""
SILENCE_MS = 2500
"""After this long without a first picture, the window says what it is waiting for."""


class FolderController(Controller):
    refreshed = Signal()
    """The files, the readers, the rules or the reference may be others now."""
    _relayed = Signal(object, object)
    """A function and its argument, from a lane, to be called on the GUI thread."""

    def __init__(self, window: Workspace, reader: str | None) -> None:
        super().__init__(window)
        self.reader: str = reader or default_reader()
        self._relinking = RelinkController(window)
        self._lane, self._upkeep = self.workers.lane("open"), self.workers.lane("upkeep")
        self._models = self.workers.lane("find model")
        self._put_aside: tuple[ReadingSession | None, str] = None, ""
        self._glimpse: LoadedImage | None = None
        self._asked_at = 0.0
        self._request: object = None
        self._last_folder: Path | None = None
        self._silence = QTimer(self, singleShot=True, interval=SILENCE_MS)
        self._silence.timeout.connect(self._mention_wait)
        self._opening = Path()
        self._slow = QTimer(self, singleShot=True)
        self._slow.timeout.connect(lambda: self.await_folder(self._glimpse))
        self._relayed.connect(self._call)
        self.state.saver.changed.connect(self._follow_saves)
        self.refreshed.connect(window.side.list_references)
        self.refreshed.connect(window.changed)
        window.side.reference_chosen.connect(self.use_reference)
        window.welcome.choose.connect(self.choose)
        window.welcome.demo.connect(self.open_demo)
        window.welcome.chosen.connect(self.open)
        self._poll = QTimer(self, singleShot=True)
        self._poll.timeout.connect(self.refresh)
        self._moved = QTimer(self, singleShot=True, interval=1000)
        self._moved.timeout.connect(self._remember_place)
        self.document.moved.connect(self._moved.start)
        self._lane.submit(retry_unsaved, self._mention_unsaved)
        self._models.submit(partial(ModelFile.for_study, None))  # its hash will be wanted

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
        """A folder, or an image in one. If that fails, whatever was open stays open.

        It waits only briefly for the folder that is left, and overtakes any that is still opening.
        """

        def save() -> None:
            saver.save_now()
            if leaving:
                leaving.index.flush()

        def work() -> OpenedFolder:
            if wait(earlier, PATIENCE_SECONDS).not_done:
                is_kept = not saver.keep_safe()
                if is_kept and leaving:
                    self._relayed.emit(self._mention_kept, leaving)
            if leaving and name:
                remember_place(leaving, name)
            if leaving and len(leaving.names) > LARGE_STUDY:
                collect_long_lived()
            with long_lived():
                return open_folder(path, reader, image, reference, glimpse)

        def if_latest(handle: Callable[[Any], object]) -> Callable[[Any], object]:
            return lambda value: self._request is request and handle(value)

        self._request = request = object()
        leaving, name, reader = self.document.study, self.document.name, self.reader
        saver = self.state.saver
        glimpse = partial(self._relayed.emit, if_latest(self._take_glimpse))
        self.document.save()
        self._moved.stop()
        self._opening, self._asked_at = path, time.monotonic()
        self._silence.start()
        self._lane.submit(save)
        earlier = self._lane.renew_threads()
        failed = if_latest(partial(self._not_opened, path))
        self._lane.submit(work, if_latest(self._show), failed, key="open")

    def await_folder(self, glimpse: LoadedImage | None = None) -> None:
        """Make way for the folder that is being opened, and show its first picture if known."""
        if self.document.session:
            self._put_aside = self.document.session, self.document.name
        self._close_dialogs()
        self.document.open(None, glimpse or LoadedImage(""))

    def switch_reader(self, reader: str) -> None:
        self.reader = reader
        self.state.preferences.remember(reader=reader)
        if study := self.document.study:
            self.open(study.folder)
            self.document.open(None, LoadedImage(""))  # nothing more is done under the old name
        self.refreshed.emit()

    def use_reference(self, kind: str, value: str) -> None:
        if study := self.document.study:
            self._upkeep.submit(partial(remember_folder, study.folder, reference=[kind, value]))
            self.refresh(quickly=False)

    def use_model(self) -> None:
        """The study's, if it has fixed one, and otherwise the library's."""
        study = self.document.study

        def use(model: ModelFile) -> None:
            if study is self.document.study:
                self.state.model.use(model)
                self.document.changed.emit()

        fixed = study.rules.model if study else ""
        if not (fixed and fixed == self.state.model.hash):
            if fixed:  # no other model's proposal may be shown meanwhile
                self.state.model.use(ModelFile())
            self._models.submit(partial(ModelFile.for_study, study), use, key="find")
        self.document.changed.emit()

    def refresh(self, *, quickly: bool = True) -> None:
        if not (study := self.document.study):
            return

        def work() -> tuple[bool, Reference | None, float]:
            start = time.monotonic()
            news = study.refresh(quickly=quickly) or not quickly
            study.index.flush()
            reference = usable_reference(study, self.workers.problem.emit) if news else None
            return news, reference, time.monotonic() - start

        failed = partial(self._refresh_failed, study)
        self._upkeep.submit(work, lambda found: self._take_news(study, *found), failed, key=quickly)

    def leave(self) -> None:
        """Save everything as the window closes. For another thread, once the lanes have stopped."""
        session = self.document.session
        if session and session.done:
            self.state.saver.save_now()
            with suppress(UserError, OSError):
                session.study.refresh(quickly=True)
                session.reconcile()
        self.state.saver.save_now()
        if session:
            session.study.index.flush()
        if session and self.document.name:
            remember_place(session.study, self.document.name)

    def _remember_place(self) -> None:
        if (study := self.document.study) and (name := self.document.name):
            self._lane.submit(partial(remember_place, study, name), key="place")

    def _recent(self) -> list[Choice]:
        folders = recent_folders(self.state.preferences.now)
        return [Choice(str(folder), partial(self.open, folder)) for folder in folders]

    def _close_dialogs(self) -> None:
        """What was begun for the folder that is being left must not be done to the next."""
        for dialog in self.window.findChildren(Dialog) if self.document.session else ():
            if dialog.isModal() and dialog.isVisible():
                dialog.reject()

    def _call(self, handle: Callable[[object], object], value: object) -> None:
        handle(value)

    def _mention_wait(self) -> None:
        words = f"Still waiting for {self._opening}. You can open another folder meanwhile."
        self.banners.say(words, "opening")

    def _mention_kept(self, study: Study) -> None:
        if study.unsaved:
            words = f"Your latest work is kept on this computer until {study.folder} answers."
            self.banners.say(words, "kept", urgent=True)

    def _follow_saves(self) -> None:
        if "kept" in self.banners.shown and self.state.saver.saved:
            self.banners.dismiss("kept")

    def _end_silence(self) -> None:
        self._silence.stop()
        self.banners.dismiss("opening")

    def _take_glimpse(self, glimpse: LoadedImage) -> None:
        self._end_silence()
        self._glimpse = glimpse
        waited = round(1000 * (time.monotonic() - self._asked_at))
        self._slow.start(max(GLIMPSE_MS - waited, GLIMPSE_MS // 5))

    def _end_waiting(self) -> tuple[ReadingSession | None, str]:
        """Returns the session and the image that made way for a glimpse."""
        self._end_silence()
        self._slow.stop()
        before, self._put_aside, self._glimpse = self._put_aside, (None, ""), None
        return before

    def _not_opened(self, path: Path, error: Exception) -> None:
        session, name = self._end_waiting()
        if self.document.glimpse:
            self.document.open(session)
            self.queue.go_to(name)
            self.refreshed.emit()
            self.refresh(quickly=False)
        self._failed(path, error)

    def _show(self, opened: OpenedFolder) -> None:
        session, study = opened.session, opened.session.study
        self.document.save()
        left = self._end_waiting()[0] or self.document.session
        another_reader = reader_key(study.reader) != reader_key(self.reader)
        if another_reader or (left and study.is_behind(left.study)):  # chosen or drawn meanwhile
            self._close_dialogs()
            self.open(study.folder, image="" if another_reader else opened.image.name)
            self.document.open(None, LoadedImage(""))
            return
        self.banners.dismiss("problem", "conflict", "read-only", "finished", "suggestion", "result")
        self.state.preferences.take_folders(opened.folders)
        self._close_dialogs()
        if self._last_folder not in (None, study.folder):
            self.document.open(None, LoadedImage(""))  # its last save goes to the old threads
            self.workers.renew_threads()
        self._last_folder = study.folder
        self.document.open(session)
        self.state.model.use(opened.model)
        self.state.prefetcher.put(opened.image)
        self.queue.go_to(opened.image.name)
        self.refreshed.emit()
        if study.unsaved:
            self.document.commit()
        for warning in opened.warnings:
            self.workers.problem.emit(warning)
        if opened.needs_a_place:
            choices: Choices = {
                "Keep it on this computer": partial(self._keep_work_in, study, None),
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

    def _refresh_failed(self, study: Study, error: Exception) -> None:
        """A share that is away for a moment is no news. A failed save says so by itself."""
        if isinstance(error, Damaged) and study is self.document.study:
            self._failed(study.folder, error)
            return
        self._poll.start(1000 * POLL_SECONDS)
        if not isinstance(error, UserError | OSError):
            raise error

    def _failed(self, path: Path, error: Exception, *, quiet: bool = False) -> None:
        if not isinstance(error, Damaged):
            if not (quiet and isinstance(error, Unavailable | OSError)):
                self.workers.report(error)
            return
        store = error.store
        self._lane.submit(lambda: store.backup_time, partial(self._offer_backup, path, store))

    def _offer_backup(self, path: Path, store: Store, made: float | None) -> None:
        restore = "Restore the backup"
        words = (
            "Your saved work on this folder is damaged. The file will be set aside, not deleted."
        )
        if made is not None:
            words += (
                f" There is a backup from {time.strftime('%d %B %Y, %H:%M', time.localtime(made))}."
            )
        choices = [restore] * (made is not None) + ["Start afresh"]
        if choice := ask(self.window, "Damaged work", words, choices):
            self.document.open(None)
            set_aside = partial(store.set_aside, restore=choice == restore)
            self._lane.submit(set_aside, lambda _: self.open(path))

    def _choose_place(self, study: Study) -> None:
        if chosen := QFileDialog.getExistingDirectory(self.window, "Where to keep the work"):
            self._keep_work_in(study, Path(chosen))

    def _keep_work_in(self, study: Study, parent: Path | None) -> None:
        """In a folder of its own under `parent` or, with none, on this computer."""

        def keep() -> None:
            own = review_folders.own_place(study.folder)
            study.keep_work_in(parent / own.name if parent else own)

        self._upkeep.submit(keep)
        self.refresh(quickly=False)

    def _mention_unsaved(self, waiting: list[Path]) -> None:
        if waiting:
            where = ", ".join(sorted(set(map(str, waiting))))
            self.banners.say(
                f"Some earlier work is kept on this computer until it can be saved in {where}.",
                "waiting",
                urgent=True,
            )
