"""How well readers agree on each label, with a reference and with each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.intervals import mean_of
from dermotrace.core.analysis.label_pairs import LabelPair
from dermotrace.core.analysis.sections import INTERVAL, NOTHING, Section, cells

COLUMNS = ("", "Images", "Both", "First only", "Second only", "Neither", "Kappa", "Dice", INTERVAL)
NOTES = [
    "Only images on which both looked for the label count. Both, first only, second only and "
    "neither say who found it, and Cohen's kappa is of that.",
    "Dice is the mean over the images on which at least one found it.",
]


def label_sections(rows: Sequence[ImageStats]) -> list[Section]:
    """One section with a row for each label and pair, or none if nothing can be compared."""
    groups = defaultdict[tuple[tuple[str, str], bool], dict[str, list[LabelPair]]](dict)
    for pair in sorted((p for row in rows for p in row.labels), key=lambda pair: pair.label.number):
        groups[pair.names, not pair.independent].setdefault(pair.label.name, []).append(pair)
    patients = {row.name: row.patient for row in rows}
    section = Section("Agreement on each label", list(NOTES), COLUMNS)
    for ((first, second), assisted), by_label in sorted(groups.items()):
        how = "with another's outlines in view" if assisted else "drawn independently"
        section.rows.append([f"{first} and {second}: {how}"])
        section.rows += [[label, *_cells(own, patients)] for label, own in by_label.items()]
    return [section] if section.rows else []


def label_rows(rows: Sequence[ImageStats]) -> list[dict[str, object]]:
    """The pairs as a table, from which the section can be worked out again."""
    return [
        {
            "image": pair.image,
            "label": pair.label.name,
            "first": pair.names[0],
            "second": pair.names[1],
            "independent": pair.independent,
            "first_found_it": pair.first,
            "second_found_it": pair.second,
            "dice": pair.dice if pair.first or pair.second else None,
        }
        for row in rows
        for pair in row.labels
    ]


def kappa(both: int, first_only: int, second_only: int, neither: int) -> float | None:
    """Cohen's kappa of a two-by-two table. None if both always gave the same one answer."""
    spread = (both + first_only) * (first_only + neither)
    spread += (both + second_only) * (second_only + neither)
    return 2 * (both * neither - first_only * second_only) / spread if spread else None


def _cells(pairs: Sequence[LabelPair], patients: Mapping[str, str]) -> list[str]:
    cases = (True, True), (True, False), (False, True), (False, False)
    counts = [sum((pair.first, pair.second) == case for pair in pairs) for case in cases]
    agreement = kappa(*counts)
    found = [pair for pair in pairs if pair.first or pair.second]
    dice = mean_of([pair.dice for pair in found], [patients[pair.image] for pair in found])
    return [
        str(len(pairs)),
        *map(str, counts),
        NOTHING if agreement is None else f"{agreement:.2f}",
        *cells(dice, 3),
    ]
