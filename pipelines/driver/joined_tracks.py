"""Rows that name two tracks of a recording as one subject join them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from pipelines.sources.source import Source

Tracks = tuple[frozenset[int], ...]
"""For each role, the tracks that show that person. It is empty where the row names none."""


def joined_tracks(rows: Mapping[int, Source], people: int) -> Iterator[tuple[int, Tracks]]:
    """For the rows of one recording, by their positions. A row that another then repeats is left out."""
    subjects: dict[int, set[str]] = defaultdict(set)
    labels: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for source in rows.values():
        for subject, track in _people(source, people):
            if subject and track is not None:
                subjects[track].add(subject)
            if source.label:
                labels[source.span, track].add(source.label)
    own: dict[str, set[int]] = defaultdict(set)
    for track, names in subjects.items():
        if len(names) == 1:  # Or the user has divided the track between two people by time.
            own[next(iter(names))].add(track)

    def widened(source: Source, subject: str | None, track: int | None) -> frozenset[int]:
        if track is None:
            return frozenset()
        others = own[subject] if subject and track in own[subject] else ()
        return frozenset({track, *(t for t in others if not labels[source.span, t] - {source.label})})

    taken: set[tuple[object, ...]] = set()
    for position, source in sorted(rows.items(), key=lambda row: (row[1].label is None, row[1].track or 0)):
        tracks = tuple(widened(source, *person) for person in _people(source, people))
        named = source.span, source.track, source.track_b
        if named not in taken or not all(tracks):
            yield position, tracks
            taken.update((source.span, a, b) for a in tracks[0] for b in (tracks[1:] or [[None]])[0])


def overlap(first_times: np.ndarray, last_times: np.ndarray) -> bool:
    """Whether any of these windows were in view together, so that they can't show one person."""
    order = np.argsort(first_times)
    return bool((first_times[order][1:] <= last_times[order][:-1]).any())


def _people(source: Source, people: int) -> list[tuple[str | None, int | None]]:
    return [(source.subject, source.track), (source.subject_b, source.track_b)][:people]
