"""Following faces through frames: search rarely, confirm when the picture changes, and else do nothing."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipelines import limits
from pipelines.faces.appearance import (
    ALIKE,
    SURELY_ALIKE,
    best_match,
    face_look,
    same_shot,
    scene_look,
    unchanged,
)
from pipelines.faces.face import Detector, Face
from pipelines.faces.identity import RECOGNISABLE, Fragment, same_person
from pipelines.media.frame import Frame
from schemas.geometry import Floats

# Intervals, in frames and in seconds. Whichever is reached first counts.
_CONFIRM = (16, 0.7)
_SEARCH = (32, 1.5)
_SEARCH_FACELESS = (16, 0.6)
_GAP = (24, 0.5)

LATEST = _SEARCH[0] + 1
"""No sighting comes more than this many frames after its own."""

_SURE = 0.9
"""The score that starts a track."""
_MAIN_SHARE, _MAIN_RIVALS = 0.4, 8
"""The main face is sought among this many, none below this share of the largest one's side."""


class Sighting(NamedTuple):
    fragment: Fragment
    frame: Frame
    face: Face
    detected: bool = True


Event = Sighting | Fragment
"""A fragment's sightings come in order, though maybe late. The fragment itself marks its end."""


@dataclass(slots=True, eq=False)
class _Track:
    fragment: Fragment
    face: Face
    confirmed: Frame
    anchor: Floats
    """The face's look when it was last confirmed."""
    look: Floats
    """And when it was last seen."""
    missed: list[Frame] = field(default_factory=list)


class Tracker:
    """A search that finds a newcomer follows it back through the frames since the last search."""

    def __init__(self, detector: Detector, every_face: bool) -> None:
        self.fragments: list[Fragment] = []
        self._detector = detector
        self._every_face = every_face
        self._tracks: list[_Track] = []
        self._lost: deque[tuple[Fragment, Face]] = deque(maxlen=limits.FACES_A_FRAME)
        self._recent: deque[tuple[Frame, list[Face]]] = deque(maxlen=LATEST)
        """The last frames of this shot, each with the faces that tracks hold in it."""
        self._scene: Floats | None = None
        self._searched: tuple[int, float] | None = None
        self._frames = 0

    def step(self, frame: Frame) -> Iterator[Event]:
        scene = scene_look(frame)
        cut = self._scene is not None and not same_shot(scene, self._scene)
        if cut:
            yield from self._end_shot()
        self._scene = scene
        self._frames += 1
        self._recent.append((frame, []))
        yield from self._follow(frame, cut)
        in_view = any(not track.missed for track in self._tracks)
        if self._searched is None or _past(frame, *self._searched, _SEARCH if in_view else _SEARCH_FACELESS):
            yield from self._search(_SURE)

    def finish(self) -> Iterator[Event]:
        if self._frames == 1 and not self._tracks:  # A still has no other frame to be surer in.
            yield from self._search(0.0)
        yield from self._end_shot()
        yield from (track.fragment for track in self._tracks)

    def _end_shot(self) -> Iterator[Event]:
        unsearched = self._searched and self._recent[-1][0].number > self._searched[0]
        if unsearched and (self._every_face or not self._recent[-1][1]):
            yield from self._search(_SURE)
        self._searched = None
        self._recent.clear()

    def _follow(self, frame: Frame, cut: bool) -> Iterator[Event]:
        held = self._recent[-1][1]
        doubtful = []
        for track in self._tracks:
            due = cut or track.missed or _past(frame, track.confirmed.number, track.confirmed.time, _CONFIRM)
            if not due and unchanged(look := face_look(frame, track.face), track.anchor):
                track.look = look
                yield self._sight(track.fragment, frame, track.face, held)
            else:
                doubtful.append(track)
        strangers = []
        found = self._detector.confirm(frame, [track.face for track in doubtful])
        for track, face in zip(doubtful, found, strict=True):
            face = self._settle(frame, track.face, face, thorough=not cut and len(track.missed) % 3 == 0)
            if face is None or _taken(face, held):
                track.missed.append(frame)
                if cut or _past(frame, track.missed[0].number, track.missed[0].time, _GAP):
                    yield self._lose(track)
            elif _continues((track.confirmed, track.face), None if cut else track.look, (frame, face)):
                yield from _bridge(track, face)
                track.face, track.confirmed, track.missed = face, frame, []
                track.anchor = track.look = face_look(frame, face)
                track.fragment.consider(frame, face)
                yield self._sight(track.fragment, frame, face, held)
            else:
                strangers.append(face)
                yield self._lose(track)
        if cut:
            self._lost.clear()
        for face in strangers:
            if face.score >= _SURE and not _taken(face, held):
                yield from self._start(face)

    def _settle(self, frame: Frame, before: Face, face: Face | None, thorough: bool) -> Face | None:
        """O-Net falls short of a face that moved far, and misses one that moved farther."""
        if face is None and thorough:
            near = self._detector.search(frame, before.around(3), 0.7 * before.side, 1.5 * before.side)
            return min((f for f in near if before.distance(f) < 0.8), key=before.distance, default=None)
        if face is not None and before.distance(face) > 0.12:
            return self._detector.confirm(frame, [face])[0] or face
        return face

    def _search(self, sure: float) -> Iterator[Event]:
        frame, held = self._recent[-1]
        self._searched = frame.number, frame.time
        short_side = min(frame.width, frame.height)
        floor = max(min(20, max(short_side / 18, 12)), short_side / 108)
        largest = math.inf
        # Coarse scales cost little, and a large face there spares the search for the main face the fine ones.
        while largest > (
            wanted := floor if self._every_face else max([floor, *(_MAIN_SHARE * f.side for f in held)])
        ):
            smallest = wanted if self._every_face or held else max(floor, min(largest / 2, short_side / 6))
            found = self._detector.search(frame, (0, 0, frame.width, frame.height), smallest, largest, held)
            found = sorted((face for face in found if face.score >= sure), key=lambda face: -face.side)
            for face in found:
                if not _taken(face, held) and self._has_room(face, held):
                    yield from self._start(face)
            largest = smallest if self._every_face or not held else 0

    def _has_room(self, face: Face, held: list[Face]) -> bool:
        if self._every_face:
            limits.check_limit(len(held) + 1, limits.FACES_A_FRAME, "faces or more in a frame")
            return True
        return sum(other.side > face.side for other in held) < _MAIN_RIVALS

    def _start(self, face: Face) -> Iterator[Event]:
        frame, held = self._recent[-1]
        for track in [track for track in self._tracks if track.missed and track.face.distance(face) < 1]:
            yield self._lose(track)
        look = face_look(frame, face)
        path = [(frame, held, face), *self._trace_back(face, look)][::-1]
        first, _, entry = path[0]
        fragment = Fragment(first.number, entry.x)
        earlier = [lost for lost in self._lost if lost[0].last < first.number and lost[1].distance(entry) < 1]
        if earlier:
            self._lost.remove(latest := max(earlier, key=lambda lost: lost[0].last))
            fragment.follows = latest[0]
        fragment.consider(frame, face)
        self.fragments.append(fragment)
        self._tracks.append(_Track(fragment, face, frame, look, look))
        for past_frame, past_held, past_face in path:
            yield self._sight(fragment, past_frame, past_face, past_held)

    def _trace_back(self, face: Face, anchor: Floats) -> Iterator[tuple[Frame, list[Face], Face]]:
        *before, (confirmed, _) = self._recent
        look = anchor
        for frame, held in reversed(before):
            if not unchanged(past_look := face_look(frame, face), anchor):
                found = self._settle(frame, face, self._detector.confirm(frame, [face])[0], thorough=True)
                if found is None or not _continues((confirmed, face), look, (frame, found)):
                    return
                face, confirmed = found, frame
                anchor = past_look = face_look(frame, face)
            if _taken(face, held):
                return
            look = past_look
            yield frame, held, face

    def _lose(self, track: _Track) -> Fragment:
        self._tracks.remove(track)
        self._lost.append((track.fragment, track.face))
        track.fragment.describe()
        return track.fragment

    @staticmethod
    def _sight(fragment: Fragment, frame: Frame, face: Face, held: list[Face]) -> Sighting:
        held.append(face)
        fragment.last = frame.number
        return Sighting(fragment, frame, face)


