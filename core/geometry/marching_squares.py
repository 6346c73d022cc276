"""The closed lines on which a grid of values is zero.

They are those of scikit-image's `find_contours`, which joins its segments one by one in Python and
is the slowest part of a study's first report.
"""

import numpy as np

TOP, LEFT, BOTTOM, RIGHT = range(4)
SEGMENTS = {
    1: [(TOP, LEFT)],
    2: [(RIGHT, TOP)],
    3: [(RIGHT, LEFT)],
    4: [(LEFT, BOTTOM)],
    5: [(TOP, BOTTOM)],
    6: [(RIGHT, TOP), (LEFT, BOTTOM)],
    7: [(RIGHT, BOTTOM)],
    8: [(BOTTOM, RIGHT)],
    9: [(TOP, LEFT), (BOTTOM, RIGHT)],
    10: [(BOTTOM, TOP)],
    11: [(BOTTOM, LEFT)],
    12: [(LEFT, RIGHT)],
    13: [(TOP, RIGHT)],
    14: [(LEFT, TOP)],
}
"""By a square's positive corners, the sides at which lines enter and leave it.

The corners count 1 and 2 along its top, and 4 and 8 along its bottom.
"""
_SIDES = np.array([[*SEGMENTS.get(case, ()), (-1, -1), (-1, -1)][:2] for case in range(16)])


def zero_lines(field: np.ndarray) -> list[np.ndarray]:
    """Each line as N×2 points (column, row), ending on its first.

    The field must be negative all round its edge, and nowhere exactly zero.
    """
    values, width = field.ravel(), field.shape[1]
    positive = (values > 0).view(np.uint8)
    halves = positive[:-1] + 2 * positive[1:]
    cases = halves[:-width] + 4 * halves[width:]
    squares = np.flatnonzero((cases != 0) & (cases != 15))
    sides = _SIDES[cases[squares]]
    square, segment = np.nonzero(sides[..., 0] >= 0)
    # A side goes by twice the index of its first corner, plus 1 if it runs downwards.
    numbers = np.array([0, 1, 2 * width, 3])
    entries, exits = 2 * squares[square] + numbers[sides[square, segment]].T
    by_entry = np.argsort(entries)
    following = by_entry[np.searchsorted(entries, exits, sorter=by_entry)]

    corner, downwards = np.divmod(exits, 2)
    here, there = (values[at].astype(float) for at in (corner, corner + width**downwards))
    share = here / (here - there)
    rows, columns = np.divmod(corner, width)
    points = np.column_stack([columns + share * (1 - downwards), rows + share * downwards])
    return [points[ring] for ring in _cycles(following.tolist())]


def _cycles(following: list[int]) -> list[list[int]]:
    """The cycles of a permutation, each from its highest member round to that again."""
    cycles, seen = [], set[int]()
    for first in range(len(following)):
        if first not in seen:
            cycle, member = [first], following[first]
            while member != first:
                cycle.append(member)
                member = following[member]
            seen.update(cycle)
            start = cycle.index(max(cycle))
            cycles.append(cycle[start:] + cycle[: start + 1])
    return cycles
