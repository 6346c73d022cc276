"""Telling the reader about work whose image is missing or rotated, and about edits that crossed."""

from dataclasses import dataclass
from functools import partial

from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.panels.banner import Choices
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.batch import each
from dermotrace.core.progress import Progress, quietly
from dermotrace.core.storage.records import Reconciled, Scale
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.study import Study
from dermotrace.core.study.turning import Rotated, find_rotated, turn_work
from dermotrace.core.wording import counted

TOPICS = ("missing", "rotated", "crossed", "scales")
NAMED = 5


@dataclass(frozen=True)
class Unresolved:
    missing: list[str]
    rotated: list[Rotated]
    scales: list[str]


class RelinkController(Controller):
    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self._lane = self.workers.lane("relinking", behind=self.state.prefetcher.lane)
        self._told: dict[str, str] = {}
        self._conflicts: list[str] = []
        self._scales: list[str] = []
        self.document.opened.connect(self._forget)
        self.document.changed.connect(self._drop_resolved)

    def check(self, study: Study) -> None:
        """Find the work on changed files, and say what is left for the reader to know."""
        report = partial(self._report, study)
        if study.is_settled:
            self._lane.submit(partial(_examine, study), report, key="check")
        else:
            self.workers.run("Finding work on changed files", partial(_examine, study), report)

    def restore_corrections(self) -> None:
        """Bring back what Enter has replaced unseen, here or anywhere else, and say so."""
        if (session := self.document.session) and (restored := session.reconcile()):
            self.banners.say(" ".join(restored[:NAMED]), "conflict", urgent=True)
            self.document.commit()

    def _report(self, study: Study, found: Unresolved) -> None:
        if study is not self.document.study:
            return
        self.restore_corrections()
        count, names = counted(len(found.missing), "missing image"), ", ".join(found.missing)
        missing = [f"Work is kept for {count}: {names}."] if found.missing else []
        self._say("missing", " ".join(missing + study.problems))
        names = _listed([rotated.identity.name for rotated in found.rotated])
        words = (
            f"{names} has been rotated or mirrored since you worked on it."
            if len(found.rotated) == 1
            else f"{names} have been rotated or mirrored since you worked on them."
        )
        turn = "Turn my outline too" if len(found.rotated) == 1 else "Turn my outlines too"
        choices: Choices = {turn: partial(self._turn, study, found.rotated), "Not now": None}
        self._say("rotated", words if found.rotated else "", choices)
        self._conflicts, self._scales = study.conflicts, found.scales
        self._tell_conflicts(study)
        self._tell_scales(study)
        if self.document.image:
            self.queue.go_to(self.document.name)
        self.state.saver.changed.emit()

    def _tell_conflicts(self, study: Study) -> None:
        names = self._conflicts
        words = (
            f"{_listed(names)} {'was' if len(names) == 1 else 'were'} also corrected in another "
            "window or on another computer. The later outline is shown, and History has both."
        )
        choices: Choices = {
            "Show": partial(self._show_conflict, study),
            "Keep the later": partial(self._keep_later, study),
        }
        if names:
            self.banners.dismiss("conflict")
        self._say("crossed", words if names else "", choices)

    def _tell_scales(self, study: Study) -> None:
        """One image at a time, as each needs a look at its ruler."""
        if not ((session := self.document.session) and self._scales):
            self._say("scales", "")
            return
        name = self._scales[0]
        words = (
            f"{session.title(name)} was given two different scales, in two windows or on two "
            "computers. The later is used. If that is the wrong one, set the scale again."
        )
        choices: Choices = {
            "Show": partial(self._show_scale, study, name),
            "Keep the later": partial(self._keep_scale, study, name),
        }
        self._say("scales", words, choices)

    def _show_scale(self, study: Study, name: str) -> None:
        self.queue.go_to(name)
        self._told.pop("scales", None)
        self._tell_scales(study)

    def _keep_scale(self, study: Study, name: str) -> None:
        def keep(identity: Identity) -> None:
            if study is self.document.study and (scale := study.newest(Scale, name)):
                self.document.change(lambda s: s.add("Keep the scale", [(identity, scale)]))

        self._lane.submit(partial(study.identify, name), keep)

    def _say(self, topic: str, words: str, choices: Choices | None = None) -> None:
        """Once: a message that the reader has closed does not come back unless it changes."""
        if not words:
            self.banners.dismiss(topic)
        elif words != self._told.get(topic):
            self.banners.say(words, topic, choices, urgent=True)
        self._told[topic] = words

    def _turn(self, study: Study, found: list[Rotated]) -> None:
        def work(progress: Progress) -> list[str]:
            problems: list[str] = []
            list(each(found, partial(turn_work, study), problems, progress, threads=1))
            return problems

        def done(problems: list[str]) -> None:
            if study is self.document.study:
                count = counted(len(found) - len(problems), "outline")
                self.banners.report(f"Turned {count}.", problems)
                self.document.commit()
                self.queue.take_in_files()
                self.check(study)

        self.workers.run("Turning outlines", work, done)

    def _show_conflict(self, study: Study) -> None:
        """Each press goes on to the next such image."""
        name = self._conflicts[0]
        if self.document.name in self._conflicts[:-1]:
            name = self._conflicts[self._conflicts.index(self.document.name) + 1]
        self.queue.go_to(name)
        self._told.pop("crossed", None)
        self._tell_conflicts(study)

    def _keep_later(self, study: Study) -> None:
        for work in filter(None, map(study.work, self._conflicts)):
            study.add_to(work.key, Reconciled(revisions=tuple(rival.uid for rival in work.rivals)))
        self.document.commit()

    def _drop_resolved(self) -> None:
        """Any new edit of the image has seen both outlines."""
        if (study := self.document.study) and self._conflicts:
            left = [name for name in self._conflicts if (work := study.work(name)) and work.rivals]
            if left != self._conflicts:
                self._conflicts = left
                self._tell_conflicts(study)
        if study and self._scales and (left := study.crossed_scales) != self._scales:
            self._scales = left
            self._tell_scales(study)

    def _forget(self) -> None:
        self.banners.dismiss(*TOPICS)
        self._told, self._conflicts, self._scales = {}, [], []


def _examine(study: Study, progress: Progress = quietly) -> Unresolved:
    if not study.is_settled:
        study.settle(progress)
    rotated = find_rotated(study)
    there = {one.work for one in rotated}
    missing = sorted({work.sighting.path for work in study.missing if work not in there})
    own = [one for one in rotated if one.work.journal.is_own]
    return Unresolved(missing, own, study.crossed_scales)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more
