"""A study's one final outline for each image, as second readers have decided it."""

from dataclasses import dataclass
from enum import StrEnum

from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Judgement, Revision, Settlement, State, Verdict
from dermotrace.core.study.study import Study
from dermotrace.core.wording import listed


class Source(StrEnum):
    CORRECTED = "corrected"
    APPROVED = "approved"
    CONSENSUS = "consensus"


@dataclass(frozen=True)
class Final:
    """An image's final outline, and the decision that made it so.

    `sources` hold the adjudicator's own outline, the one they approved, or each reader's.
    """

    source: Source
    adjudicator: str
    sources: tuple[tuple[Work, Revision], ...]
    decision: Verdict | Settlement

    def __str__(self) -> str:
        readers = listed(work.journal.reader for work, _ in self.sources)
        return {
            Source.CORRECTED: f"corrected by {self.adjudicator}",
            Source.APPROVED: f"{readers}'s, approved by {self.adjudicator}",
            Source.CONSENSUS: f"the consensus of {readers}, settled by {self.adjudicator}",
        }[self.source]


def final_of(study: Study, name: str) -> Final | None:
    """What the latest approval, correction or settlement that still stands made final.

    A reader's later edit does not change it, but sending back an outline of theirs does, be it
    that one or a later one. An adjudicator's own outline is final only while it is accepted.
    """
    works = study.works_on(name)
    if not any(work.has_judged for work in works):
        return None
    decisions = [(decision, work) for work in works for decision in _standing(work)]
    authors = {revision.uid: work for work in works for revision in work.all(Revision)}
    sent_back = set[Work | None]()
    for decision, work in sorted(decisions, key=lambda pair: pair[0].order, reverse=True):
        adjudicator = work.journal.reader
        if isinstance(decision, Settlement):
            source, uids = Source.CONSENSUS, set(decision.revisions)
        elif decision.judgement == Judgement.APPROVED:
            source, uids = Source.APPROVED, {decision.revision}
        elif decision.judgement == Judgement.CORRECTED:
            own = None if work in sent_back else work.accepted
            return Final(Source.CORRECTED, adjudicator, ((work, own),), decision) if own else None
        else:
            sent_back.add(authors.get(decision.revision))
            continue
        found = [(w, r) for w in works for r in w.all(Revision) if r.uid in uids]
        if len(found) == len(uids) and sent_back.isdisjoint(w for w, _ in found):
            found.sort(key=lambda pair: pair[0].journal.reader)
            final = Final(source, adjudicator, tuple(found), decision)
            return None if work.state == State.EXCLUDED else final
    return None


def finals_of(study: Study) -> dict[str, Final]:
    """The final outline of each image that has one."""
    return {name: final for name in judged_images(study) if (final := final_of(study, name))}


def judged_images(study: Study) -> list[str]:
    """The images on which any second reader has given a verdict or settled a consensus."""
    works = (dict(study.works(reader)) for reader in study.readers)
    return list(dict.fromkeys(n for own in works for n, work in own.items() if work.has_judged))


def _standing(work: Work) -> list[Verdict | Settlement]:
    """One second reader's last word on each revision, and their settlement."""
    last = {verdict.revision: verdict for verdict in work.all(Verdict)}
    settlements = [record for record in work.all(Settlement)[-1:] if record.revisions]
    return [*(verdict for verdict in last.values() if not verdict.withdrawn), *settlements]
