"""The windows of one range, from the faces that are seen in it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from pipelines.extraction.findings import Appearance, RangeFindings, Window
from pipelines.extraction.span_frames import SpanFrames
from pipelines.extraction.spool import Spool
from pipelines.extraction.windows import Windower
from pipelines.faces.fragment import Fragment
from pipelines.faces.tracking import Event, Sighting
from pipelines.media.frame import Frame
from pipelines.rejection import Rejected
from schemas.settings import Settings


@dataclass(slots=True)
class _Seen:
    frames: int = 0
    area: float = 0.0
    presence: float = 0.0
    windows: list[Window] = field(default_factory=list)


class SpanExtractor:
    def __init__(self, frames: SpanFrames, settings: Settings, cropped: bool, spool: Spool) -> None:
        self.frames = frames
        self.rejection: Rejected | None = None
        self._settings, self._cropped, self._spool = settings, cropped, spool
        self._numbers = range(0)
        self._open: dict[Fragment, Windower] = {}
        self._seen: dict[Fragment, _Seen] = {}

    def count(self, frame: Frame) -> None:
        """Take note of a frame of the range, before any sighting in it."""
        self._numbers = range(self._numbers.start if self._numbers else frame.number, frame.number + 1)
        try:
            self.frames.count(frame)
        except Rejected as rejection:
            self.rejection = rejection

    def take(self, event: Event) -> None:
        if not isinstance(event, Sighting):
            if event in self._open:
                self._seen[event].windows += self._open.pop(event).finish()
        elif event.frame.number in self._numbers and not self.rejection:
            fragment, face = event.fragment, event.face
            if fragment not in self._open:
                self._open[fragment] = Windower(self._settings, self._cropped, self.frames.apex, self._spool)
                self._seen.setdefault(fragment, _Seen())
            seen = self._seen[fragment]
            seen.frames += 1
            seen.area += face.width * face.height
            seen.presence += math.sqrt(face.side)
            seen.windows += self._open[fragment].add(event)

    def release(self) -> None:
        """No more sightings can come: let go of the frames that wait."""
        for fragment in list(self._open):
            self.take(fragment)

    def findings(self, positions: Mapping[Fragment, int]) -> RangeFindings:
        if rejection := self.rejection:
            return RangeFindings(self.frames.summary(), [], (rejection.reason, rejection.detail))
        self.release()
        appearances = [
            Appearance(positions[fragment], seen.frames, float(seen.area), seen.presence, seen.windows)
            for fragment, seen in self._seen.items()
        ]
        return RangeFindings(self.frames.summary(), appearances)
