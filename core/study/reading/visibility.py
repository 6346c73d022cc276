"""What a reader may see of a study, and what they have been shown of it."""

from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.editing.style import Style
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.naming import reader_key
from dermotrace.core.storage.records import Judgement, Revision, Shown, State, Verdict
from dermotrace.core.study.final import final_of
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.labels import Markings
from dermotrace.core.study.reading.loaded_image import LoadedImage
from dermotrace.core.study.reading.rules import rules_owner
from dermotrace.core.study.reading.styles import ReaderStyles
from dermotrace.core.study.reference import Reference
from dermotrace.core.study.repeats import is_repeat, original, repeat_of
from dermotrace.core.study.selection import Chosen, select
from dermotrace.core.study.study import Study
from dermotrace.core.study.take import Take
from dermotrace.core.study.worklists import worklists_of


class Visibility:
    """The half of `ReadingSession` that answers questions. The rule of blind reading is `hides`."""

    def __init__(
        self,
        study: Study,
        reference: Reference | None = None,
        *,
        blind: bool = False,
        model: str = "",
    ) -> None:
        self.study, self.reference, self.model = study, reference, model
        self.reads_blind = blind
        self.reviewing = ""
        self.styles = ReaderStyles()
        self._shown: dict[str, Shown] = {}
        self._shown_unsaved: list[tuple[Identity, Shown]] = []

    @property
    def blind(self) -> bool:
        """Whether the reader reads blind, by choice or by the rules. A second reading never is."""
        by_rule = self.study.rules.blind and self.is_bound
        return (self.reads_blind or by_rule) and not self.reviewing

    @property
    def is_bound(self) -> bool:
        """Whether the rules of blinding hold for this reader now."""
        return not (self.study.rules.closed or self.coordinates)

    @property
    def coordinates(self) -> bool:
        """Whether the reader runs the study without reading in it.

        That is whoever owns the rules, or else divided the work, if they have no list themselves.
        """
        study, lists = self.study, worklists_of(self.study)
        if not lists or lists.of(study.reader) is not None:
            return False
        return self._is_reader(rules_owner(study) or lists.by)

    @property
    def worklist(self) -> list[str] | None:
        """The images and repeats that this reader was assigned, if any."""
        return worklists_of(self.study).of(self.study.reader) or None

    @property
    def names(self) -> list[str]:
        """What the reader is to go through: their worklist and what else they began, or all."""
        if not (worklist := self.worklist):
            return self.study.names
        begun = (name for name, work in dict(self.study.works()).items() if work.latest)
        return list(dict.fromkeys([*worklist, *begun]))

    @property
    def conceals_repeats(self) -> bool:
        """Whether the reader's list must show no names or thumbnails, as they would tell."""
        is_reading = self.worklist and not (self.reviewing or self.study.rules.closed)
        return bool(is_reading and worklists_of(self.study).repeats)

    def title(self, name: str) -> str:
        """What to call an image. In a list with repeats it is a number, as a name would tell."""
        place = worklists_of(self.study).place_of(self.study.reader, name)
        if place and self.conceals_repeats:
            return f"Case {place}"
        return original(name) + " (repeat)" * is_repeat(name)

    @property
    def follows_style(self) -> bool:
        """Whether proposals learn from the reader. They never do in a study with a fixed model."""
        return self.styles.enabled and not self.study.rules.model

    @property
    def style(self) -> Style:
        """The style that proposals are drawn in: the reader's, or one that changes nothing."""
        return self.styles.of(self.model) if self.follows_style else Style()

    def hides(self, name: str) -> bool:
        """Whether the image's reference, colleagues' outlines, scores and fields are hidden."""
        return self._hides(name, by_rule=self.study.rules.blind)

    def hides_proposal(self, name: str) -> bool:
        return self._hides(name, by_rule=not self.study.rules.shows_proposals)

    def proposal(self, image: LoadedImage) -> Proposal | None:
        """The model's proposal, in the reader's style, if it is ready and may be seen."""
        return None if self.hides_proposal(image.name) else self._current_proposal(image)

    def proposed(self, image: LoadedImage) -> Outline | None:
        """The proposal that the reader worked from, or would, if it may be seen."""
        if self.hides_proposal(image.name):
            return None
        if image.stored and image.standing.state != State.NEW:
            return image.stored
        return proposal.outline if (proposal := self.proposal(image)) else None

    def judging(self, image: LoadedImage) -> Revision | None:
        """The colleague's revision in a second reading, unless the reader has corrected it."""
        if image.theirs and image.standing.based_on != image.theirs[0].uid:
            return image.theirs[0]
        return None

    def draft(self, image: LoadedImage) -> Draft | None:
        """The outline to show and to edit, which may be empty. None for an unreadable image."""
        if image.error or not image.identity:
            return None
        if image.theirs and self.judging(image):
            return image.theirs[1]
        empty = Outline.empty(image.identity.header.size)
        return image.standing.draft or Draft(self.proposed(image) or empty)

    def markings(self, image: LoadedImage) -> Markings:
        """The labels that go with `draft`."""
        return image.their_labels if self.judging(image) else image.standing.labels

    def colleagues_on(self, name: str) -> dict[str, Work]:
        """By reader, the work of each colleague who has accepted an outline that may be seen."""
        readers = [] if self.hides(name) else self.study.colleagues
        works = {reader: self.study.work(original(name), reader) for reader in readers}
        return {reader: work for reader, work in works.items() if work and work.accepted}

    def verdicts_on(self, name: str) -> dict[str, Verdict]:
        """By second reader, the verdicts on this reader's present outline.

        While the image is hidden, that is only a sending back, which is addressed to the reader.
        """
        work = self.study.work(name)
        verdicts = self.study.verdicts(name, work.latest) if work else {}
        if verdicts and self.hides(name):
            return {who: v for who, v in verdicts.items() if v.judgement == Judgement.SENT_BACK}
        return verdicts

    def own_verdict(self, name: str) -> Verdict | None:
        """This reader's verdict on the outline of the colleague under review."""
        theirs = self.study.work(name, self.reviewing) if self.reviewing else None
        verdicts = self.study.verdicts(name, theirs.accepted) if theirs else {}
        return next((verdict for who, verdict in verdicts.items() if self._is_reader(who)), None)

    def is_to_do(self, name: str) -> bool:
        """Whether the image still awaits the reader's decision or, in a second reading, verdict."""
        verdict = self.own_verdict(name)
        if self.reviewing and not (verdict and verdict.judgement == Judgement.CORRECTED):
            return not (verdict or self.is_settled(name))
        return self.study.state(name) in (State.NEW, State.EDITED)

    def is_settled(self, name: str) -> bool:
        """Whether a consensus, or this reader, has decided it since the outline under review."""
        final, theirs = final_of(self.study, name), self.study.work(name, self.reviewing)
        if not (final and theirs and theirs.accepted):
            return False
        is_binding = len(final.sources) > 1 or self._is_reader(final.adjudicator)
        return is_binding and final.decision.order > theirs.accepted.order

    def select(
        self, take: Take = Take.ACCEPTED, reader: str | None = None, *, edited: bool = False
    ) -> list[Chosen]:
        """The outlines for an export, less those that blind reading `withholds`."""
        chosen = select(self.study, take, reader, edited=edited)
        return [item for item in chosen if not self.withholds(item, take)]

    def withholds(self, item: Chosen, take: Take) -> bool:
        """Whether taking it would show a colleague's outline or verdict on a hidden image."""
        own = self.study.work(item.name)
        is_own = all(work is own for work, _ in item.sources)
        return self.hides(item.name) and (take in (Take.APPROVED, Take.FINAL) or not is_own)

    def shown(self, identity: Identity) -> Shown:
        """All that the reader has been shown of a picture, in this sitting or any other."""
        name = original(identity.name)
        works = [work for each in (name, repeat_of(name)) if (work := self.study.work(each))]
        records = [self._shown.get(identity.digest, Shown())]
        records += [record for work in works for record in work.all(Shown)]
        revisions = [revision for work in works for revision in work.all(Revision)]
        return Shown(
            proposal=any(r.proposal for r in records) or any(r.saw_proposal for r in revisions),
            reference=any(r.reference for r in records) or any(r.saw_reference for r in revisions),
        )

    def mark_shown(
        self, identity: Identity, *, proposal: bool = False, reference: bool = False
    ) -> bool:
        """Note that the reader has seen a proposal, or a reference or a colleague's outline.

        Nothing that they draw on the picture afterwards counts as blind or independent. Returns
        whether this was news, which the next `save` stores.
        """
        known = self.shown(identity)
        if (known.proposal or not proposal) and (known.reference or not reference):
            return False
        record = Shown(proposal=known.proposal or proposal, reference=known.reference or reference)
        self._shown[identity.digest] = record
        self._shown_unsaved.append((identity, record))
        return True

    def _is_reader(self, name: str) -> bool:
        return reader_key(name) == reader_key(self.study.reader)

    def _hides(self, name: str, *, by_rule: bool) -> bool:
        """An image stays hidden until the reader accepts or judges it, or the study is closed."""
        by_rule = by_rule and self.is_bound
        if self.reviewing or not (by_rule or self.reads_blind):
            return False
        if not (work := self.study.work(name)):
            return True
        lasts = by_rule and self.study.rules.until_closed
        return not (work.has_judged or (work.ever_accepted and not lasts))

    def _is_blind_to(self, identity: Identity) -> bool:
        """Whether nothing that is hidden has ever been shown, and nothing was sent back."""
        name, shown = identity.name, self.shown(identity)
        if (
            not self.hides(name)
            or shown.reference
            or (shown.proposal and self.hides_proposal(name))
        ):
            return False
        return not self._was_sent_back(original(name))

    def _was_sent_back(self, name: str) -> bool:
        own = {r.uid for r in work.all(Revision)} if (work := self.study.work(name)) else set()
        return any(
            verdict.revision in own and verdict.judgement == Judgement.SENT_BACK
            for _, verdict in self.study.history(Verdict, name)
        )

    def _current_proposal(self, image: LoadedImage) -> Proposal | None:
        """The proposal of the model in use, hidden or not, in the latest style if the image is new.

        The style learns only as the open image is accepted, so nothing changes in sight.
        """
        if not (image.proposal and image.proposal.model == self.model):
            return None
        if image.standing.state == State.NEW:
            image.proposal = self.style.apply(image.proposal)
        return image.proposal
