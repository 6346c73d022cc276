"""Build this system's installers into dist/.

    python installers/build.py            .deb and archive, Windows installer, or disk image
    python installers/build.py --cuda     a portable archive with CUDA, for Linux or Windows
    python installers/build.py --cuda cu126     the same, for older cards and drivers

They are signed if DERMOTRACE_CERTIFICATE is set: to a .pfx file on Windows (with its password in
DERMOTRACE_CERTIFICATE_PASSWORD), or to the name of an identity in the keychain on macOS.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import torch_builds
from commands import pip_install
from gpl import OPENCV_WITHOUT_VIDEO, gpl_libraries
from launch import QT_LIBRARIES
from project import ROOT
from pythons import create_environment, suitable_python

HERE, DIST = ROOT / "installers", ROOT / "dist"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
CERTIFICATE = os.environ.get("DERMOTRACE_CERTIFICATE")
NOTICES = "THIRD-PARTY-NOTICES.txt"


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    subprocess.run(command, cwd=cwd, check=True)


def freeze(work: Path, cuda: str | None) -> Path:
    """The program's folder, frozen from the wheel in an environment of its own."""
    python = create_environment(suitable_python(), work / "venv")
    builds = [build for build in torch_builds.BUILDS if build.name == cuda]
    torch_builds.install_first(python, torch_builds.sources(builds))
    if torch_builds.installed_build(python) != (cuda or "cpu"):
        sys.exit(f"The {cuda or 'cpu'} build of torch could not be installed.")
    shutil.rmtree(ROOT / "build" / "lib", ignore_errors=True)  # setuptools would pack stale files
    run(python, "-m", "pip", "wheel", "-q", "--no-deps", "-w", work, ROOT)
    wheel = work / f"dermotrace-{VERSION}-py3-none-any.whl"
    pip_install(python, "-q", f"{wheel}[pretrained,installers]")
    if sys.platform == "darwin":
        compile_opencv(python)
    run(python, HERE / "extras.py", work, cwd=work)
    os.environ["DERMOTRACE_ICON"] = str(work / "icon.png")
    run(
        python,
        "-m",
        "PyInstaller",
        "--noconfirm",
        "--log-level=WARN",
        HERE / "dermotrace.spec",
        cwd=work,
    )
    folder = work / "dist" / "dermotrace"
    if found := gpl_libraries(folder):
        sys.exit(f"These are under the GPL, and must not be shipped: {', '.join(found)}")
    for file in (work / NOTICES, ROOT / "LICENSE"):
        shutil.copy(file, folder)
    return folder


def compile_opencv(python: Path) -> None:
    """Replace OpenCV's macOS wheel, which holds a GPL build of FFmpeg, with one that has none."""
    name = "opencv-python-headless"
    fresh = ["--force-reinstall", "--no-deps", "--no-cache-dir", "--no-binary", name]
    subprocess.run(
        [python, "-m", "pip", "install", *fresh, name],
        env=os.environ | {"CMAKE_ARGS": OPENCV_WITHOUT_VIDEO},
        check=True,
    )


def archive(folder: Path, name: str) -> None:
    if os.name == "nt":
        shutil.make_archive(str(DIST / name), "zip", folder.parent, folder.name)
    else:
        run(
            "tar",
            "--use-compress-program=xz -T0 -2",
            "-cf",
            DIST / f"{name}.tar.xz",
            folder.name,
            cwd=folder.parent,
        )


