import json
import shutil

import numpy as np
import pytest
import shapely
from PIL import Image

from dermotrace.core.csv_files import read_csv
from dermotrace.core.editing.draft import Draft
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.importing import import_outlines
from dermotrace.core.formats.names import Format
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.study.labels import label_names, labels_of, new_labels, slug
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.revising import standing_of
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.core.study.turning import find_rotated, turn_work

from making import FIRST, SECOND, SIZE, THIRD, disc, outline_of, put, ring, save

NOTHING = Outline.empty(SIZE)
PATCHES = NOTHING.with_shape(shapely.MultiPoint([(150 + 9 * n, 140) for n in range(12)]).buffer(3))
MARKED = {
    FIRST: {
        "Pigment network": ring(),
        "Milia-like cysts": PATCHES,
        "Gefäße": disc(230, 160, 190),
        "Streaks": NOTHING,
    },
    SECOND: {"Gefäße": disc(radius=9)},
    THIRD: {},
}
LESIONS = {FIRST: disc(), SECOND: NOTHING, THIRD: disc(radius=30)}


@pytest.fixture
def study(images):
    session = ReadingSession(Study(images, "Ann"))
    session.set_labels("Add", new_labels([], MARKED[FIRST]))
    for name, labels in MARKED.items():
        put(session.study, name, LESIONS[name])
        image = session.open(name)
        for label, outline in labels.items():
            session.mark(image, "Test", slug(label), Draft(outline))
        session.accept_no_lesion(image) if name == SECOND else session.accept(image)
    session.write_note(session.study.identify(FIRST), "Mrs Doe")
    session.save()
    return session.study


def masks_of(study, name):
    names, labels = label_names(study), standing_of(study.work(name)).labels
    return {slug(names[key]): own.draft.outline.to_mask() for key, own in labels.items()}


@pytest.mark.parametrize("form", [form for form in Format if form != Format.OVERLAY])
def test_overlapping_and_absent_labels_survive_a_round_trip_exactly(study, form, tmp_path):
    out = tmp_path / "out"
    assert export(study, select(study), out, form, keep_names=True) == (3, [])
    shutil.rmtree(study.review_folder)
    fresh = Study(study.folder, "Bob")
    result = import_outlines(fresh, out)
    assert (result.count, result.problems) == (3, [])
    for name, labels in MARKED.items():
        assert np.array_equal(outline_of(fresh, name).to_mask(), LESIONS[name].to_mask())
        found = masks_of(fresh, name)
        assert found.keys() == set(map(slug, labels))
        assert all(np.array_equal(found[slug(n)], own.to_mask()) for n, own in labels.items())


def test_the_manifest_has_each_label_and_the_note_but_a_dataset_has_no_note(study, tmp_path):
    export(study, select(study), tmp_path / "png", Format.PNG)
    first, _, third = read_csv(tmp_path / "png" / "manifest-png.csv")
    share = float(first["label_pigment_network_share_of_lesion"])
    assert share == pytest.approx(1 - 25**2 / 60**2, abs=0.005)
    assert (first["label_streaks_area_px"], third["label_streaks_area_px"]) == ("0.0", "")
    assert first["note"] == "Mrs Doe"
    assert (tmp_path / "png" / "synthetic_01_attribute_milia_like_cyst.png").exists()
    export(study, select(study), tmp_path / "set", Format.DATASET)
    assert "Doe" not in (tmp_path / "set" / "manifest-dataset.csv").read_text("utf-8")


def test_the_overlay_draws_a_label_in_its_colour(study, tmp_path):
    export(study, select(study), tmp_path, Format.OVERLAY)
    pixels = np.asarray(Image.open(tmp_path / "synthetic_01_outline.jpg")).astype(int)
    plain = np.asarray(Image.open(study.folder / FIRST)).astype(int)
    assert np.abs(pixels[150, 278:283] - plain[150, 278:283]).max() > 60  # the network's border
    assert np.abs(pixels[150, 300:305] - plain[150, 300:305]).max() < 15


def test_a_ruler_beside_the_lesion_becomes_a_label_of_its_own(images, tmp_path):
    def box(label, left):
        points = [[left, 10], [left + 20, 10], [left + 20, 40], [left, 40]]
        return {"label": label, "points": points}

    file = tmp_path / "synthetic_01.json"
    file.write_text(json.dumps({"shapes": [box("mole", 10), box("Ruler", 100)]}))
    study = Study(images, "Ann")
    assert "unclear which is the lesion" in import_outlines(study, file).problems[0]
    assert import_outlines(study, file, lesion=["mole"]).count == 1
    assert outline_of(study, FIRST).shape.bounds == (10, 10, 30, 40)
    assert [label.name for label in labels_of(study)] == ["Ruler"]
    assert masks_of(study, FIRST)["ruler"].sum() == 600


def test_attribute_masks_alone_add_to_the_work_and_accept_no_lesion(study, tmp_path):
    vessel = np.eye(*SIZE[::-1], dtype=bool)
    for stem in ("synthetic_01", "synthetic_03", "synthetic_04"):
        save(tmp_path / "task2" / f"{stem}_attribute_streaks.png", vessel)
    result = import_outlines(study, tmp_path / "task2")
    assert (result.count, result.kept) == (2, [FIRST])
    assert not masks_of(study, FIRST)["streaks"].any()
    assert np.array_equal(masks_of(study, THIRD)["streaks"], vessel)
    assert outline_of(study, THIRD) == LESIONS[THIRD]
    assert [item.name for item in select(study, edited=True)] == [FIRST, SECOND, THIRD]


def test_labels_stay_through_another_import_and_turn_with_their_picture(study, clinic):
    before = masks_of(study, FIRST)
    import_outlines(study, clinic / "masks", replace=True)
    Image.open(path := study.folder / FIRST).rotate(90, expand=True).save(path, quality=95)
    study = Study.settled(study.folder, "Ann")
    turn_work(study, *find_rotated(study))
    after = masks_of(study, FIRST)
    assert after.keys() == before.keys()
    assert np.array_equal(after["milia_like_cyst"], np.rot90(before["milia_like_cyst"]))
