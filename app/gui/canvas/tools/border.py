"""The default tool, which needs no modes: it reads from the gesture what is meant."""

import math

import numpy as np
import shapely
from shapely import Geometry

from dermotrace.app.gui.canvas.painting import Pen
from dermotrace.app.gui.canvas.tools.cut import CUT_COLOUR, cut_out
from dermotrace.app.gui.canvas.tools.tool import Gesture, Tool
from dermotrace.app.gui.state.assistant import Assistant
from dermotrace.core.editing import border_points, edits, gestures
from dermotrace.core.editing.draft import ON_BORDER, Draft
from dermotrace.core.editing.drag import Pull
from dermotrace.core.editing.gestures import GRAB, WOBBLE, Meaning
from dermotrace.core.geometry.outline import Point
from dermotrace.core.geometry.rings import Grip
from dermotrace.core.storage.history import BY_COLOUR

STRAY = (
    "That line did not start and end at the outline, so nothing was changed. To outline "
    "something else, draw a loop round it, and zoom in if it is small."
)
FAR = (
    "That click was far from the outline, so nothing was changed. If the border really is there, "
    "click again."
)
REPEAT = 60
"""Screen pixels within which a click repeats another."""
NO_OUTLINE = "There is no outline to change yet. Click on the lesion, or draw a loop round it."


class Border(Tool):
    label = "Border"
    hint = (
        "Click where the border should be, drag it, or redraw a stretch. A loop adds; a "
        "right-button loop cuts. Shift snaps to the pigment."
    )
    size = 70.0
    right_drags = True

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant.document)
        self._assistant = assistant
        self._held_point: int | None = None
        self._pull: Pull | None = None
        self._doubted: tuple[Draft, Point] | None = None

    @property
    def replaces_outline(self) -> bool:
        return bool(self.gesture and self._pull)

    def press(self, gesture: Gesture) -> None:
        on_point = self._point_at(gesture.draft, gesture.points[0])
        self._held_point = None if gesture.cuts else on_point
        self._pull = None

    def move(self, gesture: Gesture) -> None:
        if not gesture.dragged or gesture.cuts:
            return
        draft, path, pixel = gesture.draft, gesture.points, self.in_image(1)
        if self._held_point is not None:
            self.preview = self._point_moved(gesture, self._held_point)
        elif gestures.meaning(draft.outline, path, pixel) == Meaning.DRAG:
            self._pull = self._pull or Pull(
                draft, gestures.grabbed(draft.outline, path, pixel), self.in_image(self.size)
            )
        else:
            self._pull = None

    def release(self, gesture: Gesture) -> None:
        if not gesture.dragged:
            self._click(gesture)
        elif gesture.cuts:
            cut_out(self.document, gesture)
        elif self._held_point is not None:
            self.document.apply("Move point", self._point_moved(gesture, self._held_point))
        else:
            self._follow_path(gesture)

    def right_click(self, draft: Draft, point: Point) -> None:
        if (index := self._point_at(draft, point)) is not None:
            self.document.apply(
                "Remove point", border_points.remove_point(draft, index, self.document.guide)
            )

    def paint(self, pen: Pen, draft: Draft) -> None:
        if (gesture := self.gesture) and self._pull:
            curve = self._pull.curve(gesture.points[-1])
            pen.line(self._pull.grip.border_with(curve), self.document.colour)
            for point in draft.points:
                pen.dot(point.at, "white")
        elif gesture and self._held_point is None:
            pen.path(gesture.points, CUT_COLOUR if gesture.cuts else "white")
        elif self.pointer and not gesture:
            if (index := self._point_at(draft, self.pointer)) is not None:
                pen.dot(draft.points[index].at, "white", 6.5)
            elif draft.outline.distance(self.pointer) <= self.in_image(GRAB):
                pen.line(self._stretch_at(draft, self.pointer), "white", 2.6)

    def _click(self, gesture: Gesture) -> None:
        document, draft, point = self.document, gesture.draft, gesture.points[0]
        if gesture.cuts:
            self.right_click(draft, point)
        elif draft.outline.is_empty:
            self._assistant.outline_at(point)
        elif gesture.snaps:
            self._assistant.snap(self._stretch_at(draft, point))
        elif added := border_points.add_spot(draft, point, document.guide):
            document.apply(BY_COLOUR, added)
        elif self._doubts(draft, point):
            document.notice.emit(FAR)
        elif self._held_point is None:
            document.apply("Border point", border_points.through(draft, [point], document.guide))

    def _doubts(self, draft: Draft, point: Point) -> bool:
        """Whether a click may be a slip, and does not repeat the one that was last doubted."""
        last, self._doubted = self._doubted, None
        repeated = last and last[0] == draft and math.dist(last[1], point) <= self.in_image(REPEAT)
        if not repeated and gestures.may_be_a_slip(draft.outline, point, self.in_image(1)):
            self._doubted = draft, point
        return self._doubted is not None

    def _follow_path(self, gesture: Gesture) -> None:
        document, draft, path = self.document, gesture.draft, gesture.points
        outline, pixel = draft.outline, self.in_image(1)
        meant = gestures.meaning(outline, path, pixel)
        if meant == Meaning.STRAY:
            document.notice.emit(NO_OUTLINE if outline.is_empty else STRAY)
        elif meant == Meaning.STROKE:
            stroke = [(x, y) for x, y in gestures.trimmed(outline, path, pixel).tolist()]
            document.apply("Stroke", edits.redraw(draft, stroke))
        elif meant == Meaning.DRAG:
            if self._pull and math.dist(path[0], path[-1]) > self.in_image(WOBBLE):  # not put back
                document.apply("Drag", self._pull.finish(path[-1]))
        elif narrowed := edits.narrow_to(draft, path):
            document.apply("Loop inside", narrowed)
            if not gesture.snaps:
                self._assistant.look_within(edits.area_of(path))
        else:
            document.apply("Loop", edits.add_loop(draft, path))
        if gesture.snaps and (now := document.draft) and now != draft:
            self._assistant.snap(now.outline.border - outline.border.buffer(10 * ON_BORDER, 1))

    def _point_moved(self, gesture: Gesture, index: int) -> Draft:
        return border_points.move_point(
            gesture.draft, index, gesture.points[-1], self.document.guide
        )

    def _point_at(self, draft: Draft, point: Point) -> int | None:
        distances = [math.dist(other.at, point) for other in draft.points]
        near = distances and min(distances) <= self.in_image(GRAB)
        return int(np.argmin(distances)) if near else None

    def _stretch_at(self, draft: Draft, point: Point) -> Geometry:
        """The stretch of the border that is within the tool's reach of a place on it."""
        grip = Grip(draft.outline, point)
        reach = min(self.in_image(self.size), 0.499 * grip.ring.length)
        return shapely.LineString(grip.ring.stretch(grip.place - reach, grip.place + reach))
