"""Write the icons and the third-party notices. It runs in the environment that is to be frozen."""

import re
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

HERE = Path(__file__).parent
BUILD_TOOLS = {"dermotrace", "pip", "altgraph", "pyinstaller-hooks-contrib"}
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def write_icons(folder: Path) -> None:
    image = QImage(1024, 1024, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(HERE.parent / "resources" / "icon.svg")).render(painter)
    image.save(str(folder / "icon.png"))
    Image.open(folder / "icon.png").save(folder / "icon.ico")


def notices() -> str:
    sections = [
        path.read_text("utf-8") for path in (HERE / "notices.txt", *sorted(HERE.glob("licences/*")))
    ]
    python = [Path(sysconfig.get_path(place), "LICENSE.txt") for place in ("stdlib", "data")]
    python.append(Path(sys.base_prefix, "LICENSE.txt"))
    sections += [
        f"Python {sys.version.split()[0]}\n\n{p.read_text('utf-8')}" for p in python if p.exists()
    ][:1]
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        if package.name.lower().replace("_", "-") not in BUILD_TOOLS:
            files = [
                f
                for f in package.files or ()
                if LICENCE_FILE.search(f.name) and f.suffix not in (".py", ".pyc")
            ]
            named = (
                package.metadata.get_all("License-Expression")
                or package.metadata.get_all("License")
                or []
            )
            texts = [Path(str(file.locate())).read_text("utf-8", "replace") for file in files]
            sections.append(
                "\n\n".join([f"{package.name} {package.version}", *dict.fromkeys(named + texts)])
            )
    return f"\n\n{'=' * 78}\n\n".join(sections)


if __name__ == "__main__":
    write_icons(target := Path(sys.argv[1]))
    (target / "THIRD-PARTY-NOTICES.txt").write_text(notices(), "utf-8")
