"""Recording one action of a reader's, the same way from the window and from a command."""

from dataclasses import dataclass, field, replace

from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.storage.history import Work
from dermotrace.core.storage.records import Proposed, Revision, State, Styled, renewed
from dermotrace.core.storage.store import blob_name
from dermotrace.core.study.identity import Identity
from dermotrace.core.study.labels import Markings, markings_of
from dermotrace.core.study.study import Study


@dataclass(frozen=True)
class Standing:
    """Where a reader stands on an image. With no `draft` of their own, the proposal is shown."""

    state: State = State.NEW
    draft: Draft | None = None
    based_on: str = ""
    labels: Markings = field(default_factory=dict)


def revise(
    study: Study,
    identity: Identity,
    revision: Revision,
    draft: Draft | None,
    proposal: Proposal | None = None,
    labels: Markings | None = None,
) -> Work:
    """Append a revision like this one, as of now. A first action also stores the proposal.

    Without `labels`, the image keeps those that it has.
    """
    if proposal:
        keep_proposal(study, identity, proposal)
    blobs = [draft.to_bytes()] if draft else []
    name = blob_name(blobs[0]) if blobs else ""
    if labels is None:
        marked = latest.labels if (latest := study.begin(identity).latest) else ()
    else:
        marked = tuple(sorted((key, marking.name) for key, marking in labels.items()))
        blobs += [marking.blob for marking in labels.values()]
    revision = replace(renewed(revision), draft=name, labels=marked)
    return study.record(identity, revision, blobs)


def keep_proposal(study: Study, identity: Identity, proposal: Proposal) -> None:
    """Store a proposal as the reader saw it and, if a style moved it, as the model drew it.

    Once a person has worked on an image, its stored proposal is never replaced.
    """
    work = study.work(identity.name)
    stored = work.last(Proposed) if work else None
    if stored and study.state(identity.name) != State.NEW:
        return
    blob = Draft(proposal.outline).to_bytes()
    if stored and (stored.model, stored.draft) == (proposal.model, blob_name(blob)):
        return
    record = Proposed(draft=blob_name(blob), model=proposal.model, confidence=proposal.confidence)
    study.record(identity, record, [blob])
    if moved := proposal.adjustment:
        plain = Draft(moved.plain.outline).to_bytes()
        styled = Styled(
            proposed=record.uid,
            draft=blob_name(plain),
            threshold=moved.threshold,
            margin=moved.margin,
        )
        study.record(identity, styled, [plain])


def standing_of(work: Work | None) -> Standing:
    if not work or not (latest := work.latest):
        return Standing()
    draft = work.draft(latest) if latest.draft else None
    return Standing(work.state, draft, latest.based_on, markings_of(work, latest))
