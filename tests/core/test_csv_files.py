from dermotrace.core.csv_files import read_csv, write_csv


def test_a_columns_name_is_no_more_a_formula_than_its_cells(tmp_path):
    rows = [{"image": "a.jpg", "=1+1": "@b", "-ve margin": "'=c"}]
    write_csv(tmp_path / "a.csv", rows)
    lines = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["image,'=1+1,'-ve margin", "a.jpg,'@b,''=c"]
    assert read_csv(tmp_path / "a.csv") == rows
