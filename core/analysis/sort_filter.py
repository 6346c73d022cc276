"""Searching, filtering and sorting a study's images."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from dermotrace.core.analysis.cached_scores import CachedScores
from dermotrace.core.analysis.image_stats import ImageStats, Scorer
from dermotrace.core.editing.proposal import NEEDS_A_LOOK
from dermotrace.core.errors import UserError
from dermotrace.core.images.file_names import canonical
from dermotrace.core.progress import Progress
from dermotrace.core.storage.records import Judgement, Proposed, State
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.fields import Fields
from dermotrace.core.study.fields.values import value_key
from dermotrace.core.study.reading import ReadingSession
from dermotrace.core.study.reference import Keyed
from dermotrace.core.study.repeats import original

ALL, UNSURE, POOR, SENT_BACK = "All images", "Needs a look", "Dice under 0.8", "Sent back"
BY_STATE = {"To do": (State.NEW, State.EDITED)} | {state.title(): (state,) for state in State}
FILTERS = (ALL, *BY_STATE, UNSURE, POOR, SENT_BACK)
NAME, STATE = "Name", "State"


def _dice(row: ImageStats) -> float | None:
    return row.scores.dice if row.scores else None


def _assd(row: ImageStats) -> tuple[str, float] | None:
    """Millimetres sort apart from pixels. An undefined distance is the worst there is."""
    if not (scores := row.scores):
        return None
    return scores.unit, -(float("inf") if scores.assd is None else scores.assd)


def _size(row: ImageStats) -> tuple[str, float] | None:
    size = row.outline_size or row.proposal_size
    return (size.unit, -size.area) if size else None


BY_FIGURE: dict[str, Callable[[ImageStats], object]] = {
    "Least confident first": lambda row: row.confidence,
    "Lowest Dice first": _dice,
    "Highest ASSD first": _assd,
    "Largest first": _size,
}
ORDERS = (NAME, STATE, *BY_FIGURE)
BY_FIELD = "By "
"""An order is also this, followed by the name of a field."""


@dataclass(frozen=True)
class Arrangement:
    """With a `field`, only the images in which it has the `value` are listed."""

    search: str = ""
    filter: str = ALL
    sort: str = NAME
    field: str = ""
    value: str = ""

    @property
    def needs_stats(self) -> bool:
        return self.sort in BY_FIGURE or self.filter in (UNSURE, POOR)

    def within(self, fields: Fields) -> "Arrangement":
        """Less any filter or order that goes by a field which is not among these."""
        is_gone = self.sort.startswith(BY_FIELD) and self.sort not in field_orders(fields)
        kept = self if self.field in fields.columns else replace(self, field="", value="")
        return replace(kept, sort=NAME) if is_gone else kept

    def without_stats(self) -> "Arrangement":
        """Less any filter or order that goes by scores, for when blind reading begins."""
        return replace(
            self,
            filter=ALL if self.filter in (UNSURE, POOR) else self.filter,
            sort=NAME if self.sort in BY_FIGURE else self.sort,
        )


def field_orders(fields: Fields) -> list[str]:
    return [BY_FIELD + column for column in fields.columns]


def arrange(
    session: ReadingSession,
    wish: Arrangement,
    stats: Mapping[str, ImageStats],
    fields: Fields | None = None,
) -> list[str]:
    """The names to list, in order. The search looks in names, notes and the visible `fields`.

    Images that lack the sorting figure come last, as do those whose figures are hidden.
    """
    study = session.study
    by_figures = stats and not session.conceals_repeats  # a repeat would sort beside its image
    listed = (name for name in session.names if original(name) in stats) if by_figures else ()
    stats = {name: stats[original(name)] for name in listed if not session.hides(name)}
    names, works, fields = session.names, dict(study.works()), fields or Fields()
    if wish.field:
        groups = fields.groups(wish.field, (name for name in names if not session.hides(name)))
        names = next(
            (own for v, own in groups.items() if value_key(v) == value_key(wish.value)), []
        )
    if words := canonical(wish.search).casefold().strip():
        noted = {name for name, work in works.items() if words in work.note.casefold()}
        noted |= fields.containing(words)
        names = [
            name
            for name in names
            if words in canonical(session.title(name)).casefold() or name in noted
        ]
    if wish.filter in BY_STATE:
        names = [name for name in names if study.state(name) in BY_STATE[wish.filter]]
    elif wish.filter == SENT_BACK:
        names = [name for name in names if name in works and sent_back(session, name)]
    elif wish.filter == POOR:
        names = [n for n in names if n in stats and (d := _dice(stats[n])) is not None and d < 0.8]
    elif wish.filter != ALL:
        names = [n for n in names if n in stats and doubt(session, n, stats[n].confidence)]
    if wish.sort.startswith(BY_FIELD):
        groups = fields.groups(wish.sort.removeprefix(BY_FIELD), names)
        return [name for group in groups.values() for name in group]
    if wish.sort == STATE:
        order = {state: place for place, state in enumerate(State)}
        return sorted(names, key=lambda name: order[study.state(name)])
    if wish.sort in BY_FIGURE:
        keys = {
            n: key
            for n in names
            if n in stats and (key := BY_FIGURE[wish.sort](stats[n])) is not None
        }
        return sorted(keys, key=keys.__getitem__) + [name for name in names if name not in keys]  # type: ignore[arg-type]
    return list(names)


def doubt(session: ReadingSession, name: str, confidence: float | None) -> str:
    """Why an image's proposal needs a look, or "". A hidden proposal has no `confidence`."""
    if confidence is None:
        return ""
    if confidence < NEEDS_A_LOOK:
        return f"{math.floor(100 * confidence) / 100:.2f}"  # never rounded up to the limit
    # Its sizes are only lower bounds, however sure the model is of what it can see.
    return (
        "cut off" if proposal_cache.runs_off(session.study, original(name), session.model) else ""
    )


