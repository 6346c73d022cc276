"""Lengths, and the margin, drawn on the picture."""

from functools import lru_cache

import shapely
from PySide6.QtCore import QPointF

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.state.document import Document
from dermotrace.core.geometry.millimetres import length_of, margin_round
from dermotrace.core.geometry.outline import Outline, Point
from dermotrace.core.images import drawing

_margin_round = lru_cache(1)(margin_round)


def paint_length(pen: Pen, start: Point, end: Point, document: Document) -> None:
    """A line, with its length beside its right-hand end."""
    pen.path([start, end], "white", 1.2)
    for point in (start, end):
        pen.dot(point, "white", 2.5)
    spacing = document.spacing
    length = length_of(start, end, spacing)
    words = f"{length:.2f} mm" if spacing else f"{length:,.0f} px"
    pen.tag(pen.view.to_canvas(max(start, end)) + QPointF(8, 12), words)


def paint_margin(pen: Pen, lesion: Outline, millimetres: float, document: Document) -> None:
    if not (millimetres and (spacing := document.spacing)) or lesion.is_empty:
        return
    margin = shapely.clip_by_rect(_margin_round(lesion, spacing, millimetres), 0, 0, *lesion.size)
    words = f"Margin {millimetres:g} mm"
    if margin.is_empty:
        pen.tag(pen.view.to_canvas((0, 0)) + QPointF(8, 32), f"{words}: outside the picture")
        return
    pen.line(margin, drawing.MARGIN, 1.2, dashed=True)
    points = shapely.get_coordinates(margin)
    x, y = points[points[:, 1].argmin()].tolist()
    top = pen.view.to_canvas((x, y))
    pen.tag(QPointF(top.x(), max(top.y() - 4, 28)), words)
