"""Scales from rulers, the change between visits, and the picture for the record."""

import re
import shutil
import subprocess
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from PIL import Image, ImageDraw

from dermotrace.core import Outline, UserError, read_mask
from dermotrace.core.analysis import changes, record
from dermotrace.core.analysis.changes import Visit, visit_of
from dermotrace.core.analysis.lettering import Lettering
from dermotrace.core.analysis.ruler_sheet import ruler_sheet
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.millimetres import margin_round
from dermotrace.core.images.alignment import Alignment, moved
from dermotrace.core.storage.history import CARRY
from dermotrace.core.storage.records import Origin, RecordFields, Scale, State
from dermotrace.core.study import scales, visits
from dermotrace.core.study.fields import Fields, Roles, fields_of
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, SIZE, THIRD, disc, put, save, two_lesions_twice

BACK, CALF = (
    [f"{lesion}_2025-03-14.jpg", f"{lesion}_2026-03-20.jpg"] for lesion in ("back", "calf")
)
TENTH = (0.1, 0.1)


def test_growth_is_reported_from_each_images_own_ruler(tmp_path):
    visit_images = two_lesions_twice(tmp_path)
    save(visit_images / "plain.png", np.full((60, 80, 3), 200, np.uint8))
    session = ReadingSession(study := Study(visit_images, "Ann"))
    found, _ = scales.search_for_ruler(study, BACK[0])
    session.add("Scale", [(found.identity, first := found.scale(1.0))])
    sheet = ruler_sheet(study, first, study.names)
    assert (len(sheet.offers), sheet.no_ruler, sheet.other_kind) == (3, 1, 0)
    session.add("Scales", [(offer.identity, offer.scale) for offer in sheet.offers])
    for name in BACK + CALF:
        mask = visit_images.parent / "masks" / name.replace(".jpg", "_segmentation.png")
        put(study, name, Outline.from_mask(read_mask(mask)))

    def change(names):
        return changes.changes(*(visit_of(study, Fields(), name) for name in names))

    assert [c.share for c in change(BACK)] == pytest.approx([0.15, 1.15**0.5 - 1], abs=0.015)
    assert all(abs(c.share) < 0.015 and c.within_noise for c in change(CALF))
    session.undo()
    assert change(BACK) == []


def test_a_copied_scale_or_an_unaccepted_outline_gives_no_change(images):
    session = ReadingSession(study := Study(images, "Ann"))
    session.add(
        "Scale", [(study.identify(n), Scale(spacing=TENTH, source="ruler")) for n in (FIRST, THIRD)]
    )
    session.add("Copy", scales.copied_scales(study, FIRST, [SECOND])[0])
    for name, state in ((FIRST, State.ACCEPTED), (SECOND, State.ACCEPTED), (THIRD, State.EDITED)):
        put(study, name, disc(), state)
    first, second, third = (visit_of(study, Fields(), name) for name in (FIRST, SECOND, THIRD))
    assert changes.changes(first, second) == changes.changes(first, third) == []
    assert ("scale" in second.obstacle, "accepted" in third.obstacle) == (True, True)


def test_a_doubled_lesion_is_beyond_the_noise_and_the_chart_skips_what_is_unmeasured():
    first = Visit("a", date(2025, 1, 1), TENTH, disc(radius=30))
    unmeasured = Visit("b", date(2025, 6, 1), None, disc())
    last = Visit("c", date(2026, 1, 1), (0.05, 0.05), disc(radius=120))
    assert [(round(c.share), c.within_noise) for c in changes.changes(first, last)] == [
        (3, False),
        (1, False),
    ]
    chart = changes.chart_over_time([first, unmeasured, last], "longest")
    assert np.ravel(chart.points) == pytest.approx([0, 6, 12, 12], abs=0.02)
    assert changes.chart_over_time([first, unmeasured], "area") is None


def test_a_second_lesion_in_the_outline_is_not_growth():
    one = disc(100, 150, 40)
    two = one.with_shape(one.shape | disc(300, 150, 39).shape)
    later = Visit("b", None, TENTH, two)
    assert changes.changes(Visit("a", None, TENTH, one), later) == []
    assert "2 separate lesions" in later.obstacle


@pytest.mark.parametrize(("spacing", "said"), [(0.2, ""), (0.26, ""), (0.4, "2.0"), (0.08, "2.5")])
def test_scales_that_the_skin_contradicts_are_noticed(spacing, said):
    halved = Alignment.through([(0, 0), (200, 0)], [(50, 50), (50, 150)])
    earlier, later = Visit("a", None, TENTH, None), Visit("b", None, (spacing, spacing), None)
    assert "".join(re.findall(r"\d\.\d", changes.scales_conflict(earlier, later, halved))) == said


def test_two_readers_who_link_at_once_make_two_lesions(images):
    save(images / "fourth.png", np.full((60, 80, 3), 200, np.uint8))
    for reader, names in (("Ann", [FIRST, SECOND]), ("Bob", [THIRD, "fourth.png"])):
        session = ReadingSession(study := Study(images, reader))
        session.perform(visits.link(study, Fields(), names, {}))
        session.save()
    found = visits.visits_by_image(fields_of(Study.settled(images, "Ann")))
    assert (set(found[FIRST]), set(found[THIRD])) == ({FIRST, SECOND}, {THIRD, "fourth.png"})


def test_an_alignments_zoom_never_hides_growth_where_scales_are_known():
    earlier, later = Visit("a", None, TENTH, disc(radius=50)), Visit("b", None, (0.2, 0.2), None)
    grown = Alignment.through([(200, 150), (300, 150)], [(180, 140), (180, 270)])
    shown = moved(earlier.outline, changes.placement(earlier, later, grown, (SIZE, SIZE)), SIZE)
    assert (*shown.shape.centroid.coords[0], shown.radius) == pytest.approx((180, 140, 25), 0.01)
    unscaled = changes.placement(earlier, replace(later, spacing=None), grown, (SIZE, SIZE))
    assert moved(earlier.outline, unscaled, SIZE).radius == pytest.approx(65, 0.01)


