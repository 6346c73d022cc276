"""An image's revisions, any of which can be restored."""

from datetime import datetime

from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QWidget

from dermotrace.app.gui.common.qt_images import qimage
from dermotrace.app.gui.common.widgets import Dialog, button, column, label, row
from dermotrace.app.gui.dialogs.table import Table
from dermotrace.app.gui.state.document import Document
from dermotrace.core.editing.draft import Draft
from dermotrace.core.images import drawing
from dermotrace.core.storage.records import Proposed, Revision
from dermotrace.core.study.labels import Marking, colour_of

SIDE = 380


class HistoryDialog(Dialog):
    def __init__(self, parent: QWidget, document: Document) -> None:
        own = document.active_label
        super().__init__(parent, f"History of {own.name}" if own else "History")
        self._document, self._label = document, own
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
        self.table.currentItemChanged.connect(self._preview)
        self.table.fill(map(_cells, self._records))

    def _draft(self) -> Draft | None:
        record = self._records[self.table.line]
        if self._work and self._label and isinstance(record, Revision):
            name = dict(record.labels).get(self._label.key)
            return Marking.stored(self._work, name).draft if name else None
        return self._work.draft(record) if self._work and record.draft else None

    def _preview(self) -> None:
        draft, loaded = self._draft(), self._document.image
        self.restore.setEnabled(draft is not None)
        if loaded and loaded.picture:
            colour = colour_of(self._label) if self._label else self._document.colour
            outlines = [(draft.outline, colour)] if draft else []
            ratio = self.devicePixelRatioF()
            image = qimage(drawing.drawn(loaded.picture.pixels, outlines, round(SIDE * ratio)))
            image.setDevicePixelRatio(ratio)
            self._picture.setPixmap(QPixmap.fromImage(image))

    def _restore(self) -> None:
        if (draft := self._draft()) and self._label:
            self._document.mark("Restore", draft)
        elif draft:
            self._document.apply("Restore", draft)
        self.accept()


def _cells(record: Revision | Proposed) -> tuple[str, str, str]:
    when = f"{datetime.fromtimestamp(record.at):%Y-%m-%d %H:%M:%S}"
    return (
        (when, record.tool, record.state.title())
        if isinstance(record, Revision)
        else (when, "The proposal", "")
    )
