"""A lesion's visits: linking images, comparing them, and carrying an outline over."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dermotrace.app.gui.common.declarations import Action, Declarations, Needs
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.app.gui.controllers.opening import FolderController
from dermotrace.app.gui.panels.banner import Choices
from dermotrace.app.gui.panels.workspace import Workspace
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.history import CARRY
from dermotrace.core.study import visits
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.repeats import original

if TYPE_CHECKING:
    from dermotrace.core.analysis.changes import Visit


class VisitController(Controller):
    def __init__(self, window: Workspace, folders: FolderController) -> None:
        super().__init__(window)
        self._folders, self._lane = folders, self.workers.lane("visits")
        self._visits: dict[str, list[str]] = {}
        self._carrying: tuple[Identity, Draft] | None = None
        self.state.fields.changed.connect(self._find_visits)
        self.document.moved.connect(self._carry_now)

    def actions(self) -> Declarations:
        yield Action("demo_visits", "Open the demo of visits", self._open_demo, "File/open")
        yield Action(
            "visits",
            "Compare visits…",
            self._compare,
            "Image/visits Toolbar/views",
            Needs.PICTURE,
            keys="Ctrl+4",
            icon="mdi6.compare-horizontal",
            enabled=self._own_visits,
            visible=lambda: self._visits,
        )
        yield Action(
            "link_visits",
            "Link the selected images as one lesion…",
            partial(self.with_fields, self._link),
            "Image/visits",
            Needs.STUDY,
        )
        yield Action(
            "unlink_visit",
            "Unlink this image from its lesion",
            self._unlink,
            "Image/visits",
            Needs.PICTURE,
            enabled=self._own_visits,
            visible=lambda: self._visits,
        )

    def _open_demo(self) -> None:
        self.workers.run("Making the demo", lambda _: visits.demo_of_visits(), self._folders.open)

    def _find_visits(self) -> None:
        fields = self.state.fields.visible
        self._take_visits(fields, {})
        if fields.roles.lesion:
            find = partial(visits.visits_by_image, fields)
            self._lane.submit(find, partial(self._take_visits, fields), key="visits")

    def _take_visits(self, fields: Fields, found: dict[str, list[str]]) -> None:
        if fields is self.state.fields.visible and (found or self._visits):
            self._visits = found
            self.window.changed.emit()

    def _own_visits(self) -> list[str]:
        """The open image's. A second reading has none: they are of the reader's own outlines."""
        return [] if self.document.reviewing else self._visits.get(self.document.name, [])

    def _compare(self) -> None:
        from dermotrace.core.analysis.changes import visit_of

        session, fields = self.document.session, self.state.fields.visible
        names = self._own_visits()
        if session and names:
            self._lane.submit(
                lambda: [visit_of(session.study, fields, name) for name in names],
                partial(self._show, session, names.index(self.document.name)),
                key="compare",
            )

    def _show(self, session: ReadingSession, current: int, found: list["Visit"]) -> None:
        from dermotrace.app.gui.dialogs.visits import VisitsDialog

        if session is self.document.session and not self.window.findChild(VisitsDialog):
            found = [replace(visit, title=session.title(visit.name)) for visit in found]
            dialog = VisitsDialog(self.window, self.document, self._lane, found, current)
            dialog.carried.connect(self._carry)
            dialog.open()

    def _carry(self, later: Identity, draft: Draft) -> None:
        """The later image comes up first, since nothing is changed out of sight."""
        self.window.open_image(later.name)
        self._carrying = later, draft
        self._carry_now()

    def _carry_now(self) -> None:
        self.banners.dismiss("carried")
        image = self.document.image
        if not self._carrying or (not image and self.document.name == self._carrying[0].name):
            return
        (later, draft), self._carrying = self._carrying, None
        if (
            image
            and image.name == later.name
            and image.identity
            and image.identity.same_picture(later)
        ):
            words = "This is the earlier outline. Correct it where the border has moved."
            if image.standing.draft:
                words += " It replaces your own, which Undo gives back."
            self.document.change_image(lambda session, image: session.edit(image, CARRY, draft))
            self.banners.say(words, "carried")

    def _link(self) -> None:
        from dermotrace.app.gui.dialogs.link_visits import LinkDialog

        session, selected = self.document.session, self.window.selected()
        names = list(dict.fromkeys(map(original, selected)))
        if not session or len(names) < 2:
            self.banners.say("Select the lesion's images in the list first, with Ctrl or Shift.")
            return
        if any(map(self.document.hides, selected)):
            self.banners.say("In blind reading, images can be linked once you have accepted them.")
            return

        def link(dates: dict[str, str]) -> None:
            step = visits.link(session.study, self.state.fields.whole, names, dates)
            self.document.change(lambda session: session.perform(step))
            choices: Choices = {"Compare visits…": self._compare, "Close": None}
            self.banners.say("The images are now one lesion's visits.", choices=choices)

        fields = self.state.fields.visible
        dates = {name: fields.value(name, fields.roles.date) for name in names}
        LinkDialog(self.window, dates, session.title, link).open()

    def _unlink(self) -> None:
        fields, name = self.state.fields.whole, self.document.name
        self.document.change(lambda s: s.perform(visits.unlink(s.study, fields, name)))
