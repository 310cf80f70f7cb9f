"""Whether a face that is found where one was followed is still the same person."""

from pipelines.faces import appearance, descriptor
from pipelines.faces.face import Face
from pipelines.faces.identity import ALIKE_SURROUNDINGS, IN_PLACE
from pipelines.media.frame import Frame
from schemas.descriptors import directions
from schemas.geometry import Floats
from schemas.people import SAME_PERSON

# Correlations of a face with its thumbnail in the frame before.
_ALIKE, _WELL_ALIKE, _VERY_ALIKE = 0.55, 0.8, 0.93
_SUDDEN = 0.04, 4
"""A change of the thumbnail is sudden past this much, plus this many times its usual change."""
_STEADY = 0.06
"""Up to this usual change, a cut to another face would be sudden."""
_DRIFTED, _SOMEONE_ELSE = 0.15, 0.55
"""The change of surroundings at which a dissolve is suspected, and the face distance that confirms it."""
_SUSPICION_SECONDS, _RECHECKS = 3.0, 4
"""People who move about would otherwise be described again and again."""


class View:
    """A face in a frame. What is slow to compute waits until it is asked for."""

    def __init__(self, frame: Frame, face: Face) -> None:
        self.frame, self.face = frame, face
        self._surroundings: Floats | None = None
        self._direction: Floats | None = None

    @property
    def is_clear(self) -> bool:
        return self.face.side >= descriptor.RECOGNISABLE and descriptor.clarity(self.face) >= descriptor.CLEAR

    def surroundings(self) -> Floats:
        if self._surroundings is None:
            picture = appearance.surroundings(self.frame, self.face)
            self._surroundings = appearance.surroundings_thumbnail(picture)
        return self._surroundings

    def direction(self) -> Floats:
        if self._direction is None:
            self._direction = directions(descriptor.describe(descriptor.chip(self.frame, self.face)))
        return self._direction


class Follower:
    """What one face looked like when it was last seen and last confirmed, in either direction of time."""

    def __init__(self, frame: Frame, face: Face) -> None:
        self.confirmed = self._first = self._checked = View(frame, face)
        """`_first` is the first clear view, and `_checked` the last that was surely the same person."""
        self._anchor = self._thumbnail = appearance.face_thumbnail(frame, face)
        self._rechecks = 0
        self._usual_change = 0.02
        self.change = 0.0
        """Of the thumbnail, from the last frame to the one given to `holds_still`."""
        self._sudden = False

    @property
    def face(self) -> Face:
        return self.confirmed.face

    def holds_still(self, frame: Frame) -> bool:
        """Whether the box and the person are as they were, so that no network need be asked."""
        thumbnail = appearance.face_thumbnail(frame, self.face)
        self.change = 1 - float(thumbnail @ self._thumbnail)
        self._sudden = self.change > _SUDDEN[0] + _SUDDEN[1] * self._usual_change
        self._usual_change += 0.3 * (self.change - self._usual_change)
        still = not self._sudden and appearance.unchanged(thumbnail, self._anchor)
        if still:
            self._thumbnail = thumbnail
        return still

    def goes_on_as(self, frame: Frame, face: Face, cut: bool = False) -> bool:
        """If this is the same person, it is now the face that is followed."""
        view = View(frame, face)
        if not self._is_same(view, cut) or self._has_dissolved(view):
            return False
        self.confirmed = view
        self._anchor = self._thumbnail = appearance.face_thumbnail(frame, face)
        return True

    def _is_same(self, view: View, cut: bool) -> bool:
        before = self.confirmed
        match = 0.0 if cut else appearance.best_match(self._thumbnail, view.frame, view.face)
        steady = not self._sudden and self._usual_change < _STEADY
        if match > (_WELL_ALIKE if steady else _VERY_ALIKE):
            return True
        in_place = not cut and 1 - float(before.surroundings() @ view.surroundings()) < ALIKE_SURROUNDINGS
        if not (before.is_clear and view.is_clear):
            return match > _ALIKE and (in_place or not self._sudden)
        if match > _ALIKE and in_place and not self._sudden:
            return True
        return bool(1 - before.direction() @ view.direction() < (IN_PLACE if in_place else SAME_PERSON))

    def _has_dissolved(self, view: View) -> bool:
        """A slow fade to someone else passes every test between neighbouring frames."""
        if not self._first.is_clear:
            self._first = self._checked = view
        due = view.is_clear and abs(view.frame.time - self._checked.frame.time) >= _SUSPICION_SECONDS
        if not due or 1 - self._checked.surroundings() @ view.surroundings() < _DRIFTED:
            return False
        distance = 1 - self._first.direction() @ view.direction()
        if distance < SAME_PERSON or not (self._rechecks + 1) % _RECHECKS:  # Or a fade may be half done.
            self._checked, self._rechecks = view, 0
        else:
            self._rechecks += 1
        return bool(distance > _SOMEONE_ELSE)
