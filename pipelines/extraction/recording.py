"""All the ranges of one source, from one decoding."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing

from pipelines.extraction.findings import Findings
from pipelines.extraction.span_extractor import SpanExtractor
from pipelines.extraction.span_frames import RangeDemand, SpanFrames
from pipelines.extraction.span_tracker import SpanTracker
from pipelines.extraction.spool import Spool
from pipelines.media.reading import read_frames
from pipelines.media.stretches import Stretch
from pipelines.rejection import Rejected
from pipelines.sources.source import WHOLE, Media, Span
from schemas.settings import Settings


class Recording:
    """What a range gives never depends on the other ranges.

    So a main face is sought within each range alone, and only those frames are decoded. Numbered tracks are
    followed through the whole recording, which keeps their numbers whatever the ranges.
    """

    def __init__(
        self,
        media: Media,
        spans: Mapping[str, Span],
        settings: Settings,
        cropped: bool,
        spool: Spool,
        stretch: Stretch = Stretch(),  # noqa: B008
    ) -> None:
        self._media, self._settings, self._cropped, self._stretch = media, settings, cropped, stretch
        self._waiting: dict[SpanFrames, tuple[str, SpanExtractor]] = {}
        """The ranges that have no findings yet."""
        for key, span in spans.items():
            frames = SpanFrames(media, span, settings, stretch)
            self._waiting[frames] = key, SpanExtractor(frames, settings, cropped, spool)
        shared = SpanFrames(media, WHOLE, settings, stretch) if settings.selection.every_face else None
        self._demand = RangeDemand(list(self._waiting), stretch, shared)
        self._shared = self._tracker(*self._waiting) if shared else None
        self._own: dict[SpanFrames, SpanTracker] = {}

    def findings(
        self, on_frame: Callable[[], None] = lambda: None, start_at: Stretch | None = None
    ) -> Iterator[Findings]:
        """Each tracker's, as it ends. `start_at` is a stretch before which no range begins."""
        entry = (start_at or self._stretch).entry
        try:
            with closing(
                read_frames(self._media, self._settings.decoder, self._demand, entry, on_frame)
            ) as frames:
                for frame in frames:
                    holders = self._demand.needing.pop(frame.number)
                    if self._shared:
                        self._shared.step(frame, (self._waiting[one][1] for one in holders))
                        continue
                    for one in holders:
                        if one not in self._own:
                            self._own[one] = self._tracker(one)
                        self._own[one].step(frame, [self._waiting[one][1]])
                    for one in [one for one in self._own if one.ended and one.last_wanted <= frame.number]:
                        del self._waiting[one]
                        yield self._own.pop(one).findings()
            self._check_ends()
        except Rejected as rejection:
            self._break_off(rejection)
        if self._shared:
            yield self._shared.findings()
        else:
            yield from ((self._own.pop(one, None) or self._tracker(one)).findings() for one in self._waiting)

    def _tracker(self, *ranges: SpanFrames) -> SpanTracker:
        extractors = dict(self._waiting[one] for one in ranges)
        return SpanTracker(extractors, self._settings, self._cropped, self._stretch)

    def _check_ends(self) -> None:
        last, end = self._demand.last, self._stretch.end
        for frames, (_, extractor) in self._waiting.items():
            if last and not frames.ended and (end is None or last.number < end):
                try:
                    frames.check_end(last)
                except Rejected as rejection:
                    extractor.rejection = rejection

    def _break_off(self, rejection: Rejected) -> None:
        """A break in the file costs only the ranges that reach it."""
        is_break = rejection.reason in ("truncated", "unreadable") and self._media.kind in ("video", "frames")
        for frames, (_, extractor) in self._waiting.items():
            whole = frames.ended and not frames.summary().lost
            if not whole or (self._shared and not is_break):
                extractor.rejection = rejection