def debian(folder: Path, work: Path) -> None:
    tree = work / "deb"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(folder, tree / "opt/dermotrace", symlinks=True, copy_function=os.link)
    for source, target in {
        HERE / "linux/dermotrace.desktop": "usr/share/applications/dermotrace.desktop",
        ROOT / "resources/icon.svg": "usr/share/icons/hicolor/scalable/apps/dermotrace.svg",
        ROOT / "LICENSE": "usr/share/doc/dermotrace/copyright",
    }.items():
        (tree / target).parent.mkdir(parents=True)
        shutil.copy(source, tree / target)
    for made in ("usr/bin", "DEBIAN"):
        (tree / made).mkdir()
    (tree / "usr/bin/dermotrace").symlink_to("/opt/dermotrace/dermotrace")
    machine = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    control = (
        (HERE / "linux/control")
        .read_text("utf-8")
        .format(
            version=VERSION,
            machine=machine,
            glibc=platform.libc_ver()[1],
            libraries=", ".join(QT_LIBRARIES.read_text().split()[1::2]),
            kilobytes=sum(file.lstat().st_size for file in folder.rglob("*")) // 1024,
        )
    )
    (tree / "DEBIAN/control").write_text(control, "utf-8")
    run(
        "dpkg-deb",
        "--root-owner-group",
        "-Zzstd",
        "-z9",
        "--build",
        tree,
        DIST / f"dermotrace_{VERSION}_{machine}.deb",
    )


def windows(folder: Path, work: Path) -> None:
    setup = DIST / f"dermotrace-{VERSION}-setup.exe"
    values = {"VERSION": VERSION, "SOURCE": folder, "OUTPUT": setup, "ICON": work / "icon.ico"}
    makensis = shutil.which("makensis") or r"C:\Program Files (x86)\NSIS\makensis.exe"
    run(
        makensis,
        "-V2",
        *(f"-D{name}={value}" for name, value in values.items()),
        HERE / "windows/dermotrace.nsi",
    )
    sign_for_windows(setup)


def sign_for_windows(*files: Path) -> None:
    if CERTIFICATE and os.name == "nt":
        signtool = shutil.which("signtool") or max(
            Path("C:/Program Files (x86)/Windows Kits/10/bin").glob("*/x64/signtool.exe")
        )
        key = "/f", CERTIFICATE, "/p", os.environ.get("DERMOTRACE_CERTIFICATE_PASSWORD", "")
        stamp = "/tr", "http://timestamp.digicert.com", "/td", "sha256"
        if subprocess.call([signtool, "sign", "/fd", "sha256", *key, *stamp, *files]):
            sys.exit("Signing failed.")  # not through `run`, whose error would show the password


def macos(folder: Path, work: Path) -> None:
    volume, image = work / "volume", DIST / f"dermotrace-{VERSION}-{platform.machine()}.dmg"
    shutil.rmtree(volume, ignore_errors=True)
    app = shutil.copytree(
        folder.with_name("Dermotrace.app"), volume / "Dermotrace.app", symlinks=True
    )
    for name in (NOTICES, "LICENSE"):
        shutil.copy(folder / name, app / "Contents/Resources")
    hardened = [
        "--options=runtime",
        "--timestamp",
        f"--entitlements={HERE / 'macos/entitlements.plist'}",
    ]
    run(
        "codesign",
        "--force",
        "--deep",
        "--sign",
        CERTIFICATE or "-",
        *(hardened if CERTIFICATE else []),
        app,
    )
    (volume / "Applications").symlink_to("/Applications")
    run(
        "hdiutil",
        "create",
        "-ov",
        "-volname",
        "Dermotrace",
        "-format",
        "ULMO",
        "-srcfolder",
        volume,
        image,
    )
    if CERTIFICATE:
        run("codesign", "--sign", CERTIFICATE, image)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = [build.name for build in torch_builds.BUILDS]
    parser.add_argument("--cuda", nargs="?", const=names[0], choices=names)
    cuda = parser.parse_args().cuda
    work = ROOT / "build" / ("frozen-cuda" if cuda else "frozen")
    DIST.mkdir(exist_ok=True)
    folder = freeze(work, cuda)
    sign_for_windows(*folder.glob("*.exe"))
    system = f"{platform.system()}-{platform.machine()}".lower()
    if cuda or sys.platform == "linux":
        suffix = {None: "", names[0]: "-cuda"}.get(cuda, f"-{cuda}")
        archive(folder, f"dermotrace-{VERSION}-{system}{suffix}")
    if not cuda:
        {"linux": debian, "win32": windows, "darwin": macos}[sys.platform](folder, work)


if __name__ == "__main__":
    main()
