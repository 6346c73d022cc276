"""Generated dermoscopy-like images with masks, for the demo, the tests and the manual."""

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


def is_demo(folder: Path) -> bool:
    return folder.is_relative_to((home() / "demo").resolve())


def demo_folder() -> Path:
    """The demo's images in the user's own folder, written when they are first asked for."""
    write_demo(home() / "demo")
    return home() / "demo" / "images"


def write_demo(folder: Path, count: int = 12, size: Size = (1280, 960), seed: int = 0) -> None:
    """Fill `images/` and `masks/`. Files that are already there are left as they are."""
    for number in range(1, count + 1):
        name = f"synthetic_{number:02d}"
        paths = folder / "images" / f"{name}.jpg", folder / "masks" / f"{name}{mask_png.ENDING}"
        if any(path.exists() for path in paths):
            continue
        pixels, mask = generate(np.random.default_rng((seed, number)), size)
        contents = drawing.jpeg(pixels, 92), mask_png.encode(Outline.from_mask(mask))
        for path, data in zip(paths, contents, strict=True):
            with replacing(path) as partial:
                partial.write_bytes(data)


def generate(rng: Generator, size: Size) -> tuple[Pixels, Mask]:
    """One image, stamped as synthetic, and its mask."""
    width, height = size

    def noise(cells: int) -> np.ndarray:
        grid = rng.standard_normal((cells * height // width + 1, cells), np.float32)
        return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)

    depth = _depth(rng, size) + 0.07 * noise(9)
    mask = depth > 0
    edge = depth + 0.035 * noise(45) + 0.015 * noise(130) - 0.03
    cover = 1 / (1 + np.exp(np.clip(-edge / rng.uniform(0.025, 0.06), -30, 30)))
    network = np.exp(-4 * noise(150) ** 2)
    globules = np.clip(noise(70) - 1.3, 0, 1)
    pigment = cover * (
        0.55 + 0.6 * np.clip(depth, 0, 0.7) + 0.13 * noise(14) + 0.24 * network + 0.7 * globules
    )
    absorbed = np.log(PIGMENTS[rng.integers(len(PIGMENTS))]).astype(np.float32)
    blush = (0.012 * noise(20) + 0.008 * noise(90))[..., None] * np.array(
        [0.5, 1.4, 1.2], np.float32
    )
    y, x = (np.linspace(-1, 1, n, dtype=np.float32) for n in (height, width))
    light = 1 - 0.09 * (x**2 + y[:, None] ** 2) + 0.008 * noise(400)
    skin = np.array(SKINS[rng.integers(len(SKINS))], np.float32)
    colours = skin * np.exp(pigment[..., None] * absorbed + blush) * light[..., None]
    pixels = np.clip(colours, 0, 255).astype(np.uint8)
    artefacts.add_hair(pixels, rng, int(rng.choice([0, 2, 5, 12])))
    if rng.random() < 0.6:
        artefacts.add_ruler(pixels, rng, width / 26)
    if rng.random() < 0.4:
        artefacts.add_dark_corners(pixels, rng)
    corner, font = (width // 60, height - width // 60), cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(pixels, "SYNTHETIC", corner, font, width / 1900, (245, 245, 245), 1, cv2.LINE_AA)
    return pixels, mask


def _depth(rng: Generator, size: Size) -> np.ndarray:
    """1 at the centre of a lobed ellipse, falling through 0 at its border."""
    y, x = (np.arange(n, dtype=np.float32) - n * rng.uniform(0.42, 0.58) for n in size[::-1])
    angle = np.arctan2(y[:, None], x)
    lobes = sum(
        rng.uniform(0, 0.34) / n * np.cos(n * angle + rng.uniform(0, 7)) for n in range(2, 7)
    )
    radius = min(size) * rng.uniform(0.15, 0.3) * (1 + lobes)
    return np.asarray(1 - np.hypot(x, y[:, None]) / radius, np.float32)
