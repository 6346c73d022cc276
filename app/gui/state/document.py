"""The window's adapter for a `ReadingSession`: it knows the open image, and emits signals."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QTimer, Signal

from dermotrace.app.gui.state.model_loader import ModelLoader
from dermotrace.app.gui.state.open_image import OpenImage, Result
from dermotrace.app.gui.state.prefetch import Prefetcher
from dermotrace.app.gui.state.saver import Saver
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage.records import Record, Rules, State
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.reading import LoadedImage, Outdated, ReadingSession, Step

SAVE_SOON_MS = 700
"""How long a note that is being typed, or the fact that something was shown, waits for a save."""
TOO_EARLY = "The outline was not on the screen yet, so it was not accepted. Please check it first."
NOTHING_TO_ACCEPT = "There is no outline to accept yet. Draw one, or press No lesion."


class Document(OpenImage):
    """`shown` is the outline that the canvas last painted. Only that can be accepted.

    `glimpse` is what stands on the canvas while a folder is still being opened.
    """

    opened = Signal()
    """Another study, or none."""
    moved = Signal()
    """Another image, which may not be loaded yet."""
    changed = Signal()
    """Anything about the open image or how it is read."""
    wanted = Signal(list)
    """An undo or redo needs the images of these names on the screen."""
    accepted = Signal()
    """The reader has accepted or approved the open image's outline."""
    notice = Signal(str)

    def __init__(self, prefetcher: Prefetcher, saver: Saver, model: ModelLoader) -> None:
        super().__init__(saver)
        self._prefetcher, self._saver, self._model = prefetcher, saver, model
        self.shown: Outline | None = None
        self.glimpse: LoadedImage | None = None
        self._typed: tuple[Identity, str] | None = None
        self._soon = QTimer(self, singleShot=True, interval=SAVE_SOON_MS)
        self._soon.timeout.connect(self.save)
        self.changed.connect(self._follow_labels)
        self.changed.connect(self._follow_colour)
        self.changed.connect(self._mark_open_image)
        model.changed.connect(self._follow_model)
        prefetcher.loaded.connect(self._loaded)
        prefetcher.outlined.connect(self._outlined)

    @property
    def is_loading(self) -> bool:
        return bool(self.name) and not self.image

    @property
    def awaits_proposal(self) -> bool:
        """Whether the lesion has no outline only because the model has not finished."""
        if not self.image or self.image.standing.draft or self.proposed:
            return False
        return not (self._model.failure or self.hides_proposal(self.name))

    @property
    def note(self) -> str:
        """The open image's note, with what has just been typed."""
        work = self.study.work(self.name) if self.study else None
        return self._typed[1] if self._typed else work.note if work else ""

    def open(self, session: ReadingSession | None, glimpse: LoadedImage | None = None) -> None:
        self.save()
        self.glimpse = glimpse
        self.session, self.name, self.image = session, "", None
        self.label = ""
        self._follow_labels()
        self._follow_colour()
        self._follow_model()
        self._prefetcher.reset(session)
        self.opened.emit()
        if glimpse:
            self._present(None)

    def show(self, name: str, upcoming: Sequence[str] = ()) -> None:
        """Put an image on the screen, and get the upcoming ones ready."""
        if name != self.name:
            self._prefetcher.await_briefly(name)
        image = self._prefetcher.get(name)
        if (name, image) != (self.name, self.image) or not name:
            self.keep_note()
            self.name = name
            self._prefetcher.give_way(to_painting=bool(image))
            self._present(image)
        self._prefetcher.want([name, *upcoming] if name else [])

    def show_tile(self, image: LoadedImage) -> Draft | None:
        """The draft to paint on an image's thumbnail, which thereby counts as seen."""
        if not self.session:
            return None
        self._save_soon(self.session.show(image))
        return self.session.draft(image)

    def mark_reference_shown(self) -> None:
        """The open image's reference, or a colleague's outline of it, is on the screen."""
        if self.session and self.image and self.image.identity:
            self._save_soon(self.session.mark_shown(self.image.identity, reference=True))

    def review(self, colleague: str) -> None:
        """Begin the second reading of a colleague's outlines or, with "", end it."""
        if self.session:
            self.keep_note()
            self.session.reviewing = colleague
            self._prefetcher.reset(self.session)
            self.show(self.name)

    def change(self, action: Callable[[ReadingSession], Result]) -> Result | None:
        """Make any change through the session, then save it and tell the widgets."""
        if not (session := self.session):
            return None
        self.keep_note()
        try:
            return action(session)
        except Outdated as error:
            self.show(self.name)
            self.notice.emit(str(error))
            return None
        finally:
            self.commit()

    def change_image(
        self, action: Callable[[ReadingSession, LoadedImage], Result]
    ) -> Result | None:
        """`change`, for the open image if it is loaded."""
        image = self.image
        return self.change(lambda session: action(session, image)) if image else None

    def apply(self, label: str, draft: Draft) -> None:
        """One gesture on the open image. A label that it empties becomes "not looked for"."""
        if not self.label:
            self.change_image(lambda session, image: session.edit(image, label, draft))
        elif draft != self.draft:
            self.mark(label, None if draft.outline.is_empty else draft)

    def mark(self, tool: str, draft: Draft | None) -> None:
        """Set the active label's draft. An empty one says absent, and None not looked for."""
        if key := self.label:
            self.change_image(lambda session, image: session.mark(image, tool, key, draft))

    def activate(self, label: str) -> None:
        """Draw the label with this key from now on or, with "", the lesion."""
        if label != self.label:
            self.label = label
            self.changed.emit()

    def accept(self) -> bool:
        """Accept or approve the outline on the screen. Returns whether the image is done."""
        if not (self.image and (draft := self.draft) and (lesion := self.lesion)):
            if self.is_loading:
                self.notice.emit(TOO_EARLY)
            return False
        if not self.judging and self.image.standing.state == State.ACCEPTED:
            return True
        if not self.judging and lesion.outline.is_empty:
            self.activate("")
            self.notice.emit(TOO_EARLY if self.awaits_proposal else NOTHING_TO_ACCEPT)
            return False
        if self.shown is not draft.outline:
            self.notice.emit(TOO_EARLY)
            return False
        if not self.change_image(ReadingSession.accept):
            return False
        self.accepted.emit()
        return True

    def add(self, record: Record, label: str = "", blobs: Sequence[bytes] = ()) -> None:
        """Keep a record of any kind, such as a scale, with the open image. It can be undone."""
        if self.image and (identity := self.image.identity):
            name = label or type(record).__name__
            self.change(lambda session: session.add(name, [(identity, record)], blobs))

    def decide_in_bulk(self, images: Iterable[LoadedImage], state: State) -> int:
        count = self.change(lambda session: session.decide_in_bulk(images, state)) or 0
        self.show(self.name)
        return count

    def set_rules(self, rules: Rules, *, overriding: bool = False) -> None:
        self.change(lambda session: session.set_rules(rules, overriding=overriding))

    def type_note(self, text: str) -> None:
        """The note as typed so far. It is saved in a moment, and until then is not called saved."""
        if self.image and self.image.identity:
            self._typed, self._saver.typing = (self.image.identity, text), True
            self._saver.changed.emit()
            self._save_soon(True)

    def keep_note(self) -> None:
        """Record what has been typed, for the image that it was typed for."""
        typed, self._typed, self._saver.typing = self._typed, None, False
        if typed and self.session:
            self.session.write_note(*typed)
            self.commit()

    def undo(self) -> None:
        self.keep_note()
        self._replay(self.done, ReadingSession.undo)

    def redo(self) -> None:
        self.keep_note()
        self._replay(self.undone, ReadingSession.redo)

    def save(self) -> None:
        """Save now what would be saved after a delay: a typed note, and what has been shown."""
        self._soon.stop()
        self.keep_note()
        if self.session and self.session.unsaved:
            self._saver.save(self.session)

    def commit(self) -> None:
        """Save and show what has been changed in the session or its study."""
        if self.session:
            self._saver.save(self.session)
        self.changed.emit()

    def _replay(self, steps: list[Step], replay: Callable[[ReadingSession], object]) -> None:
        if steps:
            self.wanted.emit(steps[-1].names)
            if (label := steps[-1].drawn) is not None:
                self.activate(label)
            self.change(replay)
            if self.name and not self._prefetcher.get(self.name):
                self.show(self.name)

    def _present(self, image: LoadedImage | None) -> None:
        self.image, self.shown = image, None
        if self.session:
            self.session.restart_clock()
        self.moved.emit()
        self.changed.emit()

    def _mark_open_image(self) -> None:
        self._save_soon(bool(self._ask(ReadingSession.show)))

    def _save_soon(self, news: bool) -> None:
        if news and not self._soon.isActive():
            self._soon.start()

    def _follow_model(self) -> None:
        if self.session:
            self.session.model = self._model.hash

    def _loaded(self, image: LoadedImage) -> None:
        if image.name == self.name:
            self._present(image)

    def _outlined(self, image: LoadedImage) -> None:
        if image is self.image:
            if self.label:  # the lesion's line is new, though the label's is not
                self.shown = None
            self.changed.emit()
