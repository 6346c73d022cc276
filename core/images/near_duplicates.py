"""Finding pictures that are one photograph but for exposure, a nudge, a turn or a mirroring."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter

import cv2
import numpy as np

from dermotrace.core.images.fingerprint import SIDE

NEIGHBOURS = 4
TREES, LEAF = 8, 512
"""The random trees that are searched, and the most pictures in one leaf."""
FREQUENCIES = 4
COLOUR_WEIGHT = 3
CLOSE = 0.11
"""How far apart the signatures of two near-duplicates may lie."""
NEEDED = ((0.0, 0.04), (0.5, 0.78))
"""Distances between signatures, and how well the aligned detail must correlate at each."""
COARSE, FINE = 1.2, 0.45
"""Blur in cells: for choosing among quarter turns, and for comparing detail."""
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-4)


def near_duplicates(ours: Sequence[bytes], theirs: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Index pairs of fingerprints that show one photograph.

    Each of ours is compared only with the few of theirs whose signatures are nearest, so the time
    is close to linear. Those are enough to chain any number of copies into one group.
    """
    if not ours or not theirs:
        return
    # Exact copies would crowd everything else out of each other's nearest few.
    index_of = {colours: index for index, colours in enumerate(theirs)}
    a, b = list(dict.fromkeys(ours)), list(index_of)
    matches = {colours: [index_of[colours]] if colours in index_of else [] for colours in a}
    for one, others in _nearest(_signatures(a), _signatures(b)).items():
        for other, distance in others:
            if a[one] != b[other] and _likeness(a[one], b[other]) > np.interp(distance, *NEEDED):
                matches[a[one]].append(index_of[b[other]])
    yield from ((index, other) for index, colours in enumerate(ours) for other in matches[colours])


def _nearest(a: np.ndarray, b: np.ndarray) -> dict[int, list[tuple[int, float]]]:
    """For rows of `a`, the nearest few rows of `b` that are close, with their distances.

    Only points that share a leaf of a random tree are compared. An exact search would be quadratic
    in this many dimensions, and a close pair is very rarely parted in every tree.
    """
    points, rng = np.vstack([a, b]), np.random.default_rng(0)
    found: dict[int, dict[int, float]] = defaultdict(dict)
    for _ in range(TREES if len(points) > LEAF else 1):
        for leaf in _leaves(points, np.arange(len(points)), rng):
            rows, columns = leaf[leaf < len(a)], leaf[leaf >= len(a)]
            squares = (points[rows] ** 2).sum(1)[:, None] + (points[columns] ** 2).sum(1)
            squares -= 2 * points[rows] @ points[columns].T
            if len(columns) > NEIGHBOURS:
                squares[squares > np.partition(squares, NEIGHBOURS)[:, [NEIGHBOURS - 1]]] = np.inf
            for row, column in np.argwhere(squares < CLOSE**2):
                found[int(rows[row])][int(columns[column]) - len(a)] = (
                    abs(squares[row, column]) ** 0.5
                )
    return {
        row: sorted(near.items(), key=itemgetter(1))[:NEIGHBOURS] for row, near in found.items()
    }


def _leaves(
    points: np.ndarray, members: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    if len(members) <= LEAF:
        yield members
        return
    start, end = points[rng.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(points[members] @ (end - start))], 2):
        yield from _leaves(points, half, rng)


def _signatures(prints: Sequence[bytes]) -> np.ndarray:
    """The tint, and the strengths of the lowest frequencies, which shifts and turns hardly move."""
    cells = np.frombuffer(b"".join(prints), np.uint8).reshape(-1, SIDE, SIDE, 3)[:, 1:-1, 1:-1]
    ramp = np.sin(np.pi / 2 * np.minimum(np.arange(1, SIDE // 2) / (SIDE / 4), 1)) ** 2
    fade = np.concatenate([ramp, ramp[::-1]]).astype(np.float32)
    window = np.outer(fade, fade)
    grey = cells.mean(3, np.float32)
    grey -= (grey * window).sum((1, 2), keepdims=True) / window.sum()
    spectrum = np.abs(np.fft.rfft2(grey * window))
    u, v = (axis[1:] for axis in np.triu_indices(FREQUENCIES))
    # A quarter turn or a mirroring only swaps these four.
    alike = np.stack([spectrum[:, u, v], spectrum[:, -u, v], spectrum[:, v, u], spectrum[:, -v, u]])
    shape = np.sqrt(np.sort(alike, 0)).transpose(1, 0, 2).reshape(len(prints), -1)
    shape /= np.linalg.norm(shape, axis=1, keepdims=True) + 1e-6
    tint = cells.mean((1, 2), np.float32) + 1
    return np.hstack([shape, COLOUR_WEIGHT * tint / tint.sum(1, keepdims=True)])


def _likeness(a: bytes, b: bytes) -> float:
    """The correlation of two pictures' detail, after the best turn and a small rigid motion.

    The outer cells are left out, as a shift or a turn brings in other skin there, or black.
    """
    ours, theirs = (
        np.frombuffer(p, np.uint8).reshape(SIDE, SIDE, 3).mean(2, np.float32) for p in (a, b)
    )
    ours, theirs = ours[2:-2, 2:-2], theirs[1:-1, 1:-1]
    fits = np.tensordot(_views(_detail(theirs[1:-1, 1:-1], COARSE)), _detail(ours, COARSE))
    theirs = np.ascontiguousarray(_views(theirs)[int(np.argmax(fits))])
    start = np.array([[1, 0, 1], [0, 1, 1]], np.float32)
    try:
        _, motion = cv2.findTransformECC(ours, theirs, start, cv2.MOTION_EUCLIDEAN, STOP, None, 3)  # type: ignore[call-overload]
    except cv2.error:  # they have too little in common to be aligned
        return 0.0
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(theirs, motion, ours.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return float((_detail(ours, FINE) * _detail(moved, FINE)).sum())


def _views(grid: np.ndarray) -> list[np.ndarray]:
    return [
        side[::down, ::across] for side in (grid, grid.T) for down in (1, -1) for across in (1, -1)
    ]


def _detail(grey: np.ndarray, blur: float) -> np.ndarray:
    """Each cell against its neighbours, to unit length: most lesions look alike in outline."""
    detail = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), blur), -1)[1:-1, 1:-1]
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6))
