"""What is drawn over the picture."""

import shapely
from PySide6.QtCore import QPointF, QRectF

from dermotrace.app.gui.canvas.label_lines import CROWDED_FROM
from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.sizes import paint_length, paint_margin
from dermotrace.app.gui.state.document import Document
from dermotrace.app.gui.state.label_facts import REFERENCE
from dermotrace.app.gui.state.live_scores import Facts
from dermotrace.app.gui.state.view_options import Look
from dermotrace.core.editing.draft import Draft
from dermotrace.core.geometry.millimetres import bar_length
from dermotrace.core.geometry.outline import Outline
from dermotrace.core.images import drawing
from dermotrace.core.storage.records import State
from dermotrace.core.study.labels import colour_of

UNSURE, DISAGREEMENT = "#8F7BFF", "#CC79A7"
OPENING = "Opening the folder…"


def paint_comparisons(pen: Pen, document: Document, facts: Facts, look: Look) -> None:
    """What stays put during a gesture, and so is drawn once, into the background."""
    if document.label:
        _paint_under_label(pen, document, facts, look)
        return
    if look.unsure and document.proposal:
        pen.fill(document.proposal.unsure.shape, UNSURE, 0.35)
    if look.disagreement and facts.reference and document.draft:
        pen.fill(facts.reference.shape ^ document.draft.outline.shape, DISAGREEMENT, 0.55)
    if look.proposal and document.proposed:
        pen.line(document.proposed.border, drawing.PROPOSAL, 1.0)
    for colleague in facts.colleagues if look.readers else ():
        pen.line(colleague.outline.border, colleague.colour)
    if look.reference and facts.reference:
        pen.line(facts.reference.border, drawing.REFERENCE, 1.4, dashed=True)
    if document.lesion:
        paint_margin(pen, document.lesion.outline, look.margin, document)
    for lesion in facts.lesions:
        for line in lesion.size.lines if look.diameters else ():
            paint_length(pen, *line, document)
    _paint_letters(pen, facts)


def _paint_letters(pen: Pen, facts: Facts) -> None:
    for lesion in facts.lesions if len(facts.lesions) > 1 else ():
        top = pen.view.to_canvas(lesion.top)
        pen.tag(QPointF(top.x() - 12, max(top.y() - 5, 30)), lesion.letter)


def other_labels(document: Document, facts: Facts, look: Look) -> list[tuple[Outline, str]]:
    """The inactive labels, and others' outlines of the active one if they are too many to dash."""
    markings, opinions = document.markings, _opinions(document, facts, look)
    lines = [
        (markings[label.key].draft.outline, colour_of(label))
        for label in document.labels
        if label.key in markings and label.key != document.label
    ]
    return lines if _can_dash(opinions) else lines + opinions


def _opinions(document: Document, facts: Facts, look: Look) -> list[tuple[Outline, str]]:
    """Colleagues' and the reference's outlines of the label that is being drawn."""
    active, lines = facts.labels.get(document.label), []
    if active and look.readers:
        lines += [(other.outline, other.colour) for other in facts.colleagues_on(document.label)]
    if active and look.reference and REFERENCE in active.others:
        lines.append((active.others[REFERENCE], drawing.REFERENCE))
    return lines


def _can_dash(lines: list[tuple[Outline, str]]) -> bool:
    """Dashes tell a reader's colour from a label's, but are too slow for many patches."""
    return sum(int(shapely.get_num_coordinates(own.shape)) for own, _ in lines) <= CROWDED_FROM


def _paint_under_label(pen: Pen, document: Document, facts: Facts, look: Look) -> None:
    active, draft = facts.labels.get(document.label), document.draft
    if look.disagreement and active and draft and REFERENCE in active.others:
        pen.fill(active.others[REFERENCE].shape ^ draft.outline.shape, DISAGREEMENT, 0.55)
    if lesion := document.lesion:
        pen.line(lesion.outline.border, document.colour_on(document.image), 1.0)
    opinions = _opinions(document, facts, look)
    for outline, colour in opinions if _can_dash(opinions) else ():
        pen.line(outline.border, colour, 1.4, dashed=True)
    _paint_letters(pen, facts)


def paint_draft(pen: Pen, draft: Draft, look: Look, document: Document) -> None:
    """The draft's fill, line and border points. A label's line is left to `LabelLines`."""
    label = document.active_label
    colour = colour_of(label) if label else document.colour_on(document.image)
    if look.fill:
        pen.fill(draft.outline.shape, colour, look.fill / 160)
    if not label:
        pen.line(draft.outline.border, colour)
    for point in draft.points:
        pen.dot(point.at, "white")


def paint_labels(pen: Pen, area: QRectF, document: Document, look: Look) -> None:
    """The scale bar, and a word on why there may be no outline."""
    if words := _status(document, look):
        pen.tag(QPointF(14, area.top() + 40), words)
    spacing, source = document.scale
    if spacing:
        length = bar_length(140 * spacing[0] / pen.view.scale)
        x, y = pen.view.to_image(QPointF(16, area.bottom() - 16))
        pen.path([(x, y), (x + length / spacing[0], y)], "white", 3)
        pen.tag(
            QPointF(14, area.bottom() - 24),
            f"{length:g} mm" + (", assumed" if source == "assumed" else ""),
        )


def _status(document: Document, look: Look) -> str:
    image, draft = document.image, document.draft
    if not image or not draft:
        return OPENING if document.glimpse else ""
    if look.hidden:
        return "Outlines are hidden. Press H to show them."
    if label := document.active_label:
        whose = f", by {document.reviewing}" if document.judging else ""
        state = ": absent" if label.key in document.markings else ": not looked for"
        return label.name + whose + state * draft.outline.is_empty
    if document.judging:
        return f"The outline of {document.reviewing}"
    if image.standing.state == State.EXCLUDED:
        return "Excluded"
    if not draft.outline.is_empty:
        return ""
    if image.standing.state == State.ACCEPTED:
        return "No lesion"
    if document.hides_proposal(image.name):
        return "Blind reading: draw round the lesion."
    if document.awaits_proposal:
        return "Outlining…"
    if document.proposed and not image.standing.draft:
        return "The model found no lesion. Click on it, or draw round it."
    return "There is no outline. Click on the lesion, or draw round it."
