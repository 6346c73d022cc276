"""An image's revisions, any of which can be restored."""

from datetime import datetime
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.qt_images import qimage
from dermotrace.app.gui.common.widgets import Dialog, button, column, label, row
from dermotrace.app.gui.common.workers import Lane
from dermotrace.app.gui.dialogs.table import Table
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing.draft import Draft
from dermotrace.core.images import drawing
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Label, Proposed, Revision
from dermotrace.core.study.labels import Marking, colour_of

SIDE = 380


class HistoryDialog(Dialog):
    def __init__(self, parent: QWidget, document: Document, lane: Lane) -> None:
        own = document.active_label
        super().__init__(parent, f"History of {own.name}" if own else "History")
        self._document, self._label, self._lane = document, own, lane
        self._draft: Draft | None = None
        self._work = work = document.study.work(document.name) if document.study else None
        proposed = (
            work.all(Proposed)
            if work and not (own or document.hides_proposal(document.name))
            else []
        )
        records: list[Revision | Proposed] = [
            *proposed,
            *(work.revisions_of(document.label) if work else []),
        ]
        self._records = records[::-1]
        self.table = Table("Revisions", ("When", "What", "State"))
        self._picture = label("Nothing has been done on this image yet.")
        self._picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._picture.setMinimumSize(SIDE, SIDE * 3 // 4)
        self.restore = button("Restore", self._restore, primary=True)
        self.restore.setEnabled(False)
        self.setLayout(
            column(
                row(self.table, self._picture),
                row(None, button("Close", self.reject), self.restore),
                margin=16,
            )
        )
        self.resize(860, 400)
        document.moved.connect(self.reject)
        self.table.currentItemChanged.connect(self._load)
        self.table.fill(map(_cells, self._records))

    def _load(self) -> None:
        self.restore.setEnabled(False)
        if self._work:
            load = partial(_draft_of, self._work, self._records[self.table.line], self._label)
            self._lane.submit(load, self.awaiting(self._preview), key="draft")

    def _preview(self, draft: Draft | None) -> None:
        self._draft, loaded = draft, self._document.image
        self.restore.setEnabled(draft is not None)
        if loaded and loaded.picture:
            colour = colour_of(self._label) if self._label else self._document.colour
            outlines = [(draft.outline, colour)] if draft else []
            ratio = self.devicePixelRatioF()
            image = qimage(drawing.drawn(loaded.picture.pixels, outlines, round(SIDE * ratio)))
            image.setDevicePixelRatio(ratio)
            self._picture.setPixmap(QPixmap.fromImage(image))

    def _restore(self) -> None:
        if (draft := self._draft) and self._label:
            self._document.mark("Restore", draft)
        elif draft:
            self._document.apply("Restore", draft)
        self.accept()


def _draft_of(work: Work, record: Revision | Proposed, own: Label | None) -> Draft | None:
    if own and isinstance(record, Revision):
        name = dict(record.labels).get(own.key)
        return Marking.stored(work, name).draft if name else None
    return work.draft(record) if record.draft else None


def _cells(record: Revision | Proposed) -> tuple[str, str, str]:
    when = f"{datetime.fromtimestamp(record.at):%Y-%m-%d %H:%M:%S}"
    return (
        (when, record.tool, record.state.title())
        if isinstance(record, Revision)
        else (when, "The proposal", "")
    )
