import importlib.util
import shutil
import subprocess
import sys
import zipfile

import pytest

PARTS = ("core", "models", "app", "resources")


@pytest.fixture
def launcher(request):
    spec = importlib.util.spec_from_file_location(
        "launch", request.config.rootpath / "installers" / "launch.py"
    )
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_the_wheel_holds_every_file_of_the_source(request, tmp_path):
    root = request.config.rootpath
    for part in PARTS:
        shutil.copytree(
            root / part, tmp_path / part, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    expected = {
        f"dermotrace/{p.relative_to(tmp_path).as_posix()}"
        for p in tmp_path.rglob("*")
        if p.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, tmp_path)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("dermotrace/")} == expected
    assert "dermotrace/resources/models/msfnet.safetensors" in expected


@pytest.mark.parametrize(
    ("platform", "nvidia", "build"),
    [
        ("linux", False, "/cpu"),
        ("linux", True, None),
        ("win32", True, "/cu"),
        ("win32", False, None),
        ("darwin", False, None),
    ],
)
def test_the_launcher_asks_for_the_build_of_torch_that_suits_the_computer(
    launcher, platform, nvidia, build
):
    sources = launcher.torch_sources(platform, nvidia)
    assert build in " ".join(sources[0]) if build else sources == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system libraries")
def test_where_it_may_not_install_qts_libraries_the_launcher_prints_the_command(
    launcher, tmp_path, monkeypatch, capsys
):
    (tmp_path / "libraries.txt").write_text("libc.so.6 libc6\nlibabsent.so.9 libabsent9\n")
    monkeypatch.setattr(launcher, "QT_LIBRARIES", tmp_path / "libraries.txt")
    monkeypatch.setenv("PATH", "")
    launcher.provide_qt_libraries(needed=True)
    assert capsys.readouterr().err.endswith("sudo apt-get install libabsent9\n")
