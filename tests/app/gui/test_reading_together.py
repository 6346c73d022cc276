import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLabel

from dermotrace.app.gui.dialogs.rules import RulesDialog
from dermotrace.app.gui.panels.chart_view import ChartView
from dermotrace.core.storage.history import BULK
from dermotrace.core.storage.records import Revision, State
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take
from dermotrace.models import library

from driving import arc
from making import FIRST, FOURTH, SECOND, THIRD, disc, outline_of, put


def become(hands, reader):
    hands.window.folders.switch_reader(reader)
    hands.settle()
    assert hands.window.menus.buttons["Reader"].text().startswith(reader)


def test_two_readers_read_blind_and_a_reviewer_settles_it(open_window, images, monkeypatch, answer):
    hands = open_window(images, "Cy")  # who sees the first proposal before the rule is made
    hands.command("rules")
    rules = hands.window.findChild(RulesDialog)
    rules.blind.click()
    hands.push("Save", rules)
    for reader, radii in (("Ann", (60, 60, 60)), ("Bob", (58, 30, 50))):
        become(hands, reader)
        for radius in radii:
            facts = hands.window.state.scores.facts
            assert hands.outline.is_empty
            assert (
                facts.reference,
                facts.model,
                facts.colleagues,
                hands.document.guide.logits,
            ) == (None, None, [], None)
            hands.key("Return")
            hands.stroke(arc(200, 150, radius))
            hands.key("Return")
    hands.key("A")
    assert [colleague.name for colleague in hands.window.state.scores.facts.colleagues] == ["Ann"]
    hands.command("study_view")
    sections = {section.title: section for section in hands.window.study_view.sections}
    ((title, _, dice, *_),) = sections["Agreement between readers, and with themselves"].rows
    assert title == "Ann and Bob"
    assert float(dice) == pytest.approx((0.966 + 0.4 + 0.82) / 3, abs=0.005)

    become(hands, "Cy")
    hands.window.folders.use_reference("none", "")
    hands.settle()
    answer("Go on")
    hands.window.readers.second_reading("Bob")
    hands.settle()
    assert hands.window.queue.names == [SECOND, THIRD, FIRST]
    assert hands.outline.radius == pytest.approx(30, abs=0.5)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("Too tight", True))
    hands.push("Send back")
    hands.click((270, 150))
    hands.push("Accept and next")
    hands.push("Approve and next")
    study = Study(images, "Bob")
    assert [item.name for item in select(study, Take.APPROVED)] == [FIRST]
    assert outline_of(study, THIRD, "Cy").distance((270, 150)) < 0.01
    assert study.work(THIRD, "Cy").blind_acceptance is None

    become(hands, "Bob")
    hands.window.images.filter.setCurrentText("Sent back")
    hands.settle()
    assert hands.window.queue.names == [hands.document.name] == [SECOND]
    assert "Sent back by Cy: Too tight" in [
        label.text() for label in hands.window.side.findChildren(QLabel)
    ]


def test_a_reader_can_be_the_reference_and_the_majority_a_start(open_window, images):
    for reader, radius in (("Bob", 40), ("Cy", 50), ("Di", 70)):
        put(Study(images, reader), FIRST, disc(radius=radius))
    hands = open_window(images)
    against = hands.window.side.against
    against.setCurrentText("Cy")
    against.activated.emit(against.currentIndex())
    hands.settle()
    hands.push("Start from their majority")
    assert hands.window.side.scores.cells["dice"][1].text() == "1.000"


def test_a_study_keeps_its_fixed_model_whatever_a_reader_uses(hands, other_model):
    bundled = hands.window.state.model.hash
    hands.command("rules")
    rules = hands.window.findChild(RulesDialog)
    rules.fixed.click()
    hands.push("Save", rules)
    library.use(library.take_in(other_model.read_bytes(), library.ADDED, "other").name)
    become(hands, "Bob")
    assert hands.window.state.model.hash == bundled != library.in_use().hash


def test_the_contact_sheet_accepts_in_bulk_and_that_can_be_undone(hands, images):
    hands.key("X")
    hands.command("contact_sheet")
    hands.settle()
    hands.push("Select all")
    hands.push("Accept selected")
    study = Study(images, "Ann")
    assert [study.state(name) for name in study.names] == ["excluded"] + ["accepted"] * 3
    assert [revision.tool for revision in study.work(FOURTH).all(Revision)] == [BULK]
    assert study.work(FOURTH).is_unchanged(study.work(FOURTH).latest)
    hands.key("Ctrl+Z")
    assert {Study(images, "Ann").state(name) for name in (SECOND, THIRD, FOURTH)} == {State.NEW}


def test_the_contact_sheet_accepts_no_outline_other_than_the_one_it_showed(hands):
    hands.command("blind")
    hands.command("contact_sheet")
    hands.push("Select all")
    hands.window.contact_sheet.tiles.setUpdatesEnabled(False)  # as if scrolled out of sight
    hands.command("blind")
    hands.push("Accept selected")
    assert hands.document.study.state(FIRST) == State.NEW
    assert "4 images stayed as before" in hands.messages


def test_a_click_on_a_point_of_the_study_view_opens_that_image(hands):
    hands.command("outline_all")
    hands.command("study_view")
    view = hands.window.study_view.findChildren(ChartView)[0]
    spot = view.spots[view.chart.names.index(THIRD)]
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=QPointF(*spot).toPoint())
    assert (hands.document.name, hands.canvas.isVisible()) == (THIRD, True)


def test_the_menu_writes_the_report(hands, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "study"), ""))
    hands.command("report")
    assert hands.window.state.model.hash in (tmp_path / "study.html").read_text("utf-8")
    assert len((tmp_path / "study.csv").read_text("utf-8").splitlines()) == 5
