"""A whole study, run through the window as its coordinator and its readers would."""

import numpy as np
import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLabel, QToolButton

from dermotrace.app.gui.dialogs.export import ExportDialog
from dermotrace.app.gui.dialogs.finetune import FinetuneDialog
from dermotrace.app.gui.dialogs.rules import RulesDialog
from dermotrace.app.gui.dialogs.team import AssignDialog, ProgressDialog, SettleDialog
from dermotrace.app.gui.panels.chart_view import ChartView
from dermotrace.core import Proposal, read_mask
from dermotrace.core.csv_files import read_csv
from dermotrace.core.editing.draft import Draft
from dermotrace.core.study.final import finals_of
from dermotrace.core.study.reading.colours import colour_of
from dermotrace.core.study.repeats import is_repeat, original
from dermotrace.core.study.study import Study
from dermotrace.core.study.worklists import worklists_of
from dermotrace.models import Segmenter

from driving import arc
from making import FIRST, SECOND, cone, disc, put, save

SIZE = (96, 72)
MARGINS = {"Ann": 1, "Bob": -2}


def true_radius(name):
    return 12 + int(original(name)[:2]) / 3


def lesion(radius):
    return disc(48, 36, radius, SIZE)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """40 images of 20 patients, with references. The model draws one disc, to save time."""
    names = [f"{n:02}.png" for n in range(40)]
    for number, name in enumerate(names):
        skin = np.random.default_rng(number).integers(60, 256, (6, 8, 3), np.uint8)
        save(tmp_path / "study" / "images" / name, skin.repeat(12, 0).repeat(12, 1))
        save(tmp_path / "study" / "masks" / name, lesion(true_radius(name)).to_mask())
    rows = "".join(f"{name},P{number // 2}\n" for number, name in enumerate(names))
    (tmp_path / "study" / "images" / "metadata.csv").write_text(f"image,patient_id\n{rows}")
    for method in ("propose", "propose_file"):
        monkeypatch.setattr(
            Segmenter, method, lambda own, *_: Proposal(cone(48, 36, 18, SIZE), SIZE, own.hash)
        )
    return tmp_path / "study" / "images"


def become(hands, reader):
    hands.window.folders.switch_reader(reader)
    hands.settle()


def dialog(hands, command, kind):
    hands.command(command)
    return next(found for found in hands.window.findChildren(kind) if found.isVisible())


def is_drawn(hands, radius, colour):
    picture = hands.canvas.grab().toImage()
    at = (hands.canvas.view.to_canvas((200 + radius, 150)) * picture.devicePixelRatio()).toPoint()
    near = np.array([picture.pixelColor(at.x() + dx, at.y()).getRgb() for dx in range(-2, 3)])
    return np.abs(near - QColor(colour).getRgb()).max(axis=1).min() < 25


def read_the_list(hands, margin):
    """Each image comes up empty and with nothing else in view, a repeat too."""
    window = hands.window
    for number, name in enumerate(list(window.queue.names), 1):
        assert (hands.document.name, hands.outline.is_empty) == (name, True)
        assert window.windowTitle().startswith(f"Case {number} ")
        radius = true_radius(name) + margin + is_repeat(name)
        if number == 1:
            hands.stroke(arc(48, 36, radius))
        hands.document.apply("Draw", Draft(lesion(radius)))
        hands.canvas.repaint()
        hands.command("accept")
    assert not window.state.scores.facts.has_others
    hands.command("contact_sheet")
    for tiles in (window.images.tiles, window.contact_sheet.tiles):
        tiles.grab()
        hands.settle()
        shot = tiles.grab().toImage()
        shades = {shot.pixel(x, y) for x in range(8, 68, 3) for y in range(0, 50, 3)}
        assert not any(QColor(shade).red() > QColor(shade).blue() + 60 for shade in shades)
    assert not window.contact_sheet.tiles.painter.seen
    hands.command("image_view")


