import ast
import sys
import tomllib

import commands
import launch
import project
import pytest
import pythons
import torch_builds
from commands import SetupError
from packaging.specifiers import SpecifierSet
from pythons import Python
from torch_builds import Card

GOOD = Python("/usr/bin/python3.13", "3.13", "linux-x86_64", True)
TOO_NEW = Python("/usr/bin/python3.15", "3.15", "linux-x86_64", True)


def test_the_launcher_takes_the_pythons_that_the_project_allows():
    allowed = SpecifierSet(tomllib.loads(project.PYPROJECT)["project"]["requires-python"])
    assert list(allowed.filter(f"3.{minor}" for minor in range(30))) == project.PYTHONS
    assert pythons.describe(sys.executable).suitable


@pytest.mark.parametrize("name", ["launch", "commands", "project", "pythons", "torch_builds"])
def test_an_old_python_can_read_the_launcher(name):
    source = (project.ROOT / "installers" / f"{name}.py").read_text("utf-8")
    ast.parse(source, feature_version=(3, 8))


@pytest.mark.parametrize(
    "change",
    [
        {"version": "3.10"},
        {"version": "3.14"},
        {"standard": False},
        {"system": "darwin-x86_64"},
        {"system": "win-arm64"},
    ],
)
def test_a_python_without_wheels_is_passed_over_for_an_installed_one(change, monkeypatch):
    found = {"running": GOOD._replace(**change), "absent": None, "good": GOOD}
    monkeypatch.setattr(pythons, "candidates", lambda: ([name] for name in found))
    monkeypatch.setattr(pythons, "describe", found.get)
    assert pythons.suitable_python() == GOOD


def test_where_no_python_can_be_had_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(pythons, "find", lambda: None)
    monkeypatch.setattr(pythons, "fetch", lambda: None)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SetupError, match=r"Install Python 3\.13 .*64-bit.*python\.org"):
        pythons.suitable_python()


