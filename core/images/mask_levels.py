"""The distinct values in a mask file, and the pixels that have each."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from dermotrace.core.errors import Flaw, UserError
from dermotrace.core.images.mask_png import SOFTWARE
from dermotrace.core.images.read import FORMATS, is_dicom, reading
from dermotrace.core.picture import Mask, Size, check_size

Level = float | tuple[int, ...]
"""A grey value, a palette index or a colour."""
BLACK, WHITE, CLEAR = (0, 0, 0), (255, 255, 255), -1
LAST_NUMBER = 15
"""Values that go no higher are labels' numbers rather than shades."""
MOST_LEVELS = 32
SAMPLE_SIDE = 600
PHOTO_BYTES = 0.3
"""A compressed file that needs more bytes than this for each pixel is not a mask."""
PHOTOGRAPH = (
    "it has many shades, so it is a photograph rather than a mask, even if a line is drawn on it. "
    "Save the outline alone, filled, on a plain background"
)
STACK = "it is a stack of several pages. Save the lesion's page alone"


@dataclass(frozen=True)
class Levels:
    """`blank` is the level that the file's structure suggests for the background, if any.

    `colours` are those of a palette's indices. A file that is `ours` leaves nothing in doubt,
    and a `lossy` one may not hold the values that were saved.
    """

    masks: dict[Level, Mask]
    blank: Level | None
    colours: dict[Level, Level] = field(default_factory=dict)
    ours: bool = False
    lossy: bool = False

    @property
    def size(self) -> Size:
        height, width = next(iter(self.masks.values())).shape
        return width, height

    def are_numbers(self, levels: Collection[Level]) -> bool:
        last = max(LAST_NUMBER, len(self.masks))
        return all(isinstance(level, int) and 0 <= level <= last for level in levels)


def read_levels(path: Path) -> Levels:
    """Soft and compressed edges go to the nearest level. Call it within `reading`."""
    try:
        opened = Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        if is_dicom(path):
            raise Flaw("it is DICOM. Import a SEG, and export it as a PNG mask") from None
        if (values := _wide_tiff(path)) is None:
            raise
        return levels_of(values)
    with opened as image:
        check_size(image.size)
        if _is_stack(image):
            raise Flaw(STACK)
        deep = image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", ""))
        image.load()
        if deep:
            _restore_low_bytes(image, path)
        if str(image.info.get("Software")).startswith(SOFTWARE) and image.mode == "L":
            return replace(levels_of(np.asarray(image)), ours=True)
        lossy = _is_lossy(image, path)
        if lossy and 0 < np.max(image.convert("RGB").getextrema()) <= LAST_NUMBER:
            raise Flaw(
                "it is nearly black, as a mask of 0 and 1 is, and lossy compression such as "
                "JPEG's has spoilt its border. Save it from the original as PNG"
            )
        return replace(_levels_in(image), lossy=lossy)


def looks_like_mask(path: Path) -> bool:
    """Whether a picture file has a few flat levels. Most photographs are told by their length."""
    try:
        status = path.stat()
    except OSError:
        return False
    return _looks_like_mask(path, status.st_size, status.st_mtime_ns)


def levels_of(values: np.ndarray) -> Levels:
    """From height × width numbers, or height × width × 3 colours."""
    if values.ndim == 3 and (values[..., 1:] == values[..., :1]).all():
        values = values[..., 0]
    if values.ndim == 3:
        return _colour_levels(values)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
        if (np.abs(values) < 2**31).all() and (values == np.rint(values)).all():
            values = values.astype(np.int32)
    low, high = values.min().item(), values.max().item()
    top = values == high
    if low == high:
        return Levels({high: top}, 0)
    if np.count_nonzero(top) + np.count_nonzero(values == low) == values.size:
        return Levels({low: ~top, high: top}, low)
    return _grey_levels(values, low, high)


def _is_stack(image: Image.Image) -> bool:
    """A smaller second page is a thumbnail, or the next level of a pyramid."""
    if not getattr(image, "is_animated", False):
        return False
    first, second = (page.size for page in islice(ImageSequence.Iterator(image), 2))
    image.seek(0)
    return second >= first


def _is_lossy(image: Image.Image, path: Path) -> bool:
    """Transparency is kept exactly, so a file that has some is not counted."""
    if image.format == "WEBP":
        return not image.has_transparency_data and b"VP8L" not in path.read_bytes()
    return image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression"))


def _restore_low_bytes(image: Image.Image, path: Path) -> None:
    """Pillow keeps the high byte of a 16-bit colour, which leaves nothing of values up to 255."""
    import cv2

    pixels = np.array(image)
    if pixels[..., :3].any():
        return
    planar = getattr(image, "tag_v2", {}).get(ExifTags.Base.PlanarConfiguration) == 2
    values = None if planar else cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.shape[:2] != pixels.shape[:2]:
        raise Flaw("it has 16 bits for each colour, and looks all black. Save it as grey")
    pixels[..., :3] = values[..., 2::-1]
    if image.mode == "RGBA" and not pixels[..., 3].any():
        pixels[..., 3] = np.where(values[..., 3], 255, 0)
    image.paste(Image.fromarray(pixels))


