import errno
from pathlib import Path

import pytest

from dermotrace.core.atomic import replacing
from dermotrace.core.errors import describe


def test_a_file_that_is_open_in_excel_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(source), 5, str(target))

    (path := tmp_path / "scores.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError) as caught, replacing(path) as partial:
        partial.write_text("new")
    assert describe(caught.value).startswith(f"{path}: It is open in another program")
    assert "partial" not in str(caught.value)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_folder_in_the_way_is_named(tmp_path):
    (path := tmp_path / "scores.csv").mkdir()
    with pytest.raises(OSError) as caught, replacing(path) as partial:
        partial.write_text("new")
    assert caught.value.filename == str(path)


@pytest.mark.parametrize(("number", "named"), [(errno.EROFS, True), (errno.ENOSPC, False)])
def test_a_failed_write_names_the_users_file(tmp_path, number, named):
    path = tmp_path / "scores.csv"
    with pytest.raises(OSError) as caught, replacing(path) as partial:
        raise OSError(number, "Refused", str(partial) if named else None)
    assert (caught.value.errno, describe(caught.value)) == (number, f"{path}: Refused.")


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, replacing(tmp_path / "copy.png") as partial:
        partial.write_bytes((tmp_path / "absent.png").read_bytes())
    assert caught.value.filename == str(tmp_path / "absent.png")
