import numpy as np
import pytest

from dermotrace.models.card import Card
from dermotrace.models.preprocess import logit_map, working_copy

from making import disc


@pytest.mark.parametrize(
    ("radius", "settings", "shares"),
    [
        (40, {}, [0.042, 0.087]),
        (90, {}, [0.212]),
        (90, {"context": 1.5, "widest": 1}, [0.212, 0.262]),
        (140, {"context": 1.5, "widest": 1}, [0.513, 0.513]),
    ],
)
def test_the_card_says_how_close_the_second_look_is(radius, settings, shares):
    """The shares are the disc's area over that of each view."""
    mask, seen = disc(radius=radius).to_mask(), []

    def run(views):
        seen.append((views[..., 0] > 127).mean())
        return (views[..., 0] / 25.5 - 5).astype(np.float32)

    pixels = np.dstack([mask.astype(np.uint8) * 255] * 3)
    logits = logit_map(run, pixels, Card("msfnet", {}, (150, 200), zoom=True, **settings))
    assert seen == pytest.approx(shares, rel=0.03)
    assert ((logits > 0) != mask).mean() < 0.005


@pytest.mark.parametrize(("radius", "corner"), [(150, 0), (185, 0), (70, 255)])
def test_a_white_ground_round_the_field_turns_black_but_overexposed_skin_does_not(radius, corner):
    pixels = np.full((300, 400, 3), 255, np.uint8)
    pixels[disc(radius=radius).to_mask()] = (200, 150, 130)
    pixels[disc(radius=10).to_mask()] = 255  # a reflection
    seen, middle = working_copy(pixels), disc(radius=radius - 5).to_mask()
    assert (seen[::299, ::399] == corner).all()
    assert np.array_equal(seen[middle], pixels[middle])
