"""Sharing a study's images among its readers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random

from dermotrace.core.errors import UserError
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import State
from dermotrace.core.study.reading import Entry, Step
from dermotrace.core.study.reading.rules import OthersRules, rules_owner
from dermotrace.core.study.repeats import is_repeat, original, repeat_of
from dermotrace.core.study.study import Study
from dermotrace.core.study.team.patients import patients_of
from dermotrace.core.study.worklists import Worklists, divider_of, worklists_of

OVERLAP = 0.2
"""The share that all readers read, unless another is chosen."""
REPEAT_GAP = 1 / 3
"""The least share of a reader's list that lies between an image and its repeat."""
Unit = tuple[str, ...]
"""One patient's images."""


def plan_worklists(
    study: Study,
    readers: Iterable[str],
    overlap: float | None = None,
    repeats: float | None = None,
    seed: int | None = None,
) -> Worklists:
    """Worklists for these readers, going on from any that the study has. Nothing is written.

    A patient's images go to one reader, or to all. What is on a list stays there and in its order,
    except that a new reader takes over patients whom nobody has begun. A reader who is no longer
    named keeps what they did, and the rest of their list is shared out.

    Parameters
    ----------
    study
        Its fields or subfolders say which images are of one patient.
    readers
        Everyone who is to read from now on.
    overlap
        The share of the images that all of them read. By default, as it was.
    repeats
        The share of each list that comes again later in it. By default, as it was.
    seed
        Makes the draw repeatable.
    """
    earlier, random = worklists_of(study), Random(seed)
    if overlap is None:
        overlap = earlier.overlap if earlier else OVERLAP
    repeats = earlier.repeats if repeats is None else repeats
    if not (0 <= overlap <= 1 and 0 <= repeats <= 1):
        raise UserError("A share is a number from 0 to 1, such as 0.2 for a fifth.")
    team = _spelled(readers, [*study.readers, *earlier.lists])
    left = {
        reader: [name for name in names if _is_done(study, name, reader)]
        for reader, names in earlier.lists.items()
        if reader not in team
    }
    left = {reader: names for reader, names in left.items() if names}
    division = _Division(
        study, team, earlier, {n for names in left.values() for n in names}, random
    )
    division.choose_shared(overlap, may_drop=overlap < earlier.overlap)
    division.deal()
    if earlier and set(team) - set(earlier.readers):
        division.even_out()
    lists = {}
    for reader in team:
        names = _in_order(earlier.of(reader) or [], division.held[reader], random)
        begun = {name for name in names if _is_begun(study, name, reader)}
        lists[reader] = _with_repeats(names, repeats, begun, random)
    shared = frozenset(name for unit in division.shared for name in unit)
    return Worklists(lists | left, tuple(left), shared, overlap, repeats, study.reader)


def assignment_step(study: Study, worklists: Worklists, *, overriding: bool = False) -> Step:
    """The step that puts the worklists into use, for `ReadingSession.perform`.

    Raises
    ------
    OthersRules
        Others made the lists and the rules, and this is not `overriding`.
    """
    owners = [owner for owner in (divider_of(study), rules_owner(study)) if owner]
    if owners and reader_key(study.reader) not in map(reader_key, owners) and not overriding:
        raise OthersRules(
            f"This study is run by {owners[0]}. Assigning changes every reader's list, and the "
            "report will list it under your name."
        )
    return Step("Assign", [Entry(None, worklists.record(), worklists_of(study).record())])


