import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dermotrace.core import Outline, Proposal, Style

from making import SIZE, cone, disc

RADII = (50, 62, 44, 70, 56, 48, 66, 53)


def proposal(radius=60, x=200, model="m"):
    """A model that is sure of a disc: a logit moves its border by a pixel and a third."""
    return Proposal(3 * cone(x, radius=radius), SIZE, model)


def taught(ratios, style=None):
    """After a reader who draws each disc so many times as wide as the model."""
    style = style or Style()
    for ratio in ratios:
        count = len(style.examples)
        radius, x = RADII[count % len(RADII)], 170 + count
        style = style.learn(proposal(radius, x), disc(x, radius=ratio * radius))
    return style


def ratio(style):
    return style.apply(proposal()).outline.radius / 60


def test_a_new_style_changes_nothing_and_learning_leaves_it_so():
    style, plain = Style(), proposal()
    style.learn(plain, disc(radius=80))
    assert style.apply(plain) is plain
    assert style == Style()


@pytest.mark.parametrize("wanted", [1.3, 0.8])
def test_the_first_correction_counts_and_three_are_enough(wanted):
    assert abs(ratio(taught([wanted])) - wanted) < 0.15
    style = taught([wanted] * 3)
    assert ratio(style) == pytest.approx(wanted, abs=0.025)
    assert style.direction == np.sign(wanted - 1)


def test_a_styled_proposal_keeps_the_models_own_outline_and_confidence():
    style, plain = taught([1.3] * 3), proposal()
    styled = style.apply(plain)
    assert (styled.plain, styled.confidence) == (plain, plain.confidence)
    assert style.apply(styled).outline == styled.outline
    assert Style().apply(styled) is plain


@pytest.mark.parametrize("odd", [disc(radius=36), disc(60, 60, 30), Outline.empty(SIZE)])
def test_one_odd_outline_does_not_throw_it(odd):
    assert ratio(taught([1.25] * 3).learn(proposal(), odd)) == pytest.approx(1.25, abs=0.03)
    assert ratio(taught([1.0] * 4).learn(proposal(), odd)) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("styled", [True, False])
def test_a_run_accepted_unchanged_neither_moves_it_nor_stops_it_learning(styled):
    style = before = taught([1.25] * 3)
    for radius in range(40, 65):
        plain = proposal(radius)
        style = style.learn(plain, (style.apply(plain) if styled else plain).outline)
    assert ratio(style) == ratio(before)
    assert ratio(taught([1.25], style)) == pytest.approx(1.25, abs=0.03)


def test_it_learns_after_a_long_run_of_unchanged_outlines_and_follows_a_change_of_mind():
    style = Style()
    for radius in range(40, 65):
        style = style.learn(proposal(radius), proposal(radius).outline)
    style = taught([1.25] * 4, style)
    assert ratio(style) > 1.2
    assert ratio(taught([0.85] * 9, style)) < 0.9


def test_a_reader_with_no_steady_style_gets_the_plain_model():
    assert taught([1.08, 0.93, 1.02, 0.85, 1.15, 0.97, 1.0, 1.05]).direction == 0


def test_an_image_counts_once_and_can_be_forgotten():
    once = Style().learn(proposal(), disc(radius=75))
    assert once.learn(proposal(), disc(radius=75)) == once
    assert once.forget(proposal()).direction == 0


def test_it_belongs_to_one_model():
    style, other = taught([1.3] * 3), proposal(model="another")
    assert style.apply(other) is other
    assert ratio(style.learn(other, disc(radius=80))) == pytest.approx(1, abs=0.01)


def test_a_margin_is_even_all_round_in_a_portrait_and_widens_no_speck():
    logits = 3 * cone(radius=40)
    logits[10:13, 10:13] = 1
    tall = Style(0, 0.3).apply(Proposal(logits, (400, 600))).outline
    left, top, right, bottom = tall.shape.bounds
    margin = 0.3 * np.sqrt(40 * 80)
    assert (right - left, bottom - top) == pytest.approx((80 + 2 * margin, 160 + 2 * margin), abs=5)
    assert len(tall.parts) == 1


@settings(max_examples=15)
@given(st.floats(-3, 3), st.floats(-0.45, 0.55), st.integers(-3, 30))
def test_no_style_removes_a_lesion_or_invents_one(threshold, margin, radius):
    plain = Proposal(cone(radius=radius), SIZE)
    assert Style(threshold, margin).apply(plain).outline.is_empty == plain.outline.is_empty


def test_it_survives_being_saved_and_other_text_is_refused():
    style = taught([1.2, 1.3])
    assert Style.from_json(style.to_json()) == style
    for text in ("", "{}", "[0, 9, 0, []]", '[0, 0, "m", [[1, true, "00"]]]', "[0, 0, 0, 0]"):
        with pytest.raises(ValueError, match="style"):
            Style.from_json(text)


def test_an_outline_of_another_size_is_refused():
    with pytest.raises(ValueError, match="same picture"):
        Style().learn(proposal(), disc(size=(800, 600)))
