"""The `overlay` export: each image's picture for the record, as JPEG."""

from functools import cached_property
from pathlib import Path

from dermotrace.core.analysis.record import RecordCard, record_picture, signature
from dermotrace.core.formats.writer import Writer
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import drawing
from dermotrace.core.storage.records import State
from dermotrace.core.study.fields import Fields, visible_fields
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.selection import Chosen


class OverlayWriter(Writer):
    def files(self, item: Chosen) -> list[str]:
        return [f"{self.stems[item.name]}_outline.jpg"]

    def write(self, item: Chosen, outline: Outline, paths: list[Path]) -> None:
        signed = signature(
            ", ".join(work.journal.reader for work, _ in item.sources),
            max(revision.at for _, revision in item.sources),
            accepted=all(r.state == State.ACCEPTED for _, r in item.sources) and not item.by_model,
        )
        note = " ".join(work.note for work, _ in item.sources if work.note)
        card = RecordCard.of(self.study, item.name, outline, self._fields, signed, note)
        card = card.with_labels(self.study, item.labels())
        paths[0].write_bytes(drawing.jpeg(record_picture(self.study.folder, card), 92))

    @cached_property
    def _fields(self) -> Fields:
        return visible_fields(ReadingSession.resume(self.study))
