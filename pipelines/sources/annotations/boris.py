"""BORIS's exports: aggregated events, a row each, and tabular events, with START and STOP in two rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipelines.sources.annotations.playlist import playlists
from pipelines.sources.repeats import without_repeats
from pipelines.sources.source import Listing, Source
from pipelines.sources.table import source_of
from pipelines.sources.table_paths import TablePaths, parent_of
from schemas.errors import InputError
from schemas.tables.grids import Grid
from schemas.tables.quantities import Quantities
from schemas.tables.reading import Row, Table, column_key, find_header, table_of

_COLUMNS = {
    "media_file_name": ("media_file_path", "media_file"),
    "behavior": ("behaviour",),
    "subject": (),
    "start": ("start_s",),
    "stop": ("stop_s",),
    "time": (),
    "status": ("behavior_type",),
    "observation_id": (),
    "source": (),
    "media_duration_s": (),
    "total_length": (),
    "time_offset_s": (),
    "fps": ("fps_frame_s",),
    "track": (),
    "fold": (),
    "split": (),
}
_REQUIRED = ("media_file_name", "behavior")
_NOBODY = "no focal subject"

_Event = tuple[Row, float, float]


def recognises(grids: Sequence[Grid]) -> bool:
    header = find_header(grids, _COLUMNS, _REQUIRED)
    return header is not None and any(
        header.places.keys() >= names for names in ({"start", "stop"}, {"time", "status"})
    )


def list_export(url: str, grids: Sequence[Grid]) -> Listing:
    table = table_of(url, grids, _COLUMNS, _REQUIRED)
    numbers, paths = Quantities(table, ("start", "stop", "time")), TablePaths(parent_of(url))
    events = list((_aggregated if "start" in table.headers else _tabular)(table, numbers))
    observations = playlists(table, [row for row, _, _ in sorted(events, key=lambda event: event[1])], paths)
    sources: list[Source] = []
    origins: list[int] = []
    for row, start, stop in events:
        nobody = (row.name("subject") or "").lower() == _NOBODY
        cells = {**row.cells, "label": row.required("behavior"), **({"subject": ""} if nobody else {})}
        others = {header: cell for header, cell in row.others.items() if column_key(header) != "durations"}
        if "observation_id" in table.headers:
            others[table.headers["observation_id"]] = row.cells["observation_id"]
        plain = replace(row, cells=cells, others=others)
        for name, media, span in observations[row.name("observation_id")].ranges(row, start, stop):
            sources.append(source_of(plain, name, media, span, numbers))
            origins.append(row.number)
    listing = without_repeats(sources, lambda place: (url, f"row {origins[place]}"), compare_extras=False)
    notes = ["Read it as an export of BORIS: the behaviour is the label."]
    if points := sum(start == stop for _, start, stop in events):
        notes.append(f"{points:,} point events have no length, so each is the one frame shown at its time.")
    if split := len(sources) - len(events):
        notes.append(f"{split:,} events run on into the next media file, and give a source in each.")
    return replace(listing, notes=(*notes, *listing.notes, *paths.notes()))


def _aggregated(table: Table, numbers: Quantities) -> Iterator[_Event]:
    for row in table.rows:
        start, stop = numbers.seconds(row, "start"), numbers.seconds(row, "stop")
        if stop is None and row.cells.get("status", "").upper() == "POINT":
            stop = start
        if start is None or stop is None or stop < start:
            raise row.error("it needs a start, and a stop that is no earlier. Correct the event in BORIS.")
        yield row, start, stop


def _tabular(table: Table, numbers: Quantities) -> Iterator[_Event]:
    """A STOP ends the open state of the same observation, subject, behaviour and modifiers."""
    modifiers = [header for header in table.other_headers if column_key(header).startswith("modifier")]
    started: dict[tuple[str | None, ...], tuple[Row, float]] = {}
    for row, time in sorted(((row, _time(row, numbers)) for row in table.rows), key=lambda item: item[1]):
        state = (
            *map(row.name, ("observation_id", "subject", "behavior")),
            *(row.others[header] for header in modifiers),
        )
        status = row.required("status").upper()
        if status == "POINT":
            yield row, time, time
        elif status == "START" and state not in started:
            started[state] = row, time
        elif status == "STOP" and state in started:
            yield *started.pop(state), time
        elif status in ("START", "STOP"):
            raise _unpaired(started[state][0] if status == "START" else row)
        else:
            raise row.error(f"{table.headers['status']} is {status!r}. Give START, STOP or POINT.")
    for row, _ in started.values():
        raise _unpaired(row)


def _time(row: Row, numbers: Quantities) -> float:
    if (time := numbers.seconds(row, "time")) is None:
        raise row.error("the time is empty. Fill it in, or delete the row.")
    return time


def _unpaired(row: Row) -> InputError:
    return row.error(
        f"this {row.cells['status']} of {row.cells['behavior']} has no partner. Fix the unpaired events in "
        "BORIS, and export them again."
    )
