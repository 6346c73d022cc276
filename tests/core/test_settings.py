import getpass

from dermotrace.core.settings import Settings, change_settings, default_reader, read_settings


def test_one_damaged_setting_costs_no_other(home):
    (home / "settings.json").write_text('{"reader": "Ann", "folders": 7, "other": 1}')
    assert read_settings() == Settings(reader="Ann")


def test_the_default_reader_is_the_one_chosen_in_the_window_or_else_the_login():
    assert default_reader() == getpass.getuser()
    change_settings(reader="Dr Ann")
    assert default_reader() == "Dr Ann"
