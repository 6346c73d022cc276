import os
import shutil

import numpy as np
import pytest

from dermotrace.core.errors import UserError
from dermotrace.core.study.fields import (
    Roles,
    fields_of,
    import_table,
    read_table,
    remove_field,
    set_fields,
    visible_fields,
)
from dermotrace.core.study.fields.folders import split_keys_in
from dermotrace.core.study.holdout import groups_of
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.study import Study
from dermotrace.core.study.team.patients import patients_of

from making import FIRST, SECOND, THIRD, disc, put, save_dicom

TABLE = f"image,patient,dx\n{FIRST},P1,mel\n{SECOND},P2,nv\n{THIRD},P2,\nother.jpg,Secret,nv\n"


def imported(session, text=TABLE):
    study = session.study
    (path := study.folder.parent / "clinic.csv").write_text(text)
    session.perform(import_table(study, read_table(path, study.folder, study.names)))
    session.save()
    return session


@pytest.fixture
def session(images):
    return imported(ReadingSession(Study.settled(images, "Ann")))


def typed(session, values, roles=None):
    session.perform(set_fields(session.study, fields_of(session.study), values, roles))
    return fields_of(session.study)


def test_fields_are_shared_by_readers_and_seen_from_the_folder_above(session, images):
    assert fields_of(Study(images, "Bob")).of(FIRST) == {"patient": "P1", "dx": "mel"}
    assert fields_of(Study(images.parent, "Bob")).patient(f"images/{SECOND}") == "p2"


def test_later_values_win_but_an_empty_cell_keeps_what_was_typed(session):
    typed(session, {"DX": {THIRD: "bcc", FIRST: "nv"}})
    imported(session, TABLE.replace("P2,nv", "P2,"))
    assert fields_of(session.study).columns["dx"] == {FIRST: "mel", THIRD: "bcc"}


def test_importing_typing_and_removing_can_be_undone(session):
    before = fields_of(session.study)
    assert (
        typed(session, {"seen": {FIRST: "3 May 2024"}}, Roles(date="seen")).date(FIRST).month == 5
    )
    with pytest.raises(UserError, match="soon is not a date"):
        typed(session, {"seen": {FIRST: "soon"}})
    session.perform(remove_field(session.study, "dx"))
    assert list(fields_of(session.study).columns) == ["patient", "seen"]
    session.undo()
    session.undo()
    assert fields_of(session.study) == before
    session.undo()
    assert not fields_of(session.study)
    session.redo()
    assert fields_of(session.study) == before


def test_a_second_table_with_another_header_adds_to_the_same_patients(session):
    fields = fields_of(imported(session, f"photo,MRN\n{THIRD},P1\n").study)
    assert fields.patient(THIRD) == fields.patient(FIRST) != fields.patient(SECOND) != ""


def test_fields_follow_images_that_swap_names(session, images):
    put(session.study, FIRST, disc())
    put(session.study, SECOND, disc())
    for old, new in ((FIRST, "spare"), (SECOND, FIRST), ("spare", SECOND)):
        shutil.move(images / old, images / new)
    assert fields_of(Study.settled(images, "Ann")).columns["dx"] == {FIRST: "nv", SECOND: "mel"}


def test_fields_follow_renumbered_images_that_nobody_has_worked_on(session, images):
    typed(session, {"site": {FIRST: "back"}})
    session.save()
    shutil.move(images / SECOND, images / "later.jpg")
    shutil.move(images / FIRST, images / SECOND)
    expected = {"dx": {SECOND: "mel", "later.jpg": "nv"}, "site": {SECOND: "back"}}
    study = Study.settled(images, "Ann")
    assert {column: fields_of(study).columns[column] for column in expected} == expected
    put(study, SECOND, disc())
    os.utime(images / SECOND)
    assert fields_of(Study.settled(images, "Ann")).columns["dx"] == expected["dx"]


def test_a_copy_of_an_image_does_not_take_its_fields(session, images):
    shutil.copy2(images / FIRST, images / "copy.jpg")
    assert fields_of(Study(images)).columns["dx"] == {FIRST: "mel", SECOND: "nv"}