def including(names: Sequence[str], wanted: Sequence[str], order: Sequence[str]) -> list[str]:
    """`names` with those `wanted` that it lacks, each put before the first that follows it.

    `order` has all the study's names. Undo uses this to list an image that was filtered out.
    """
    listed, rank = list(names), {name: place for place, name in enumerate(order)}
    for name in sorted((set(wanted) - set(names)) & rank.keys()):
        later = (place for place, other in enumerate(listed) if rank.get(other, 0) > rank[name])
        listed.insert(next(later, len(listed)), name)
    return listed


def sent_back(session: ReadingSession, name: str) -> dict[str, str]:
    """The note of each second reader who sent back this reader's present outline."""
    verdicts = session.verdicts_on(name)
    return {who: v.note for who, v in verdicts.items() if v.judgement == Judgement.SENT_BACK}


def second_reading_order(
    scorer: Scorer, colleague: str, progress: Progress
) -> dict[str, float | None]:
    """A colleague's accepted images, with their lowest Dice with the reference or any other reader.

    Where there is neither, it is their Dice with the proposal that they started from. The lowest
    come first, and those with nothing to compare last.
    """
    study, agreement = scorer.study, dict[str, float | None]()
    works = {name: work for name, work in dict(study.works(colleague)).items() if work.accepted}
    for done, (name, work) in enumerate(works.items()):
        progress(done, len(works))
        agreement[name] = None
        with suppress(UserError):
            assert work.accepted
            theirs, proposed = Keyed.stored(work, work.accepted), work.last(Proposed)
            others = [
                Keyed.stored(w, w.reading)
                for w in study.works_on(name)
                if w.reading and w is not work
            ]
            if scorer.reference and scorer.reference.label != colleague:
                others += filter(None, [scorer.reference.of(name)])
            others = others or ([Keyed.stored(work, proposed)] if proposed else [])
            cached = CachedScores(study, study.scale(name)[0])
            agreement[name] = min((cached.scores(theirs, o).dice for o in others), default=None)
    study.index.flush()
    return dict(sorted(agreement.items(), key=lambda pair: (pair[1] is None, pair[1])))
