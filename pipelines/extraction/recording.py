"""All the ranges of one source, from one decoding."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

from pipelines.extraction.span_extractor import SpanExtractor
from pipelines.extraction.span_frames import Schedule
from pipelines.extraction.span_tracker import Outcome, SpanTracker
from pipelines.media.frame import Frame
from pipelines.media.reading import read_frames
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Span
from schemas.settings import Settings

_SPOOL_BYTES = 16 << 20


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
        alone = not settings.selection.every_face
        first = min(extractor.frames.first for extractor in extractors.values()) if alone else 0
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
    watch = SpanTracker(extractors, settings, cropped)
    for frame in frames:
        watch.step(frame)
    yield from watch.outcomes()


def _each_alone(
    frames: Iterable[Frame], extractors: dict[int, SpanExtractor], settings: Settings, cropped: bool
) -> Iterator[Outcome]:
    watches: dict[int, SpanTracker] = {}
    coming = Schedule({place: one.frames for place, one in extractors.items()})
    for frame in frames:
        for place in coming.begun(frame):
            watches[place] = SpanTracker({place: extractors.pop(place)}, settings, cropped)
        for place, watch in list(watches.items()):
            extractor = watch.extractors[place]
            try:
                if not (ended := extractor.frames.has_ended(frame)):
                    watch.step(frame)
            except Rejected as rejection:
                del watches[place]
                yield place, rejection
                continue
            if ended or extractor.frames.ends_with(frame):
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
