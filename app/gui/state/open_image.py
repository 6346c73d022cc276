"""What the widgets may ask about the open image and its study."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject

from dermotrace.core.editing.distance_field import Guide
from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.drawing import OUTLINE
from dermotrace.core.picture import Spacing
from dermotrace.core.storage.records import Label, Revision
from dermotrace.core.study.labels import Markings, labels_of
from dermotrace.core.study.reading import LoadedImage, ReadingSession, Step
from dermotrace.core.study.reading.colours import colour_of
from dermotrace.core.study.reference import Reference
from dermotrace.core.study.study import Study

Result = TypeVar("Result")


class OpenImage(QObject):
    """The half of `Document` that answers questions.

    `label` is the key of the label that is being drawn, or "" for the lesion. `draft` and
    `guide` concern that one, so a tool need not know. `labels` are those that are not hidden.
    `colour` is the reader's, in which every window draws their outlines.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.session: ReadingSession | None = None
        self.name = self.label = ""
        self.colour = OUTLINE
        self.labels: list[Label] = []
        self._unmarked = Draft(Outline.empty((0, 0)))
        self.image: LoadedImage | None = None

    @property
    def study(self) -> Study | None:
        return self.session.study if self.session else None

    @property
    def reference(self) -> Reference | None:
        return self.session.reference if self.session else None

    @property
    def reviewing(self) -> str:
        """The colleague whose outlines are under a second reading, or ""."""
        return self.session.reviewing if self.session else ""

    @property
    def blind(self) -> bool:
        return bool(self.session and self.session.blind)

    @property
    def done(self) -> list[Step]:
        return self.session.done if self.session else []

    @property
    def undone(self) -> list[Step]:
        return self.session.undone if self.session else []

    @property
    def proposal(self) -> Proposal | None:
        return None if self.label else self._ask(ReadingSession.proposal)

    @property
    def proposed(self) -> Outline | None:
        return None if self.label else self._ask(ReadingSession.proposed)

    @property
    def judging(self) -> Revision | None:
        return self._ask(ReadingSession.judging)

    @property
    def draft(self) -> Draft | None:
        """What is on the screen to be edited. None if there is no picture."""
        if not ((lesion := self.lesion) and self.label):
            return lesion
        if marking := self.markings.get(self.label):
            return marking.draft
        if self._unmarked.outline.size != lesion.outline.size:
            self._unmarked = Draft(Outline.empty(lesion.outline.size))
        return self._unmarked

    @property
    def lesion(self) -> Draft | None:
        """The lesion's draft, whichever label is being drawn."""
        return self._ask(ReadingSession.draft)

    @property
    def markings(self) -> Markings:
        return self._ask(ReadingSession.markings) or {}

    @property
    def active_label(self) -> Label | None:
        return next((label for label in self.labels if label.key == self.label), None)

    @property
    def guide(self) -> Guide:
        picture, proposal = self.image and self.image.picture, self.proposal
        return Guide(picture.pixels if picture else None, proposal.logits if proposal else None)

    @property
    def scale(self) -> tuple[Spacing | None, str]:
        """The open image's millimetres per pixel, if known, and their source."""
        if self.study and self.image and self.image.picture:
            return self.study.last_scale(self.image.name, self.image.picture.header)
        return None, ""

    @property
    def spacing(self) -> Spacing | None:
        return self.scale[0]

    @property
    def title(self) -> str:
        """What to call the open image."""
        return self.session.title(self.name) if self.session and self.name else ""

    def colour_on(self, image: LoadedImage | None) -> str:
        """That of the lesion's outline: the colleague's own while it is theirs, under review."""
        if self.session and image and self.session.judging(image):
            return colour_of(self.session.study, self.reviewing)
        return self.colour

    def hides_proposal(self, name: str) -> bool:
        return bool(self.session and self.session.hides_proposal(name))

    def hides(self, name: str) -> bool:
        return bool(self.session and self.session.hides(name))

    def _ask(self, question: Callable[[ReadingSession, LoadedImage], Result]) -> Result | None:
        return question(self.session, self.image) if self.session and self.image else None

    def _follow_colour(self) -> None:
        self.colour = colour_of(self.study, self.study.reader) if self.study else OUTLINE

    def _follow_labels(self) -> None:
        labels = labels_of(self.study) if self.study else []
        self.labels = [label for label in labels if not label.hidden]
        self.label = self.label if self.active_label else ""
