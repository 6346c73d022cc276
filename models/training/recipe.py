"""How a network is trained, as a TOML file."""

import math
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dermotrace import resources
from dermotrace.core.errors import UserError

FOLDER = resources.FOLDER / "recipes"
CHOICES = {
    "optimizer": ("adamw", "adam", "sgd", "muon"),
    "schedule": ("linear", "halve"),
    "loss": ("ce+dice", "log-dice", "dice"),
    "augment": ("clinic", "light", "paper", "quarter-turns"),
}
ABOVE_ZERO = "epochs", "rate", "encoder_rate", "traced_weight", "batch", "checks", "folders"
WHOLE = "batch", "checks", "folders"
RANGES = {
    "weight_decay": (0, math.inf),
    "border_weight": (0, math.inf),
    "strength": (0, 1),
    "average": (0, 1),
    "teacher_weight": (0, 1),
    "context": (1, math.inf),
    "widest": (0, 1),
}
KINDS = {str: "text in quotes", bool: "true or false"}


@dataclass(frozen=True)
class Recipe:
    """One stage of training. docs/training.md explains each setting."""

    arch: str = "msfnet"
    network: dict[str, Any] = field(default_factory=dict)
    start: str = ""
    sources: tuple[str, ...] = ()
    licence: str = ""
    folders: int | None = None
    size: tuple[int, int] = (96, 128)
    epochs: float = 100
    batch: int = 8
    optimizer: str = "adamw"
    rate: float = 2e-3
    encoder_rate: float | None = None
    weight_decay: float = 0.02
    schedule: str = "linear"
    loss: str = "ce+dice"
    augment: str = "clinic"
    strength: float = 1.0
    traced_weight: float = 1.0
    balance: str = ""
    border_weight: float = 0.0
    average: float = 0.0
    teacher: str = ""
    teacher_weight: float = 0.6
    teacher_size: tuple[int, int] | None = None
    freeze_norm: bool = False
    flips: bool = False
    zoom: bool = False
    context: float = 2.6
    widest: float = 0.8
    checks: int = 8

    def __post_init__(self) -> None:
        for setting, choices in CHOICES.items():
            if getattr(self, setting) not in choices:
                raise ValueError(f"{setting} must be one of {', '.join(choices)}")
        for one in fields(self):
            kind = type(one.default)
            if kind in KINDS and not isinstance(getattr(self, one.name), kind):
                raise ValueError(f"{one.name} must be {KINDS[kind]}")
        for setting in ABOVE_ZERO:
            value, whole = getattr(self, setting), setting in WHOLE
            if value is not None and not (_is_number(value, whole=whole) and value > 0):
                raise ValueError(f"{setting} must be a {'whole ' * whole}number above 0")
        for setting, (least, most) in RANGES.items():
            if not (_is_number(value := getattr(self, setting)) and least <= value <= most):
                span = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
                raise ValueError(f"{setting} must be a number {span}")
        if not isinstance(self.sources, list | tuple) or set(map(type, self.sources)) - {str}:
            raise ValueError("sources must be a list of names")
        object.__setattr__(self, "sources", tuple(self.sources))
        for setting in ("size", "teacher_size"):
            if (size := getattr(self, setting)) is None:
                continue
            pair = isinstance(size, list | tuple) and len(size) == 2
            if not (pair and all(_is_number(n, whole=True) and 32 <= n <= 2048 for n in size)):
                raise ValueError(f"{setting} must be [height, width], each from 32 to 2048")
            object.__setattr__(self, setting, tuple(size))

    def rate_share(self, progress: float) -> float:
        """The share of the full learning rate once `progress` (0 to 1) of the run is done."""
        if self.schedule == "halve":
            return 1.0 if progress < 256 / 300 else 0.5
        return min(0.02 + progress / 0.04, 1.0) * (1.01 - progress)


def _is_number(value: Any, *, whole: bool = False) -> bool:
    if isinstance(value, bool) or not isinstance(value, int if whole else int | float):
        return False
    return math.isfinite(value)


def load_stages(name: str) -> list[Recipe]:
    """The stages of a bundled recipe or a TOML file. Most recipes have only one.

    A recipe's `base` names a recipe that it changes, and each of its `[[stages]]` changes it again.
    """
    try:
        shared = _settings(name, depth=5)
        changes = shared.pop("stages", None) or [{}]
        if not isinstance(changes, list) or not all(isinstance(one, dict) for one in changes):
            raise ValueError("each stage must begin with [[stages]]")
        stages = [_changed(shared, stage) for stage in changes]
        if unknown := set().union(*stages) - {setting.name for setting in fields(Recipe)}:
            raise ValueError(f"there is no setting called {min(unknown)}")
        recipes = [Recipe(**stage) for stage in stages]
        if any(recipe.arch != recipes[0].arch for recipe in recipes):
            raise ValueError("every stage must have the same arch")
        return recipes
    except (ValueError, TypeError) as error:
        raise UserError(f"The recipe {name} cannot be used: {error}.") from error


def load_recipe(name: str) -> Recipe:
    """A recipe of one stage."""
    (recipe,) = load_stages(name)
    return recipe


def _settings(name: str, depth: int) -> dict[str, Any]:
    bundled = {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}
    path = bundled.get(name, Path(name))
    if not path.is_file():
        raise ValueError(f"{name} is neither a file nor one of {', '.join(bundled)}")
    settings = tomllib.loads(path.read_text("utf-8-sig"))
    if "base" not in settings:
        return settings
    if not depth:
        raise ValueError("its bases go round in a circle")
    return _changed(_settings(settings.pop("base"), depth - 1), settings)


def _changed(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    if not all(isinstance(one.get("network", {}), dict) for one in (base, changes)):
        raise ValueError("the network's settings must come under [network]")
    return base | changes | {"network": base.get("network", {}) | changes.get("network", {})}
