"""Generated dermoscopy-like images with masks, for the demo, the tests and the manual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from dermotrace.core.atomic import replacing
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.home import home
from dermotrace.core.images import artefacts, drawing, mask_png
from dermotrace.core.picture import Mask, Pixels, Size

SKINS = ((228, 186, 166), (214, 170, 150), (232, 198, 186), (196, 150, 122), (206, 176, 172))
PIGMENTS = ((0.58, 0.42, 0.3), (0.42, 0.3, 0.25), (0.7, 0.52, 0.38), (0.5, 0.36, 0.36))
"""The share of red, green and blue light that a lesion gives back."""


@dataclass(frozen=True)
class Visit:
    """`area` is the lesion's, against its first visit. `turn` is the camera's, in degrees."""

    lesion: str
    date: str
    area: float = 1.0
    turn: float = 0.0
    zoom: float = 1.0
    light: tuple[float, float, float] = (1.0, 1.0, 1.0)


VISITS = (
    Visit("back", "2025-03-14"),
    Visit("back", "2026-03-20", 1.15, 40, 0.85, (0.9, 0.92, 0.98)),
    Visit("calf", "2025-03-14"),
    Visit("calf", "2025-09-22", 1.0, -25, 1.15, (1.04, 1.0, 0.95)),
    Visit("calf", "2026-03-20", 1.0, 110, 0.9, (0.88, 0.88, 0.92)),
    Visit("shoulder", "2025-03-14"),
    Visit("shoulder", "2025-09-22", 1.3, 15, 0.9, (0.95, 0.97, 1.0)),
    Visit("shoulder", "2026-03-20", 2.0, -70, 0.8, (1.03, 1.0, 0.96)),
)


def is_demo(folder: Path) -> bool:
    return folder.is_relative_to((home() / "demo").resolve())


def demo_folder() -> Path:
    """The demo's images in the user's own folder, written when they are first asked for."""
    write_demo(home() / "demo")
    return home() / "demo" / "images"


def visits_folder() -> Path:
    """The same for the demo's three lesions that were photographed more than once."""
    write_visits(home() / "demo" / "visits")
    return home() / "demo" / "visits" / "images"


def write_demo(folder: Path, count: int = 12, size: Size = (1280, 960), seed: int = 0) -> None:
    """Fill `images/` and `masks/`. Files that are already there are left as they are."""
    for number in range(1, count + 1):
        rng = np.random.default_rng((seed, number))
        _write_pair(folder, f"synthetic_{number:02d}", partial(generate, rng, size))


def write_visits(folder: Path, size: Size = (1280, 960), visits: Sequence[Visit] = VISITS) -> None:
    """Fill `images/` and `masks/` with the visits, and list them in `images/visits.csv`."""
    rows = ["image,patient,lesion id,date"]
    for number, visit in enumerate(visits):
        name = f"{visit.lesion}_{visit.date}"
        _write_pair(folder, name, partial(photograph, visit, np.random.default_rng(number), size))
        rows.append(f"{name}.jpg,Demo,{visit.lesion},{visit.date}")
    if not (table := folder / "images" / "visits.csv").exists():
        with replacing(table) as unfinished:
            unfinished.write_text("\n".join(rows) + "\n", encoding="utf-8")


def _write_pair(folder: Path, name: str, make: Callable[[], tuple[Pixels, Mask]]) -> None:
    paths = folder / "images" / f"{name}.jpg", folder / "masks" / f"{name}{mask_png.ENDING}"
    if any(path.exists() for path in paths):
        return
    pixels, mask = make()
    contents = drawing.jpeg(pixels, 92), mask_png.encode(Outline.from_mask(mask))
    for path, data in zip(paths, contents, strict=True):
        with replacing(path) as unfinished:
            unfinished.write_bytes(data)


def generate(rng: Generator, size: Size) -> tuple[Pixels, Mask]:
    """One image, stamped as synthetic, and its mask."""
    depth, absorbed = _lesion(rng, size)
    pixels = _lit(rng, absorbed + _blush(rng, size), rng)
    artefacts.add_hair(pixels, rng, int(rng.choice([0, 2, 5, 12])))
    if rng.random() < 0.6:
        artefacts.add_ruler(pixels, rng, size[0] / 26)
    if rng.random() < 0.4:
        artefacts.add_dark_corners(pixels, rng)
    return _stamped(pixels), depth > 0


