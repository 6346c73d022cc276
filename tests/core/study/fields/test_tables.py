from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dermotrace.core.errors import UserError
from dermotrace.core.study.fields import (
    AmbiguousDates,
    AmbiguousTable,
    Fields,
    Roles,
    folder_fields,
    read_table,
)
from dermotrace.core.study.fields.dates import standard_dates
from dermotrace.core.study.fields.numbers import plain_numbers

from workbooks import save_workbook

NAMES = ["images/a_1.jpg", "images/a_2.jpg", "images/Bé.PNG"]
CLEAN = """\
Patient ID,file,Visit date,size,Diagnosis
007,a_1,2024-03-01,2.5,Nävus
007,a_2,2024-03-25,10,"melanoma, in situ"
012,Bé,2023-12-02,0.75,
"""
EXPECTED = Fields(
    {
        "Patient ID": dict(zip(NAMES, ["007", "007", "012"], strict=True)),
        "Visit date": dict(zip(NAMES, ["2024-03-01", "2024-03-25", "2023-12-02"], strict=True)),
        "size": dict(zip(NAMES, ["2.5", "10", "0.75"], strict=True)),
        "Diagnosis": {NAMES[0]: "Nävus", NAMES[1]: "melanoma, in situ"},
    },
    Roles("Patient ID", "", "Visit date"),
)
GERMAN = """\
Clinic, March 2024;;;;
;;;;
Patient ID;file;Visit date;size;Diagnosis
007;C:\\photos\\images\\A_1.JPG;01.03.2024;2,5;Nävus

007; a_2.jpg ;25.03.2024;10,0;melanoma, in situ
012;./BÉ.png;2.12.23;0,75
;;;;
"""


@pytest.fixture
def read(tmp_path):
    def read(text, names=NAMES, encoding="utf-8", **options):
        (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_table(path, tmp_path, names, **options)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        ("sep=,\nExported,today\n\n" + CLEAN, "utf-8"),
        (GERMAN, "cp1252"),
        (GERMAN.replace(";", "\t"), "utf-16"),
        (CLEAN.replace("2024-03-01", '"Mar 1, 2024"').replace("2024-03-25", "3/25/24"), "utf-8"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_fields(read, text, encoding):
    table = read(text, encoding=encoding)
    assert table.fields() == EXPECTED
    assert (table.image_column, table.remarks(table.roles)) == ("file", {})


def test_a_workbook_is_read_from_the_sheet_that_names_the_images(tmp_path):
    rows = [["No", "Photo", "Date", "Patient"], [1, 2, 45352, "007"], [2, 1, 45353.5]]
    sheets = {"S1": [["Read me"]], "S2": [["Our study"], *rows]}
    save_workbook(path := tmp_path / "clinic.xlsx", sheets, merged="D3:D4")
    table = read_table(path, tmp_path, ["001.jpg", "002.jpg"])
    assert (table.sheet, table.image_column) == ("S2", "Photo")
    assert table.fields().of("002.jpg") == {"No": "1", "Date": "2024-03-01", "Patient": "007"}
    assert table.fields().of("001.jpg") == {"No": "2", "Date": "2024-03-02 12:00", "Patient": "007"}


def test_unmatched_and_repeated_rows_are_listed_and_a_contradiction_is_left_empty(read):
    table = read("image,dx,sex\nghost,nv,f\na_1,nv,f\n,mel,m\na_1.jpg,mel,F\na_2,bcc,m\n")
    assert table.unmatched == ["Row 2: there is no image ghost.", "Row 4: it names no image."]
    assert table.repeated == ["images/a_1.jpg is in rows 3, 5. Left empty, as they differ: dx."]
    assert table.without_row == [NAMES[2]]
    assert table.fields().of(NAMES[0]) == {"sex": "f"}


def test_namesakes_are_told_apart_by_folder_and_never_guessed(read):
    names = ["p1/x.jpg", "p2/x.jpg", "p1/y.jpg", "p1/z.jpg", "p2/z.jpg"]
    table = read("file,who\np1/x.jpg,a\nx.jpg,P2\np3/y.jpg,c\nz,d\n", names)
    assert table.fields().columns == {"who": {"p1/x.jpg": "a", "p2/x.jpg": "P2"}}
    assert "z could be p1/z.jpg or p2/z.jpg" in table.unmatched[1]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Łukasz Żółć", "cp1250"),
        ("Dvořák", "cp1250"),
        ("lèvre", "cp1252"),
        ("Şahin", "cp1254"),
        ("Nävus", "mac_roman"),
        ("меланома", "cp1251"),
        ("σπίλος", "cp1253"),
        ("悪性黒色腫", "cp932"),
    ],
)
def test_letters_that_depend_on_the_code_page_are_a_question(read, tmp_path, word, encoding):
    text = f"image;patient\na_1;{word}\na_2;{word}\n"
    assert read(text).columns["patient"][NAMES[0]] == word
    with pytest.raises(AmbiguousTable, match="which alphabet") as raised:
        read(text, encoding=encoding)
    assert word.split()[0] in raised.value.choices[encoding]
    table = read_table(tmp_path / "table.csv", tmp_path, NAMES, encoding=encoding)
    assert table.columns["patient"][NAMES[0]] == word
    beside = folder_fields(tmp_path, NAMES)
    assert beside.split_keys(NAMES[0]) == beside.split_keys(NAMES[1]) != ()
    with pytest.raises(AmbiguousTable):
        folder_fields(tmp_path, NAMES, sure_of=["encoding"])


