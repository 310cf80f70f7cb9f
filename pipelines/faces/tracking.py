"""Following faces through frames: search rarely, confirm when the picture changes, and else do nothing."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipelines import limits
from pipelines.faces import engines
from pipelines.faces.appearance import changed_beside, is_blank, is_grey, same_shot, scene_thumbnail
from pipelines.faces.continuity import Follower
from pipelines.faces.face import Detector, Face
from pipelines.faces.fragment import Fragment
from pipelines.media.frame import Frame
from schemas.geometry import Floats
from schemas.settings import Settings

# Intervals, in frames that the tracker is given and in seconds. Whichever is reached first counts.
_CONFIRM = (16, 0.7)
_SEARCH = (32, 1.5)
_SEARCH_FACELESS = (16, 0.6)
_GAP = (24, 0.5)
_EACH_FRAME = (1, 0.0)
LATEST = _SEARCH[0] + 1
"""No sighting comes more than this many frames after its own."""

_SURE = 0.9
"""The score that starts a fragment."""
_MAIN_SHARE, _MAIN_RIVALS = 0.4, 8
"""The main face is sought among this many, none below this share of the largest one's side."""
_USUAL_SMALLEST = 20
"""MTCNN's own smallest face, in pixels."""
_SPARED_SEARCHES = 4
_TURNED_SEARCHES = 4
"""Of so many searches that find nobody, one tries the picture turned."""
_RECOGNISABLE_CROP = 64


class Sighting(NamedTuple):
    fragment: Fragment
    frame: Frame
    face: Face
    detected: bool = True


Event = Sighting | Fragment
"""A fragment's sightings come in order, though maybe late. The fragment itself marks its end."""


@dataclass(slots=True, eq=False)
class _Followed:
    fragment: Fragment
    follower: Follower
    confirmed: tuple[int, float]
    """When, as a count of frames and a time."""
    missed: list[Frame] = field(default_factory=list)


