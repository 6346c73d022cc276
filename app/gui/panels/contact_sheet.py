"""A screenful of outlines to check at a glance, and to accept or flag together."""

from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.widgets import button, column, label, row
from dermotrace.app.gui.panels.tiles import Tiles
from dermotrace.app.gui.state.window_state import WindowState
from dermotrace.core.batch import each
from dermotrace.core.progress import Progress
from dermotrace.core.storage.records import State
from dermotrace.core.study.reading import LoadedImage
from dermotrace.core.wording import counted

HOW = "Click, Ctrl-click or drag to select. Double-click opens an image."
ONE_AT_A_TIME = "In this study the images are shown one at a time. Double-click opens one."


class ContactSheet(QWidget):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self.document, self._workers = state.document, state.workers
        self.tiles = Tiles(state, grid=True)
        self.tiles.setAccessibleName("Contact sheet")
        self.tiles.painter.ready = True
        self.tiles.selectionModel().selectionChanged.connect(self._count)
        self._summary = label(kind="quiet", wrap=True)
        self.flag = button("Flag selected", lambda: self.decide(State.FLAGGED))
        self.accept = button("Accept selected", lambda: self.decide(State.ACCEPTED), primary=True)
        bar = row(
            self._summary,
            button("Select all", self.tiles.selectAll),
            self.flag,
            self.accept,
            margin=8,
        )
        bar.setStretch(0, 1)
        layout = column(self.tiles, bar)
        layout.setSpacing(0)
        self.setLayout(layout)
        state.queue.arranged.connect(self._count)
        state.document.changed.connect(self._count)

    def decide(self, state: State) -> None:
        """Only outlines that have been on the screen, as they are now, are decided on."""
        document, session, selected = self.document, self.document.session, self.tiles.selected()
        if not session:
            return
        study, seen = session.study, self.tiles.painter.seen
        drafts = dict(seen[name] for name in selected if name in seen)
        images = list(drafts)

        def is_same_picture(image: LoadedImage) -> bool:
            return bool(image.identity and study.look(image.name).digest == image.identity.digest)

        def check(progress: Progress) -> list[LoadedImage]:
            return [image for image, same in each(images, is_same_picture, [], progress) if same]

        def finish(unchanged: list[LoadedImage]) -> None:
            if document.session is not session:
                return
            as_shown = [image for image in unchanged if session.draft(image) == drafts[image]]
            before = sum(study.state(name) == state for name in selected)
            if (left := len(selected) - before - document.decide_in_bulk(as_shown, state)) > 0:
                document.notice.emit(
                    f"{counted(left, 'image')} stayed as before: not yet shown, empty, or excluded."
                )

        self._workers.run("Saving", check, finish)

    def _count(self) -> None:
        count = len(self.tiles.selected())
        session = self.document.session
        is_blank = bool(session and session.conceals_repeats)
        self._summary.setText(
            ONE_AT_A_TIME if is_blank else f"{count:,} selected" if count else HOW
        )
        self.flag.setEnabled(bool(count) and not is_blank)
        self.accept.setEnabled(bool(count) and not is_blank)
