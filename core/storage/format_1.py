"""What format 1 stores left unsaid, worked out from the order of their rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dermotrace.core.storage.records import Record, Revision, next_clock


def upgrade(entries: Sequence[tuple[str, dict[str, Any]]]) -> None:
    """Add format 2's fields to the (kind, fields) of a whole file, oldest first.

    A row depends only on those before it, so a conflicted copy gives its shared rows the same.
    """
    clock = 0
    last_revision: dict[str, str] = {}
    measured_on: dict[tuple[float, ...], str] = {}
    for kind, fields in entries:
        fields["clock"] = clock = next_clock(clock, fields["at"])
        image = fields["image"]
        if kind == "revision":
            fields["follows"] = [last_revision[image]] if image in last_revision else []
            last_revision[image] = fields["uid"]
        elif kind == "verdict":
            fields["corrected"] = fields.get("note") == "I have corrected it."
        elif kind == "scale" and fields["spacing"]:
            spacing = tuple(sorted(fields["spacing"]))
            if fields["source"] == "assumed":
                fields["copied_from"] = measured_on.get(spacing, "")
            else:
                measured_on[spacing] = image


def continued(saved: Sequence[Record], waiting: Sequence[Record]) -> list[Record]:
    """The records of a failed save, as going on from those of the store that it was meant for."""
    last = {record.image: record.uid for record in saved if isinstance(record, Revision)}
    return [
        replace(record, follows=(last[record.image],))
        if isinstance(record, Revision) and not record.follows and record.image in last
        else record
        for record in waiting
    ]
