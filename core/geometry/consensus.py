"""One outline from those of several readers."""

from collections.abc import Sequence

from shapely import MultiPolygon

from dermotrace.core.geometry.outline import Outline, valid_area


def majority(outlines: Sequence[Outline]) -> Outline:
    """What more than half of the outlines cover."""
    covered = [MultiPolygon()] * (len(outlines) // 2 + 1)  # covered[n]: by more than n so far
    for outline in outlines:
        gained = [outline.shape, *(valid_area(area & outline.shape) for area in covered[:-1])]
        covered = [area | more for area, more in zip(covered, gained, strict=True)]
    return outlines[0].with_shape(covered[-1])
