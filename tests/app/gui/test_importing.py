import json

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from dermotrace.app.gui.dialogs.import_preview import ImportDialog
from dermotrace.core.storage.records import Rules
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, disc, outline_of, ring, save


@pytest.fixture
def begin(monkeypatch):
    def begin(hands, source):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(source))
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(source), ""))
        hands.command("import_file" if source.is_file() else "import")
        hands.settle()
        return hands.window.findChild(ImportDialog)

    return begin


def test_outlines_are_shown_on_their_pictures_before_they_are_taken(hands, clinic, images, begin):
    save(clinic / "masks" / "stray.png", disc().to_mask())
    dialog = begin(hands, clinic / "masks")
    assert dialog.pictures.count() == 4
    assert "stray.png matches no image" in dialog.left_out.toPlainText()
    assert not select(Study(images, "Ann"))
    hands.push("Import 4 outlines", dialog)
    hands.settle()
    assert len(select(Study(images, "Ann"))) == 4
    imported = hands.outline
    hands.command("undo")
    assert not select(Study(images, "Ann"))
    assert hands.outline != imported
    hands.command("redo")
    assert (len(select(Study(images, "Ann"))), hands.outline) == (4, imported)


def test_the_window_asks_which_label_is_the_lesion(hands, images, tmp_path, begin):
    shapes = [
        {"label": "mole", "shape_type": "rectangle", "points": [[10, 10], [60, 30]]},
        {"label": "ruler", "shape_type": "rectangle", "points": [[100, 200], [300, 220]]},
    ]
    (path := tmp_path / "synthetic_02.json").write_text(json.dumps({"shapes": shapes}))
    dialog = begin(hands, path)
    assert not dialog.start.isEnabled()
    dialog.labels["mole"].click()
    hands.settle()
    hands.push("Import 1 outline", dialog)
    hands.settle()
    assert outline_of(Study(images, "Ann"), SECOND).shape.area == 50 * 20


def test_annotators_become_colleagues_and_stay_hidden_from_a_blind_reader(
    open_window, images, tmp_path, begin
):
    (study := Study(images, "Ann")).set_rules(Rules(blind=True))
    study.save()
    save(tmp_path / "given" / "synthetic_01_expert.png", ring().to_mask())
    save(tmp_path / "given" / "synthetic_01_novice.png", disc().to_mask())
    dialog = begin(hands := open_window(images), tmp_path / "given")
    dialog.as_readers.click()
    hands.settle()
    assert dialog.pictures.count() == 0
    hands.push("Import 2 outlines", dialog)
    hands.settle()
    study = hands.window.state.document.study
    assert study.colleagues == ["expert", "novice"]
    assert np.array_equal(outline_of(study, FIRST, "expert").to_mask(), ring().to_mask())