def test_an_intel_mac_is_told_why_but_rosetta_is_not_mistaken_for_one(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(pythons.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(pythons, "find", lambda: GOOD)
    monkeypatch.setattr(pythons, "output_of", lambda *_: "1")
    assert pythons.suitable_python() == GOOD
    monkeypatch.setattr(pythons, "output_of", lambda *_: None)
    with pytest.raises(SetupError, match="Intel"):
        pythons.suitable_python()


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """What the launcher does to an environment that has a suitable Python."""
    steps = []
    monkeypatch.setattr(launch, "VENV", tmp_path)
    monkeypatch.setattr(launch, "output_of", lambda *_: "pip 25")
    monkeypatch.setattr(launch, "pip_install", lambda *_: steps.append("packages"))
    monkeypatch.setattr(pythons, "describe", lambda _: GOOD)
    monkeypatch.setattr(pythons, "suitable_python", lambda: GOOD)
    monkeypatch.setattr(pythons, "create_environment", lambda python, _: steps.append(python))
    monkeypatch.setattr(torch_builds, "nvidia_cards", list)
    monkeypatch.setattr(torch_builds, "provide_torch", lambda *_: steps.append("torch"))
    return steps


def test_an_environment_left_by_too_new_a_python_is_made_again(steps, monkeypatch):
    monkeypatch.setattr(pythons, "describe", lambda _: TOO_NEW)
    launch.install("pretrained")
    assert steps == [GOOD, "torch", "packages"]


def test_it_sets_up_once_and_looks_at_torch_again_after_a_new_driver(steps, monkeypatch):
    launch.install("pretrained,test")
    launch.install("pretrained")
    assert steps == ["torch", "packages"]
    monkeypatch.setattr(torch_builds, "nvidia_cards", lambda: [Card(580, 8.6)])
    launch.install("pretrained")
    assert steps == ["torch", "packages", "torch"]


def test_a_missing_wheel_is_not_blamed_on_the_internet(tmp_path):
    (tmp_path / "lesion-1.0.tar.gz").write_bytes(b"needs a compiler")
    with pytest.raises(SetupError, match="no ready-made build"):
        commands.pip_install(sys.executable, "--no-index", "-f", str(tmp_path), "lesion")


@pytest.mark.parametrize(
    ("table", "builds"),
    [
        pytest.param(None, [], id="no card"),
        pytest.param("580.65.06, 8.9", ["cu130", "cu126", "cu128"], id="RTX 4090"),
        pytest.param("550.144.03, 8.6", ["cu126", "cu128"], id="RTX 3060, older driver"),
        pytest.param("581.57, 6.1", ["cu126"], id="GTX 1080"),
        pytest.param("580.65.06, 7.0", ["cu126"], id="V100"),
        pytest.param("572.16, 12.0", ["cu128"], id="RTX 5090, older driver"),
        pytest.param("590.44, 12.0", ["cu130", "cu128"], id="RTX 5090"),
        pytest.param("581.57, 6.1\r\n581.57, 8.6", ["cu126", "cu130", "cu128"], id="two cards"),
        pytest.param("470.256.02", [], id="driver from before CUDA 12"),
        pytest.param("No devices were found", [], id="driver without a card"),
    ],
)
def test_the_build_of_torch_follows_the_driver_and_the_card(table, builds, monkeypatch):
    monkeypatch.setattr(torch_builds, "output_of", lambda *_: table)
    assert [build.name for build in torch_builds.builds_for(torch_builds.nvidia_cards())] == builds


def test_pypi_is_asked_for_cuda_only_on_linux_and_for_the_cpu_elsewhere():
    assert torch_builds.sources([], "win32") == torch_builds.sources([], "darwin")
    assert torch_builds.sources([], "darwin") == [[project.TORCH]]
    assert "https://download.pytorch.org/whl/cpu" in torch_builds.sources([], "linux")[0]
    builds = torch_builds.builds_for([Card(572, 12.0)])
    assert torch_builds.sources(builds, "linux")[1:] == [["torch==2.10.0"]]
    assert torch_builds.sources(builds, "win32")[1:] == []


@pytest.mark.parametrize(
    ("cuda", "cards", "online", "installs", "message"),
    [
        ("None", [], True, None, ""),
        ("13.2", [Card(580, 8.6)], True, None, ""),
        ("13.0", [Card(580, 6.1)], True, "/cu126", ""),
        ("None", [Card(580, 8.6)], True, "/cu130", ""),
        ("None", [Card(580, 6.1)], False, None, "/cu126, which could not be fetched"),
        ("None", [Card(470, 0)], True, None, "driver, 470, is too old"),
        ("None", [Card(580, 0)], True, None, "does not tell"),
        ("None", [Card(525, 3.7)], True, None, "card is too old"),
    ],
)
def test_torch_is_replaced_only_to_suit_the_card_and_an_unused_card_is_explained(
    cuda, cards, online, installs, message, monkeypatch, capsys
):
    installed = []

    def pip_install(_python, *arguments):
        if not online:
            raise SetupError
        installed.append(" ".join(arguments))

    after = {"/cu126": "12.6", "/cu130": "13.0"}.get(installs)
    monkeypatch.setattr(torch_builds, "output_of", lambda *_: after if installed else cuda)
    monkeypatch.setattr(torch_builds, "pip_install", pip_install)
    assert torch_builds.provide_torch("python", cards) == bool(installs)
    assert [installs in command for command in installed] == ([True] if installs else [])
    said = capsys.readouterr().err
    assert message in said if message else said == ""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system libraries")
def test_where_it_may_not_install_qts_libraries_the_launcher_prints_the_command(
    tmp_path, monkeypatch, capsys
):
    (tmp_path / "libraries.txt").write_text("libc.so.6 libc6\nlibabsent.so.9 libabsent9\n")
    monkeypatch.setattr(launch, "QT_LIBRARIES", tmp_path / "libraries.txt")
    monkeypatch.setenv("PATH", "")
    launch.provide_qt_libraries(needed=True)
    assert capsys.readouterr().err.endswith("sudo apt-get install libabsent9\n")
