"""Sharing one long video among workers: cutting its ranges by stretch, and joining what comes back."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipelines.extraction.findings import Findings
from pipelines.extraction.joining import join
from pipelines.media.container import open_video
from pipelines.media.stretches import STRETCH_FRAMES, Stretch, find_stretches
from pipelines.rejection import Rejected
from pipelines.sources.source import Span
from pipelines.workers.file_spans import Cuts, FileSpans, Place, Result
from schemas.sample import INSTANT
from schemas.settings import Settings

SMALLEST_CUT_BYTES = 1 << 20
_LONG_FRAMES = 2 * STRETCH_FRAMES
_ANY = float("inf")


def find_cuts(file: FileSpans, settings: Settings) -> Cuts | None:
    """Whether a range is cut depends on that range and the file alone."""
    media = file.media
    whole = not (file.start_at or file.within)
    if not (
        whole and media.kind == "video" and media.size >= SMALLEST_CUT_BYTES and settings.decoder == "pyav"
    ):
        return None
    if settings.alignment == "fixed" and settings.selection.every_face:
        return None
    with open_video(media.url, media.size) as video:
        total = (video.duration or 0) / video.period
        every_face = settings.selection.every_face
        lengths = {
            key: total if every_face else _frames(s, total, video.period) for key, s in file.spans.items()
        }
        if min(sum(lengths.values()), total) < _LONG_FRAMES:
            return None
        stretches = find_stretches(video, media.size)
    # One alignment can't span two stretches.
    long_spans = [key for key in lengths if lengths[key] >= _LONG_FRAMES and settings.alignment != "fixed"]
    return Cuts(stretches, long_spans, sorted(lengths.keys() - long_spans)) if len(stretches) > 1 else None


def shares(file: FileSpans, cuts: Cuts, settings: Settings) -> list[FileSpans]:
    """What to ask in place of `file`."""
    stretches, long_keys = cuts.stretches, set(cuts.long_spans)
    short: list[dict[str, Span]] = [{} for _ in stretches]
    long: list[dict[str, Span]] = [{} for _ in stretches]
    for key, span in file.spans.items():
        first, last = _reach(span, stretches)
        for own in long[first : last + 1] if key in long_keys else short[first : first + 1]:
            own[key] = span
    every_face = file.adjusted(settings).selection.every_face
    return [
        *(replace(file, spans=own, start_at=one) for own, one in zip(short, stretches, strict=True) if own),
        *(
            replace(file, spans=own, within=one)
            for own, one in zip(long, stretches, strict=True)
            if own or every_face
        ),
    ]


def joined(
    file: FileSpans, answers: Sequence[Result], keys: Sequence[str], settings: Settings
) -> Iterator[tuple[str, Result]]:
    """The results for the `keys` of long ranges, from the answers for their stretches in order."""
    settings = file.adjusted(settings)
    if failed := next((answer for answer in answers if answer.reason), None):
        yield from ((key, failed) for key in keys)
        return
    trackers: dict[str | None, list[tuple[Findings, list[Place]]]] = {}
    for answer in answers:
        for findings in answer.findings:
            tracker = None if settings.selection.every_face else next(iter(findings.ranges))
            trackers.setdefault(tracker, []).append((findings, answer.places))
    for parts in trackers.values():
        for key, outcome in join([findings for findings, _ in parts], settings, file.cropped, file.known):
            if isinstance(outcome, Rejected):
                yield key, Result.rejected(outcome)
            else:
                places = [parts[stretch][1][data] for _, stretch, data in outcome]
                yield key, Result([info for info, _, _ in outcome], places)


def _frames(span: Span, total: float, period: float) -> float:
    first = span.onset or (span.start or 0) / period
    return (
        min(span.offset if span.offset is not None else span.end / period if span.end else total, total)
        - first
    )


def _reach(span: Span, stretches: Sequence[Stretch]) -> tuple[int, int]:
    """The positions of the stretches in which a range begins and ends."""

    def holding(number: float, time: float) -> int:
        return bisect.bisect(stretches, False, key=lambda one: one.first > number or one.start > time) - 1

    first = max(holding(span.onset or 0, _ANY), holding(_ANY, (span.start or 0) - INSTANT), 0)
    return first, holding(_ANY if span.offset is None else span.offset, span.end or _ANY)
