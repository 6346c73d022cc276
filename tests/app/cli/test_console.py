import io
import sys

import pytest

from dermotrace.app.cli import COMMAND_NAMES, main
from dermotrace.app.cli.commands import cli
from dermotrace.core.images import synthetic


@pytest.mark.parametrize(("stream", "command"), [("stdout", "demo --into"), ("stderr", "open")])
def test_redirected_output_keeps_a_name_that_the_code_page_lacks(
    stream, command, tmp_path, monkeypatch
):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)  # as on Western Windows
    monkeypatch.setattr(sys, stream, pipe)
    monkeypatch.setattr(synthetic, "write_demo", lambda _folder: None)
    with pytest.raises(SystemExit):
        main([*command.split(), str(tmp_path / "Łódź")])
    assert "Łódź" in pipe.buffer.getvalue().decode("utf-8")


def test_no_command_is_taken_for_a_folder_of_its_name():
    assert set(COMMAND_NAMES) == {
        c.name for c in (*cli.registered_commands, *cli.registered_groups)
    }
