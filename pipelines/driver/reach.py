"""Which rows of its file an erasure touches. In doubt it touches them."""

import math
from dataclasses import replace

from pipelines import naming
from pipelines.faces.trace import Run
from pipelines.sources.source import Source, Span
from schemas.erasure import Erasure
from schemas.settings import Settings


def with_span(erasure: Erasure, span: Span) -> Erasure:
    return replace(erasure, seconds=(span.start, span.end), frames=(span.onset, span.offset))


def with_trace(erasure: Erasure, trace: list[Run]) -> Erasure:
    return replace(erasure, trace=tuple(" ".join(str(n) for point in run for n in point) for run in trace))


def trace_of(erasure: Erasure) -> list[Run]:
    runs = [list(map(int, text.split())) for text in erasure.trace]
    return [list(zip(run[::4], run[1::4], run[2::4], run[3::4], strict=True)) for run in runs]


def reaches(erasure: Erasure, source: Source, settings: Settings) -> bool:
    """Whether the row may show the face. Seconds can't be compared with frames, so those overlap."""
    named = [source.track, source.track_b][: settings.selection.people]
    if erasure.track is not None and None not in named and erasure.track not in named:
        return False
    (start, end), (onset, offset), span = erasure.seconds, erasure.frames, source.span
    apart = _before(end, span.start) or _before(span.end, start)
    return not (apart or _before(offset, span.onset, 1) or _before(span.offset, onset, 1))


def leaves_out(erasure: Erasure, source: Source, settings: Settings) -> bool:
    """For a row that it reaches. Only a row for all tracks keeps its other people."""
    return erasure.track is None or source.track is not None or not settings.selection.example_per_track


def row_digests(source: Source, media: str) -> set[str]:
    """By its file, and by its name, since one of the two may change."""
    row = naming.span_values(source.span), source.track, source.track_b
    return {naming.digest(media, row)[:16], naming.digest(source.name, row)[:16]}


def _before(end: float | None, start: float | None, inclusive: int = 0) -> bool:
    return (math.inf if end is None else end + inclusive) <= (start or 0)
