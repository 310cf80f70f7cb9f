"""Which columns of a table give a range, and in what unit.

A column that looks like a time or a frame is read or stops the build. Carried as text, it would put its row's
label on the whole video.
"""

import itertools
import operator
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from schemas.errors import InputError
from schemas.tables.quantities import clock_seconds, may_be_a_time, states_seconds
from schemas.tables.reading import Table, column_key

Unit = Literal["seconds", "milliseconds", "frames", "minutes"]

NAMES = ("start", "end", "onset", "apex", "offset", "duration")
"""What a range's columns are read as. The first two hold times, and the next three frames."""

_UNITS: dict[Unit, str] = {
    "seconds": r"s|secs?|seconds?|ssmsec|(?:hh?)?mmss(?:ms|sss)?|hms",
    "milliseconds": r"ms|msecs?|millis|milliseconds?",
    "frames": r"fr|frames?",
    "minutes": r"mins?|minutes?|hrs?|hours?",
}
_ROLES = {
    **dict.fromkeys(("start", "begin", "beginning", "from", "first", "onset"), "start"),
    **dict.fromkeys(("end", "stop", "finish", "to", "until", "last", "offset"), "end"),
    **dict.fromkeys(("apex", "peak"), "apex"),
    **dict.fromkeys(("duration", "dur", "length"), "duration"),
}
_FRAME_WORDS = ("onset", "apex", "offset")
"""These count frames unless a unit is stated. The other words count seconds."""
_TIME = r"time(?:stamp|code)?"
_UNIT = "|".join(_UNITS.values())
_SERIAL = r"(?:no|nr|num|number|id|idx|index)?"
_BOUND = re.compile(
    rf"(?P<before>{_TIME}|t|frame)?(?P<word>{'|'.join(_ROLES)})(?P<time>{_TIME}|at)?"
    rf"(?:in)?(?P<unit>{_UNIT})?{_SERIAL}"
)
_FRAME = re.compile(rf"(?:video)?frame{_SERIAL}")
_MOMENT = re.compile(
    rf"(?:video)?(?:(?:{_TIME}|t)(?:in)?(?:{_UNIT})?|secs?|seconds?|ms|(?:time|frame)?(?:range|interval))"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_TIME_WORD = re.compile(rf"{_TIME}|{_UNIT}")


@dataclass(frozen=True, slots=True)
class RangeColumn:
    header: str
    word: str
    """A key of `_ROLES`."""
    unit: Unit | None
    """None where neither the header nor the cells state it."""

    @property
    def role(self) -> str:
        return _ROLES[self.word]

    @property
    def usual_unit(self) -> Unit:
        return "frames" if self.word in _FRAME_WORDS else "seconds"


def range_columns(table: Table, *, stills: bool) -> dict[str, RangeColumn]:
    """The columns that give the range, by their `NAMES`, each with its unit.

    For `stills`, only the standard names count: a time or frame beside an image says where it was taken from.
    """
    named = [header for name, header in table.headers.items() if name in NAMES]
    numeric = [
        header
        for header in ([] if stills else table.other_headers)
        if not column_key(header).startswith("note") and any(map(may_be_a_time, _some(table.columns[header])))
    ]
    found = [column for header in (*named, *numeric) if (column := _bound(header, table.columns[header]))]
    chosen = _choose(table, [column for column in found if column.role != "duration"])
    roles = {column.role for column in chosen.values()}
    if duration := next((column for column in found if column.role == "duration"), None):
        chosen |= _duration(table, duration, found) if len(roles & {"start", "end"}) == 1 else {}
    elif len(ends := [column for column in chosen.values() if column.role != "apex"]) == 1:
        _refuse(table, [column.header for column in ends if column.header not in named])
    unread = [header for header in numeric if header not in {column.header for column in found}]
    _refuse(table, _qualified_bounds(unread, roles))
    if roles - {"apex"}:
        return chosen
    if frame := next((header for header in unread if _FRAME.fullmatch(column_key(header))), None):
        return chosen | {name: RangeColumn(frame, name, "frames") for name in ("onset", "offset")}
    _refuse(table, [header for header in unread if _MOMENT.fullmatch(column_key(header))])
    _refuse(table, _clock_pair({header: table.columns[header] for header in unread}))
    return chosen


def _some(cells: Sequence[str]) -> list[str]:
    return list(itertools.islice(filter(None, cells), 200))


def _bound(header: str, cells: Sequence[str]) -> RangeColumn | None:
    if not (match := _BOUND.fullmatch(column_key(header))):
        return None
    stated = match["unit"] or ("frame" if match["before"] == "frame" else "")
    unit = next((unit for unit, spellings in _UNITS.items() if re.fullmatch(spellings, stated)), None)
    if match["word"] in ("first", "last", "peak") and unit != "frames":
        return None
    if (unit in (None, "minutes") and any(map(states_seconds, _some(cells)))) or (
        unit is None and match["word"] in _FRAME_WORDS and (match["time"] or match["before"])
    ):
        unit = "seconds"
    return RangeColumn(header, match["word"], unit)


def _choose(table: Table, found: Sequence[RangeColumn]) -> dict[str, RangeColumn]:
    """Where the range is given several times over, the columns in their word's usual unit are read."""
    settled = [replace(column, unit=column.unit or _partner_unit(column, found)) for column in found]
    _refuse(table, [column.header for column in settled if column.unit == "minutes"])
    chosen: dict[str, RangeColumn] = {}
    for role, (timed, counted) in {"start": ("start", "onset"), "end": ("end", "offset")}.items():
        columns = [column for column in settled if column.role == role]
        usual = [column for column in columns if column.unit == column.usual_unit]
        for column in usual or sorted(columns, key=lambda column: column.unit != "frames")[:1]:
            chosen.setdefault(counted if column.unit == "frames" else timed, column)
    apexes = [column for column in settled if column.role == "apex"]
    if apex := next((column for column in apexes if column.unit == "frames"), None):
        chosen["apex"] = apex
    elif apexes:
        raise InputError(
            f"{table.url}: the column {apexes[0].header!r} seems to hold times, and an apex is a frame. Give "
            f"frame numbers under 'apex frame', or rename it 'note {apexes[0].header}' to keep it as text."
        )
    return chosen


def _partner_unit(column: RangeColumn, found: Sequence[RangeColumn]) -> Unit:
    """`Offset` beside `Onset (s)` is in seconds too."""
    family = [other for other in found if other.usual_unit == column.usual_unit and other.role != "apex"]
    partners = {other.unit for other in family if other.role != column.role}
    stated = sorted(filter(None, partners))
    return stated[0] if stated and not partners & {None, column.usual_unit} else column.usual_unit


def _duration(table: Table, duration: RangeColumn, found: Sequence[RangeColumn]) -> dict[str, RangeColumn]:
    """A duration stands in for the end. `onset` beside it needs a unit: in BIDS's tables it is seconds."""
    bound = next(column for column in found if column.role in ("start", "end"))
    start = bound.unit or (None if bound.word in _FRAME_WORDS else "seconds")
    unit = duration.unit or start
    if bound.role == "end" or not start or unit == "minutes" or (start == "frames") != (unit == "frames"):
        _refuse(table, [bound.header, duration.header])
    return {"duration": replace(duration, unit=unit)}


def _qualified_bounds(headers: Sequence[str], read: Collection[str]) -> list[str]:
    """Such as `smile_start` and `smile_end`, which may be places in this file or in one it was cut from."""
    words = {header: [word.lower() for word in _WORD.findall(header)] for header in headers}
    roles = {
        header: _ROLES[word]
        for header in headers
        for word in words[header]
        if word in ("start", "begin", "onset", "end", "stop", "offset") and _ROLES[word] not in read
    }
    paired = len({*roles.values(), *read} - {"apex"}) == 2
    return [header for header in roles if paired or any(map(_TIME_WORD.fullmatch, words[header]))]


def _clock_pair(columns: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """Two columns of clock times, the second always later, are a range in any language."""
    clocks = {header: [clock_seconds(cell) for cell in _some(cells)] for header, cells in columns.items()}
    complete = {
        header: [time or 0 for time in times] for header, times in clocks.items() if None not in times
    }
    pairs = itertools.pairwise(complete)
    return next(
        (pair for pair in pairs if all(map(operator.lt, complete[pair[0]], complete[pair[1]], strict=True))),
        (),
    )


def _refuse(table: Table, headers: Sequence[str]) -> None:
    if headers:
        raise InputError(
            f"{table.url}: {' and '.join(map(repr, headers[:2]))} may say where an example lies in its file, "
            "but can't be read safely. If so, give the range in two columns that name its true unit: "
            "'start (s)' and 'end (s)', 'start (ms)' and 'end (ms)', or 'start frame' and 'end frame'. "
            f"If not, put 'note' before the name, as in 'note {headers[0]}'."
        )
