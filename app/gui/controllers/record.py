"""Copying or saving the open image as a picture for the record."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QFileDialog

from dermotrace.app.gui.common.declarations import Action, Choice, Declarations, Needs, Submenu
from dermotrace.app.gui.common.qt_images import qimage
from dermotrace.app.gui.controllers.controller import Controller
from dermotrace.core.analysis import record
from dermotrace.core.analysis.record import RecordCard
from dermotrace.core.storage.records import RecordFields, State
from dermotrace.core.study.reading import Entry, Step

FILE_TYPES = {
    "One-page PDF (*.pdf)": "pdf",
    "PNG picture (*.png)": "png",
    "JPEG picture (*.jpg *.jpeg)": "jpg",
}


class RecordController(Controller):
    _folder: Path | None = None
    """Where the last one was saved."""
    _copying: object = None

    def actions(self) -> Declarations:
        for name, text, run, keys in (
            ("copy_record", "Copy this image for the record", self._copy, "Ctrl+Shift+C"),
            ("save_record", "Save this image as a picture or PDF…", self._save, "Ctrl+P"),
        ):
            yield Action(name, text, run, "File/exchange", Needs.PICTURE, keys=keys)
        yield Submenu(
            "RecordFields", "Fields on the record", "File/exchange", choices=self._field_choices
        )

    def _card(self) -> Callable[[], RecordCard] | None:
        """Makes the card of what is on the screen now, in another thread."""
        document, margin = self.document, self.state.options.look.margin
        study, image, lesion = document.study, document.image, document.lesion
        if not (study and image and lesion):
            return None
        if theirs := document.judging:
            signed = record.signature(document.reviewing, theirs.at, accepted=True)
        elif image.standing.state == State.ACCEPTED and image.revision:
            signed = record.signature(study.reader, image.revision.at, accepted=True)
        else:
            signed = record.signature(study.reader, time.time(), accepted=False)
        facts = study, image.name, lesion.outline, self.state.fields.visible, signed, document.note
        labels = {key: marking.draft.outline for key, marking in document.markings.items()}
        title = document.title
        return lambda: replace(
            RecordCard.of(*facts).with_margin(margin).with_labels(study, labels), title=title
        )

    def _copy(self) -> None:
        """The clipboard never holds an earlier image's picture, to be pasted for this one."""

        def done(picture: QImage) -> None:
            if card is self._copying:
                QApplication.clipboard().setImage(picture)
                self.banners.say(f"The picture of {name} is copied. Paste it into the record.")

        study, name = self.document.study, self.document.title
        if study and (card := self._card()):
            self._copying = card
            QApplication.clipboard().clear()
            self.workers.run(
                "Copying", lambda _: qimage(record.record_picture(study.folder, card())), done
            )

    def _save(self) -> None:
        if not ((study := self.document.study) and (card := self._card())):
            return
        start = (self._folder or study.folder.parent) / f"{Path(self.document.title).stem}_record"
        dialog = QFileDialog(self.window, "Save for the record", str(start), ";;".join(FILE_TYPES))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        # The dialog adds the suffix itself, so that it asks before replacing a file.
        dialog.setDefaultSuffix("pdf")
        dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(FILE_TYPES[kind]))
        chosen = dialog.selectedFiles() if dialog.exec() else []
        dialog.deleteLater()
        if chosen:
            path = Path(chosen[0])
            self._folder = path.parent
            self.workers.run(
                "Saving",
                lambda _: record.save_record(study, card(), path),
                lambda _: self.banners.say(f"Saved {path}."),
            )

    def _field_choices(self) -> Iterator[Choice]:
        fields, study = self.state.fields.visible, self.document.study
        chosen = record.chosen_fields(study) if study else ()
        for column in fields.columns:
            if column != fields.roles.date:
                yield Choice(column, partial(self._toggle, chosen, column), column in chosen)

    def _toggle(self, chosen: tuple[str, ...], column: str) -> None:
        names = tuple(c for c in chosen if c != column) if column in chosen else (*chosen, column)
        entry = Entry(None, RecordFields(names=names), RecordFields(names=chosen))
        self.document.change(lambda session: session.perform(Step("Fields on the record", [entry])))
