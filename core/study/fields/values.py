"""The fields of a set of images, and what follows from them: groups, patients and lesions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import name_key, natural_key
from dermotrace.core.study.fields.roles import Roles

NOT_GIVEN = "(not given)"
NUMBER = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)
NO_ID = re.compile(r"-*|\?+|n\.?/?a\.?|nan|none|null|unknown|missing|#n/a|#[\w/]+[!?]")
"""What stands for a patient or a lesion that is not known. The last are Excel's errors."""
LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
Columns = Mapping[str, Mapping[str, str]]
"""By field, and then by image name."""


@dataclass(frozen=True)
class Fields:
    """Some images' fields, all as text. An image that lacks a field is not in its column."""

    columns: Columns = field(default_factory=dict)
    roles: Roles = Roles()  # noqa: RUF009 - a tuple

    def __bool__(self) -> bool:
        return bool(self.columns)

    def of(self, name: str) -> dict[str, str]:
        """One image's fields, in the order of the columns."""
        return {column: cells[name] for column, cells in self.columns.items() if name in cells}

    def value(self, name: str, column: str) -> str:
        return self.columns.get(column, {}).get(name, "")

    def column(self, wanted: str) -> str:
        """The field that a user means, whatever letter case they typed, or a role's field."""
        known = {role: column for role, column in self.roles._asdict().items() if column}
        known |= {value_key(column): column for column in self.columns}
        if value_key(wanted) not in known:
            there = f"The fields are: {', '.join(self.columns)}." if self else "There are none."
            raise UserError(f"No field is called {wanted}. {there}")
        return known[value_key(wanted)]

    def patient(self, name: str) -> str:
        """The same for all of one patient's images, or "" if unknown. It is not for display."""
        return self._identifier(name, self.roles.patient)

    def lesion(self, name: str) -> str:
        """The same for all of one lesion's images, or "". Two patients never share one."""
        if not (lesion := self._identifier(name, self.roles.lesion)):
            return ""
        owners = self._owners[lesion]
        patient = self.patient(name) or (next(iter(owners)) if len(owners) == 1 else "")
        return f"{patient}\n{lesion}" if patient or not owners else ""

    def date(self, name: str) -> date | None:
        try:
            return date.fromisoformat(self.value(name, self.roles.date)[:10])
        except ValueError:
            return None

    def split_keys(self, name: str) -> tuple[str, ...]:
        """Images that share any of these keys belong on one side of a split.

        In doubt they are joined: 007 is patient 7, and a lesion's id counts under any patient,
        unless the table numbers each patient's lesions afresh.
        """
        patient, lesion = self.patient(name), self._identifier(name, self.roles.lesion)
        if self._numbered_afresh:
            lesion = lesion and f"{patient}\n{lesion}"
        keys = patient and f"patient {patient}", lesion and f"lesion {lesion}"
        return tuple(LEADING_ZEROS.sub("", key) for key in keys if key)

    def groups(self, column: str, names: Iterable[str]) -> dict[str, list[str]]:
        """The images with each value, in order of value, and last those with `NOT_GIVEN`.

        Values that differ only in letter case or spacing are one, under the first spelling.
        """
        spelled, groups = dict[str, str](), defaultdict[str, list[str]](list)
        cells = self.columns.get(column, {})
        for name in names:
            value = cells.get(name, NOT_GIVEN)
            groups[spelled.setdefault(value_key(value), value)].append(name)
        return {value: groups[value] for value in sorted(groups, key=value_order)}

    def containing(self, words: str) -> set[str]:
        """The images with these words in any field, in any letter case."""
        key = value_key(words)
        hits = {value for value, searched in self._searched.items() if key in searched}
        columns = self.columns.values() if hits else ()
        return {name for cells in columns for name, value in cells.items() if value in hits}

    def without(self, names: Collection[str]) -> "Fields":
        """The same fields, less those of these images."""
        if not names:
            return self
        kept = {
            column: {name: value for name, value in cells.items() if name not in names}
            for column, cells in self.columns.items()
        }
        return Fields({column: cells for column, cells in kept.items() if cells}, self.roles)

    def added_to(self, rows: list[dict[str, object]], key: str) -> list[dict[str, object]]:
        """A table's rows with the fields of the image under `key`. No field replaces a column."""
        if not self:
            return rows
        taken = {column for row in rows for column in row}
        headers = {c: f"{c} (field)" if c in taken else c for c in self.columns}
        return [
            {**row, **{header: self.value(str(row[key]), c) for c, header in headers.items()}}
            for row in rows
        ]

    def _identifier(self, name: str, column: str) -> str:
        return "" if NO_ID.fullmatch(key := value_key(self.value(name, column))) else key

    @cached_property
    def _searched(self) -> dict[str, str]:
        values = {value for cells in self.columns.values() for value in cells.values()}
        return {value: value_key(value) for value in values}

    @cached_property
    def _owners(self) -> dict[str, set[str]]:
        """The patients under whom each lesion's id occurs."""
        owners = defaultdict[str, set[str]](set)
        for name in self.columns.get(self.roles.lesion, {}):
            if lesion := self._identifier(name, self.roles.lesion):
                owners[lesion].update(filter(None, [self.patient(name)]))
        return owners

    @cached_property
    def _numbered_afresh(self) -> bool:
        """Whether lesions have ids such as 1, 2 or A, each of which several patients use."""
        shared = [lesion for lesion, owners in self._owners.items() if len(owners) > 1]
        uses = sum(len(self._owners[lesion]) for lesion in shared)
        return uses > len(self._owners) or bool({"1", "01", "a"}.intersection(shared))


def value_key(text: str) -> str:
    """A key that is the same for texts that differ only in letter case or spacing."""
    return " ".join(name_key(text).split())


def value_order(value: str) -> tuple[int, float, str]:
    """Sorts numbers by size, then words, then `NOT_GIVEN`."""
    if NUMBER.fullmatch(value):
        return 0, float(value), value
    return 1 + (value == NOT_GIVEN), 0, natural_key(value)