class _Division:
    """Who holds which images, while that is being worked out."""

    def __init__(
        self, study: Study, team: list[str], earlier: Worklists, done: set[str], random: Random
    ) -> None:
        by_patient = defaultdict(list)
        for name, patient in patients_of(study).items():
            by_patient[patient].append(name)
        self.units: list[Unit] = [tuple(names) for names in by_patient.values()]
        random.shuffle(self.units)
        begun = {r: {n for n in study.names if _is_begun(study, n, r)} for r in team}
        self.held = {r: begun[r] | set(map(original, earlier.of(r) or ())) for r in team}
        self.shared = {u for u in self.units if earlier.shared.intersection(u)}
        self.shared |= {u for u in self.units if team[1:] and _all_hold(begun, u)}
        self._done, self._begun = done, done.union(*begun.values())

    def choose_shared(self, overlap: float, *, may_drop: bool) -> None:
        """Come as near to the share as whole patients allow, taking new ones first."""
        lacking = overlap * sum(map(len, self.units)) - sum(map(len, self.shared))
        for unit in self.units if may_drop else ():
            if unit in self.shared and self._is_free(unit) and len(unit) < -2 * lacking:
                self.shared.remove(unit)
                lacking += len(unit)
                for names in self.held.values():
                    names.difference_update(unit)
        for unit in sorted(self.units, key=lambda u: (not self._is_free(u), bool(self._holder(u)))):
            if unit not in self.shared and len(unit) < 2 * lacking:
                self.shared.add(unit)
                lacking -= len(unit)
        if overlap and not self.shared:
            self.shared.add(min(self.units, key=len))

    def deal(self) -> None:
        """Give each image that has no reader to its patient's, or to whoever has least."""
        for names in self.held.values():
            names.update(*self.shared)
        taken = self._done.union(*self.held.values())
        for unit in sorted(self.units, key=lambda unit: (not self._holder(unit), -len(unit))):
            self.held[self._holder(unit) or self._least()].update(set(unit) - taken)

    def even_out(self) -> None:
        """Move patients whom nobody has begun from longer lists to the shortest."""
        for unit in sorted(self.units, key=len, reverse=True):
            if unit not in self.shared and self._is_free(unit):
                giver, taker = self.held[self._holder(unit)], self.held[self._least()]
                if len(giver) - len(taker) > len(unit):
                    giver.difference_update(unit)
                    taker.update(unit)

    def _is_free(self, unit: Unit) -> bool:
        return self._begun.isdisjoint(unit)

    def _holder(self, unit: Unit) -> str:
        counts = {reader: len(names.intersection(unit)) for reader, names in self.held.items()}
        return max(counts, key=counts.__getitem__) if any(counts.values()) else ""

    def _least(self) -> str:
        return min(self.held, key=lambda reader: len(self.held[reader]))


def _all_hold(held: Mapping[str, set[str]], unit: Unit) -> bool:
    return all(names.issuperset(unit) for names in held.values())


def _spelled(readers: Iterable[str], known: Sequence[str]) -> list[str]:
    """Each reader once, spelled as the study already has them."""
    spellings = {reader_key(reader): reader for reader in known}
    given = filter(None, (" ".join(reader.split()) for reader in readers))
    if not (team := list(dict.fromkeys(spellings.setdefault(reader_key(r), r) for r in given))):
        raise UserError("Name at least one reader.")
    return team


def _is_begun(study: Study, name: str, reader: str) -> bool:
    work = study.work(name, reader)
    return bool(work and work.state != State.NEW and not work.only_corrects)


def _is_done(study: Study, name: str, reader: str) -> bool:
    work = study.work(name, reader)
    return bool(work and (work.reading or work.state == State.EXCLUDED))


def _in_order(earlier: Sequence[str], held: set[str], random: Random) -> list[str]:
    added = sorted(held.difference(earlier))
    random.shuffle(added)
    return [name for name in earlier if original(name) in held] + added


def _with_repeats(names: list[str], share: float, begun: set[str], random: Random) -> list[str]:
    """Early images come again, well after the first time and after all that has been begun."""
    repeated = [name for name in names if is_repeat(name)]
    count = len(names) - len(repeated)
    lacking = max(round(share * count), bool(share and count)) - len(repeated)
    places = {name: float(place) for place, name in enumerate(names)}
    for name in [name for name in repeated if name not in begun][: max(-lacking, 0)]:
        del places[name]
    reached = max((places[name] for name in begun), default=0)
    single = [name for name in names if not is_repeat(name) and repeat_of(name) not in places]
    single.sort(key=lambda name: (places[name] > (1 - REPEAT_GAP) * len(names), random.random()))
    for name in single[: max(lacking, 0)]:
        earliest = max(places[name] + REPEAT_GAP * len(names), reached + 1)
        places[repeat_of(name)] = random.uniform(earliest, max(len(names), earliest + 1))
    return sorted(places, key=places.__getitem__)
