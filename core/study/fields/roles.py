"""The three fields that mean something to Dermotrace, and guessing them from a table's headers."""

import re
from collections.abc import Collection, Mapping
from itertools import islice
from typing import NamedTuple

from dermotrace.core.images.file_names import name_key
from dermotrace.core.study.fields.dates import is_date

_ID = r"(id|identifier|no|nr|num|number|nummer|numero|code|key)"
PATIENT = (
    rf"(patient(en|in)?|pacie?nte|paziente|subject|participant|person|pat|pt){_ID}?",
    rf"{_ID}(de|du|del)?(patient|pacie?nte|paziente|subject)",
    r"mrn|pid|medicalrecordnumber|(nhs|hospital|chart)(no|number)",
    rf"case{_ID}",
    r"patient(en)?name",
)
LESION = (
    rf"(lesion|läsions?|lesión|lésion|lesione|mole|na?evus){_ID}",
    rf"{_ID}(de|dela)?(lesion|lesión|lésion|lesione)",
    r"lesion|läsion|lesión|lésion|lesione",
)
DATE = (
    r".*(visit|photo|image|imaging|acquisition|capture|exam|aufnahme|taken).*",
    r"date|datum|fecha|data",
    r".*(date|datum|fecha).*",
)
"""For each role, patterns of a header without its spaces and punctuation, the surest first."""
OTHER_DATE = re.compile(r"birth|dob|geb|nac|naiss|death|biops|excis|surg|update|export|next")


class Roles(NamedTuple):
    """The names of the fields that identify the patient and the lesion, and give the date."""

    patient: str = ""
    lesion: str = ""
    date: str = ""

    def otherwise(self, others: "Roles") -> "Roles":
        """These roles, with the empty ones taken from `others`."""
        return Roles(*(own or other for own, other in zip(self, others, strict=True)))


def guess_roles(columns: Mapping[str, Collection[str]]) -> Roles:
    """Guess the roles from the columns' headers and values. One with no hint stays empty."""
    plain = {column: re.sub(r"[\W_]", "", name_key(column)) for column in columns}

    def first(patterns: tuple[str, ...], among: Collection[str]) -> str:
        return next((c for p in patterns for c in among if re.fullmatch(p, plain[c])), "")

    def sample(column: str) -> list[str]:
        return list(islice(filter(None, columns[column]), 50))

    # A column "Lesion" often holds a diagnosis, which would make one lesion of all melanomas.
    numbered = [c for c in columns if any(re.search(r"\d|^.$", text) for text in sample(c))]
    dated = [
        column
        for column in columns
        if not OTHER_DATE.search(plain[column])
        and 2 * sum(map(is_date, sample(column))) > len(sample(column))
        and not re.search(f"{_ID}$", plain[column])
    ]
    lesion = first(LESION[:-1], columns) or first(LESION, numbered)
    return Roles(first(PATIENT, columns), lesion, first(DATE, dated))
