import io

import numpy as np
import pytest
from PIL import Image

from dermotrace.core import png


@pytest.mark.parametrize("shape", [(1, 1), (129, 7), (64, 5, 3), (200, 31, 3)])
def test_pillow_reads_back_the_same_pixels_and_nothing_else(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)[:, ::-1]
    Image.open(io.BytesIO(data := png.encode(pixels))).verify()
    picture = Image.open(io.BytesIO(data))
    assert np.array_equal(picture, pixels)
    assert picture.info == {}


def test_booleans_become_black_and_white_under_the_text():
    picture = Image.open(io.BytesIO(png.encode(np.array([[True, False]]), b"Software\0Ours")))
    assert (np.asarray(picture).tolist(), picture.info) == ([[255, 0]], {"Software": "Ours"})