def test_one_typed_patient_does_not_put_a_table_beside_the_images_out_of_the_split(images):
    (images / "metadata.csv").write_text(f"image,lesion_id\n{SECOND},L1\n{THIRD},L1\n")
    session = ReadingSession(Study.settled(images, "Ann"))
    typed(session, {"Patient": {FIRST: "P1"}}, Roles(patient="Patient"))
    groups = groups_of(session.study, session.study.names)
    assert groups[SECOND] == groups[THIRD] == ("lesion l1",) and groups[FIRST] == ("patient p1",)
    assert list(patients_of(session.study).values()) == ["1", "2", "2", "3"]


def test_a_split_sees_fields_of_the_folder_above_and_writes_to_no_new_folder(clinic):
    assert split_keys_in(clinic / "images") == {}
    assert not list(clinic.rglob("dermotrace-review"))
    imported(ReadingSession(Study.settled(clinic, "Ann")))
    assert split_keys_in(clinic / "images")[THIRD] == ("patient p2",)


def test_the_command_lists_the_alphabets_to_choose_from(run, images):
    (table := images / "t.csv").write_text(f"image;site\n{FIRST};ręka\n", "cp1250")
    status, _, error = run("fields", images, table)
    assert status == 1 and '--encoding "cp1250"  Central European: ręka' in error
    assert "not text in the encoding elvish" in run("fields", images, table, "--encoding=elvish")[2]
    assert run("fields", images, table, "--encoding", "windows-1250")[0] == 0
    assert fields_of(Study(images)).of(FIRST) == {"site": "ręka"}


def test_blind_reading_hides_an_images_fields_until_it_is_accepted(session):
    put(session.study, FIRST, disc())
    session.reads_blind = True
    assert visible_fields(session).columns == {"patient": {FIRST: "P1"}, "dx": {FIRST: "mel"}}


def test_dicom_supplies_its_own_fields_and_they_are_not_stored(tmp_path):
    facts = {"PatientID": "ID4711", "StudyDate": "20240301", "PatientAge": "045Y"}
    save_dicom(tmp_path / "a.dcm", np.zeros((8, 8, 3), np.uint8), PatientName="Doe", **facts)
    study = Study.settled(tmp_path, "Ann")
    fields = fields_of(study)
    study.index.flush()
    assert fields.of("a.dcm") == {"Patient": "ID4711", "Date": "2024-03-01", "Age": "45"}
    assert fields.roles == Roles("Patient", "", "Date")
    stored = [path.read_bytes() for path in study.review_folder.rglob("*") if path.is_file()]
    assert not any(b"ID4711" in data for data in stored)


def test_the_command_asks_about_dates_and_lists_what_it_left_out(run, images):
    (table := images / "t.csv").write_text(f"image;when\n{FIRST};01/02/2024\nghost.jpg;\n")
    status, _, error = run("fields", images, table, "--date", "WHEN")
    assert status == 1 and "--dates day-first" in error and not fields_of(Study(images))
    status, output, error = run("fields", images, table, "--date", "when", "--dates", "day-first")
    assert status == 0 and "for 1 of 4 images" in output and "Row 3: there is no image" in error
    assert fields_of(Study(images)).of(FIRST) == {"when": "2024-02-01"}


def test_importing_one_table_does_not_hide_its_namesake_from_the_hold_out(images):
    for site, name, patient in (("east", FIRST, "P1"), ("west", SECOND, "P2")):
        (images / site).mkdir()
        (images / name).rename(images / site / name)
        (images / site / "data.csv").write_text(f"image,patient\n{name},{patient}\n")
    session = ReadingSession(study := Study(images, "Ann"))
    table = read_table(images / "east" / "data.csv", images, study.names)
    session.perform(import_table(study, table, Roles()))
    session.save()
    assert split_keys_in(images) == {f"west/{SECOND}": ("patient p2",)}
    assert split_keys_in(images / "east") == {}


def test_rows_added_to_an_imported_table_count_for_the_hold_out(images):
    (file := images / "data.csv").write_text(f"image,who\n{FIRST},P1\n")
    session = ReadingSession(study := Study(images, "Ann"))
    table = read_table(file, images, study.names)
    session.perform(import_table(study, table, Roles(patient="who")))
    session.save()
    file.write_text(f"image,who\n{FIRST},P1\n{SECOND},P1\n")
    assert split_keys_in(images) == {FIRST: ("patient p1",), SECOND: ("patient p1",)}
