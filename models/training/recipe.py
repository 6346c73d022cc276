"""How a network is trained, as a TOML file."""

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
    checks: int = 8

    def __post_init__(self) -> None:
        for setting, choices in CHOICES.items():
            if getattr(self, setting) not in choices:
                raise ValueError(f"{setting} must be one of {', '.join(choices)}")
        if min(self.epochs, self.batch, self.rate, self.checks) <= 0:
            raise ValueError("epochs, batch, rate and checks must be above 0")
        if isinstance(self.sources, str):
            raise ValueError("sources must be a list")
        object.__setattr__(self, "sources", tuple(self.sources))
        for setting in ("size", "teacher_size"):
            if (size := getattr(self, setting)) is None:
                continue
            if len(size) != 2 or min(size) < 32:
                raise ValueError(f"{setting} must be [height, width], each 32 or more")
            object.__setattr__(self, setting, tuple(size))

    def rate_share(self, progress: float) -> float:
        """The share of the full learning rate once `progress` (0 to 1) of the run is done."""
        if self.schedule == "halve":
            return 1.0 if progress < 256 / 300 else 0.5
        return min(0.02 + progress / 0.04, 1.0) * (1.01 - progress)


def load_stages(name: str) -> list[Recipe]:
    """The stages of a bundled recipe or a TOML file. Most recipes have only one.

    A recipe's `base` names a recipe that it changes, and each of its `[[stages]]` changes it again.
    """
    try:
        shared = _settings(name, depth=5)
        stages = [_changed(shared, stage) for stage in shared.pop("stages", None) or [{}]]
        if unknown := set().union(*stages) - {setting.name for setting in fields(Recipe)}:
            raise ValueError(f"there is no setting called {min(unknown)}")
        return [Recipe(**stage) for stage in stages]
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
    return base | changes | {"network": base.get("network", {}) | changes.get("network", {})}
