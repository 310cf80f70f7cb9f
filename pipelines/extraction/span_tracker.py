"""One tracker, and the ranges that it serves."""

import functools
from collections.abc import Callable, Iterable, Iterator

from pipelines.extraction.span_extractor import Extracted, SpanExtractor
from pipelines.extraction.span_frames import Schedule
from pipelines.faces.face import Detector
from pipelines.faces.identity import Fragment, number_people
from pipelines.faces.mtcnn import Mtcnn
from pipelines.faces.skin import SkinDetector
from pipelines.faces.tracking import LATEST, Event, Tracker, WholeFrame
from pipelines.media.frame import Frame
from pipelines.rejection import Rejected
from schemas.settings import Settings

_DETECTORS: dict[str, Callable[[], Detector]] = {"mtcnn": Mtcnn, "skin": functools.cache(SkinDetector)}

Outcome = tuple[int, Iterator[Extracted] | Rejected]
"""A span's place in the list given, and its samples, to be read before the next outcome is asked for."""


class SpanTracker:
    def __init__(self, extractors: dict[int, SpanExtractor], settings: Settings, cropped: bool) -> None:
        self.extractors = extractors
        self._tracker = (
            WholeFrame()
            if cropped
            else Tracker(_DETECTORS[settings.detector](), settings.selection.every_face)
        )
        self._coming = Schedule({place: one.frames for place, one in extractors.items()})
        self._current: dict[SpanExtractor, int] = {}
        """With the last frame in each."""
        self._frames = 0

    def step(self, frame: Frame) -> None:
        for place in self._coming.begun(frame):
            self._current[self.extractors[place]] = frame.number
        for extractor, last in list(self._current.items()):
            if not extractor.frames.has_ended(frame):
                extractor.frames.count(frame)
                self._current[extractor] = frame.number
            elif frame.number > last + LATEST:
                extractor.release()
                del self._current[extractor]
        self._frames += 1
        self._pass_on(self._tracker.step(frame))

    def outcomes(self) -> Iterator[Outcome]:
        tracks: dict[Fragment, int] | None = None
        for place, extractor in self.extractors.items():
            try:
                if tracks is None:
                    self._pass_on(self._tracker.finish())
                    tracks = number_people(self._tracker.fragments, self._frames)
                yield place, extractor.samples(tracks)
            except Rejected as rejection:
                yield place, rejection

    def _pass_on(self, events: Iterable[Event]) -> None:
        for event in events:
            for extractor in self._current:
                extractor.take(event)
