import pytest
import shapely
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from dermotrace.app.gui.dialogs.fields import ChoiceDialog, FieldsDialog, ImportTableDialog
from dermotrace.core.editing.draft import Draft
from dermotrace.core.study.fields import fields_of
from dermotrace.core.study.study import Study

from making import FIRST, FOURTH, SECOND, THIRD, disc
from workbooks import save_workbook

TABLE = (
    "image,patient,date,dx,age\n"
    f"{FIRST},P1,01/02/2024,nv,50\n{SECOND},P2,01/03/2024,mel,9\n{THIRD},P1,,Mel,70\nghost,P9,,,\n"
)


def choose(box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())


@pytest.fixture
def pick(monkeypatch):
    """Sets the words that the next list's answer begins with. With none, it is cancelled."""

    def pick(words):
        def press(dialog):
            rows = [dialog.answers.item(n).text() for n in range(dialog.answers.count())]
            if words:
                dialog.answers.setCurrentRow([row.startswith(words) for row in rows].index(True))
            dialog.done(int(bool(words)))

        monkeypatch.setattr(ChoiceDialog, "exec", press)

    return pick


def test_the_alphabet_is_asked_for_and_a_field_can_be_removed(open_window, images, pick):
    (images / "metadata.csv").write_text(f"image;site;dx\n{FIRST};ręka;nv\n", "cp1250")
    hands = open_window(images)
    pick("Central European: ręka")
    hands.push("Import…")
    hands.push("Import", hands.window.findChild(ImportTableDialog))
    for words, left in (("", ["site", "dx"]), ("dx", ["site"])):
        pick(words)
        hands.command("remove_field")
        assert list(fields_of(Study(images, "Bob")).columns) == left
    assert hands.window.side.fields.values == {"site": "ręka"}
    hands.command("undo")
    assert hands.window.side.fields.values == {"site": "ręka", "dx": "nv"}


def test_the_sheet_is_asked_for_if_several_name_images(open_window, images, pick):
    sheets = {"2023": [[FIRST, "nv"], [SECOND, "nv"]], "2024": [[FIRST, "mel"]]}
    save_workbook(images / "t.xlsx", {s: [["image", "dx"], *rows] for s, rows in sheets.items()})
    hands = open_window(images)
    pick("2024")
    hands.push("Import…")
    hands.push("Import", hands.window.findChild(ImportTableDialog))
    assert fields_of(Study(images)).columns == {"dx": {FIRST: "mel"}}


def test_a_table_beside_the_images_is_offered_and_then_arranges_the_list(
    open_window, images, answer
):
    (images / "metadata.csv").write_text(TABLE)
    hands, asked = open_window(images), answer("1 February")
    window = hands.window
    assert not window.images.by_field.isVisible() and not window.side.fields.isVisible()
    hands.push("Import…")
    dialog = window.findChild(ImportTableDialog)
    assert "Row 5: there is no image ghost" in dialog.remarks.toPlainText()
    hands.push("Import", dialog)
    assert "is 01/02/2024 1 February 2024 or 2 January 2024?" in asked[0]
    assert window.side.fields.isVisible() and window.side.fields.values["date"] == "2024-02-01"

    window.images.sort.setCurrentText("By age")
    assert window.queue.names == [SECOND, FIRST, THIRD, FOURTH]
    choose(window.images.by_field.field, "dx")
    choose(window.images.by_field.value, "mel")
    assert window.queue.names == [SECOND, THIRD]
    window.images.search.setText("p1")
    assert window.queue.names == [THIRD]
    window.images.search.clear()
    window.show_view("study_view")
    window.study_view.group_by("dx")
    hands.settle()
    assert "By dx" in [section.title for section in window.study_view.sections]

    window.show_view("image_view")
    hands.command("blind")
    assert window.queue.names == [FIRST, SECOND, THIRD, FOURTH]
    assert not window.images.by_field.isVisible() and not window.side.fields.isVisible()
    assert not window.commands["fields"].isEnabled()


def test_fields_are_typed_in_for_a_selection_and_undone(hands, images):
    hands.window.images.tiles.selectAll()
    hands.command("fields")
    dialog = hands.window.findChild(FieldsDialog)
    QTest.keyClicks(dialog.entries["Patient"], "007")
    hands.push("Save", dialog)
    fields = fields_of(Study(images, "Bob"))
    assert {fields.patient(name) for name in (FIRST, FOURTH)} == {"007"}
    hands.command("undo")
    assert hands.window.view == "contact_sheet"  # undo changes nothing out of sight
    assert not fields_of(Study(images, "Bob")) and not hands.window.side.fields.isVisible()


def test_the_panel_measures_each_lesion_and_says_which_runs_off(hands):
    two = disc().with_shape(disc().shape | shapely.box(0, 10, 30, 50))
    hands.document.apply("Draw", Draft(two))
    hands.settle()
    sizes = hands.window.side.sizes
    texts = [label.text() for label in sizes.findChildren(QLabel) if label.isVisible()]
    assert {"Lesion A", "120 px", "Lesion B", "≥ 1,200 px²", "≥ 50 px"} <= set(texts)
    assert "Part of B is beyond the picture's edge, so it is at least this large." in texts
