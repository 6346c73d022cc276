"""What Enter does, and a second reader's other decisions."""

from dermotrace.app.gui.state.image_queue import ImageQueue
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.storage.records import State, Verdict


def accept_and_go_on(queue: ImageQueue) -> None:
    """In a second reading this approves the colleague's outline, or accepts its correction."""
    document = queue.document
    if judged := document.judging:
        if document.draft and document.shown is document.draft.outline:
            document.add(Verdict(revision=judged.uid, approved=True))
            queue.go_on()
    elif document.accept():
        _note_correction(queue)
        queue.go_on()


def accept_no_lesion(queue: ImageQueue) -> None:
    if draft := queue.document.draft:
        queue.document.apply("No lesion", Draft(Outline.empty(draft.outline.size)), State.ACCEPTED)
        _note_correction(queue)
        queue.go_on()


def send_back(queue: ImageQueue, note: str) -> None:
    if (sheet := queue.document.sheet) and sheet.theirs:
        queue.document.add(Verdict(revision=sheet.theirs[0].uid, approved=False, note=note))
        queue.go_on()


def _note_correction(queue: ImageQueue) -> None:
    if (sheet := queue.document.sheet) and sheet.theirs:
        queue.document.add(
            Verdict(revision=sheet.theirs[0].uid, approved=False, note="I have corrected it.")
        )
