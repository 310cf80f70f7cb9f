"""The samples of one range, from the faces that were seen in it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import IO

from pipelines.extraction.choice import main_track
from pipelines.extraction.sample_info import SampleInfo
from pipelines.extraction.span_frames import SpanFrames
from pipelines.extraction.windows import Window, Windower
from pipelines.faces.identity import Fragment, track_descriptor
from pipelines.faces.tracking import Event, Sighting
from pipelines.rejection import Rejected
from pipelines.sources.source import Media, Span
from schemas.settings import Settings

Extracted = tuple[SampleInfo, dict[str, bytes]]


class SpanExtractor:
    def __init__(self, media: Media, span: Span, settings: Settings, cropped: bool, spool: IO[bytes]) -> None:
        self._settings = settings
        self._cropped = cropped
        self._spool = spool
        self.frames = SpanFrames(media, span, settings)
        self._open: dict[Fragment, Windower] = {}
        self._windows: dict[Fragment, list[Window]] = defaultdict(list)
        self._area: dict[Fragment, float] = defaultdict(float)
        self._seen: Counter[Fragment] = Counter()

    def take(self, event: Event) -> None:
        if not isinstance(event, Sighting):
            if event in self._open:
                self._windows[event] += self._open.pop(event).finish()
        elif event.frame in self.frames:
            fragment = event.fragment
            self._area[fragment] += event.face.width * event.face.height
            self._seen[fragment] += 1
            if self.frames.keeps(event.frame):
                if fragment not in self._open:
                    self._open[fragment] = Windower(
                        self._settings, self._cropped, self.frames.apex, self._spool
                    )
                self._windows[fragment] += self._open[fragment].add(event)

    def release(self) -> None:
        """No more sightings can come: let go of the frames that wait."""
        for fragment in list(self._open):
            self.take(fragment)

    def samples(self, tracks: dict[Fragment, int]) -> Iterator[Extracted]:
        """The windows of the main face, or of every track. Raises Rejected before the first, if ever."""
        self.release()
        if not self.frames:
            raise Rejected("bad_range", "no frame lies in the range")
        people: dict[int, list[Fragment]] = defaultdict(list)
        for fragment in sorted(self._windows.keys() & tracks.keys(), key=lambda fragment: fragment.first):
            people[tracks[fragment]].append(fragment)
        if not people:
            raise Rejected("no_face", f"none in {len(self.frames)} frame{'s' * (len(self.frames) > 1)}")
        areas = {track: sum(self._area[fragment] for fragment in own) for track, own in people.items()}
        if not self._settings.selection.every_face:
            track, rival = main_track(areas)
            return self._track(0, people[track], rival, 1)
        return (
            info for track in sorted(people) for info in self._track(track, people[track], False, len(people))
        )

    def _track(self, track: int, fragments: list[Fragment], rival: bool, found: int) -> Iterator[Extracted]:
        if self._settings.frames:  # One alignment can't span a break.
            fragments = [max(fragments, key=lambda fragment: self._seen[fragment])]
        windows = (window for fragment in fragments for window in self._windows[fragment])
        suffix = f"-{track}" if self._settings.selection.example_per_track else ""
        coverage = sum(self._seen[fragment] for fragment in fragments) / len(self.frames)
        area = sum(self._area[fragment] for fragment in fragments)
        descriptor = track_descriptor(fragments)
        for number, window in enumerate(windows):
            info = SampleInfo(
                **asdict(window.measures),
                track=track,
                window=number,
                content_hash=self.frames.content_hash + suffix,
                start=self.frames.times[0],
                end=self.frames.times[1],
                frames_decoded=len(self.frames),
                coverage=coverage,
                rival=rival,
                tracks_found=found,
                area=float(area),
                descriptor=descriptor,
            )
            yield info, window.members(self._spool)
