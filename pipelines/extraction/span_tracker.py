"""One tracker, and the ranges that it serves."""

from collections.abc import Iterable, Mapping

from pipelines.extraction.findings import Findings
from pipelines.extraction.span_extractor import SpanExtractor
from pipelines.faces.fragment import Fragment
from pipelines.faces.tracking import LATEST, Event, Sighting, make_tracker
from pipelines.media.frame import Frame
from pipelines.media.stretches import Stretch
from pipelines.rejection import Rejected
from schemas.settings import Settings


class SpanTracker:
    def __init__(
        self, extractors: Mapping[str, SpanExtractor], settings: Settings, cropped: bool, stretch: Stretch
    ) -> None:
        self.extractors = extractors
        self._tracker = make_tracker(settings, cropped)
        self._settings, self._stretch = settings, stretch
        self._current: dict[SpanExtractor, int] = {}
        """With the count of frames when each was last given one."""
        self._positions: dict[Fragment, int] = {}
        self._frames = 0
        self._failed = False

    def step(self, frame: Frame, holders: Iterable[SpanExtractor]) -> None:
        """`holders` are the ranges that the frame lies in."""
        self._frames += 1
        for extractor in holders if self._holds(frame) else ():
            extractor.count(frame)
            self._current[extractor] = self._frames
        for extractor in [one for one, last in self._current.items() if self._frames > last + LATEST]:
            extractor.release()
            del self._current[extractor]
        self._pass_on(self._tracker.step(frame), ending=False)

    def findings(self) -> Findings:
        self._pass_on(self._tracker.finish(), ending=True)
        # Alone in a whole file, a face needs no telling from others.
        rivalled = self._stretch != Stretch() or (len(self._positions) > 1 and self._frames > 1)
        described = rivalled or self._settings.descriptors
        fragments = [fragment.finished(described, rivalled) for fragment in self._positions]
        ranges = {key: extractor.findings(self._positions) for key, extractor in self.extractors.items()}
        return Findings(self._frames, fragments, ranges)

    def _holds(self, frame: Frame) -> bool:
        return self._stretch.end is None or frame.number < self._stretch.end

    def _pass_on(self, events: Iterable[Event], ending: bool) -> None:
        try:
            for event in () if self._failed else events:
                self._note(event, ending)
                for extractor in self._current:
                    extractor.take(event)
        except Rejected as rejection:
            self._failed = True
            for extractor in self.extractors.values():
                extractor.rejection = rejection

    def _note(self, event: Event, ending: bool) -> None:
        if not isinstance(event, Sighting):
            if not ending and event in self._positions:
                event.finished()
        elif self._holds(event.frame):
            self._positions.setdefault(event.fragment, len(self._positions))
            event.fragment.extend(event.frame, event.face)
        else:
            face = event.face
            event.fragment.onward = event.frame.number, round(face.x), round(face.y), round(face.side)