class WholeFrame:
    """Stands in for the tracker where each frame is a face crop already."""

    def __init__(self) -> None:
        self.fragments: list[Fragment] = []

    def step(self, frame: Frame) -> Iterator[Event]:
        if not self.fragments:
            self.fragments.append(Fragment(frame.number, 0))
        self.fragments[0].last = frame.number
        centre = (frame.width - 1) / 2, (frame.height - 1) / 2
        yield Sighting(self.fragments[0], frame, Face.in_box(*centre, frame.width, frame.height, 1.0))

    def finish(self) -> Iterator[Event]:
        yield from self.fragments


def _bridge(track: _Track, found: Face) -> Iterator[Sighting]:
    """The frames of a short gap, with the box moved evenly across it. Landmarks are still measured."""
    for step, frame in enumerate(track.missed, 1):
        share = step / (len(track.missed) + 1)
        ends: Any = zip(track.face, found, strict=True)
        blend = (a * (1 - share) + b * share for a, b in ends)
        yield Sighting(track.fragment, frame, Face(*blend)._replace(score=0.0), detected=False)


def _taken(face: Face, held: list[Face]) -> bool:
    return any(face.overlap(other) > 0.5 for other in held)


def _past(frame: Frame, number: int, time: float, interval: tuple[int, float]) -> bool:
    return frame.number - number >= interval[0] or frame.time - time >= interval[1]


def _continues(before: tuple[Frame, Face], look: Floats | None, after: tuple[Frame, Face]) -> bool:
    """Whether a face found at a track's place is the same person. Across a cut there is no look to go by."""
    match = 0.0 if look is None else best_match(look, *after)
    if min(before[1].side, after[1].side) < RECOGNISABLE:
        return match > ALIKE
    return match > SURELY_ALIKE or same_person(before, after)
