import pytest
import shapely

from dermotrace.core.geometry.lesions import separate_lesions, size_columns
from dermotrace.core.geometry.outline import Outline

from making import SIZE, disc

SMALL, SPECK = shapely.box(0, 10, 30, 50), shapely.box(390, 5, 391, 6)
TWO = Outline.empty(SIZE).with_shape(shapely.union_all([SMALL, disc().shape, SPECK]))


def test_lesions_are_lettered_by_size_and_measured_each_by_itself():
    first, second = separate_lesions(TWO, (0.1, 0.1))
    assert (first.letter, second.letter) == ("A", "B")
    assert (first.size.longest, second.size.longest) == pytest.approx((12, 5), abs=0.01)
    assert (first.outline.runs_off, second.outline.runs_off) == (False, True)


def test_a_column_has_one_unit_whether_or_not_the_scale_is_known():
    scaled, plain = size_columns(TWO, (0.1, 0.1)), size_columns(TWO, None)
    assert list(scaled) == list(plain)
    assert (scaled["lesion_B_area_mm2"], plain["lesion_B_area_mm2"]) == (12, None)
    assert scaled["lesion_B_area_px"] == plain["lesion_B_area_px"] == 1200
    assert [plain[f"lesion_{letter}_runs_off_frame"] for letter in "AB"] == ["no", "yes"]
    assert (plain["lesions"], plain["longest_diameter_px"]) == (2, 120)


def test_one_lesion_or_none_has_no_lettered_columns():
    one, none = size_columns(disc(), None), size_columns(Outline.empty(SIZE), None)
    assert list(one) == list(none) and not any("lesion_" in column for column in one)
    assert (none["lesions"], none["area_px"], none["runs_off_frame"]) == (0, 0, "no")
