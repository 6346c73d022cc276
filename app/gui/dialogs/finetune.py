"""Fine-tuning: which folders, how far along, and what came of it."""

from bisect import bisect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QListWidget,
    QListWidgetItem,
    QProgressBar,
    QStackedWidget,
    QWidget,
)

from dermotrace.app.gui.common.widgets import IncludeEdited, button, column, holder, label, row
from dermotrace.app.gui.dialogs.outcome import OutcomeView
from dermotrace.app.gui.state.finetune_job import FinetuneJob
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.errors import UserError
from dermotrace.core.images.synthetic import is_demo
from dermotrace.core.progress import Progress
from dermotrace.core.settings import folders_present
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take
from dermotrace.core.wording import counted, duration
from dermotrace.models.tuning.outcome import STAGE_STARTS, Outcome, Request, Status, too_few

INTRODUCTION = (
    "The model learns to outline as you do, from the outlines that you have accepted. It takes a "
    "minute or more, and you can go on working. The new model is used only if it does better on "
    "images that it has not seen."
)
STAGES = (
    "1. Read your outlines, and set aside any that look like mistakes",
    "2. Learn from most of them",
    "3. Check the new model on the others",
    "4. If it is better, learn from those too",
)


@dataclass(frozen=True)
class Offer:
    """A folder's images: those accepted, those accepted or corrected, and those that are final."""

    accepted: set[Path]
    touched: set[Path]
    final: set[Path]
    wanted: bool


Counts = dict[Path, Offer]


