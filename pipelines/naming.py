"""Names that stay the same from build to build. None holds a dot, which would split a WebDataset key."""

import json
from collections.abc import Sequence

import xxhash

from pipelines.sources.source import Source, Span
from schemas.settings import Settings

EXTRACTOR_VERSION = 2
"""Raise it with any change that alters extracted bytes, so that no build mixes old and new."""
RECORDING_DIGITS = 16


def digest(*values: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(values).encode())


def span_values(span: Span) -> list[float | None]:
    seconds = [None if time is None else round(float(time), 6) for time in (span.start, span.end)]
    return [*seconds, span.onset, span.apex, span.offset]


def follows_tracks(source: Source, settings: Settings) -> bool:
    """Whether every face of its recording is tracked and numbered, rather than the main face kept."""
    return settings.selection.every_face or source.track is not None


def example_name(source: Source, settings: Settings, tracks: Sequence[int] = ()) -> str:
    """Without `tracks`, the name of the row itself, which may not have been extracted."""
    selection = settings.selection
    named = [source.track, source.track_b][: selection.people] if follows_tracks(source, settings) else []
    which = list(tracks) if tracks and selection.example_per_track else named
    return digest(source.name, span_values(source.span), which)[:20]


def cache_key(recording: str, span: Span) -> str:
    """`recording` is a digest of the file's state and the settings. All its ranges begin alike."""
    return recording[:RECORDING_DIGITS] + digest(recording, span_values(span))[:RECORDING_DIGITS]


def role(settings: Settings, place: int) -> str | None:
    return settings.selection.roles[place]
