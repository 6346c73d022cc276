"""Make the manual's pictures from the demo's synthetic images: python docs/screenshots.py"""

import os
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtCore import QItemSelectionModel
from PySide6.QtWidgets import QApplication

from dermotrace.app.gui import launch
from dermotrace.app.gui.common import theme
from dermotrace.core.images.synthetic import demo_folder
from dermotrace.core.settings import change_settings
from dermotrace.core.study.visits import demo_of_visits

SELECT = QItemSelectionModel.SelectionFlag.Select
ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))

from driving import Hands  # noqa: E402


def save(picture: Image.Image, name: str) -> None:
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=4).save(
        ROOT / "resources" / "guide" / f"{name}.png", optimize=True
    )


def correct(hands: Hands, clicks: int) -> None:
    """Click the reference where the outline is farthest from it."""
    for _ in range(clicks):
        border = hands.window.state.scores.facts.reference.parts[0].exterior.coords
        hands.click(max(border[::10], key=hands.outline.distance))


def visits() -> None:
    hands = Hands(window := launch.start(demo_of_visits(), "Demo reader"))
    window.showNormal()
    window.resize(1280, 760)
    hands.settle()
    hands.command("ruler")
    hands.push("1 mm")
    hands.push("The same for every image")
    hands.push("Set the scale")
    for name in hands.document.study.names:
        window.open_image(name)
        hands.settle()
        hands.document.accept()
    window.open_image(name)
    hands.settle()
    hands.command("visits")
    dialog = QApplication.activeModalWidget()
    dialog.earlier.setCurrentIndex(0)
    hands.settle()
    save(ImageQt.fromqpixmap(dialog.grab()), "visits")
    window.close()


def main() -> None:
    theme.apply_theme(QApplication([]))
    change_settings(taught=True)
    hands = Hands(window := launch.start(demo_folder(), "Demo reader"))
    window.showNormal()
    window.resize(1280, 760)
    hands.settle()
    window.draw_icons()
    for clicks in (1, 0, 2, 0):
        correct(hands, clicks)
        hands.key("Return")
    hands.command("outline_all")
    window.banners.dismiss("result")
    hands.settle()
    hands.key("Z")
    for _ in range(3):
        hands.key("+")
    hands.canvas.tool.pointer = None
    middle = hands.canvas.rect().adjusted(70, 20, -70, -20)
    shots = [ImageQt.fromqpixmap(hands.canvas.grab(middle))]
    correct(hands, 2)
    shots.append(ImageQt.fromqpixmap(hands.canvas.grab(middle)))
    pair = Image.new("RGB", (2 * shots[0].width + 12, shots[0].height), "white")
    for place, shot in enumerate(shots):
        pair.paste(shot, (place * (shot.width + 12), 0))
    save(pair.resize((1100, 1100 * pair.height // pair.width), Image.Resampling.LANCZOS), "clicks")
    hands.key("Z")
    for name, view, height in (
        ("window", "image_view", 760),
        ("figures", "study_view", 760),
        ("sheet", "contact_sheet", 590),
    ):
        window.resize(1280, height)
        hands.command(view)
        tiles = window.contact_sheet.tiles
        for row in (5, 6, 8):
            tiles.selectionModel().select(tiles.model().index(row, 0), SELECT)
        hands.settle()
        save(ImageQt.fromqpixmap(window.grab()), name)
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["DERMOTRACE_HOME"] = home
        main()
        visits()
