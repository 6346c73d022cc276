import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from dermotrace.core.analysis.image_stats import Scorer
from dermotrace.core.analysis.label_stats import kappa, label_sections
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.geometry.overlap import shared_pixels
from dermotrace.core.study.labels import labels_of, new_labels
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import chosen_reference
from dermotrace.core.study.study import Study

from making import FIRST, FOURTH, SECOND, SIZE, THIRD, disc, save


def bar(width):
    mask = np.zeros(SIZE[::-1], bool)
    mask[:10, :width] = True
    return mask


def read_blind(images, reader, widths):
    session = ReadingSession(Study(images, reader), blind=True)
    session.set_labels("Add", new_labels(labels_of(session.study), ["streaks"]))
    for name, width in widths.items():
        image = session.open(name)
        session.mark(image, "Test", "streaks", Draft(Outline.from_mask(bar(width))))
        session.edit(image, "Test", Draft(disc()))
        session.accept(image)
    session.save()


@given(arrays(bool, (2, 5, 7)))
def test_shared_pixels_are_those_of_the_masks(masks):
    assert shared_pixels(*map(Outline.from_mask, masks)) == (masks[0] & masks[1]).sum()


def test_kappa_is_that_of_the_textbook_example():
    assert kappa(20, 5, 10, 15) == pytest.approx(0.4)  # agreement 0.7, by chance 0.5
    assert kappa(0, 0, 0, 9) is None


def test_agreement_counts_presence_and_leaves_out_what_was_not_looked_for(images):
    read_blind(images, "Ann", {FIRST: 10, SECOND: 10, THIRD: 0, FOURTH: 10})
    read_blind(images, "Bob", {FIRST: 30, SECOND: 0, THIRD: 0})
    save(images.parent / "masks" / "synthetic_04_attribute_streaks.png", bar(15))
    study = Study(images, "Ann")
    scorer = Scorer(ReadingSession(study, chosen_reference(study)))
    (section,) = label_sections(scorer.of_all(study.names))
    assert [row[:8] for row in section.rows] == [
        ["Ann and Bob: drawn independently"],
        ["Streaks", "3", "1", "1", "0", "1", "0.40", "0.250"],
        ["Ann and reference masks: drawn independently"],
        ["Streaks", "1", "1", "0", "0", "0", "–", "0.800"],
    ]
    blind = Scorer(ReadingSession(Study(images, "Cy"), blind=True))
    assert not label_sections(blind.of_all(study.names))
