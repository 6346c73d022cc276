"""Names for repeats: images that a reader is given again, as if they were new.

A repeat's name is another path to the same file, so it loads like any image. It has a work of its
own, beside the reader's work on the image, which no export or fine-tune ever takes.
"""

from dermotrace.core.storage.history import Work

NAME_PREFIX, KEY_SUFFIX = "./", "+repeat"


def repeat_of(name: str) -> str:
    return NAME_PREFIX + name


def repeat_work(first: Work) -> Work | None:
    """The same reader's work on the repeat of the image that `first` is on."""
    return first.journal.works.get(first.key + KEY_SUFFIX)


def is_repeat(name: str) -> bool:
    return name.startswith(NAME_PREFIX)


def original(name: str) -> str:
    """The image's own name, whether or not this is its repeat's."""
    return name.removeprefix(NAME_PREFIX)