class FinetuneDialog(QDialog):
    """It lives as long as the window, so that hiding it loses nothing."""

    chosen = Signal(Path, str)
    adopt = Signal()

    def __init__(self, parent: QWidget, state: WindowState, job: FinetuneJob) -> None:
        super().__init__(parent)
        self.setWindowTitle("Fine-tune")
        self.state, self.document, self.job = state, state.document, job
        self._counts: Counts = {}
        self.folders, self.edited, self.need = QListWidget(), IncludeEdited(), label(wrap=True)
        self.folders.setAccessibleName("Folders to learn from")
        self.folders.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.folders.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.folders.itemChanged.connect(self._update)
        self.final = QCheckBox()
        for box in (self.edited, self.final):
            box.toggled.connect(self._update)
        self.start = button("Fine-tune", self._start, primary=True)
        self.words, self.bar = label(kind="lead", wrap=True), QProgressBar(maximum=100)
        self._stages = [label() for _ in STAGES]
        self.cancel = button("Cancel", self._cancel)
        self._go_on = button("Go on working", self.hide)
        self.pages = QStackedWidget()
        for page in (
            column(
                label(INTRODUCTION, wrap=True),
                label("Folders to learn from", "heading"),
                self.folders,
                self.final,
                self.edited,
                self.need,
                row(None, button("Close", self.hide), self.start),
            ),
            column(
                self.words,
                self.bar,
                *self._stages,
                None,
                row(None, self.cancel, self._go_on),
            ),
        ):
            self.pages.addWidget(holder(page))
        self.outcome: OutcomeView | None = None
        self.setLayout(column(self.pages, margin=16))
        self.resize(680, 440)
        job.advanced.connect(self._show_progress)
        job.finished.connect(self._show_outcome)
        self.document.opened.connect(self._withdraw)

    def begin(self) -> None:
        if not self.job.running and (study := self.document.study):
            self._drop_outcome()
            self.pages.setCurrentIndex(0)
            self._list({})
            self.need.setText("Counting your outlines…")
            take = partial(self._take_counts, study)
            self.state.workers.run("Counting outlines", partial(_count, study), take)
        self.show()
        self.raise_()

    def _withdraw(self) -> None:
        """What was counted for one reader and folder must not be started for another."""
        if self.pages.currentIndex() == 0:
            self.hide()

    def _take_counts(self, study: Study, counts: Counts) -> None:
        if study is self.document.study:
            self._list(counts)

    def _list(self, counts: Counts) -> None:
        self._counts = {}
        self.folders.clear()
        for folder, offer in counts.items():
            final = f", {len(offer.final):,} final" if offer.final else ""
            words = f"{folder}  ({counted(len(offer.accepted), 'outline')}{final})"
            item = QListWidgetItem(words, self.folders)
            item.setCheckState(Qt.CheckState.Checked if offer.wanted else Qt.CheckState.Unchecked)
        self._counts, study = counts, self.document.study
        here = counts.get(study.folder) if study else None
        self.final.setChecked(bool(here and here.final and len(here.final) >= len(here.accepted)))
        self._update()

    def _ticked(self) -> tuple[Path, ...]:
        return tuple(
            f
            for n, f in enumerate(self._counts)
            if self.folders.item(n).checkState() == Qt.CheckState.Checked
        )

    @property
    def _take(self) -> Take:
        return Take.FINAL if self.final.isChecked() and not self.final.isHidden() else Take.ACCEPTED

    def _update(self) -> None:
        offers = [self._counts[folder] for folder in self._ticked()]
        accepted = len({image for offer in offers for image in offer.accepted})
        touched = len({image for offer in offers for image in offer.touched})
        final = len({image for offer in offers for image in offer.final})
        self.final.setText(f"Learn from the final outlines, and not from my own: {final:,}")
        self.final.setVisible(final > 0)
        self.edited.offer((touched - accepted) * (self._take == Take.ACCEPTED))
        own = touched if self.edited.isChecked() else accepted
        count = final if self._take == Take.FINAL else own
        self.need.setText(too_few(count) or f"It will use {counted(count, 'outline')}.")
        self.start.setEnabled(not too_few(count))
        self.start.setDefault(True)

    def _start(self) -> None:
        if study := self.document.study:
            self.job.start(
                Request(self._ticked(), study.reader, self.edited.isChecked(), take=self._take)
            )

    def _cancel(self) -> None:
        self.job.cancel()
        self.job.advanced.emit(Status("", 0))
        self.hide()

    def _show_progress(self, status: Status) -> None:
        self._drop_outcome()
        if self.pages.currentIndex() != 1:
            self.pages.setCurrentIndex(1)
            self._go_on.setFocus()  # not Cancel, which a second Enter would press
        self.words.setText(
            f"{status.words}: about {duration(status.seconds_left)} left"
            if status.seconds_left
            else f"{status.words}…"
        )
        self.bar.setValue(round(100 * status.share))
        reached = bisect(STAGE_STARTS, status.share) - 1
        for place, (line, words) in enumerate(zip(self._stages, STAGES, strict=True)):
            line.setText(f"{words}: done" if place < reached else words)
            line.setEnabled(place <= reached)
            line.setVisible(not (self.job.request and self.job.request.candidate))

    def _show_outcome(self, outcome: Outcome) -> None:
        self._drop_outcome()
        choices: dict[str, Callable[[], object]] = {"Close": self.hide}
        if self.job.request and self.job.request.candidate and not outcome.failed:
            choices = {"Keep my model": self.hide, "Use the added model": self._adopt}
        self.outcome = OutcomeView(outcome, self.state, choices)
        self.outcome.chosen.connect(self.chosen)
        self.pages.setCurrentIndex(self.pages.addWidget(self.outcome))
        self.outcome.setFocus()
        self.resize(self.size().expandedTo(self.outcome.sizeHint() + QSize(32, 32)))

    def _adopt(self) -> None:
        self.hide()
        self.adopt.emit()

    def _drop_outcome(self) -> None:
        if self.outcome:
            self.pages.removeWidget(self.outcome)
            self.outcome.deleteLater()
            self.outcome = None


def _count(open_study: Study, progress: Progress) -> Counts:
    counts, folders = {}, dict.fromkeys((open_study.folder, *folders_present()))
    for done, folder in enumerate(folders):
        progress(done, len(folders))
        with suppress(UserError):
            study = open_study if folder == open_study.folder else Study(folder, open_study.reader)
            accepted, touched = (
                {folder / item.name for item in select(study, edited=e)} for e in (False, True)
            )
            final = {folder / item.name for item in ReadingSession.resume(study).select(Take.FINAL)}
            if touched or final or study is open_study:
                wanted = study is open_study or not is_demo(folder)
                counts[folder] = Offer(accepted, touched, final, wanted)
    return counts
