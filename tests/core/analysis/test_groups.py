import json

import numpy as np
import pytest

from dermotrace.core.csv_files import read_csv
from dermotrace.core.formats.exporting import export
from dermotrace.core.formats.names import Format
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import FIRST, FOURTH, SECOND, THIRD, disc, put, save


def test_score_gives_each_groups_figures(run, tmp_path):
    for name, width in (("a", 10), ("b", 6), ("c", 10), ("d", 2)):
        save(tmp_path / "ours" / f"{name}_segmentation.png", np.tile(np.arange(20) < width, (9, 1)))
        save(tmp_path / "true" / f"{name}_segmentation.png", np.tile(np.arange(20) < 10, (9, 1)))
    (table := tmp_path / "t.csv").write_text("image;Skin type\na.jpg;II\nb.jpg;ii\nc.jpg;V\n")
    folders = tmp_path / "ours", tmp_path / "true"
    status, output, _ = run("score", *folders, "--fields", table, "--by", "skin type", "--json")
    groups = json.loads(output)["groups"]
    assert status == 0 and [group["count"] for group in groups.values()] == [2, 1, 1]
    assert {value: group["mean"]["dice"] for value, group in groups.items()} == pytest.approx(
        {"II": 0.875, "V": 1, "(not given)": 1 / 3}
    )
    assert groups["II"]["interval"]["dice"] == [0.75, 1] and groups["V"]["interval"]["dice"] is None
    status, _, error = run("score", *folders, "--fields", table, "--by", "dx")
    assert status == 1 and "The fields are: Skin type" in error

    table.write_text("image,patient,dx\na,P1,nv\nb,P1,nv\nc,P2,mel\nd,P3,mel\n")
    mel, nv = run("score", *folders, "--fields", table, "--by", "dx")[1].split("\n\n")[1:]
    assert "0.333 to 1.000" in mel and "0.875   none" in nv  # one patient tells of no spread


def test_a_report_has_only_the_field_that_was_asked_for_and_as_text(run, images, tmp_path):
    ann, bob = Study(images, "Ann"), Study(images, "Bob")
    for name, radius in ((FIRST, 60), (SECOND, 30), (THIRD, 60)):
        put(ann, name, disc(radius=radius))
        put(bob, name, disc())
    rows = (FIRST, "<b>mel"), (SECOND, "<b>mel"), (THIRD, "=1+1"), (FOURTH, "")
    table = tmp_path / "t.csv"
    table.write_text("image,dx,patient\n" + "".join(f"{n},{dx},Secret\n" for n, dx in rows))
    run("fields", images, table)
    page = tmp_path / "r.html"
    assert not run("report", images, "-o", page, "--reader=Ann", "--against=Bob", "--by=dx")[0]
    html, csv = page.read_text("utf-8"), page.with_suffix(".csv").read_text("utf-8")
    assert "<td>&lt;b&gt;mel</td><td>2</td><td>0.70" in html
    assert "'=1+1" in csv and "Secret" not in html + csv


def test_a_dataset_keeps_each_lesion_on_one_side_and_holds_no_field(run, wide_clinic, tmp_path):
    study = Study(wide_clinic, "Ann")
    lesions = {name: f"Secret{number % 8}" for number, name in enumerate(study.names)}
    table = tmp_path / "t.csv"
    table.write_text("image,lesion_id\n" + "".join(f"{n},{own}\n" for n, own in lesions.items()))
    run("fields", wide_clinic, table)
    study.refresh()
    export(study, select(study), out := tmp_path / "out", Format.DATASET, keep_names=True)
    sides = {"train": set(), "val": set()}
    for row in read_csv(out / "manifest-dataset.csv"):
        sides[row["split"]].add(lesions[row["image"].removeprefix("images/")[:-3] + "jpg"])
    assert sides["train"] and sides["val"] and not sides["train"] & sides["val"]
    assert not any(b"ecret" in path.read_bytes() for path in out.rglob("*") if path.is_file())
