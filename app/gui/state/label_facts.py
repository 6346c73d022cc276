"""The size of each label on the open image, and how it agrees with others' outlines."""

from collections.abc import Mapping
from dataclasses import dataclass

from dermotrace.core.geometry.outline import Outline
from dermotrace.core.geometry.overlap import dice_of, share_of
from dermotrace.core.picture import Spacing

REFERENCE = ""
"""The reference's name among the readers'."""


@dataclass(frozen=True)
class LabelFacts:
    """One label's figures.

    Attributes
    ----------
    area
        In the square of `unit`. It is 0 if the label is absent, and None if not looked for.
    share
        How much of the lesion it covers, if there is one.
    others
        The outline of the `REFERENCE` and of each colleague who has looked for it.
    dice
        With each of those. None if both find it absent.
    """

    area: float | None
    unit: str
    share: float | None
    others: Mapping[str, Outline]
    dice: Mapping[str, float | None]


def label_facts(
    outline: Outline | None, lesion: Outline, spacing: Spacing | None, others: Mapping[str, Outline]
) -> LabelFacts:
    unit, (across, down) = "mm" if spacing else "px", spacing or (1, 1)
    if outline is None:
        return LabelFacts(None, unit, None, others, {})
    dice = {
        who: None if outline.is_empty and theirs.is_empty else dice_of(outline, theirs)
        for who, theirs in others.items()
    }
    return LabelFacts(
        outline.shape.area * across * down, unit, share_of(outline, lesion), others, dice
    )