def photograph(visit: Visit, rng: Generator, size: Size) -> tuple[Pixels, Mask]:
    """A visit's image and mask. The lesion grows over skin that stays as it is.

    The ruler's ticks are a millimetre apart. Hair, grain and framing come from `rng`.
    """
    own = np.random.default_rng(list(visit.lesion.encode()))
    depth, absorbed = _lesion(own, size)
    freckles = np.clip(_noise(own, size, 90) - 1.4, 0, 1) * 0.35 + 0.02 * _noise(own, size, 200)
    skin = _blush(own, size) + freckles[..., None] * np.log(PIGMENTS[0], dtype=np.float32)
    shift = rng.uniform(-0.03, 0.03, 2) * size

    def seen(layer: np.ndarray, zoom: float, border: int) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), visit.turn, zoom)
        matrix[:, 2] = matrix[:, 2] + shift
        return cv2.warpAffine(layer, matrix, size, borderMode=border)

    grown = visit.zoom * visit.area**0.5
    lesion = seen(absorbed, grown, cv2.BORDER_REPLICATE)
    pixels = _lit(
        rng, lesion + seen(skin, visit.zoom, cv2.BORDER_REFLECT) + np.log(visit.light), own
    )
    artefacts.add_hair(pixels, rng, 2)
    artefacts.add_ruler(
        pixels, np.random.default_rng(int(visit.turn) % 360), size[0] / 26 * visit.zoom
    )
    return _stamped(pixels), seen(depth, grown, cv2.BORDER_REPLICATE) > 0


def _noise(rng: Generator, size: Size, cells: int) -> np.ndarray:
    grid = rng.standard_normal((cells * size[1] // size[0] + 1, cells), np.float32)
    return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)


def _lesion(rng: Generator, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """A depth that is positive inside it, and the logarithm of the light that it gives back."""
    noise = partial(_noise, rng, size)
    depth = _depth(rng, size) + 0.07 * noise(9)
    edge = depth + 0.035 * noise(45) + 0.015 * noise(130) - 0.03
    cover = 1 / (1 + np.exp(np.clip(-edge / rng.uniform(0.025, 0.06), -30, 30)))
    network = np.exp(-4 * noise(150) ** 2)
    globules = np.clip(noise(70) - 1.3, 0, 1)
    pigment = cover * (
        0.55 + 0.6 * np.clip(depth, 0, 0.7) + 0.13 * noise(14) + 0.24 * network + 0.7 * globules
    )
    absorbed = np.log(PIGMENTS[rng.integers(len(PIGMENTS))]).astype(np.float32)
    return depth, pigment[..., None] * absorbed


def _blush(rng: Generator, size: Size) -> np.ndarray:
    flush = 0.012 * _noise(rng, size, 20) + 0.008 * _noise(rng, size, 90)
    return flush[..., None] * np.array([0.5, 1.4, 1.2], np.float32)


def _lit(grain: Generator, absorbed: np.ndarray, tone: Generator) -> Pixels:
    height, width = absorbed.shape[:2]
    y, x = (np.linspace(-1, 1, n, dtype=np.float32) for n in (height, width))
    light = 1 - 0.09 * (x**2 + y[:, None] ** 2) + 0.008 * _noise(grain, (width, height), 400)
    skin = np.array(SKINS[tone.integers(len(SKINS))], np.float32)
    return np.clip(skin * np.exp(absorbed) * light[..., None], 0, 255).astype(np.uint8)


def _stamped(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    corner, font = (width // 60, height - width // 60), cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(pixels, "SYNTHETIC", corner, font, width / 1900, (245, 245, 245), 1, cv2.LINE_AA)
    return pixels


def _depth(rng: Generator, size: Size) -> np.ndarray:
    """1 at the centre of a lobed ellipse, falling through 0 at its border."""
    y, x = (np.arange(n, dtype=np.float32) - n * rng.uniform(0.42, 0.58) for n in size[::-1])
    angle = np.arctan2(y[:, None], x)
    lobes = sum(
        rng.uniform(0, 0.34) / n * np.cos(n * angle + rng.uniform(0, 7)) for n in range(2, 7)
    )
    radius = min(size) * rng.uniform(0.15, 0.3) * (1 + lobes)
    return np.asarray(1 - np.hypot(x, y[:, None]) / radius, np.float32)