def test_visits_are_in_order_of_date_and_never_of_two_patients(images):
    columns = {
        "who": {"a": "1", "b": "1", "c": "1", "d": "2"},
        "mole": dict.fromkeys("abcd", "7"),
        "day": {"b": "2026-01-02", "c": "2025-12-30"},
    }
    fields = Fields(columns, Roles("who", "mole", "day"))
    assert visits.visits_by_image(fields) == {name: ["c", "b", "a"] for name in "abc"}
    with pytest.raises(UserError, match="different patients"):
        visits.link(Study(images, "Ann"), fields, ["a", "d"], {})


def test_linking_joins_lesions_and_can_be_undone(images):
    session = ReadingSession(study := Study(images, "Ann"))
    dates = {FIRST: "2026-02-01", SECOND: "2025-02-01"}
    session.perform(visits.link(study, fields_of(study), [FIRST, SECOND], dates))
    session.perform(visits.link(study, fields_of(study), [THIRD, SECOND], {}))
    assert visits.visits_by_image(fields_of(study))[FIRST] == [SECOND, FIRST, THIRD]
    assert fields_of(study).value(THIRD, "Lesion") == f"As in {FIRST}"
    session.undo()
    assert THIRD not in visits.visits_by_image(fields_of(study))


def test_a_carried_outline_is_recorded_as_such_unless_that_was_undone(images):
    session = ReadingSession(study := Study(images, "Ann"))
    for name, origin in ((FIRST, Origin.CARRIED), (SECOND, Origin.UNAIDED)):
        session.edit(image := session.open(name), CARRY, Draft(disc()))
        if name == SECOND:
            session.undo()
        session.edit(image, "Brush", Draft(disc(radius=70)))
        session.accept(image)
        assert study.work(name).origin(study.work(name).latest) == origin


def test_a_margin_is_millimetres_wide_even_where_pixels_are_not_square():
    left, top, right, bottom = margin_round(disc(), (0.1, 0.05), 2).bounds
    assert (right - left, bottom - top) == pytest.approx((160, 200), abs=2)


@pytest.fixture
def card(images):
    study = Study(images, "Ann")
    study.record(study.identify(FIRST), Scale(spacing=TENTH, source="ruler"))
    study.add(RecordFields(names=("site",)))
    columns = {"site": {FIRST: "back"}, "name": {FIRST: "Smith"}, "day": {FIRST: "2025-03-14"}}
    fields, signed = Fields(columns, Roles(date="day")), record.signature("Zoë", 9e8, accepted=True)
    return study, record.RecordCard.of(study, FIRST, disc(), fields, signed, "Itches.")


def test_the_record_has_sizes_date_reader_and_note_and_only_the_chosen_fields(card):
    words = " ".join(text for text, _ in card[1].lines())
    for wanted in ("12.0 × 12.0 mm", "113.1 mm²", "2025-03-14", "Zoë", "Itches.", "site: back"):
        assert wanted in words
    assert "Smith" not in words


def test_the_records_scale_bar_is_as_long_as_it_says(card):
    pixels = record.record_picture(card[0].folder, card[1])
    zoom = pixels.shape[1] / SIZE[0]
    white = (pixels[: round(SIZE[1] * zoom), pixels.shape[1] // 2 :] == 255).all(axis=2)
    assert white.sum(axis=1).max() == pytest.approx(10 / 0.1 * zoom, abs=2)


def test_a_margin_that_leaves_the_picture_is_not_drawn_along_its_edge(card):
    study, wide = card[0], card[1].with_margin(12)  # 180 pixels from the middle, of 150 in view
    plain, drawn = (record.record_picture(study.folder, one) for one in (card[1], wide))
    assert np.array_equal(plain[:4, 150:250], drawn[:4, 150:250])
    assert not np.array_equal(plain[150, 18:23], drawn[150, 18:23])
    assert "outside the picture" in str(list(wide.lines()))
    assert "outside" not in str(list(card[1].with_margin(2).lines()))


def test_a_record_is_one_page_and_never_lands_among_the_images(card, tmp_path):
    study, long = card[0], replace(card[1], note="A long note. " * 100)
    record.save_record(study, long, tmp_path / "a.pdf")
    assert re.findall(rb"/Count (\d+)", (tmp_path / "a.pdf").read_bytes()) == [b"1"]
    before = (study.folder / FIRST).read_bytes()
    with pytest.raises(UserError, match="another folder"):
        record.save_record(study, long, study.folder / FIRST)
    assert (study.folder / FIRST).read_bytes() == before


def test_long_words_are_wrapped_and_no_letter_is_lost():
    lettering = Lettering(text := "Größe " * 9 + "x" * 70, 12)
    lines = list(lettering.lines(100))
    assert max(map(lettering.width, lines)) <= 100
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_every_letter_of_mixed_scripts_is_drawn_in_a_font_that_has_it():
    def drawn(text):
        page = Image.new("L", (200, 40))
        Lettering(text, 20).write(ImageDraw.Draw(page), 0, 30, text, "white")
        return page.tobytes()

    if (tool := shutil.which("fc-list")) and not subprocess.check_output([tool, ":lang=zh"]):
        pytest.skip("no font has Chinese")
    assert len({drawn(text) for text in ("Łódź 皮", "Łódź 科", "Łódż 皮", "Ľódź 皮")}) == 4