class Tracker:
    """A search that finds a newcomer follows it back through the frames since the last search."""

    def __init__(self, detector: Detector, every_face: bool, every_frame: bool = False) -> None:
        self._detector = detector
        self._every_face, self._every_frame = every_face, every_frame
        self._followed: list[_Followed] = []
        self._recent: deque[tuple[Frame, list[Face]]] = deque(maxlen=LATEST)
        """The last frames of this shot, each with the faces that fragments hold in it."""
        self._scene: Floats | None = None
        self._searched: tuple[int, float] | None = None
        self._searched_scene: Floats | None = None
        self._frames = self._fruitless = self._spared = 0

    def step(self, frame: Frame) -> Iterator[Event]:
        scene = scene_thumbnail(frame)
        cut = self._scene is not None and not same_shot(scene, self._scene)
        if cut:
            yield from self._end_shot()
        self._scene = scene
        self._frames += 1
        self._recent.append((frame, []))
        yield from self._follow(frame, cut)
        in_view = any(not one.missed for one in self._followed)
        if self._searched is None or self._due(self._searched, _SEARCH if in_view else _SEARCH_FACELESS):
            if self._has_nobody_new(frame, scene):
                self._searched, self._spared = (self._frames, frame.time), self._spared + 1
            else:
                self._searched_scene, self._spared = scene, 0
                yield from self._search(_SURE)

    def _has_nobody_new(self, frame: Frame, scene: Floats) -> bool:
        """A rival for the main face is large, and can't come into a scene that stays as it was."""
        held, before = self._recent[-1][1], self._searched_scene
        if (
            self._every_face
            or self._every_frame
            or self._searched is None
            or self._spared >= _SPARED_SEARCHES
        ):
            return False
        return bool(held) and before is not None and not changed_beside(scene, before, frame, held)

    def finish(self) -> Iterator[Event]:
        # A still has no other frame to be surer in, and the detector misses more where there is no colour.
        if self._frames == 1 and (not self._followed or is_grey(self._recent[-1][0])):
            frame = self._recent[-1][0]
            smallest = max(_smallest_side(frame), _USUAL_SMALLEST)
            yield from self._start_all(self._detector.search_again(frame, smallest))
            if not self._followed:
                yield from self._search(0.0)
        yield from self._end_shot()
        yield from (one.fragment for one in self._followed)

    def _due(self, since: tuple[int, float], interval: tuple[int, float]) -> bool:
        frames, seconds = _EACH_FRAME if self._every_frame else interval
        return self._frames - since[0] >= frames or self._recent[-1][0].time - since[1] >= seconds

    def _end_shot(self) -> Iterator[Event]:
        unsearched = self._searched and self._frames > self._searched[0]
        if unsearched and (self._every_face or not self._recent[-1][1]):
            yield from self._search(_SURE)
        self._searched = None
        self._recent.clear()

    def _follow(self, frame: Frame, cut: bool) -> Iterator[Event]:
        held = self._recent[-1][1]
        doubtful = []
        for one in self._followed:
            still = one.follower.holds_still(frame)
            if still and not (cut or one.missed or self._due(one.confirmed, _CONFIRM)):
                one.fragment.watch(frame, one.follower.face, one.follower.change)
                yield _sight(one.fragment, frame, one.follower.face, held)
            else:
                doubtful.append(one)
        strangers = []
        found = self._detector.confirm(frame, [one.follower.face for one in doubtful])
        for one, face in zip(doubtful, found, strict=True):
            before = one.follower.face
            face = self._settle(frame, before, face, thorough=not cut and len(one.missed) % 3 == 0)
            if face is None or _taken(face, held):
                one.missed.append(frame)
                if cut or len(one.missed) > _GAP[0] or frame.time - one.missed[0].time >= _GAP[1]:
                    yield self._lose(one)
            elif one.follower.goes_on_as(frame, face, cut):
                yield from _bridge(one, before, face)
                one.confirmed, one.missed = (self._frames, frame.time), []
                one.fragment.consider(frame, face)
                one.fragment.watch(frame, face, one.follower.change)
                yield _sight(one.fragment, frame, face, held)
            else:
                strangers.append(face)
                yield self._lose(one)
        yield from self._start_all([face for face in strangers if face.score >= _SURE])

    def _settle(self, frame: Frame, before: Face, face: Face | None, thorough: bool) -> Face | None:
        """O-Net falls short of a face that moved far, and misses one that moved farther."""
        if face is None and thorough:
            near = self._detector.search(frame, before.around(3), 0.7 * before.side, 1.5 * before.side)
            return before.nearest(near, 0.8)
        if face is not None and before.distance(face) > 0.12:
            return self._detector.confirm(frame, [face])[0] or face
        return face

    def _search(self, sure: float) -> Iterator[Event]:
        frame, held = self._recent[-1]
        self._searched = self._frames, frame.time
        if not held and is_blank(frame):
            return
        short_side, floor, largest = min(frame.width, frame.height), _smallest_side(frame), math.inf
        # Coarse scales cost little, and a large face there spares the search for the main face the fine ones.
        while largest > (
            wanted := floor if self._every_face else max([floor, *(_MAIN_SHARE * f.side for f in held)])
        ):
            smallest = wanted if self._every_face or held else max(floor, min(largest / 2, short_side / 6))
            found = self._detector.search(frame, (0, 0, frame.width, frame.height), smallest, largest, held)
            yield from self._start_all([face for face in found if face.score >= sure])
            largest = smallest if self._every_face or not held else 0
        if not held and self._fruitless % _TURNED_SEARCHES == 0:
            yield from self._start_all(self._detector.search_turned(frame))
        self._fruitless = 0 if held else self._fruitless + 1

    def _start_all(self, faces: list[Face]) -> Iterator[Event]:
        held = self._recent[-1][1]
        for face in sorted(faces, key=lambda face: -face.side):
            if not _taken(face, held) and self._has_room(face, held):
                yield from self._start(face)

    def _has_room(self, face: Face, held: list[Face]) -> bool:
        if self._every_face:
            limits.check_limit(len(held) + 1, limits.FACES_A_FRAME, "faces or more in a frame")
            return True
        return sum(other.side > face.side for other in held) < _MAIN_RIVALS

    def _start(self, face: Face) -> Iterator[Event]:
        frame, held = self._recent[-1]
        for one in [one for one in self._followed if one.missed and one.follower.face.distance(face) < 1]:
            yield self._lose(one)
        fragment = Fragment()
        fragment.consider(frame, face)
        fragment.watch(frame, face, 0.0)
        self._followed.append(_Followed(fragment, Follower(frame, face), (self._frames, frame.time)))
        for past_frame, past_held, past_face in [(frame, held, face), *self._trace_back(face)][::-1]:
            yield _sight(fragment, past_frame, past_face, past_held)

    def _trace_back(self, face: Face) -> Iterator[tuple[Frame, list[Face], Face]]:
        *before, (latest, _) = self._recent
        if not before:
            return
        follower = Follower(latest, face)
        for frame, held in reversed(before):
            if not follower.holds_still(frame):
                found = self._detector.confirm(frame, [follower.face])[0]
                found = self._settle(frame, follower.face, found, thorough=True)
                if found is None or _taken(found, held) or not follower.goes_on_as(frame, found):
                    return
            if _taken(follower.face, held):
                return
            yield frame, held, follower.face

    def _lose(self, one: _Followed) -> Fragment:
        self._followed.remove(one)
        return one.fragment