def test_a_column_that_counts_the_rows_is_not_taken_for_numbered_images(read):
    names, rows = ["1.jpg", "2.jpg", "3.jpg"], "1,3,mel\n2,1,nv\n3,2,bcc\n"
    assert read(",id,dx\n" + rows, names).columns["dx"]["3.jpg"] == "mel"
    with pytest.raises(AmbiguousTable, match="no and id could each name the images"):
        read("no,id,dx\n" + rows, names)
    assert read("no,id,dx\n" + rows, names, image_column="ID").columns["dx"]["3.jpg"] == "mel"
    assert read("no,id,dx\n1,1,mel\n2,2,nv\n", names).columns["dx"]["1.jpg"] == "mel"


def test_a_row_shifted_by_an_unquoted_comma_is_listed_and_left_out(read):
    table = read("image,note,dx\na_1,big, dark,mel\na_2,flat,nv,\n")
    assert table.columns == {"note": {NAMES[1]: "flat"}, "dx": {NAMES[1]: "nv"}}
    assert table.unmatched[0].startswith("Row 2: it has more cells than the header")


@pytest.mark.parametrize("upper", ["Image,Clinical,,Pathology", "Image,Clinical,,"])
def test_a_header_of_two_rows_gives_the_lower_names(read, upper):
    table = read(f"{upper}\n,Patient,sex,dx\na_1,P1,m,mel\n")
    assert table.fields().of(NAMES[0]) == {"Patient": "P1", "sex": "m", "dx": "mel"}
    assert (table.image_column, table.roles.patient, table.unmatched) == ("Image", "Patient", [])


def test_an_ambiguous_date_is_a_question(read):
    table = read("image,date,born\na_1,01/02/2024,03/04/1950\na_2,05/05/2024,03/04/1950\n")
    with pytest.raises(AmbiguousDates, match="is 01/02/2024 1 February 2024 or 2 January 2024"):
        table.fields()
    assert table.fields(day_first=True).date(NAMES[0]) == date(2024, 2, 1)
    assert table.fields(day_first=False).date(NAMES[0]) == date(2024, 1, 2)
    assert table.fields(Roles()).value(NAMES[0], "born") == "03/04/1950"
    with pytest.raises(AmbiguousDates):
        standard_dates("date", ["13/01/2024", "01/13/2024", "01/02/2024"], None)


@given(
    st.dates(date(1980, 1, 1), date(2025, 12, 31)),
    st.sampled_from(["%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%d-%b-%y", "%b %d, %Y", "%Y-%m-%dT00:00Z"]),
)
def test_a_date_that_shows_its_order_is_read_without_a_question(day, form):
    assert standard_dates("", [text := day.strftime(form)], None) == {text: day.isoformat()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column that names these images"),
        ("image,dx\nother,nv\n", "no column that names these images"),
        ("a_1,nv\na_2,mel\n", "no header"),
        ('image,dx\na_1,"nv\na_2,mel\n', "quotation mark in row 2"),
        ("\0\1\2", "not a table"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("cells", "plain"),
    [
        ("2,5|1.250,5|1.250|#DIV/0!", "2.5|1250.5|1250|#DIV/0!"),
        ("2.50|1,250|85.0|007", "2.50|1250|85|007"),
        ("1,234|12", "1,234|12"),
        ("1.234|12", "1.234|12"),
    ],
)
def test_a_column_shows_what_its_commas_mean_or_they_stay(cells, plain):
    assert list(plain_numbers(cells.split("|"))) == plain.split("|")


def test_roles_are_not_given_to_a_diagnosis_or_a_birthday(read):
    table = read("image,Lesion,Date of birth,MRN\na_1,melanoma,1950-01-02,5\n")
    assert table.roles == Roles(patient="MRN")


def test_lesions_numbered_for_each_patient_are_not_joined_and_unknown_is_nobody():
    rows = {"a": ("007", "1"), "b": ("7", "2"), "c": ("8", "1"), "d": ("n/a", ""), "e": ("8", "1")}
    columns = {role: {name: row[n] for name, row in rows.items()} for n, role in enumerate("PL")}
    fields = Fields(columns, Roles("P", "L"))
    assert fields.lesion("c") == fields.lesion("e") != fields.lesion("a")
    keys = {name: set(fields.split_keys(name)) for name in rows}
    assert keys["a"] & keys["b"] and not keys["a"] & keys["c"] and not keys["d"]


def test_groups_ignore_letter_case_and_put_numbers_in_order():
    fields = Fields({"x": {"a": "Mel", "b": "10", "c": "mel ", "d": "9"}})
    assert fields.groups(fields.column("X"), "eabcd") == {
        "9": ["d"],
        "10": ["b"],
        "Mel": ["a", "c"],
        "(not given)": ["e"],
    }
    assert list(fields.groups("x", "eabcd")) == ["9", "10", "Mel", "(not given)"]


def test_a_table_is_found_beside_the_images_folder(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "metadata.csv").write_text("lesion_id,image_id\nL1,a_1\nL1,a_2\n")
    (tmp_path / "prices.csv").write_text("what,price\nbiopsy,12\n")
    fields = folder_fields(tmp_path / "images", ["a_1.jpg", "a_2.jpg"])
    assert fields.split_keys("a_1.jpg") == fields.split_keys("a_2.jpg") == ("lesion l1",)


def test_times_of_day_are_not_dates(read):
    table = read(
        "file,Photo time,Date\na_1,10:12:15,2024:03:01 10:12:15\na_2,09:25:40,2024:03:02\n"
    )
    fields = table.fields()
    assert fields.of(NAMES[0]) == {"Photo time": "10:12:15", "Date": "2024-03-01 10:12:15"}
    assert fields.roles.date == "Date"


def test_an_image_may_have_the_name_of_its_column(read):
    table = read("image,patient\nimage.jpg,P1\na.jpg,P2\n", ["a.jpg", "image.jpg"])
    assert table.columns == {"patient": {"image.jpg": "P1", "a.jpg": "P2"}}
