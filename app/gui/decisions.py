"""What Enter does, and a second reader's other decisions."""

from dermotrace.app.gui.queue import Queue
from dermotrace.core.draft import Draft
from dermotrace.core.outline import Outline
from dermotrace.core.records import State, Verdict


def accept_and_go_on(queue: Queue) -> None:
    """In a second reading this approves the colleague's outline, or accepts its correction."""
    document = queue.document
    if judged := document.judging:
        if document.draft and document.shown is document.draft.outline:
            document.add(Verdict(revision=judged.uid, approved=True))
            queue.go_on()
    elif document.accept():
        _note_correction(queue)
        queue.go_on()


def accept_no_lesion(queue: Queue) -> None:
    if draft := queue.document.draft:
        queue.document.apply("No lesion", Draft(Outline.empty(draft.outline.size)), State.ACCEPTED)
        _note_correction(queue)
        queue.go_on()


def send_back(queue: Queue, note: str) -> None:
    if (sheet := queue.document.sheet) and sheet.theirs:
        queue.document.add(Verdict(revision=sheet.theirs[0].uid, approved=False, note=note))
        queue.go_on()


def _note_correction(queue: Queue) -> None:
    if (sheet := queue.document.sheet) and sheet.theirs:
        queue.document.add(
            Verdict(revision=sheet.theirs[0].uid, approved=False, note="I have corrected it.")
        )