def _levels_in(image: Image.Image) -> Levels:
    ImageOps.exif_transpose(image, in_place=True)
    if image.has_transparency_data and (levels := _opaque_levels(image.convert("RGBA"))):
        return levels
    if image.mode == "P":
        return _palette_levels(image)
    if image.mode in ("1", "LA"):
        image = image.convert("L")
    elif image.mode == "L" and _is_white_at_zero(image):
        image = ImageOps.invert(image)  # Pillow gives what is shown, and we want what is stored
    grey = image.mode in ("L", "I", "F") or image.mode.startswith("I;16")
    return levels_of(np.asarray(image if grey else image.convert("RGB")))


def _is_white_at_zero(image: Image.Image) -> bool:
    return getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0


def _opaque_levels(image: Image.Image) -> Levels | None:
    """None if the alpha says nothing."""
    alpha = np.asarray(image.getchannel("A"))
    shown = alpha > alpha.max() // 2
    if shown.all():
        return None
    colours = np.asarray(image.convert("RGB"))
    if not shown.any():
        return Levels({CLEAR: ~shown}, CLEAR) if (colours == colours[0, 0]).all() else None
    flat = _flat_colours(colours, shown)
    whole = Levels({CLEAR: ~shown, 255: shown}, CLEAR)
    if len(flat) < 2 or _share_near(_sample(colours)[_sample(shown)], flat) < 0.8:
        return whole  # one colour, or a cut-out of the photograph
    masks = {level: mask & shown for level, mask in _nearest(colours, flat).items()}
    if masks.keys() == {BLACK, WHITE}:
        return Levels({0: ~masks[WHITE], 255: masks[WHITE]}, 0)
    return Levels({CLEAR: ~shown} | masks, CLEAR)


def _palette_levels(image: Image.Image) -> Levels:
    """Indices are labels, unless the palette only stands for shades of grey or for a picture."""
    indices, palette = np.asarray(image), np.zeros((256, 3), np.uint8)
    entries = np.reshape(image.getpalette() or [], (-1, 3))[:256]
    palette[: len(entries)] = entries
    used = np.flatnonzero(image.histogram())
    colours: dict[Level, Level] = {int(i): tuple(palette[i].tolist()) for i in used}
    inverting = (palette[:, 0] == np.arange(255, -1, -1)).all()
    unused = used.tolist() == [0] and (palette != palette[:, :1]).any()
    if inverting or unused or (len(used) > 1 and len(set(colours.values())) == 1):
        return levels_of(indices)
    grey = (palette[used] == palette[used, :1]).all()
    if grey or len(used) > LAST_NUMBER + 1:
        return levels_of(np.asarray(image.convert("L" if grey else "RGB")))
    masks = {index: indices == index for index in colours}
    if len(used) > 2 and sum(map(_has_plateau, masks.values())) < len(used) - 1:
        return levels_of(np.asarray(image.convert("RGB")))  # some are blends along an edge
    blank = next((i for plain in (BLACK, WHITE) for i in colours if colours[i] == plain), 0)
    return Levels(masks, blank, colours)


def _grey_levels(values: np.ndarray, low: float, high: float) -> Levels:
    sample = _sample(values)
    whole = values.dtype.kind != "f"
    if whole and low >= 0 and high <= LAST_NUMBER:
        masks = {n: mask for n in range(int(high) + 1) if (mask := values == n).any()}
        return Levels(dict(masks.items()), low)
    shades = np.unique(sample)
    few = len(shades) <= MOST_LEVELS and whole
    flat = _plateaus(sample, few)
    if not few:  # near either end are the tails of a soft edge, or a JPEG's ripples
        margin = 0.2 * (high - low)
        flat = [value for value in flat if low + margin < value < high - margin]
        between = (sample > low + margin) & (sample < high - margin) & ~np.isin(sample, flat)
        at_ends = (sample < low + margin / 5) | (sample > high - margin / 5)
        plain = at_ends | np.isin(sample, [*flat, *_plateaus(sample, few)[:1]])
        if between.mean() > 0.2 or len(flat) > LAST_NUMBER or plain.mean() < 0.6:
            raise Flaw(PHOTOGRAPH)
    found = sorted({low, high, *flat})
    if few and np.isin(sample, found).mean() < 0.8:
        raise Flaw(PHOTOGRAPH)
    if len(found) > 2 and not _has_plateau(values == high) and high - found[-2] < 0.2 * high:
        found.pop()  # an overshoot beside an edge
    limits = [-np.inf, *((np.array(found[:-1], float) + found[1:]) / 2), np.inf]
    return Levels(
        {v: (values > limits[i]) & (values <= limits[i + 1]) for i, v in enumerate(found)}, low
    )


