"""How a study was carried out: its counts, its readers' progress and effort, and its rules."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from dermotrace.core.analysis.image_stats import ImageStats
from dermotrace.core.analysis.sections import NOTHING, Section
from dermotrace.core.storage.records import State
from dermotrace.core.study.final import Source
from dermotrace.core.study.reading.rules import rule_changes, rules_in_words
from dermotrace.core.study.study import Study
from dermotrace.core.study.team.progress import TEAM_COLUMNS, Counts, team_progress
from dermotrace.core.study.worklists import worklists_of
from dermotrace.core.wording import counted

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
        **{words: counts.final[source] for source, words in SOURCES.items()},
        "Final, in all": counts.final.total(),
    }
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


def rules_section(study: Study) -> Section:
    """How the work was divided, and every change of the rules."""
    section = Section("Design and rules")
    if worklists := worklists_of(study):
        section.notes.append(
            f"{worklists.by} divided the images among {', '.join(worklists.readers)}, each with a "
            f"list in a random order. All of them were to read {len(worklists.shared):,}, and "
            f"{worklists.repeats:.0%} of each list came again, unannounced."
            + "".join(f" {reader} has left." for reader in worklists.left)
        )
    for change in rule_changes(study):
        what = f"changed the rules of {change.owner}" if change.owner else "set the rules"
        when = f"{datetime.fromtimestamp(change.rules.at):%Y-%m-%d %H:%M}"
        section.notes.append(f"{when}: {change.reader} {what}. {rules_in_words(change.rules)}")
    return section
