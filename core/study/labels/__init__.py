"""Labels: what a study's readers outline besides the lesion, such as pigment network."""

from dermotrace.core.study.labels.catalogue import (
    STRUCTURES,
    colour_of,
    label_called,
    label_names,
    labels_of,
    new_labels,
    renamed,
    slug,
)
from dermotrace.core.study.labels.markings import Marking, Markings, markings_of

__all__ = [
    "STRUCTURES",
    "Marking",
    "Markings",
    "colour_of",
    "label_called",
    "label_names",
    "labels_of",
    "markings_of",
    "new_labels",
    "renamed",
    "slug",
]
