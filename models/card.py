"""What a model file says about itself. Reading it needs no torch."""

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from dermotrace.core.errors import UserError

KEY = "dermotrace"
FORMAT = 2
PUBLIC_DOMAIN, NON_COMMERCIAL = "CC0", "CC BY-NC 4.0"
ISIC_ONLY = {"5f352ec17fe46eda", "0efa59c4c99c2174"}
"""The bundled models whose cards have format 1, which named no licence."""


@dataclass(frozen=True)
class Card:
    """`size` is the input's (height, width), and `threshold` the logit at the lesion's border.

    `margin` then moves that border out, or in, by a share of the lesion's radius.
    `flips` averages over mirrored views, and `zoom` looks again, closer, in a frame that is
    `context` times the lesion's extent, unless that is more than `widest` of the picture.
    `sources` are the public data sets that the weights learnt from, and `licence` their terms.
    """

    arch: str
    options: dict[str, Any]
    size: tuple[int, int]
    threshold: float = 0.0
    margin: float = 0.0
    flips: bool = False
    zoom: bool = False
    context: float = 2.6
    widest: float = 0.8
    created: str = ""
    parent: str = ""
    data: str = ""
    sources: tuple[str, ...] = ()
    licence: str = ""
    outlines: int = 0
    scores: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.size) != 2 or not all(32 <= side <= 2048 for side in self.size):
            raise ValueError("the input size must be two numbers from 32 to 2048")
        if not (-50 < self.threshold < 50 and -1 < self.margin < 1 and self.context >= 1):
            raise ValueError("the threshold, the margin or the context is out of range")
        object.__setattr__(self, "size", tuple(self.size))
        object.__setattr__(self, "sources", tuple(self.sources))

    @property
    def terms(self) -> str:
        """The licence in plain words."""
        if NON_COMMERCIAL in self.licence:
            return f"Non-commercial ({self.licence})"
        return "Any use (CC0)" if self.licence == PUBLIC_DOMAIN else self.licence or "Not stated"

    def inheriting(self, *others: "Card") -> "Card":
        """This card with the sources and licences of the models that it learnt from too.

        It is in the public domain only if all of them say so.
        """
        cards = (*others, self)
        sources = dict.fromkeys(source for card in cards for source in card.sources)
        licences = {part for card in cards for part in card.licence.split("; ") if part}
        free = all(card.licence == PUBLIC_DOMAIN for card in cards)
        binding = sorted(licences if free else licences - {PUBLIC_DOMAIN})
        return replace(self, sources=tuple(sources), licence="; ".join(binding))

    def to_metadata(self) -> dict[str, str]:
        return {KEY: json.dumps({"format": FORMAT, **asdict(self)})}


def read_card(path: Path) -> Card:
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
        if KEY not in metadata:
            raise UserError(f"{path.name} holds weights, but it is not a Dermotrace model.")
        fields = json.loads(metadata[KEY])
        if (version := fields.pop("format")) > FORMAT:
            raise UserError(f"{path.name} is from a newer Dermotrace. Update this one to use it.")
        if version == 1 and (fields.get("parent") in ISIC_ONLY or model_hash(path) in ISIC_ONLY):
            fields |= {"sources": ["ISIC 2017"], "licence": PUBLIC_DOMAIN}
        return Card(**fields)
    except OSError as error:
        raise UserError(f"{path.name} cannot be read: {error}.") from error
    except (SafetensorError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise UserError(f"{path.name} is damaged, or is not a model file ({error}).") from error


def hash_of(model_file: bytes) -> str:
    """What names a model in reviews and reports, whatever its file is called."""
    return sha256(model_file).hexdigest()[:16]


def model_hash(path: Path) -> str:
    return _hash_as_of(path, path.stat().st_mtime_ns)


@cache
def _hash_as_of(path: Path, _modified: int) -> str:
    return hash_of(path.read_bytes())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
