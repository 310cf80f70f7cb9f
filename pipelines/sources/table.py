"""A user's table: a row an example, with a path and whatever else is known."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipelines.sources.source import Listing, Source, Span
from pipelines.sources.table_paths import TablePaths
from schemas.errors import InputError
from schemas.names import canonical_subject, emotion_name
from schemas.tables.quantities import Quantities
from schemas.tables.reading import LABEL, SUBJECT, SUBJECT_B, Row, Table, column_key, read_table

_IN_SECONDS = (
    "s",
    "sec",
    "secs",
    "seconds",
    "time",
    "time_s",
    "time_sec",
    "time_seconds",
    "hh_mm_ss",
    "mm_ss",
)
COLUMNS = {
    "path": (
        "paths",
        *(f"file{end}" for end in ("_path", "", "_name")),
        *(
            kind + end
            for end in ("_path", "_file", "_file_name", "", "_name")
            for kind in ("video", "image", "clip")
        ),
    ),
    "label": LABEL,
    "subject": SUBJECT,
    "subject_b": SUBJECT_B,
    "track": ("track_a", "track_id"),
    "track_b": (),
    "fold": (),
    "split": (),
    "start": ("begin", "begin_time", *(f"start_{unit}" for unit in _IN_SECONDS)),
    "end": ("stop", "stop_time", *(f"end_{unit}" for unit in _IN_SECONDS)),
    "onset": ("onset_frame",),
    "apex": ("apex_frame",),
    "offset": ("offset_frame",),
    "frame_rate": (),
}
_NUMBERS = ("start", "end", "onset", "apex", "offset", "frame_rate")
_OTHER_UNIT = re.compile(
    r"(start|end)(time)?(ms|msec|milliseconds|min|minutes|frames?)|(onset|offset)(s|sec|seconds|ms|time)"
)


def list_table(url: str) -> Listing:
    table = read_table(url, COLUMNS, required=("path",))
    _check_units(table)
    paths, numbers = TablePaths(url.rpartition("/")[0] or "/"), Quantities(table, _NUMBERS)
    paths.settle(row.text("path") or "" for row in table.rows)
    kept: dict[tuple[object, ...], tuple[Row, Source]] = {}
    missing = []
    for row in table.rows:
        source = _source(row, paths, numbers)
        if source is None:
            missing.append(row)
            continue
        span = source.span
        place = (
            source.name,
            span.start or 0,
            span.end,
            span.onset,
            span.offset,
            source.track,
            source.track_b,
        )
        if (first := kept.setdefault(place, (row, source)))[0] is not row:
            _check_repeat(*first, row, source)
    if missing:
        raise _missing(missing)
    rows = list(kept.values())
    notes = *_notes(table, rows), *paths.notes()
    return Listing(tuple(source for _, source in rows), notes=notes)


def lists_labels(url: str) -> bool:
    """Whether a table that nobody named is one of sources, with their labels or subjects."""
    try:
        return (
            not read_table(url, COLUMNS, required=("path",)).headers.keys().isdisjoint(("label", "subject"))
        )
    except InputError:
        return False


def _check_units(table: Table) -> None:
    if table.headers.keys() & {"start", "end", "onset", "offset"}:
        return
    for header in table.rows[0].others:
        if _OTHER_UNIT.fullmatch(column_key(header)):
            raise InputError(
                f"{table.rows[0].table}: the column {header!r} looks like a range. Give a range as start and "
                "end in seconds, or as onset and offset in frames."
            )


def _source(row: Row, paths: TablePaths, numbers: Quantities) -> Source | None:
    typed = row.required("path")
    try:
        found = paths.find(typed)
    except InputError as error:
        raise row.error(str(error)) from error
    if found is None:
        return None
    name, media = found
    if media.kind == "frames" and (rate := numbers.number(row, "frame_rate")):
        media = replace(media, frame_rate=rate)
    track, track_b = numbers.whole(row, "track"), numbers.whole(row, "track_b")
    if track is not None and track == track_b:
        raise row.error(f"track and track_b are both {track}. A pair needs two tracks.")
    return Source(
        name,
        media,
        _span(row, numbers),
        label=row.text("label"),
        subject=row.name("subject"),
        subject_b=row.name("subject_b"),
        track=track,
        track_b=track_b,
        fold=numbers.whole(row, "fold"),
        split=row.split("split"),
        extras=row.others,
    )


def _span(row: Row, numbers: Quantities) -> Span:
    start, end = numbers.seconds(row, "start"), numbers.seconds(row, "end")
    onset, apex, offset = (numbers.whole(row, name) for name in ("onset", "apex", "offset"))
    if (start, end) != (None, None) and (onset, offset) != (None, None):
        raise row.error("it has two ranges. Keep start and end, or onset and offset.")
    if end is not None and end <= (start or 0):
        raise row.error(f"end ({end:g} s) is not after start ({start or 0:g} s). Correct the range.")
    frames = [number for number in (onset, apex, offset) if number is not None]
    if frames != sorted(frames):
        raise row.error(f"onset, apex and offset must not fall, but are {frames}. Correct the range.")
    return Span(start, end, onset, apex, offset)


def _check_repeat(first_row: Row, first: Source, row: Row, source: Source) -> None:
    for column, spelling in (
        ("label", emotion_name),
        ("subject", canonical_subject),
        ("subject_b", canonical_subject),
        ("fold", str),
        ("split", str),
    ):
        before, now = (
            "" if (value := getattr(item, column)) is None else str(value) for item in (first, source)
        )
        if spelling(before) != spelling(now):
            raise row.error(
                f"{source.name} has the {column} {now!r} here and {before!r} in row {first_row.number}, for "
                "the same track and time. Delete one row, or give each its own track or range."
            )


def _missing(rows: Sequence[Row]) -> InputError:
    more = ", ".join(str(row.number) for row in rows[1:6]) + (", ..." if len(rows) > 6 else "")
    also = f" {len(rows) - 1:,} more are missing (row {more})." if more else ""
    return rows[0].error(
        f"there is no file {rows[0].cells['path']}.{also} Paths are relative to the table: "
        "correct the path, or delete the row."
    )


def _notes(table: Table, rows: Sequence[tuple[Row, Source]]) -> Iterator[str]:
    for name, header in table.headers.items():
        if not column_key(header).startswith(column_key(name)):
            yield f"Read the column {header!r} as {name}."
    if repeats := len(table.rows) - len(rows):
        yield f"Passed over {repeats:,} rows that repeat an earlier one."
    for column in ("label", "subject"):
        blank = [row.number for row, source in rows if getattr(source, column) is None]
        if blank and column in table.headers:
            yield f"{len(blank):,} of {len(rows):,} rows have no {column}, the first being row {blank[0]}."
    for pair in (("start", "end"), ("onset", "offset")):
        half = [row.number for row, _ in rows if sum(row.text(column) is None for column in pair) == 1]
        if half and table.headers.keys() >= set(pair):
            yield (
                f"{len(half):,} rows give just one of {' and '.join(pair)}, the first being row {half[0]}. "
                "They run to that end of the file."
            )
    if clash := next(_overlaps(rows), None):
        yield f"Rows {clash[0]} and {clash[1]} overlap in time with different labels. Both are kept."


def _overlaps(rows: Sequence[tuple[Row, Source]]) -> Iterator[tuple[int, int]]:
    tracks: dict[tuple[object, ...], list[tuple[float, float, int, str]]] = {}
    for row, source in rows:
        span = source.span
        if source.label is not None:
            start = span.start or span.onset or 0
            end = span.end or (math.inf if span.offset is None else span.offset + 1)
            timed = (start, end, row.number, source.label)
            tracks.setdefault((source.name, source.track, source.track_b), []).append(timed)
    for ranges in tracks.values():
        for (_, end, first, label), (start, _, second, other) in itertools.pairwise(sorted(ranges)):
            if start < end and emotion_name(label) != emotion_name(other):
                yield first, second
