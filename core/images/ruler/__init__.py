"""The dermatoscope's ruler: strokes in the picture, rows of them, and the ticks that they are."""

from dermotrace.core.images.ruler.finding import Ruler, RulerKind, find_ruler

__all__ = ["Ruler", "RulerKind", "find_ruler"]
