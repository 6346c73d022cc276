# The one PyInstaller description, for every system and for CPU and CUDA builds of torch alike.
# installers/build.py runs it in an environment where the wheel is installed.
import os
import platform
import re
import sys
from importlib.metadata import version

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

PARTS = ("dermotrace.core", "dermotrace.models", "dermotrace.app", "dermotrace.resources")
ICON = os.environ["DERMOTRACE_ICON"]
PORTABLE = "python ssl crypto sqlite3 ffi bz2 lzma uuid xcb- xkbcommon"
UNUSED = re.compile(
    r"^libcudart|torch/(include|test|bin/(?!torch_shm_manager)|share)|torch/lib/lib.*test|"
    r"PySide6/.*(Qml|Quick|Pdf|VirtualKeyboard|translations|egldeviceintegrations|qgtk3)|"
    r"transformers/models/(?!(__init__|auto|dinov2|resnet|encoder_decoder)\b)"
)

analysis = Analysis(
    [os.path.join(SPECPATH, "entry.py")],
    hiddenimports=[
        *(module for part in PARTS for module in collect_submodules(part)),
        *collect_submodules("transformers.models.dinov2"),
        *collect_submodules("transformers.models.resnet"),
        "qtawesome",  # for its font
        "gdcm",
        "jpeg_ls",
    ],
    datas=[
        *(file for package in (*PARTS, "highdicom", "kernels") for file in collect_data_files(package)),
        *copy_metadata("dermotrace"),
    ],
    # readline is under the GPL.
    excludes=["tkinter", "readline", "matplotlib", "IPython", "pytest", "PySide6.QtQml", "PySide6.QtQuick"],
)
if sys.platform == "linux":
    # The desktop's own libraries (fonts, GTK, graphics) must be the user's, not the builder's.
    analysis.exclude_system_libraries([f"lib{name}*" for name in PORTABLE.split()])
binaries, datas = (
    [entry for entry in table if not UNUSED.search(entry[0].replace("\\", "/") + " " + entry[1].replace("\\", "/"))]
    for table in (analysis.binaries, analysis.datas)
)
code = PYZ(analysis.pure)


def program(name, console):
    icon = None if sys.platform == "linux" else ICON
    return EXE(code, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# Only Windows tells programs with a console from those without.
programs = [program("dermotrace", sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("dermotrace-window", False))
folder = COLLECT(*programs, binaries, datas, name="dermotrace")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Dermotrace.app",
        icon=ICON,
        bundle_identifier="org.dermotrace.Dermotrace",
        version=version("dermotrace"),
        # pip chose the wheels for the macOS that is building.
        info_plist={
            "NSHighResolutionCapable": True,
            "LSMinimumSystemVersion": platform.mac_ver()[0].split(".")[0] + ".0",
        },
    )
