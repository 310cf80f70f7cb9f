"""A fragment: the frames through which one face was followed without a break."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipelines.faces import appearance, descriptor, trace
from pipelines.faces.face import Face
from pipelines.media.frame import Frame
from schemas.descriptors import encode_descriptor
from schemas.geometry import Pixels

_MOST_VIEWS = 6
_SECONDS_A_VIEW = 4
"""Two views are described, and one more for each such time. Views far apart differ in expression."""


@dataclass(frozen=True, slots=True)
class FragmentInfo:
    """What tells whose face a fragment shows. A new field needs a default."""

    run: trace.Run
    start: float
    """In seconds, as is `seconds`."""
    seconds: float
    frames: int
    surroundings: bytes
    descriptor: str | None = None
    """The mean over its best views."""
    clarity: float = 0.0
    """Summed over those views, or 0 if none is clear."""
    deformation: float | None = None
    """See `appearance.deformation`. None if it was seen too briefly, or had no rival."""
    onward: trace.Point | None = None
    """Where it is in the first frame of the next stretch."""

    @property
    def first(self) -> int:
        return self.run[0][0]

    @property
    def last(self) -> int:
        return self.run[-1][0]


class _View(NamedTuple):
    time: float
    quality: float
    clarity: float
    chip: Pixels | None
    surroundings: Pixels


class Fragment:
    """It holds a few small pictures, however long it lasts."""

    def __init__(self) -> None:
        self.run: trace.Run = []
        self.onward: trace.Point | None = None
        self._frames = 0
        self._start = self._end = 0.0
        self._views: list[_View] = []
        """The best of each period."""
        self._period = 0.25
        self._snapshots: list[Pixels] = []
        self._snapshot_due = 0.0
        self._changed: list[Pixels] = []
        self._greatest_change = 0.0
        self._info: FragmentInfo | None = None

    def extend(self, frame: Frame, face: Face) -> None:
        if not self._frames:
            self._start = frame.time
        self._frames, self._end = self._frames + 1, frame.time
        trace.extend(self.run, frame.number, face.x, face.y, face.side)

    def consider(self, frame: Frame, face: Face) -> None:
        """Keep this view if it is the best of its period for recognising the person."""
        clarity = descriptor.clarity(face)
        quality = min(face.side, 100) * clarity
        if self._views and self._views[-1].time // self._period == frame.time // self._period:
            if quality < 1.05 * self._views[-1].quality:
                return
            self._views.pop()
        chip = descriptor.chip(frame, face) if face.side >= descriptor.RECOGNISABLE else None
        self._views.append(_View(frame.time, quality, clarity, chip, appearance.surroundings(frame, face)))
        while len(self._views) > _MOST_VIEWS:
            self._period *= 2
            worst_first = sorted(self._views, key=lambda view: view.quality)
            best = {view.time // self._period: view for view in worst_first}
            self._views = [best[period] for period in sorted(best)]

    def watch(self, frame: Frame, face: Face, change: float) -> None:
        """Keep snapshots spread over the fragment, and one of its greatest change, such as a blink."""
        if not self._snapshots or self._frames >= self._snapshot_due:
            self._snapshots = [
                *self._snapshots[:1],
                *self._snapshots[1:][-2:],
                appearance.snapshot(frame, face),
            ]
            self._snapshot_due = 1.5 * self._frames + 4
        elif change > self._greatest_change:
            self._changed, self._greatest_change = [appearance.snapshot(frame, face)], 1.3 * change

    def finished(self, described: bool = True, rivalled: bool = True) -> FragmentInfo:
        """Once it has ended. The numbers take the place of its pictures, so the first call decides."""
        if self._info is None:
            self._info = self.info(described, rivalled)
            self._views, self._snapshots, self._changed = [], [], []
        return self._info

    def info(self, described: bool, rivalled: bool) -> FragmentInfo:
        seconds = self._end - self._start
        views = self._best_views(2 + int(seconds // _SECONDS_A_VIEW)) if described else []
        descriptors = [descriptor.describe(view.chip) for view in views if view.chip is not None]
        around = np.mean([view.surroundings for view in self._views], axis=0) if self._views else np.empty(0)
        watched = rivalled and seconds >= 0.4 and len(self._snapshots) > 1
        return FragmentInfo(
            list(self.run),
            self._start,
            seconds,
            self._frames,
            around.astype(np.uint8).tobytes(),
            encode_descriptor(np.mean(descriptors, axis=0)) if descriptors else None,
            sum(view.clarity for view in views if view.clarity >= descriptor.CLEAR),
            appearance.deformation(self._snapshots + self._changed) if watched else None,
            self.onward,
        )

    def _best_views(self, count: int) -> list[_View]:
        """The best of each part of the fragment, unless it is far worse than another part's."""
        views = [view for view in self._views if view.chip is not None]
        parts: dict[int, _View] = {}
        for place, view in sorted(enumerate(views), key=lambda pair: pair[1].quality):
            parts[place * count // len(views)] = view
        least = 0.6 * max((view.quality for view in views), default=0)
        return [view for _, view in sorted(parts.items()) if view.quality >= least]
