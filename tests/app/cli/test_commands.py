import json
import re
import subprocess
import sys

import numpy as np
import pytest

from dermotrace.core import read_mask
from dermotrace.core.csv_files import read_csv
from dermotrace.core.storage.records import Rules
from dermotrace.core.study.study import Study
from dermotrace.models import Segmenter

from making import FIRST, SECOND, disc, posix_only, put, save


def test_segment_mirrors_subfolders_and_one_bad_file_does_not_stop_it(run, images, tmp_path):
    (images / "sub").mkdir()
    (images / SECOND).rename(images / "sub" / FIRST)
    (images / "bad.jpg").write_text("not a picture")
    status, _, error = run("segment", images, "-o", tmp_path / "out")
    assert (status, "bad.jpg cannot be read" in error) == (1, True)
    for folder in ("", "sub"):
        expected = Segmenter.load().propose_file(images / folder / FIRST).outline.to_mask()
        assert np.array_equal(
            read_mask(tmp_path / "out" / folder / "synthetic_01_segmentation.png"), expected
        )


def test_segment_replaces_its_own_masks_and_never_a_reference(run, clinic, images, tmp_path):
    assert [run("segment", images / FIRST, "-o", tmp_path / "out")[0] for _ in range(2)] == [0, 0]
    reference = clinic / "masks" / "synthetic_01_segmentation.png"
    before = reference.read_bytes()
    assert run("segment", images / FIRST, "-o", reference.parent)[0] == 1
    assert reference.read_bytes() == before


def test_score_prints_json_with_null_for_undefined_and_names_what_it_cannot_pair(run, tmp_path):
    masks, truth = tmp_path / "ours", tmp_path / "theirs"
    for name, mask in (
        ("a_segmentation", disc(radius=30)),
        ("b", disc(radius=0)),
        ("only_ours", disc()),
    ):
        save(masks / f"{name}.png", mask.to_mask())
    for name in ("a", "b_mask", "only_theirs"):
        save(truth / f"{name}.png", disc().to_mask())
    status, output, error = run(
        "score", masks, truth, "--json", "--csv", tmp_path / "s.csv", "--protocol", "paper"
    )
    result = json.loads(output)
    assert (status, result["count"], result["undefined_distances"]) == (1, 2, 1)
    assert result["mean"]["dice"] == pytest.approx(0.2, abs=0.002)
    assert result["mean"]["assd"] == pytest.approx(30, abs=0.3)
    assert (result["images"][1]["name"], result["images"][1]["hd95"]) == ("b", None)
    assert result["paper"]["dice"] > result["mean"]["dice"]
    assert "only_ours" in error
    assert "only_theirs" in error
    assert [row["name"] for row in read_csv(tmp_path / "s.csv")] == ["a", "b"]


@posix_only
def test_the_reports_figures_equal_those_of_score_on_the_exported_masks(
    run, clinic, images, tmp_path
):
    (images / FIRST).rename(images / "<b>x.jpg")
    (clinic / "masks" / "synthetic_01_segmentation.png").rename(clinic / "masks" / "<b>x.png")
    study = Study(images, "<i>Ann")
    for number, name in enumerate(study.names):
        put(study, name, disc(radius=50 + 5 * number))
    run("export", images, "-o", tmp_path / "out", "--reader", "<i>Ann")
    scored = json.loads(run("score", tmp_path / "out", clinic / "masks", "--json")[1])
    assert run("report", images, "-o", tmp_path / "r.html")[0] == 0
    rows, page = read_csv(tmp_path / "r.csv"), (tmp_path / "r.html").read_text("utf-8")
    for key, unit in (("dice", ""), ("assd", "_px"), ("hd95", "_px")):
        assert [float(row[f"reader_{key}{unit}"]) for row in rows] == pytest.approx(
            [i[key] for i in scored["images"]], abs=1e-6
        )
    assert (
        "<td>{:.3f}</td><td>{:.3f} to {:.3f}</td>".format(
            scored["mean"]["dice"], *scored["interval"]["dice"]
        )
        in page
    )
    assert not re.search(r'<b>|<i>|(src|href)="(?!data:)', page)
    assert "&lt;b&gt;x.jpg" in page


def test_import_then_export_gives_the_same_masks(run, clinic, images, tmp_path):
    assert run("import", images, clinic / "masks")[:2] == (
        0,
        f"Imported 4 outlines for {Study(images).reader}.\n",
    )
    assert run("export", images, "-o", tmp_path / "out")[0] == 0
    assert all(
        np.array_equal(read_mask(p), read_mask(tmp_path / "out" / p.name))
        for p in (clinic / "masks").iterdir()
    )
    assert "--replace" in run("export", images, "-o", tmp_path / "out")[2]
    assert "Accept 16 more" in json.loads(run("finetune", images, "--json")[1])["reason"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("segment nowhere -o out", "nowhere is missing"),
        ("segment . -o out --model nothing", "no model called nothing"),
        ("segment . -o out --device tpu", "Choose auto"),
        ("segment images -o images/synthetic_01.jpg", "synthetic_01.jpg"),
        ("score images nowhere", "nowhere is missing"),
        ("export images -o out", "nothing to export"),
        ("import images dermotrace-review", "is missing"),
        ("report images -o report.pdf", "report.html"),
        ("report images -o r.html --reference masks --against final", "not both"),
        ("train images=x -o m", "must be a number"),
        ("train . -o m --recipe nothing", "neither a file nor one of"),
        ("models get msfnet", "nothing to download"),
        ("open nowhere", "nowhere is missing"),
    ],
)
def test_a_users_mistake_gets_a_sentence_and_no_traceback(
    run, clinic, monkeypatch, arguments, words
):
    monkeypatch.chdir(clinic)
    status, output, error = run(*arguments.split())
    assert (status, output) == (1, "")
    assert words in error


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("arguments", [[], ["demo"], ["."]])
def test_with_no_display_the_windows_commands_point_to_segment(run, monkeypatch, arguments):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    status, _, error = run(*arguments)
    assert (status, "dermotrace segment" in error) == (1, True)


