"""The folder and its files change while the window is open."""

import numpy as np
from PIL import Image

from dermotrace.core import read_image
from dermotrace.core.settings import about_folder, remember_folder
from dermotrace.core.storage.records import Scale, State
from dermotrace.core.study.selection import select
from dermotrace.core.study.study import Study

from making import FIRST, SECOND, disc, outline_of, put


def rotate(path):
    Image.fromarray(np.rot90(read_image(path).pixels)).save(path, quality=92)


def poll(hands):
    hands.window.folders.refresh()
    hands.settle()
    hands.settle()


def test_a_file_rotated_just_before_enter_is_not_accepted_until_its_outline_is_turned(
    hands, images
):
    hands.command("looser")
    study, shown = hands.document.study, hands.outline
    rotate(images / FIRST)
    hands.key("Return")
    assert (hands.document.name, hands.outline.size) == (FIRST, (300, 400))
    assert "has just been changed" in hands.messages
    poll(hands)
    assert (study.state(FIRST), select(study)) == (State.NEW, [])
    assert "has been rotated" in hands.messages
    assert "missing" not in hands.messages
    hands.push("Turn my outline")
    assert "rotated" not in hands.messages
    turned = outline_of(Study.settled(images, "Ann"), FIRST)
    assert np.array_equal(turned.to_mask(), np.rot90(shown.to_mask()))


def test_undo_does_not_accept_the_old_outline_on_a_replaced_picture(open_window, images):
    put(Study(images, "Ann"), FIRST, disc())
    hands = open_window(images)
    hands.command("flag")
    rotate(images / FIRST)
    hands.command("undo")
    poll(hands)
    assert select(hands.document.study) == select(Study.settled(images, "Ann")) == []


def test_work_and_choices_follow_a_folder_that_is_renamed(open_window, images):
    remember_folder(images, reference=["none", ""])
    hands = open_window(images)
    renamed = images.rename(images.with_name("renamed"))
    hands.key("Return")
    poll(hands)
    assert (hands.document.name, hands.document.image.error) == (SECOND, "")
    assert "renamed" in hands.window.windowTitle()
    assert "Not saved" not in hands.messages
    assert about_folder(renamed)["reference"] == ["none", ""]
    assert Study(renamed, "Ann").state(FIRST) == State.ACCEPTED
    assert not images.exists()


def test_edits_that_crossed_are_told_until_the_reader_has_chosen(open_window, images):
    one, two = Study(images, "Ann"), Study(images, "Ann")
    put(one, SECOND, disc(radius=20), gesture=True)
    put(two, SECOND, disc(radius=30), gesture=True)
    for study, spacing in ((one, 0.1), (two, 0.01)):
        study.record(study.identify(FIRST), Scale(spacing=(spacing, spacing), source="ruler"))
        study.save()
    hands = open_window(images)
    assert f"{SECOND} was also corrected" in hands.messages
    assert f"{FIRST} was given two different scales" in hands.messages
    hands.push("Keep the later", hands.window.banners.shown["scales"])
    assert "different scales" not in hands.messages
    assert Study(images, "Bob").scale(FIRST)[0] == (0.01, 0.01)
    hands.push("Show", hands.window.banners)
    assert hands.outline == disc(radius=30)
    hands.push("Keep the later")
    assert "also corrected" not in hands.messages
    assert Study(images, "Ann").conflicts == []
