"""How one reader draws, compared with one model."""

import json
import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from dermotrace.core.editing.calibration import MARGINS, THRESHOLDS, error_table, fit
from dermotrace.core.editing.proposal import Adjustment, Proposal, adjusted
from dermotrace.core.geometry.outline import Outline

MEMORY = 40
"""So many corrected outlines are remembered, and as many that were accepted unchanged."""
FADING = 0.96
"""A correction's weight as a share of the next one's, so that a reader may change their ways."""
TOLERATED = 0.04
"""An outline accepted unchanged shows only that its error was under about this."""
UNRELATED = 0.3
"""An outline that no setting brings within this error is of something else, and teaches nothing."""
SAME_AREA = 1e-3
RADII_PER_LOGIT = 0.06
"""About how far a threshold moves the border."""
NOTICEABLE = 0.02
"""Radii. A style that moves the border less is not applied."""


@dataclass(frozen=True)
class Example:
    """What one accepted outline teaches. `key` tells its proposal from others."""

    key: int
    corrected: bool
    errors: bytes
    """Its `error_table`, in half precision."""

    @property
    def table(self) -> np.ndarray:
        errors = np.frombuffer(self.errors, "<f2").astype(float)
        return np.hypot(errors, 0 if self.corrected else TOLERATED).reshape(-1, len(MARGINS))


@dataclass(frozen=True)
class Style:
    """A reader's way of drawing, learnt from their accepted outlines. It is immutable.

    A new style changes nothing. One odd outline does not throw it, outlines that are accepted
    unchanged never move it, and it stays neutral for a reader whose corrections go both ways.

    Attributes
    ----------
    threshold
        The logit at which the reader puts the border. Higher is tighter.
    margin
        How much farther out they then draw, in radii of the lesion. Negative is tighter.
    model
        The hash of the model that it was learnt with. It leaves other models' proposals alone.

    Examples
    --------
    >>> style = Style()
    >>> style = style.learn(segmenter.propose_file("first.jpg"), accepted_outline)
    >>> style.apply(segmenter.propose_file("second.jpg")).outline
    """

    threshold: float = 0.0
    margin: float = 0.0
    model: str = ""
    examples: tuple[Example, ...] = field(default=(), repr=False)

    def learn(self, proposal: Proposal, accepted: Outline) -> "Style":
        """The style after one more accepted outline.

        Parameters
        ----------
        proposal
            The model's proposal for the image, as it made it or as `apply` returned it. That of
            another model starts a new style. The same one again replaces what it taught before.
        accepted
            The reader's outline. An empty one teaches nothing.
        """
        if accepted.size != proposal.size:
            raise ValueError(
                f"The outline is of a {accepted.size} image, but the proposal of a "
                f"{proposal.size} one. Are they of the same picture?"
            )
        plain = proposal.plain
        style = self.forget(plain) if plain.model == self.model else Style(model=plain.model)
        if accepted.is_empty or not (plain.logits > 0).any():
            return style
        shown = proposal if proposal.adjustment else self.apply(plain)
        unchanged = _same(accepted, shown.outline)
        if not unchanged and _same(accepted, plain.outline):
            return style  # accepted unchanged without the style, which says nothing of the style
        errors = error_table(plain.logits, accepted)
        if errors.min() > UNRELATED:
            return style
        example = Example(_key(plain), not unchanged, errors.astype("<f2").tobytes())
        alike = [other for other in style.examples if other.corrected == example.corrected]
        kept = [other for other in style.examples if other not in alike[: 1 - MEMORY]]
        style = replace(style, examples=(*kept, example))
        return style if unchanged else style._refitted()

    def forget(self, proposal: Proposal) -> "Style":
        """The style without what it learnt from this proposal's image."""
        key = _key(proposal.plain)
        style = replace(self, examples=tuple(e for e in self.examples if e.key != key))
        refit = any(e.key == key and e.corrected for e in self.examples)
        return style._refitted() if refit else style

    def apply(self, proposal: Proposal) -> Proposal:
        """The proposal, drawn as this reader would. The model's own is then its `plain`.

        A style never makes a lesion vanish, nor one appear where the model sees none.
        """
        plain = proposal.plain
        if not self.direction or plain.model != self.model or not (plain.logits > 0).any():
            return plain
        if (done := proposal.adjustment) and (done.threshold, done.margin) == self._setting:
            return proposal
        logits = adjusted(plain.logits, plain.size, *self._setting)
        styled = replace(plain, logits=logits, adjustment=Adjustment(plain, *self._setting))
        return plain if styled.outline.is_empty else styled

    @property
    def direction(self) -> int:
        """1 if it draws wider than the model, -1 if tighter, and 0 if it changes nothing."""
        by_threshold = -RADII_PER_LOGIT * self.threshold
        if max(abs(self.margin), abs(by_threshold), abs(self.margin + by_threshold)) < NOTICEABLE:
            return 0
        return 1 if self.margin + by_threshold > 0 else -1

    def to_json(self) -> str:
        """Text for `from_json`. It holds no picture, no outline and no file's name."""
        examples = [(e.key, e.corrected, e.errors.hex()) for e in self.examples]
        return json.dumps([self.threshold, self.margin, self.model, examples])

    @classmethod
    def from_json(cls, text: str | bytes) -> "Style":
        """The style that `to_json` wrote. Raises `ValueError` for any other text."""
        try:
            threshold, margin, model, rows = json.loads(text)
            examples = tuple(Example(int(k), bool(c), bytes.fromhex(e)) for k, c, e in rows)
            style = cls(float(threshold), float(margin), str(model), examples)
        except (TypeError, ValueError) as error:
            raise ValueError("This is not a saved style.") from error
        whole = all(len(e.errors) == 2 * len(THRESHOLDS) * len(MARGINS) for e in examples)
        if not (whole and abs(style.threshold) <= THRESHOLDS[-1] and abs(style.margin) < 1):
            raise ValueError("This is not a saved style.")
        return style

    @property
    def _setting(self) -> tuple[float, float]:
        return self.threshold, self.margin

    def _refitted(self) -> "Style":
        corrected, unchanged = (
            [e.table for e in self.examples if e.corrected == kind] for kind in (True, False)
        )
        if not corrected:
            return replace(self, threshold=0.0, margin=0.0)
        weights = FADING ** np.arange(len(corrected))[::-1]
        # All the outlines accepted unchanged together can outweigh one correction, but not several.
        each = min(weights.mean(), max(2.5, 0.7 * weights.sum()) / max(len(unchanged), 1))
        threshold, margin = fit(corrected + unchanged, [*weights, *[each] * len(unchanged)])
        return replace(self, threshold=threshold, margin=margin)


def _key(proposal: Proposal) -> int:
    return zlib.crc32(proposal.logits.astype("<f2").tobytes())


def _same(a: Outline, b: Outline) -> bool:
    """Whether they are one outline, even if one of them has been through a mask."""
    if a == b:
        return True
    if abs(a.shape.area - b.shape.area) > 0.02 * a.shape.area:
        return False
    return bool(
        np.array_equal(a.runs, b.runs) or (a.shape ^ b.shape).area <= SAME_AREA * a.shape.area
    )
