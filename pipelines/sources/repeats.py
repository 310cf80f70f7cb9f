"""Rows that name the same frames of the same file: repeats, contradictions and overlaps."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from pipelines.sources.source import Listing, Source
from schemas.errors import InputError
from schemas.names import canonical_subject, emotion_name

Origin = Callable[[int], tuple[str, str]]
"""From a source's position to the file that listed it and the place there, such as `row 5`."""


def without_repeats(sources: Sequence[Source], origin: Origin, *, compare_extras: bool = True) -> Listing:
    """Drop exact repeats, refuse rows that contradict each other, and note overlaps."""
    repeats: set[int] = set()
    overlap: tuple[int, int] | None = None
    crowded: list[str] = []
    by_name = sorted(range(len(sources)), key=lambda place: sources[place].name)
    for name, group in itertools.groupby(by_name, lambda place: sources[place].name):
        if len(places := list(group)) == 1:
            continue
        firsts: dict[tuple[object, ...], int] = {}
        for place in places:
            if (first := firsts.setdefault(_frames(sources[place]), place)) != place:
                repeats.add(place)
                if problem := _difference(sources[first], sources[place], compare_extras):
                    raise InputError(
                        f"{', '.join(origin(place))}: {name} has {problem} in {origin(first)[1]}, for the "
                        "same track and time. Delete one of the two, or give each its own track, or its own "
                        "range as 'start (s)' and 'end (s)'."
                    )
        overlap = overlap or next(_overlaps(sources, list(firsts.values())), None)
        untracked = (sources[place].subject for place in places if sources[place].track is None)
        crowded += [name] * (len({canonical_subject(subject) for subject in untracked if subject}) > 1)
    notes = [f"Passed over {len(repeats):,} rows that repeat an earlier one."] * bool(repeats)
    if overlap:
        file, first_place = origin(overlap[0])
        notes.append(
            f"In {file.rpartition('/')[2]}, {first_place} and {origin(overlap[1])[1]} overlap in time with "
            "different labels. Both are kept."
        )
    if crowded:
        notes.append(
            f"{len(crowded):,} files, such as {crowded[0]}, have several subjects and no tracks, so each "
            "label goes to the main face of its range. Where people are in view together, build with "
            "--profile classroom and label its tracks.csv."
        )
    return Listing(
        tuple(item for place, item in enumerate(sources) if place not in repeats), notes=tuple(notes)
    )


def _frames(source: Source) -> tuple[object, ...]:
    span = source.span
    return span.start or 0, span.end, span.onset, span.offset, source.track, source.track_b


def _difference(first: Source, source: Source, compare_extras: bool) -> str | None:
    values: list[tuple[str, object, object, Callable[[str], str]]] = [
        ("label", first.label, source.label, emotion_name),
        ("subject", first.subject, source.subject, canonical_subject),
        ("subject_b", first.subject_b, source.subject_b, canonical_subject),
        ("fold", first.fold, source.fold, str),
        ("split", first.split, source.split, str),
        ("apex", first.span.apex, source.span.apex, str),
    ]
    if compare_extras:
        values += [(header, cell, source.extras[header], str) for header, cell in first.extras.items()]
    for column, *pair, spelling in values:
        before, now = ("" if value is None else str(value) for value in pair)
        if spelling(before) != spelling(now):
            return f"the {column} {now!r} here and {before!r}"
    return None


def _overlaps(sources: Sequence[Source], places: Sequence[int]) -> Iterator[tuple[int, int]]:
    tracks: dict[tuple[int | None, int | None], list[tuple[float, float, int, str]]] = {}
    for place in places:
        source = sources[place]
        if source.label is not None:
            start = source.span.start or source.span.onset or 0
            end = source.span.end or (math.inf if source.span.offset is None else source.span.offset + 1)
            tracks.setdefault((source.track, source.track_b), []).append((start, end, place, source.label))
    for ranges in tracks.values():
        for (_, end, first, label), (start, _, second, other) in itertools.pairwise(sorted(ranges)):
            if start < end and emotion_name(label) != emotion_name(other):
                yield first, second