class WholeFrame:
    """Stands in for the tracker where each frame is a face crop already."""

    def __init__(self, detector: Detector | None) -> None:
        """A detector finds the eyes and the mouth in a few frames, for the descriptor."""
        self._detector = detector
        self._fragment = Fragment()
        self._frames = 0

    def step(self, frame: Frame) -> Iterator[Event]:
        centre = (frame.width - 1) / 2, (frame.height - 1) / 2
        face = Face.in_box(*centre, frame.width, frame.height, 1.0)
        if self._detector and self._frames % _CONFIRM[0] == 0 and face.side >= _RECOGNISABLE_CROP:
            for found in filter(None, self._detector.confirm(frame, [face])):
                self._fragment.consider(frame, found)
        self._frames += 1
        yield Sighting(self._fragment, frame, face)

    def finish(self) -> Iterator[Event]:
        if self._frames:
            yield self._fragment


def make_tracker(settings: Settings, cropped: bool) -> Tracker | WholeFrame:
    if cropped:
        return WholeFrame(engines.detector(Settings()) if settings.descriptors else None)
    return Tracker(engines.detector(settings), settings.selection.every_face, settings.engine == "reference")


def _smallest_side(frame: Frame) -> float:
    short_side = min(frame.width, frame.height)
    return max(min(_USUAL_SMALLEST, max(short_side / 18, 12)), short_side / 108)


def _sight(fragment: Fragment, frame: Frame, face: Face, held: list[Face]) -> Sighting:
    held.append(face)
    return Sighting(fragment, frame, face)


def _bridge(followed: _Followed, before: Face, after: Face) -> Iterator[Sighting]:
    """The frames of a short gap, with the box moved evenly across it. Landmarks are still measured."""
    for step, frame in enumerate(followed.missed, 1):
        share = step / (len(followed.missed) + 1)
        ends: Any = zip(before, after, strict=True)
        blend = (a * (1 - share) + b * share for a, b in ends)
        yield Sighting(followed.fragment, frame, Face(*blend)._replace(score=0.0), detected=False)


def _taken(face: Face, held: list[Face]) -> bool:
    return any(face.overlap(other) > 0.5 for other in held)
