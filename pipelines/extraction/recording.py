"""All the ranges of one source, from one decoding."""

import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

from pipelines.extraction.span_extractor import Extracted, Schedule, SpanExtractor
from pipelines.faces.face import Detector
from pipelines.faces.identity import Fragment, number_people
from pipelines.faces.mtcnn import Mtcnn
from pipelines.faces.skin import SkinDetector
from pipelines.faces.tracking import LATEST, Event, Tracker, WholeFrame
from pipelines.media.frame import Frame
from pipelines.media.reading import read_frames
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Span
from schemas.settings import Settings

_DETECTORS: dict[str, Callable[[], Detector]] = {"mtcnn": Mtcnn, "skin": functools.cache(SkinDetector)}
_SPOOL_BYTES = 16 << 20

Outcome = tuple[int, Iterator[Extracted] | Rejected]
"""A span's place in the list given, and its samples, to be read before the next outcome is asked for."""


class _Watch:
    """A tracker, and the ranges that it serves."""

    def __init__(self, extractors: dict[int, SpanExtractor], settings: Settings, cropped: bool) -> None:
        self.extractors = extractors
        self._tracker = (
            WholeFrame() if cropped else Tracker(_DETECTORS[settings.detector](), settings.faces != "main")
        )
        self._coming = Schedule(extractors)
        self._current: dict[SpanExtractor, int] = {}
        """With the last frame in each."""
        self._frames = 0

    def step(self, frame: Frame) -> None:
        for place in self._coming.begun(frame):
            self._current[self.extractors[place]] = frame.number
        for extractor, last in list(self._current.items()):
            if not extractor.has_ended(frame):
                extractor.count(frame)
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


def extract_recording(
    media: Media,
    spans: Sequence[Span],
    settings: Settings,
    cropped: bool,
    on_frame: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """One outcome for each span. What a span gives never depends on the other spans.

    So a main face is sought within each range alone, while tracks are followed through the whole
    recording, which keeps their numbers whatever the ranges.
    """
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        extractors = {
            place: SpanExtractor(media, span, settings, cropped, spool) for place, span in enumerate(spans)
        }
        alone = settings.faces == "main"
        first = min(extractor.first for extractor in extractors.values()) if alone else 0
        unanswered = set(extractors)
        try:
            with closing(read_frames(media, settings.decoder, first)) as frames:
                run = _each_alone if alone else _together
                for place, outcome in run(_counted(frames, on_frame), extractors, settings, cropped):
                    unanswered.remove(place)
                    yield place, outcome
        except Rejected as rejection:
            yield from ((place, rejection) for place in sorted(unanswered))


def _together(
    frames: Iterable[Frame], extractors: dict[int, SpanExtractor], settings: Settings, cropped: bool
) -> Iterator[Outcome]:
    watch = _Watch(extractors, settings, cropped)
    for frame in frames:
        watch.step(frame)
    yield from watch.outcomes()


def _each_alone(
    frames: Iterable[Frame], extractors: dict[int, SpanExtractor], settings: Settings, cropped: bool
) -> Iterator[Outcome]:
    watches: dict[int, _Watch] = {}
    coming = Schedule(extractors)
    for frame in frames:
        for place in coming.begun(frame):
            watches[place] = _Watch({place: extractors.pop(place)}, settings, cropped)
        for place, watch in list(watches.items()):
            extractor = watch.extractors[place]
            try:
                if not (ended := extractor.has_ended(frame)):
                    watch.step(frame)
            except Rejected as rejection:
                del watches[place]
                yield place, rejection
                continue
            if ended or extractor.ends_with(frame):
                yield from watches.pop(place).outcomes()
        if not coming and not watches:
            return
    for watch in watches.values():
        yield from watch.outcomes()
    yield from ((place, Rejected("bad_range", "it starts after the last frame")) for place in extractors)


def _counted(frames: Iterable[Frame], on_frame: Callable[[], None]) -> Iterator[Frame]:
    for frame in frames:
        on_frame()
        yield frame
