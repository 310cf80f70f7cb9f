"""Names that stay the same from build to build. None holds a dot, which would split a WebDataset key."""

import json
from collections.abc import Sequence

import xxhash

from pipelines.sources.source import Source, Span
from schemas.settings import Settings


def digest(*values: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(values).encode())


def span_values(span: Span) -> list[float | None]:
    seconds = [None if time is None else round(float(time), 6) for time in (span.start, span.end)]
    return [*seconds, span.onset, span.apex, span.offset]


def example_name(source: Source, settings: Settings, tracks: Sequence[int] = ()) -> str:
    """Without `tracks`, the name of the row itself, which may not have been extracted."""
    selection = settings.selection
    named = [source.track, source.track_b][: selection.people] if selection.every_face else []
    which = list(tracks) if tracks and selection.example_per_track else named
    return digest(source.name, span_values(source.span), which)[:20]


def sample_key(example: str, track: int, window: int) -> str:
    return f"{example}_{track}_{window:04d}"


def role(settings: Settings, place: int) -> str | None:
    return settings.selection.roles[place]
