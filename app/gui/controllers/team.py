"""A study with several readers: dividing the work, following it, and settling it."""

from functools import partial

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.common.widgets import ask
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.study.worklists import worklists_of

PLACE = "Study/team"


class TeamController(Controller):
    def __init__(self, window: Workspace) -> None:
        super().__init__(window)
        self._lane = self.workers.lane("team")
        self.document.opened.connect(self._mention_lists)

    def actions(self) -> Declarations:
        yield Action("assign", "Assign…", self._assign, PLACE, Needs.STUDY)
        for name, text, run in (
            ("progress", "The team's progress…", self._show_progress),
            ("settle", "Settle by consensus…", self._settle),
        ):
            yield Action(name, text, run, PLACE, Needs.STUDY, visible=self._is_team)

    def _is_team(self) -> bool:
        study = self.document.study
        return bool(study and (study.colleagues or worklists_of(study)))

    def _mention_lists(self) -> None:
        """A reader under a mistyped name would otherwise read the whole folder unawares."""
        self.banners.dismiss("worklist")
        if not (session := self.document.session) or not (lists := worklists_of(session.study)):
            return
        if session.worklist is None and not session.coordinates:
            self.banners.say(
                f"The images are shared among {', '.join(lists.readers)}, and there is no list for "
                f"{session.study.reader}. If you are one, choose your name at the top right. To "
                "adjudicate, choose Study > Second reading.",
                "worklist",
                {"Close": None},
            )

    def _assign(self) -> None:
        from dermotrace.app.gui.dialogs.team import AssignDialog

        AssignDialog(self.window, self.document, self._lane).open()

    def _show_progress(self) -> None:
        from dermotrace.app.gui.dialogs.team import ProgressDialog
        from dermotrace.core.study.team.progress import study_counts, team_progress

        if study := self.document.study:
            blind = self.document.blind
            self._lane.submit(
                lambda: (team_progress(study), study_counts(study, blind=blind)),
                lambda found: ProgressDialog(self.window, *found).open(),
            )

    def _settle(self) -> None:
        from dermotrace.app.gui.dialogs.team import SettleDialog
        from dermotrace.core.study.team.settling import Candidate, find_candidates

        if not (session := self.document.session):
            return
        words = "The readers' outlines of the images that you settle will no longer be hidden."
        if session.blind and not ask(self.window, "Settle by consensus", words, ["Go on"]):
            return
        problems: list[str] = []

        def offer(found: list[Candidate]) -> None:
            if problems:
                self.banners.report("Some images could not be compared.", problems)
            if self.document.session is session:
                SettleDialog(self.window, self.document, found).open()

        self.workers.run("Comparing", partial(find_candidates, session.study, problems), offer)
