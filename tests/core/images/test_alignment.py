from dataclasses import replace

import cv2
import numpy as np
import pytest

from dermotrace.core import Outline, UserError, align, compare
from dermotrace.core.images import artefacts
from dermotrace.core.images.alignment import Alignment
from dermotrace.core.images.synthetic import VISITS, photograph

SIZE = (480, 360)


def taken(visit, seed=0):
    return photograph(visit, np.random.default_rng(seed), SIZE)


def test_a_turn_a_zoom_and_another_size_are_recovered():
    earlier = taken(VISITS[0])[0]
    truth = cv2.getRotationMatrix2D((240, 180), 130, 1.9)
    truth[:, 2] += (250, 200)
    later = cv2.warpAffine(earlier, truth, (1000, 800)) // 4 * 3
    corners = np.array([[100, 100, 1], [380, 260, 1]]).T
    assert align(earlier, later).matrix @ corners == pytest.approx(truth @ corners, abs=0.7)


def test_an_outline_is_carried_onto_the_same_skin():
    (earlier, first), (later, second) = taken(VISITS[2]), taken(VISITS[4], 1)
    carried = align(earlier, later).carry(Outline.from_mask(first), SIZE)
    assert compare(carried.to_mask(), second).dice > 0.98


def test_two_lesions_under_the_same_ruler_and_ink_are_not_aligned():
    pictures = [taken(replace(VISITS[0], lesion=name), len(name))[0] for name in ("arm", "scalp")]
    for pixels in pictures:
        artefacts.add_ruler(pixels, np.random.default_rng(5), 25)
        cv2.putText(pixels, "Clinic 7 mm", (30, 90), 0, 1, (0, 0, 0), 2)
    assert align(*pictures).matrix is None


@pytest.mark.parametrize("shape", [(1, 1, 3), (200, 300, 3)])
def test_blank_pictures_are_not_aligned(shape):
    assert not align(blank := np.full(shape, 128, np.uint8), blank)


def test_two_pairs_of_points_align_by_hand():
    found = Alignment.through([(10, 10), (110, 10)], [(50, 20), (50, 220)])
    assert found.for_points @ (10, 60, 1) == pytest.approx((-50, 20, 1))
    with pytest.raises(UserError, match="too close"):
        Alignment.through([(10, 10), (11, 10)], [(50, 20), (50, 220)])


def test_an_alignment_of_previews_holds_for_the_full_pictures():
    previews = Alignment.through([(10, 10), (110, 10)], [(50, 20), (50, 220)])
    assert previews.zoomed(4, 2).for_points @ (440, 40, 1) == pytest.approx((100, 440, 1))
