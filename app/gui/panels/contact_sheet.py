"""A screenful of outlines to check at a glance, and to accept or flag together."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.widgets import button, column, label, row
from dermotrace.app.gui.panels.tiles import Tiles
from dermotrace.app.gui.state.document import Change, Command
from dermotrace.app.gui.state.image_queue import ImageQueue
from dermotrace.app.gui.state.thumbnails import Thumbnails
from dermotrace.core.batch import each
from dermotrace.core.editing.draft import Draft
from dermotrace.core.storage.history import BULK
from dermotrace.core.storage.records import State
from dermotrace.core.study.identity import Identity
from dermotrace.core.wording import counted


class ContactSheet(QWidget):
    def __init__(self, queue: ImageQueue, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.document = queue.document
        self.tiles = Tiles(queue, thumbnails, grid=True)
        self.tiles.setAccessibleName("Contact sheet")
        self.tiles.ready = True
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
        queue.arranged.connect(self._count)

    def decide(self, state: State) -> None:
        """Only outlines that have been on the screen, as they are now, are decided on."""
        document, study, selected = self.document, self.document.study, self.tiles.selected()
        if not study:
            return
        sketches = {
            name: sketch
            for name in selected
            if (sketch := self.tiles.seen.get(name))
            and study.state(name) not in (state, State.EXCLUDED)
        }

        def finish(identities: list[tuple[str, Identity]]) -> None:
            changes = []
            for name, identity in identities if document.study is study else ():
                sketch, work = sketches[name], study.work(name)
                outline, after = sketch.outline, replace(sketch.standing, state=state)
                if outline and sketch.key[1] == (work and work.latest):
                    if state == State.ACCEPTED and outline.is_empty:
                        continue
                    if state == State.ACCEPTED:
                        after = replace(after, draft=after.draft or Draft(outline))
                    changes.append(Change(identity, sketch.standing, after, sketch.proposal))
            if changes:
                document.perform(
                    Command(BULK if state == State.ACCEPTED else "Flag in bulk", changes)
                )
            if left := sum(study.state(name) != state for name in selected):
                document.notice.emit(
                    f"{counted(left, 'image')} stayed as before: not yet shown, empty, or excluded."
                )

        document.workers.run(
            "Saving",
            lambda progress: list(each(list(sketches), study.identify, [], progress)),
            finish,
        )

    def _count(self) -> None:
        count = len(self.tiles.selected())
        self._summary.setText(
            f"{count:,} selected"
            if count
            else "Click, Ctrl-click or drag to select. Double-click opens an image."
        )
        self.flag.setEnabled(bool(count))
        self.accept.setEnabled(bool(count))