def test_help_and_score_import_neither_torch_nor_qt(clinic):
    for arguments in (["--help"], ["score", "masks", "masks"]):
        command = [sys.executable, "-X", "importtime", "-m", "dermotrace.app.cli", *arguments]
        imported = subprocess.run(
            command, cwd=clinic, capture_output=True, text=True, check=True
        ).stderr
        assert "typer" in imported
        assert not re.search(r"\| +(torch|PySide6)", imported)


def test_the_window_starts_without_the_slow_libraries():
    command = [sys.executable, "-X", "importtime", "-c", "import dermotrace.app.gui.launch"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "PySide6" in imported
    assert not re.findall(r"\| +(torch|scipy|skimage|pydicom|jinja2|nibabel)\b", imported)


def test_doctor_passes(run):
    status, output, _ = run("doctor")
    assert (status, len(re.findall(r": +ok", output))) == (0, 10)


def test_the_bundled_model_outlines_real_full_size_images(run, real_data, tmp_path):
    run("segment", real_data / "full-size" / "images", "-o", tmp_path)
    result = json.loads(run("score", tmp_path, real_data / "full-size" / "masks", "--json")[1])
    assert result["count"] == 17
    assert result["mean"]["dice"] >= 0.82


def test_the_report_covers_every_image_even_if_the_index_is_lost(run, images, tmp_path):
    for _ in range(2):
        run("report", images, "-o", tmp_path / "r.html")
        assert [bool(row["model_dice"]) for row in read_csv(tmp_path / "r.csv")] == [True] * 4
        (index,) = (images / "dermotrace-review").glob("index*.sqlite")
        index.unlink()


def test_a_second_report_needs_no_model(run, images, tmp_path, monkeypatch):
    run("report", images, "-o", tmp_path / "first.html")
    monkeypatch.delattr("dermotrace.models.segmenter.Segmenter.load")
    assert run("report", images, "-o", tmp_path / "second.html")[0] == 0
    assert read_csv(tmp_path / "second.csv") == read_csv(tmp_path / "first.csv")


def test_under_the_blind_rule_the_commands_show_no_more_than_the_window(run, images, tmp_path):
    for reader, names in (("Bob", (FIRST, SECOND)), ("Cy", (FIRST, SECOND)), ("Ann", (SECOND,))):
        study = Study(images, reader)
        study.set_rules(Rules(blind=True))
        for name in names:
            put(study, name, disc())
    run("export", images, "-o", tmp_path / "out", "--take", "majority", "--reader", "Ann")
    assert [path.name[:12] for path in (tmp_path / "out").glob("*.png")] == ["synthetic_02"]
    for arguments, scored in ((["--reader", "Ann"], [SECOND]), ([], [])):
        _, _, error = run("report", images, "-o", tmp_path / "r.html", *arguments)
        rows = read_csv(tmp_path / "r.csv")
        assert sorted({row["image"] for row in rows if row.get("model_dice")}) == scored
        assert (tmp_path / "r.html").read_text("utf-8").count("<img") == len(scored)
        assert "Blind reading is on" in error


def test_a_colleagues_report_does_not_stand_in_while_the_rules_hide_proposals(
    run, images, tmp_path
):
    put(study := Study(images, "Bob"), FIRST, disc())
    study.set_rules(Rules(proposals=False))
    study.save()
    status, _, error = run("report", images, "-o", tmp_path / "r.html")
    assert (status, "<img" in (tmp_path / "r.html").read_text("utf-8")) == (0, False)
    assert not any(row.get("model_dice") for row in read_csv(tmp_path / "r.csv"))
    assert "hide proposals" in error


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("models save msfnet notes.txt", "notes.txt"),
        ("models save msfnet", "msfnet.safetensors"),
        ("train . --minutes 0.001 -o notes.txt", "notes.txt"),
        ("train . --minutes 0.001 -o figure.safetensors", "figure.svg"),
    ],
)
def test_a_model_never_replaces_a_file_of_the_users(run, clinic, monkeypatch, arguments, name):
    monkeypatch.chdir(clinic)
    (clinic / name).write_text("mine")
    status, _, error = run(*arguments.split())
    assert (status, (clinic / name).read_bytes()[:9]) == (1, b"mine")
    assert f"{name} is in the way" in error


def test_a_saved_model_replaces_an_earlier_one(run, tmp_path):
    assert [run("models", "save", "msfnet", tmp_path)[0] for _ in range(2)] == [0, 0]
