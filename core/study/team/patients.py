"""Which images are of one patient, for dividing work and for intervals."""

from collections import Counter

import numpy as np

from dermotrace.core.study.fields.folders import split_keys_of
from dermotrace.core.study.grouping import dividing_folders, numbered
from dermotrace.core.study.study import Study

FEWEST_FOLDERS, MOST_IMAGES = 5, 20
"""Subfolders that are fewer, or typically hold more, are diagnoses or sites, not patients."""


def patients_of(study: Study) -> dict[str, str]:
    """For each image, a number that it shares with the others of its patient or lesion.

    They are known from the fields, from a table beside the images, or else from subfolders. An
    image of which nothing is known has a number to itself. It may read files.
    """
    known = split_keys_of(study, surely=False)
    keys = {name: known.get(name, ()) for name in study.names}
    if not any(keys.values()):
        keys |= _subfolders(study.names)
    return numbered(keys)


def _subfolders(names: list[str]) -> dict[str, tuple[str, ...]]:
    """The `dividing_folders` as keys, if those look like patients."""
    folders = dividing_folders(names)
    sizes = list(Counter(folders.values()).values())
    are_patients = len(sizes) >= FEWEST_FOLDERS and np.median(sizes) <= MOST_IMAGES
    return {name: (folder,) for name, folder in folders.items() if are_patients}
