import shutil
import subprocess
import sys
import zipfile

from gpl import gpl_libraries

PARTS = ("core", "models", "app", "resources")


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


def test_gpl_libraries_are_found_by_name_and_ffmpeg_by_how_it_was_built(tmp_path):
    (folder := tmp_path / "cv2" / ".dylibs").mkdir(parents=True)
    for name, content in {
        "libx264.164.dylib": b"",
        "libx265-6f1b2c3d.so.215": b"",
        "libavcodec.61.dylib": b"\0--enable-shared --enable-gpl\0",
        "libavcodec-9aae324f.so.59": b"\0--enable-shared\0",
        "libde265.0.dylib": b"",
    }.items():
        (folder / name).write_bytes(content)
    found = ["libavcodec.61.dylib", "libx264.164.dylib", "libx265-6f1b2c3d.so.215"]
    assert gpl_libraries(tmp_path) == found
