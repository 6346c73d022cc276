"""Fitting a threshold and a margin to a reader's outlines. A style and a fine-tune share this.

Each outline gives a table: how far from it the proposal would have been, at each threshold and
margin. The tables are then weighed together as evidence, against a prior that expects no change.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from dermotrace.core.editing.distance_field import Grid, depth
from dermotrace.core.editing.proposal import solid_lesion
from dermotrace.core.geometry.outline import Outline

THRESHOLDS = np.linspace(-3, 4.5, 11)
"""Logits."""
MARGINS = np.linspace(-0.45, 0.55, 41)
"""Radii of the lesion."""
CELLS = 96

# These were chosen on validation images, for the most gain after three outlines at no cost to a
# reader whom the model already suits.
SLACK = 0.02
"""Errors well below this are all as good as each other."""
SHARPNESS = 3.0
"""An outline makes a setting that halves its error 2 ** SHARPNESS times as likely."""
THRESHOLD_SPREAD, MARGIN_SPREAD = 2.0, 0.2
NO_STYLE = 0.75
"""How likely it is, before any outline is seen, that the model already draws as the reader does."""


def error_table(logits: np.ndarray, outline: Outline) -> np.ndarray:
    """One minus Dice with an outline that is not empty, for each of THRESHOLDS × MARGINS."""
    x, y, width, height = cv2.boundingRect(solid_lesion(logits).view(np.uint8))
    scale = np.divide(outline.size, logits.shape[::-1])
    corners = np.reshape(outline.shape.bounds, (2, 2))
    if width:
        corners = np.vstack([corners, np.array([(x, y), (x + width, y + height)]) * scale])
    room = 0.25 * np.ptp(corners, axis=0).max()
    grid = Grid(corners.min(axis=0) - room, corners.max(axis=0) + room, outline.size, CELLS)
    evidence, wanted = grid.resample(logits), grid.mask(outline)
    return np.stack([_errors(solid_lesion(evidence - level), wanted) for level in THRESHOLDS])


def fit(tables: Sequence[np.ndarray], weights: Sequence[float]) -> tuple[float, float]:
    """The threshold and the margin that the error tables speak for: 0 and 0 if they disagree.

    Errors count by their logarithm, so an outline that no setting comes near has little say.
    """
    evidence = -SHARPNESS * np.tensordot(weights, np.log(np.array(tables) + SLACK), 1)
    thresholds, margins = np.meshgrid(THRESHOLDS, MARGINS, indexing="ij")
    prior = np.exp(-((thresholds / THRESHOLD_SPREAD) ** 2 + (margins / MARGIN_SPREAD) ** 2) / 2)
    prior *= (1 - NO_STYLE) / prior.sum()
    prior.flat[prior.argmax()] += NO_STYLE
    belief = prior * np.exp(evidence - evidence.max())
    threshold, margin = (np.average(values, weights=belief) for values in (thresholds, margins))
    return round(float(threshold), 2), round(float(margin), 3)


def _errors(lesion: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """One minus the Dice of two masks, with the first one given each of the margins."""
    if not (area := np.count_nonzero(lesion)):
        return np.ones(len(MARGINS))
    step = MARGINS[1] - MARGINS[0]
    away = depth(lesion) / np.float32(-np.sqrt(area / np.pi))
    # Each cell joins the outline at one margin and stays in it, so running totals give them all.
    joins = np.clip(np.ceil((away - MARGINS[0]) / step), 0, len(MARGINS)).astype(int)
    drawn, shared = (
        np.bincount(cells, minlength=len(MARGINS) + 1).cumsum()[:-1]
        for cells in (joins.ravel(), joins[wanted])
    )
    return 1 - 2 * shared / np.maximum(drawn + np.count_nonzero(wanted), 1)
