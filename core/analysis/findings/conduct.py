"""How a study was carried out: its counts, its readers' progress and effort, and its rules."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.sections import NOTHING, Section
from dermotrace.core.storage.records import Assignment, Record, State
from dermotrace.core.study.final import Source
from dermotrace.core.study.reading.rules import rule_changes, rules_in_words
from dermotrace.core.study.repeats import original
from dermotrace.core.study.study import Study
from dermotrace.core.study.team.progress import TEAM_COLUMNS, Counts, team_progress
from dermotrace.core.study.worklists import worklists_of
from dermotrace.core.wording import counted, listed

SOURCES = {
    Source.APPROVED: "Final: a reader's, approved",
    Source.CORRECTED: "Final: the adjudicator's own",
    Source.CONSENSUS: "Final: the readers' consensus",
}


def not_outlined(rows: Sequence[ImageStats]) -> int:
    return sum(not (row.model or row.problem or row.hidden or row.left_out) for row in rows)


def counts_section(counts: Counts) -> Section:
    """Empty for the work of a single reader."""
    stages = {
        "In the folder": counts.images,
        "Assigned": counts.assigned,
        "Excluded": counts.excluded,
        "Outlined by a reader": counts.read,
        "Outlined by two or more": counts.read_by_several,
        "Sent back, and not final": counts.sent_back,
    }
    if counts.final is not None:
        stages |= {words: counts.final[source] for source, words in SOURCES.items()}
        stages["Final, in all"] = counts.final.total()
    section = Section("From assigned to final", [], ("", "Images"))
    if counts.assigned or counts.read_by_several or counts.final:
        section.rows += [[stage, f"{n:,}"] for stage, n in stages.items() if n is not None]
    return section


def progress_section(study: Study) -> Section:
    return Section("Progress", [], TEAM_COLUMNS, list(team_progress(study)))


def caveats(rows: Sequence[ImageStats]) -> list[str]:
    """Which images are not in the figures, and why."""
    problems = [row.problem for row in rows if row.problem]
    counts = {
        "Excluded, and in none of the figures": sum(row.left_out for row in rows),
        "Hidden from you by blind reading, and in none of the figures": sum(
            row.hidden and row.state != State.EXCLUDED for row in rows
        ),
        "Not in the model's figures, as not outlined yet": not_outlined(rows),
        "Could not be scored": len(problems),
    }
    return [f"{why}: {counted(n, 'image')}." for why, n in counts.items() if n] + problems[:5]


def effort_section(rows: Sequence[ImageStats], models: Mapping[str, str]) -> Section:
    columns = ("", "Accepted", "Gestures, mean", "Seconds, median", "Accepted unchanged")
    section, groups = Section("Effort per image", [], columns), defaultdict(list)
    for each in (each for row in rows for each in (row, *row.colleagues)):
        if each.counted and each.seconds:
            groups[each.reader, "" if each.independent else models.get(each.model, "")].append(each)
    for (reader, model), own in sorted(groups.items()):
        same = sum(each.unchanged for each in own)
        section.rows.append(
            [
                f"{reader}, from {model}" if model else f"{reader}, by hand",
                str(len(own)),
                f"{np.mean([each.gestures for each in own]):.1f}",
                f"{np.median([each.seconds for each in own]):.0f}",
                f"{same} ({same / len(own):.0%})" if model else NOTHING,
            ]
        )
    return section


def rules_section(study: Study, *, conceal_repeats: bool = False) -> Section:
    """Each division of the work and change of the rules, and any reader who judged others."""
    events: list[tuple[Record, str]] = [
        (record, f"{reader} {_division_in_words(record, conceal_repeats)}")
        for reader, record in study.history(Assignment)
    ]
    for change in rule_changes(study):
        what = f"changed the rules of {change.owner}" if change.owner else "set the rules"
        events.append((change.rules, f"{change.reader} {what}. {rules_in_words(change.rules)}"))
    section = Section("Design and rules")
    for record, words in sorted(events, key=lambda event: event[0].order):
        section.notes.append(f"{datetime.fromtimestamp(record.at):%Y-%m-%d %H:%M}: {words}")
    for reader in worklists_of(study).lists:
        if judged := sum(work.has_judged for work in list(study.works(reader).values())):
            section.notes.append(
                f"{reader} is a reader, and also judged the outlines of others, on "
                f"{counted(judged, 'image')}."
            )
    return section


def _division_in_words(record: Assignment, conceal_repeats: bool) -> str:
    if not (readers := [reader for reader, _ in record.lists if reader not in record.left]):
        return "took the assignment back."
    images = {original(name) for _, names in record.lists for name in names}
    words = (
        f"divided {counted(len(images), 'image')} among {listed(readers)}, each with a list in a "
        f"random order. All of them were to read {len(record.shared):,}."
    )
    if record.repeats and not conceal_repeats:
        words += f" Of each list, {record.repeats:.0%} came again, unannounced."
    return words + "".join(f" {reader} had left." for reader in record.left)