def _colour_levels(colours: np.ndarray) -> Levels:
    counted = Image.fromarray(colours).getcolors(2)
    flat = [tuple(np.ravel(c).tolist()) for _, c in counted] if counted else _flat_colours(colours)
    if not counted:
        if not 1 < len(flat) <= LAST_NUMBER + 1:
            raise Flaw(PHOTOGRAPH)
        sample = _sample(colours).reshape(-1, 3)
        marked = sample[np.abs(sample - np.array(flat[0])).max(axis=1) > 8]
        if _share_near(sample, flat, 0) < 0.5 or _share_near(marked, flat) < 0.4:
            raise Flaw(PHOTOGRAPH)
    plain = (c for end in (0, 255) for c in flat if np.abs(np.array(c) - end).max() <= 8)
    return Levels(_nearest(colours, flat), next(plain, None))


def _flat_colours(colours: np.ndarray, within: Mask | None = None) -> list[tuple[int, ...]]:
    """The colours that fill areas, the commonest first."""
    codes = _sample(colours) @ np.array([1 << 16, 1 << 8, 1])
    if within is not None:
        codes = np.where(_sample(within), codes, CLEAR)
    few = len(np.unique(codes)) <= MOST_LEVELS
    flat: list[tuple[int, ...]] = []
    for code in _plateaus(codes, few)[: 4 * MOST_LEVELS]:
        if code != CLEAR:
            colour = tuple(int(code).to_bytes(3))
            if few or all(np.abs(np.subtract(colour, other)).max() > 24 for other in flat):
                flat.append(colour)
    return flat


def _plateaus(values: np.ndarray, few: bool) -> list[float]:
    """The values that fill areas, the commonest first. Among many, they must also stand out."""
    found, counts = np.unique(values[1:-1, 1:-1][_is_flat(values)], return_counts=True)
    least = 1 if few else max(12, 8 * np.median(np.unique(values, return_counts=True)[1]))
    order = np.argsort(-counts)
    return list(found[order][counts[order] >= least].tolist())


def _is_flat(values: np.ndarray) -> Mask:
    """For each pixel but the outermost, whether its eight neighbours are the same."""
    across = (values[:, :-2] == values[:, 1:-1]) & (values[:, 2:] == values[:, 1:-1])
    down = (values[:-2] == values[1:-1]) & (values[2:] == values[1:-1])
    return np.asarray(across[:-2] & across[1:-1] & across[2:] & down[:, 1:-1])


def _has_plateau(mask: Mask) -> bool:
    return bool((_is_flat(mask) & mask[1:-1, 1:-1]).any())


def _share_near(pixels: np.ndarray, colours: list[tuple[int, ...]], within: int = 8) -> float:
    near = [np.abs(pixels - np.array(colour)).max(axis=1) <= within for colour in colours]
    return float(np.any(near, axis=0).mean()) if len(pixels) else 1.0


def _nearest(colours: np.ndarray, flat: list[tuple[int, ...]]) -> dict[Level, Mask]:
    nearest = np.empty(colours.shape[:2], np.uint8)
    centres = np.array(flat, np.float32)
    for top in range(0, len(colours), 64):  # in strips, as floats take much memory
        nearness = 2 * colours[top : top + 64].astype(np.float32) @ centres.T
        nearest[top : top + 64] = (nearness - (centres**2).sum(axis=1)).argmax(axis=2)
    masks: dict[Level, Mask] = {colour: nearest == index for index, colour in enumerate(flat)}
    if len(flat) > 2:  # a blend of two colours may be nearest to a third, in a thread along them
        from scipy import ndimage

        exact = (colours == np.array(flat, np.uint8)[nearest]).all(axis=2)
        for colour, mask in masks.items():
            masks[colour] = mask & (exact | ndimage.binary_opening(mask, np.ones((3, 3))))
    return masks


def _sample(values: np.ndarray) -> np.ndarray:
    step = 1 + max(values.shape[:2]) // (2 * SAMPLE_SIDE)
    return values[::step, ::step]


def _wide_tiff(path: Path) -> np.ndarray | None:
    """The 64-bit numbers that numpy and napari save. None if the file is not a TIFF."""
    import tifffile

    try:
        tiff = tifffile.TiffFile(path)
    except tifffile.TiffFileError:
        return None
    with tiff:
        page = tiff.pages.first
        if len(page.shape) != 2:
            raise Flaw("it has several planes of wide numbers. Save one plane, with 8 bits")
        if len(tiff.pages) > 1:
            raise Flaw(STACK)
        check_size((page.shape[1], page.shape[0]))
        return page.asarray()


@lru_cache(4096)
def _looks_like_mask(path: Path, length: int, _modified: int) -> bool:
    try:
        with reading(path), Image.open(path, formats=FORMATS) as image:
            width, height = check_size(image.size)
            packed = image.format not in ("BMP", "TIFF") and image.mode in ("RGB", "CMYK")
            if packed and length > 4096 + PHOTO_BYTES * width * height:
                return False
            image.draft(None, (SAMPLE_SIDE, SAMPLE_SIDE))
            levels = _levels_in(image)
            if levels.blank is None and image.format == "JPEG":
                return False  # as likely a very smooth photograph
            return len(levels.masks) > 1 or bool(levels.masks.keys() & {0, 1, 255})
    except UserError as error:
        wide = isinstance(error.__cause__, UnidentifiedImageError) and length > 0
        return wide and path.suffix.lower() in (".tif", ".tiff")
