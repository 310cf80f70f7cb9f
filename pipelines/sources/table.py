"""A user's table: a row an example, with a path and whatever else is known."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipelines.sources.range_columns import NAMES
from pipelines.sources.ranges import Ranges
from pipelines.sources.repeats import without_repeats
from pipelines.sources.source import Listing, Media, Source, Span
from pipelines.sources.table_paths import TablePaths, parent_of
from pipelines.sources.tree import is_image
from schemas.errors import InputError
from schemas.tables.grids import Grid, read_grids
from schemas.tables.quantities import Quantities
from schemas.tables.reading import LABEL, SUBJECT, SUBJECT_B, Row, Table, column_key, find_header, table_of
from schemas.urls import without_secrets

_IN_SECONDS = ("s", "sec", "seconds", "time", "time_s")
COLUMNS = {
    "path": (
        "paths",
        *(f"file{end}" for end in ("_path", "", "_name")),
        *(
            kind + end
            for end in ("_path", "_file", "_file_name", "", "_name")
            for kind in ("video", "image", "clip")
        ),
        *("media_file", "media", "url", "video_url", "image_url"),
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
    **{name: (f"{name}_frame", f"{name}_s") for name in ("onset", "apex", "offset")},
    "frame_rate": (),
}
"""`range_columns` knows further names for the range."""


def list_table(url: str, grids: Sequence[Grid] | None = None) -> Listing:
    """`grids` is the file's content, if it is open already."""
    table = table_of(url, grids or read_grids(url), COLUMNS, required=("path",))
    ranges = Ranges(table, stills=all(map(is_image, table.cells("path"))))
    table, paths = ranges.table, TablePaths(parent_of(url))
    paths.prepare(table.cells("path"))
    sources, numbers, missing, comments = [], [], [], list(table.comments)
    for row in table.rows:
        if found := _find(row, paths):
            sources.append(source_of(row, *found, ranges.span(row), ranges.numbers))
            numbers.append(row.number)
        elif (typed := row.required("path")).startswith("#") and _find(row, paths, typed.lstrip("# ")):
            comments.append(row.number)
        else:
            missing.append(row.number)
    if missing:
        raise _missing(table.rows[table.numbers.index(missing[0])], missing)
    listing = without_repeats(sources, lambda place: (url, f"row {numbers[place]}"))
    notes = (*_notes(table, sources, numbers, comments), *ranges.notes(), *listing.notes, *paths.notes())
    frames = all(item.span.onset is not None and item.span.onset == item.span.offset for item in sources)
    return replace(listing, profile="still" if frames else None, notes=notes)


def lists_labels(grids: Sequence[Grid]) -> bool:
    """Whether a table that nobody named has paths, and their labels or subjects."""
    header = find_header(grids, COLUMNS, required=("path",))
    return header is not None and not header.places.keys().isdisjoint(("label", "subject"))


@functools.lru_cache(maxsize=4096)
def own_columns(*cells: tuple[str, str]) -> dict[str, str]:
    """A source's `extras`, from headers and cells. Equal ones share a dictionary."""
    return {header: without_secrets(cell) if "://" in cell else cell for header, cell in cells}


def _find(row: Row, paths: TablePaths, typed: str | None = None) -> tuple[str, Media] | None:
    typed = typed or row.required("path")
    try:
        return paths.find(typed)
    except InputError as error:
        raise row.error(str(error)) from error


def source_of(row: Row, name: str, media: Media, span: Span, numbers: Quantities) -> Source:
    if media.kind == "frames" and (rate := numbers.number(row, "frame_rate")):
        media = replace(media, frame_rate=rate)
    track, track_b = numbers.whole(row, "track"), numbers.whole(row, "track_b")
    if track is not None and track == track_b:
        raise row.error(f"track and track_b are both {track}. A pair needs two tracks.")
    return Source(
        name,
        media,
        span,
        label=row.text("label"),
        subject=row.name("subject"),
        subject_b=row.name("subject_b"),
        track=track,
        track_b=track_b,
        fold=numbers.whole(row, "fold"),
        split=row.split("split"),
        extras=own_columns(*row.others.items()),
    )


def _missing(first: Row, numbers: Sequence[int]) -> InputError:
    more = ", ".join(map(str, numbers[1:6])) + (", ..." if len(numbers) > 6 else "")
    also = f" {len(numbers) - 1:,} more are missing (row {more})." if more else ""
    return first.error(
        f"there is no file {first.cells['path']}.{also} Paths are relative to the table: "
        "correct the path, or delete the row."
    )


def _notes(
    table: Table, sources: Sequence[Source], numbers: Sequence[int], comments: Sequence[int]
) -> Iterator[str]:
    for name, header in table.headers.items():
        if name not in NAMES and not column_key(header).startswith(column_key(name)):
            yield f"Read the column {header!r} as {name}."
    if comments:
        yield f"Passed over {len(comments):,} rows as comments, the first being row {min(comments)}."
    for column in filter(table.headers.__contains__, ("label", "subject")):
        blank = [number for number, item in zip(numbers, sources, strict=True) if not getattr(item, column)]
        if blank:
            yield f"{len(blank):,} of {len(sources):,} rows have no {column}, the first being row {blank[0]}."
