"""Numbers as spreadsheets write them in any country, turned into plain ones."""

import re
from collections.abc import Sequence

GAPS = " '’\u00a0\u202f"
WITH_POINT = re.compile(rf"[-+]?(\d+|[1-9]\d{{0,2}}([,{GAPS}]\d{{3}})+)(\.\d+)?", re.ASCII)
WITH_COMMA = re.compile(rf"[-+]?(\d+|[1-9]\d{{0,2}}([.{GAPS}]\d{{3}})+)(,\d+)?", re.ASCII)
FROM_POINT = str.maketrans("", "", f",{GAPS}")
FROM_COMMA = str.maketrans(",", ".", f".{GAPS}")
POINT_ZERO = re.compile(r"\.0{1,2}$")


def is_number(text: str) -> bool:
    return bool(WITH_POINT.fullmatch(text) or WITH_COMMA.fullmatch(text))


def plain_numbers(cells: Sequence[str]) -> Sequence[str]:
    """In a column that is mostly numbers, 1.250,5 becomes 1250.5 and 85.0 becomes 85.

    Leading zeros stay. So does 1,234, unless the other cells show what its comma means.
    """
    texts = set(cells) - {""}
    written = [text for text in texts if not text.isalnum()]
    points = set(filter(WITH_POINT.fullmatch, written))
    commas = set(filter(WITH_COMMA.fullmatch, written))
    numbers = points | commas
    if not numbers or 2 * (len(numbers) + sum(map(str.isdigit, texts))) < len(texts):
        return cells
    if bool(points - commas) == bool(commas - points):
        points, commas = points - commas, commas - points
    elif points - commas:
        commas = set()
    plain = {text: text.translate(FROM_POINT) for text in points}
    plain |= {text: text.translate(FROM_COMMA) for text in commas}
    plain = {text: POINT_ZERO.sub("", number) for text, number in plain.items()}
    return [plain.get(cell, cell) for cell in cells]
