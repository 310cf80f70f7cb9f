"""Each row's range, from whichever columns of the table give it."""

from collections.abc import Iterator
from dataclasses import replace

from pipelines.sources.range_columns import NAMES, range_columns
from pipelines.sources.source import WHOLE, Span
from schemas.tables.quantities import Quantities
from schemas.tables.reading import Row, Table, column_key


class Ranges:
    def __init__(self, table: Table, *, stills: bool = False) -> None:
        self._columns = range_columns(table, stills=stills)
        headers = {name: header for name, header in table.headers.items() if name not in NAMES}
        self.table = replace(table, headers=headers | {name: c.header for name, c in self._columns.items()})
        """The table with the range's columns among its understood ones. Take the rows from this."""
        self.numbers = Quantities(self.table, (*NAMES, "frame_rate"))

    def span(self, row: Row) -> Span:
        if not self._columns:
            return WHOLE
        start, end = self._seconds(row, "start"), self._seconds(row, "end")
        onset, apex, offset = (self._frame(row, name) for name in ("onset", "apex", "offset"))
        if "duration" in self._columns and "onset" in self._columns:
            length = self._frame(row, "duration")
            offset = None if length is None else (onset or 0) + length - 1
        elif seconds := self._seconds(row, "duration"):
            end = round((start or 0) + seconds, 6)
        elif seconds is not None:
            raise row.error("the duration is 0. Give the range a length.")
        if (start, end) != (None, None) and (onset, offset) != (None, None):
            raise row.error("it has two ranges. Give one in seconds or one in frames.")
        if end is not None and end <= (start or 0):
            raise row.error(f"end ({end:g} s) is not after start ({start or 0:g} s). Correct the range.")
        frames = [number for number in (onset, apex, offset) if number is not None]
        if frames != sorted(frames):
            raise row.error(f"onset, apex and offset must not fall, but are {frames}. Correct the range.")
        return Span(start, end, onset, apex, offset)

    def notes(self) -> Iterator[str]:
        headers = self.table.headers
        if "onset" in headers and headers["onset"] == headers.get("offset"):
            yield f"Read the column {headers['onset']!r} as one frame, counted from 0 in a video."
            return
        for name, column in self._columns.items():
            if column_key(column.header) != name or column.unit != column.usual_unit:
                counting = ", inclusive and from 0 in a video" * (column.unit == "frames")
                yield f"Read the column {column.header!r} as the {column.role}, in {column.unit}{counting}."
        for first, second in (("start", "end"), ("onset", "offset")):
            cells = zip(self.table.numbers, self.table.cells(first), self.table.cells(second), strict=False)
            if half := [number for number, *pair in cells if sum(map(_has_digits, pair)) == 1]:
                yield (
                    f"{len(half):,} rows give just one of {first} and {second}, the first being row "
                    f"{half[0]}. They run to that end of the file."
                )

    def _seconds(self, row: Row, name: str) -> float | None:
        column = self._columns.get(name)
        return self.numbers.seconds(row, name, milliseconds=column.unit == "milliseconds") if column else None

    def _frame(self, row: Row, name: str) -> int | None:
        advice = " This column counts frames: if it holds seconds, add (s) to its name."
        return self.numbers.whole(row, name, advice) if name in self._columns else None


def _has_digits(cell: str) -> bool:
    return any(map(str.isdecimal, cell))
