"""Dates as people write them, turned into year-month-day."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from dermotrace.core.errors import UserError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DATE = re.compile(
    r"(?:[a-z]+day,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.:, ]+(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/.:, ]+"
    r"(\d{1,4})\.?"
    r"(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d))?(?:\.\d+)? ?([ap]m)? ?(?:z|utc|[+-]\d\d:?\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)", re.ASCII)
SERIAL = re.compile(r"[2-6]\d{4}(\.\d+)?", re.ASCII)
"""Excel's count of days, which shows when a cell loses its date format."""


class AmbiguousDates(UserError):
    """Nothing in a column tells whether the day or the month comes first."""

    def __init__(self, column: str, example: str) -> None:
        self.day_first, self.month_first = (
            f"{when.day} {when:%B %Y}"
            for first in (True, False)
            if (when := read_date(example, day_first=first))
        )
        super().__init__(
            f"In the column {column}, is {example} {self.day_first} or {self.month_first}?"
        )


def read_date(text: str, *, day_first: bool) -> datetime | None:
    """The date in a text, or None. A leading year or a month's name overrides `day_first`."""
    if packed := PACKED.fullmatch(text):
        text = "-".join(packed.groups())
    elif SERIAL.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86400))
    if not (match := DATE.fullmatch(text)):
        return None
    first, second, third, hour, minute, seconds, half = match.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif ":" in text[: match.start(3)]:  # 10:12:15 is a time; cameras write 2015:10:12
        return None
    elif second.isalpha() or (day_first and first.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
    try:
        number = MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
        return datetime(_year(year), number, int(day), hours, int(minute or 0), int(seconds or 0))
    except ValueError:
        return None


def is_date(text: str) -> bool:
    return any(read_date(text, day_first=first) for first in (True, False))


def standard_dates(column: str, texts: Iterable[str], day_first: bool | None) -> dict[str, str]:
    """Each text that is a date as 2024-03-01, followed by its time if it has one.

    Raises
    ------
    AmbiguousDates
        `day_first` is None, and the dates do not all point to one order.
    """
    readings = {
        text: (read_date(text, day_first=True), read_date(text, day_first=False))
        for text in dict.fromkeys(texts)
    }
    if day_first is None:
        orders = {bool(one) for one, other in readings.values() if bool(one) != bool(other)}
        unclear = (
            text for text, (one, other) in readings.items() if one and other not in (one, None)
        )
        if len(orders) != 1 and (example := next(unclear, "")):
            raise AmbiguousDates(column, example)
        day_first = True in orders
    chosen = {
        text: (one or other) if day_first else (other or one)
        for text, (one, other) in readings.items()
    }
    return {text: _written(when) for text, when in chosen.items() if when}


def _year(text: str) -> int:
    """Two digits mean the latest such year that is not far ahead."""
    if len(text) not in (2, 4):
        raise ValueError(text)
    year = int(text) + 2000 * (len(text) == 2)
    return year - 100 if len(text) == 2 and year > date.today().year + 5 else year


def _written(when: datetime) -> str:
    return str(when.date()) if when.time() == time() else str(when).removesuffix(":00")
