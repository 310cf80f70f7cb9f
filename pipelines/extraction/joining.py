"""From what a tracker found, in one stretch or in many, to the samples of each range."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from pipelines.extraction.choice import main_track
from pipelines.extraction.findings import Appearance, Findings, RangeFindings
from pipelines.extraction.numbering import KnownTrack, number_tracks
from pipelines.extraction.sample_info import Measures, SampleInfo, encode_tracks
from pipelines.extraction.span_frames import FrameCount
from pipelines.faces.identity import Person, find_people
from pipelines.rejection import Rejected
from schemas.descriptors import encode_descriptor
from schemas.settings import Settings

_LIFELESS, _LIFELESS_PRESENCE = 0.004, 0.01
"""A face that deforms less is a picture on the wall, and counts for so much of a person."""
_MEASURES = [field.name for field in fields(Measures)]

Joined = list[tuple[SampleInfo, int, int]]
"""Each sample with its stretch's position and its `Window.data`."""


@dataclass(frozen=True, slots=True)
class _Track:
    person: Person
    appearances: list[tuple[int, Appearance]]
    """In time order, each with its stretch's position."""

    @property
    def presence(self) -> float:
        seen = [one.deformation for one in self.person.fragments.values() if one.deformation is not None]
        lifeless = bool(seen) and max(seen) < _LIFELESS
        return sum(one.presence for _, one in self.appearances) * (_LIFELESS_PRESENCE if lifeless else 1)


def join(
    stretches: Sequence[Findings], settings: Settings, cropped: bool, known: Sequence[KnownTrack] = ()
) -> Iterator[tuple[str, Joined | Rejected]]:
    """For each cache key, the windows of the main face or of every track that isn't erased."""
    fragments = [fragment for stretch in stretches for fragment in stretch.fragments]
    if cropped:
        people = [Person(dict(enumerate(fragments)))]
    else:
        people = find_people(fragments, sum(stretch.frames for stretch in stretches), settings.fps)
    numbered, erased = number_tracks(people, known)
    owners = {place: number for number, person in numbered.items() for place in person.fragments}
    ranges: dict[str, list[tuple[int, int, RangeFindings]]] = {}
    before = 0
    for position, stretch in enumerate(stretches):
        for key, found in stretch.ranges.items():
            ranges.setdefault(key, []).append((position, before, found))
        before += len(stretch.fragments)

    for key, parts in ranges.items():
        tracks: dict[int, _Track] = {}
        seen = [
            (before + one.fragment, position, one) for position, before, p in parts for one in p.appearances
        ]
        for place, position, one in sorted(seen, key=lambda item: fragments[item[0]].first):
            if (number := owners.get(place)) is not None:
                tracks.setdefault(number, _Track(numbered[number], [])).appearances.append((position, one))
        kept = {number: tracks[number] for number in sorted(tracks) if key not in erased.get(number, ())}
        try:
            count = _count([found for *_, found in parts])
            if not tracks:
                raise Rejected("no_face", f"none in {count.decoded:,} frame{'s' * (count.decoded > 1)}")
            if not kept:
                raise Rejected("excluded", "every face in it is excluded")
        except Rejected as rejection:
            yield key, rejection
        else:
            yield key, _samples(kept, count, settings)


def _count(parts: Sequence[RangeFindings]) -> FrameCount:
    for part in parts:
        if part.rejection:
            raise Rejected(*part.rejection)
    return FrameCount.joined([part.count for part in parts])


def _samples(tracks: dict[int, _Track], count: FrameCount, settings: Settings) -> Joined:
    if not settings.selection.every_face:
        main, rival = main_track({number: track.presence for number, track in tracks.items()})
        return list(_windows(0, tracks[main], count, settings, rival, [0]))
    return [one for n in tracks for one in _windows(n, tracks[n], count, settings, False, list(tracks))]


def _windows(
    number: int, track: _Track, count: FrameCount, settings: Settings, rival: bool, found: list[int]
) -> Iterator[tuple[SampleInfo, int, int]]:
    appearances = track.appearances
    if settings.frames:  # One alignment can't span a break.
        appearances = [max(appearances, key=lambda pair: pair[1].frames)]
    descriptor = track.person.descriptor if settings.descriptors else None
    shared: dict[str, Any] = {
        "track": number,
        "content_hash": count.content_hash + f"-{number}" * settings.selection.example_per_track,
        "start": count.start,
        "end": count.end,
        "frames_decoded": count.decoded,
        "frames_lost": count.lost,
        "coverage": sum(one.frames for _, one in appearances) / count.decoded,
        "rival": rival,
        "tracks_found": len(found),
        "track_set": encode_tracks(found),
        "area": sum(one.area for _, one in appearances),
        "presence": track.presence,
        "descriptor": None if descriptor is None else encode_descriptor(descriptor),
    }
    windows = ((position, window) for position, one in appearances for window in one.windows)
    for place, (position, window) in enumerate(windows):
        values = {name: getattr(window.measures, name) for name in _MEASURES} | shared
        yield SampleInfo(**values, window=place), position, window.data
