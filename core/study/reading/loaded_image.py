"""One image in memory, together with the reader's work on it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dermotrace.core.editing.draft import Draft
from dermotrace.core.editing.proposal import Proposal
from dermotrace.core.errors import UserError
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images.read import read_preview
from dermotrace.core.picture import Picture
from dermotrace.core.storage.records import Revision
from dermotrace.core.study import proposal_cache
from dermotrace.core.study.identity import Identity, Stamp, stamp_of
from dermotrace.core.study.labels import Markings, markings_of
from dermotrace.core.study.repeats import original
from dermotrace.core.study.revising import Standing, standing_of
from dermotrace.core.study.study import Study


@dataclass(eq=False)
class LoadedImage:
    """An image as it was when it was read. Ask a `ReadingSession` what of it may be shown.

    Attributes
    ----------
    error
        Why it cannot be shown, or "". With an `identity` it can still be excluded.
    standing
        The reader's state and draft, as of `revision`, their latest.
    stored
        The proposal that their work began from.
    proposal
        The proposal of the model in use, once there is one.
    theirs
        The colleague's accepted revision and its draft, in a second reading.
    their_labels
        What the colleague marked in that revision.
    """

    name: str
    picture: Picture | None = None
    identity: Identity | None = None
    error: str = ""
    standing: Standing = field(default_factory=Standing)
    revision: Revision | None = None
    stored: Outline | None = None
    proposal: Proposal | None = None
    theirs: tuple[Revision, Draft] | None = None
    their_labels: Markings = field(default_factory=dict)

    @property
    def stamp(self) -> Stamp | None:
        """The stamp of the file that it was read from."""
        return self.identity.stamp if self.identity else None


@dataclass(frozen=True)
class Decoded:
    """A file's preview, or the `error` in reading it, with the file's `stamp` from just before."""

    stamp: Stamp | None
    picture: Picture | None = None
    error: str = ""

    @classmethod
    def of(cls, path: Path) -> "Decoded":
        stamp = stamp_of(path)
        try:
            return cls(stamp, read_preview(path))
        except UserError as error:
            return cls(stamp, error=str(error))


def stamp_now(study: Study, image: LoadedImage) -> Stamp | None:
    """The stamp of the file that has the image's name now. None if it is out of reach."""
    return stamp_of(study.folder / original(image.name))


def load_image(
    study: Study,
    name: str,
    model: str = "",
    colleague: str = "",
    *,
    pixels: bool = True,
    decoded: Decoded | None = None,
) -> LoadedImage:
    """Read an image, the work on it, and any proposal by `model` that is in the cache.

    Without `pixels` it has no picture, which is enough to decide on it from a thumbnail.
    `decoded` is its file, if that has been read already.
    """
    decoded = decoded or (Decoded.of(study.folder / name) if pixels else Decoded(None))
    image = LoadedImage(name, decoded.picture, error=decoded.error)
    try:
        identity = (
            Identity.of(study.folder, name, image.picture, decoded.stamp)
            if pixels
            else study.identify(name)
        )
        study.recognise(identity)
        image.identity = identity
        if work := study.work(name):
            image.revision, image.standing = work.latest, standing_of(work)
            record = proposal_cache.stored(study, name)
            image.stored = work.draft(record).outline if record else None
        if colleague and (theirs := study.work(name, colleague)) and theirs.accepted:
            image.theirs = theirs.accepted, theirs.draft(theirs.accepted)
            image.their_labels = markings_of(theirs, image.theirs[0])
    except UserError as error:
        # Without the saved work, an edit would bury it, so the image cannot be worked on.
        return LoadedImage(name, error=image.error or str(error))
    with suppress(UserError):
        image.proposal = None if image.error else proposal_cache.cached(study, name, model)
    return image