def test_a_study_runs_from_assignment_to_a_final_export_and_a_report(
    open_window, folder, tmp_path, monkeypatch
):
    hands = open_window(folder, "Cy")
    window = hands.window
    rules = dialog(hands, "rules", RulesDialog)
    rules.blind.click()
    rules.until.setCurrentText("the study is closed")
    hands.push("Save", rules)
    assign = dialog(hands, "assign", AssignDialog)
    assign.readers.setPlainText("Ann\nBob")
    assign.overlap.setValue(50)
    assign.repeats.setValue(10)
    hands.settle()
    assert "Each of the 20 patients" in assign.summary.text()
    hands.push("Assign", assign)
    for reader, margin in MARGINS.items():
        become(hands, reader)
        assert len(window.queue.names) == 33
        read_the_list(hands, margin)

    become(hands, "Cy")
    window.readers.second_reading("Bob")
    hands.settle()
    names, dice = list(window.queue.names), list(window.queue.agreement.values())
    assert (len(names), dice) == (30, sorted(dice))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("Too tight", True))
    hands.push("Send back")
    for name in names[1:21]:
        hands.document.apply("Draw", Draft(lesion(true_radius(name))))
        hands.canvas.repaint()
        hands.push("Accept and next")
    for _ in names[21:]:
        hands.push("Approve and next")
    window.queue.review("")
    progress = dialog(hands, "progress", ProgressDialog)
    assert "29 a final one: 9 approved, 20 corrected" in progress.summary.text()
    bob = [progress.table.topLevelItem(1).text(n) for n in range(7)]
    assert bob == ["Bob", "33", "33", "0", "0", "0", "1"]
    progress.reject()
    tuning = dialog(hands, "finetune", FinetuneDialog)
    assert tuning.need.text() == "It will use 29 outlines."
    tuning.hide()

    export = dialog(hands, "export", ExportDialog)
    export.folder.setText(str(out := tmp_path / "final"))
    hands.push("Export 29 outlines", export)
    sources = [row["source"] for row in read_csv(next(out.glob("*.csv")))]
    assert (sources.count("corrected"), sources.count("approved")) == (20, 9)
    for name in names[1:]:
        radius = true_radius(name) + (MARGINS["Bob"] if name in names[21:] else 0)
        assert (read_mask(next(out.glob(f"{name[:2]}*.png"))) == lesion(radius).to_mask()).all()

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "r"), ""))
    hands.command("report")
    hands.command("study_view")
    page, pairs = (tmp_path / "r.html").read_text("utf-8"), read_csv(tmp_path / "r-pairs.csv")
    both = [row["image"] for row in pairs if row["comparison"] == "reader and reader"]
    tight, wide = (
        np.array([true_radius(n) + MARGINS[r] for n in both]) ** 2 for r in ("Bob", "Ann")
    )
    recomputed = np.mean(
        [float(r["dice"]) for r in pairs if r["comparison"] == "reader and reader"]
    )
    assert recomputed == pytest.approx(np.mean(2 * tight / (tight + wide)), abs=0.005)
    headlines = [headline.sentence for headline in window.study_view.findings.headlines]
    assert len(headlines) == 4 and all(sentence in page for sentence in headlines)
    assert headlines[0].startswith(
        f"Readers agreed with each other at a mean Dice of {recomputed:.3f}"
    )
    assert "on 20 images. Readers agreed with themselves" in headlines[0]
    assert ") on 20 images. The bias was" in headlines[2]
    assert "It resamples whole patients" in page and "P19<" not in page
    assert "style" not in {word for row in pairs for word in row["first"].split()}
    table = read_csv(tmp_path / "r.csv")
    assert [sum(row["reader"] == r for row in table) for r in ("Ann", "Bob", "Cy")] == [30, 30, 20]

    become(hands, "Bob")
    window.images.filter.setCurrentText("Sent back")
    assert window.queue.names == names[:1]
    export = dialog(hands, "export", ExportDialog)
    assert export.whose.findText("The final outlines") == -1
    export.whose.setCurrentText("Accepted by Ann")
    hands.settle()
    assert export.start.text() == "Nothing to export"
    assert export.withheld.isVisible() and export.withheld.text().endswith("from you: 30.")
    export.reject()
    progress = dialog(hands, "progress", ProgressDialog)
    assert progress.summary.text() == "40 of 40 images had an accepted outline."
    progress.reject()
    hands.command("report")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "From assigned to final" in page and "Final, in all" not in page


def test_the_view_follows_the_rules_and_another_reader_must_insist_on_changing_them(
    open_window, images, answer, other_model, tmp_path, monkeypatch
):
    for reader, names in (("Ann", [FIRST]), ("Bob", [FIRST, SECOND]), ("Cy", [FIRST, SECOND])):
        for name in names:
            put(Study(images, reader), name, disc())
    hands = open_window(images, "Bob")
    rules = dialog(hands, "rules", RulesDialog)
    rules.blind.click()
    hands.push("Save", rules)
    become(hands, "Ann")
    hands.command("study_view")
    view = hands.window.study_view
    assert view.findings.headlines[0].sentence.endswith("on 1 image (3 pairs of outlines).")
    rules = dialog(hands, "rules", RulesDialog)
    rules.closed.click()
    answer("Cancel")
    hands.push("Save", rules)
    assert hands.document.blind
    answer("anyway")
    hands.push("Save", rules)
    assert view.findings.headlines[0].sentence.endswith("on 2 images (4 pairs of outlines).")
    assert "Ann changed the rules of Bob" in view.sections[-1].notes[-1]
    view.compare_with(str(other_model))
    hands.settle()
    assert "Paired differences" in [section.title for section in view.sections]
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "chart"), ""))
    view.widget().findChild(ChartView).findChild(QToolButton).click()
    hands.settle()
    assert "Ann and Bob (1 image)" in (tmp_path / "chart.svg").read_text("utf-8")


def test_the_legend_has_the_lines_colours_and_agreeing_readers_are_settled(open_window, images):
    for reader, radii in (("Ann", (60, 60)), ("Bob", (40, 58))):
        for name, radius in zip((FIRST, SECOND), radii, strict=True):
            put(Study(images, reader), name, disc(radius=radius))
    hands = open_window(images, "Cy")
    hands.window.readers.second_reading("Bob")
    hands.settle()
    styles = " ".join(w.styleSheet() for w in hands.window.side.readers.findChildren(QLabel))
    for reader, radius in (("Ann", 60), ("Bob", 40)):
        colour = colour_of(hands.document.study, reader)
        assert colour in styles and is_drawn(hands, radius, colour)
    hands.push("Settle 1 image", dialog(hands, "settle", SettleDialog))
    assert list(finals_of(Study(images))) == [SECOND]
    seen_by_cy = colour_of(hands.document.study, "Bob")
    become(hands, "Bob")
    hands.window.open_image(FIRST)
    hands.settle()
    assert is_drawn(hands, 40, seen_by_cy)


def test_another_reader_must_insist_on_assigning(open_window, images, answer):
    hands = open_window(images, "Cy")
    for reader, team, reply in (("Cy", "Ann\nBob", ""), ("Bob", "Bob", "Cancel")):
        become(hands, reader)
        assign, asked = dialog(hands, "assign", AssignDialog), answer(reply)
        assign.readers.setPlainText(team)
        hands.settle()
        hands.push("Assign", assign)
        assert (worklists_of(hands.document.study).readers, bool(asked)) == (
            ["Ann", "Bob"],
            bool(reply),
        )
    answer("anyway")
    hands.push("Assign", assign)
    assert worklists_of(hands.document.study).readers == ["Bob"]
