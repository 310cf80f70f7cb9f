"""The one way in for tables: CSV, xlsx or Parquet, as people and spreadsheets save them."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from schemas import storage
from schemas.errors import InputError
from schemas.names import split_named
from schemas.tables.grids import Grid, read_grids

_NO_VALUE = frozenset({"", "-", "--", "–", "—", "/", "?", "n/a", "#n/a", "<na>", "null", "\\n"})
_NO_VALUE_OR_NAME = frozenset({"na", "nan"})
_FAILED_FORMULA = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#{2,})")

Columns = Mapping[str, Sequence[str]]
"""The columns that a reader understands, each with the other names under which people write it."""

LABEL = ("labels", "emotion", "expression", "class", "category")
SUBJECT = (
    *("subjects", "subject_id", "subject_a", "subj", "participant", "participant_id", "person", "person_id"),
    *("actor", "actor_id", "speaker", "speaker_id", "student", "student_id", "patient", "patient_id"),
)
SUBJECT_B = ("participant_b", "person_b")


@dataclass(frozen=True, slots=True)
class Row:
    table: str
    number: int
    """As a spreadsheet shows it, from 1."""
    cells: Mapping[str, str]
    """Of the understood columns that the table has."""
    others: dict[str, str] = field(default_factory=dict)
    """Of the rest, by their headers."""

    def text(self, column: str) -> str | None:
        """None where the column is absent, or the cell is empty or says so, as N/A does."""
        value = self.name(column)
        return None if value is None or value.lower() in _NO_VALUE_OR_NAME else value

    def name(self, column: str) -> str | None:
        """As `text`, but NA and Nan stand, since a person may be called so."""
        value = self.cells.get(column, "")
        if _FAILED_FORMULA.fullmatch(value):
            raise self.error(f"{column} holds the spreadsheet error {value}. Type the value in.")
        if "\n" in value or "\r" in value:
            raise self.error(f"{column} runs over several lines. Look for an unclosed quote or a line break.")
        return None if value.lower() in _NO_VALUE else value

    def split(self, column: str) -> str | None:
        text = self.text(column)
        if text and not split_named(text):
            raise self.error(f"{column} is {text!r}. Give train, validation or test.")
        return split_named(text or "")

    def required(self, column: str) -> str:
        value = self.name(column)
        if value is None:
            raise self.error(f"{column} is empty. Fill it in, or delete the row.")
        return value

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table}, row {self.number}: {problem}")


@dataclass(frozen=True, slots=True)
class Table:
    headers: Mapping[str, str]
    """The understood columns that it has, each with its header as typed."""
    rows: tuple[Row, ...]
    separator: str | None


def column_key(header: str) -> str:
    """Equal for `OnsetFrame`, `onset frame` and ` Onset_Frame `."""
    return re.sub(r"[\W_]+", "", header.casefold())


def read_table(
    location: storage.Location, columns: Columns, required: Sequence[str] = (), *, may_be_empty: bool = False
) -> Table:
    """The header is the top row with the `required` columns, or with any of `columns` if none is required."""
    url = storage.absolute(location)
    grids = read_grids(url)
    found = [(grid, *place) for grid in grids if (place := _header(grid, columns, required))]
    if not found:
        raise _no_header(url, grids, columns, required)
    sheets = [repr(grid.sheet) for grid, _, _ in found if grid.sheet]
    if len(sheets) > 1:
        raise InputError(
            f"{url} has a table on each of the sheets {', '.join(sheets)}. Keep one in the file."
        )
    grid, top, places = max(found, key=lambda item: (len(item[2]), len(item[0].head[item[1]])))
    header = grid.head[top]
    _check_header(Row(url, top + 1, {}), header, places, columns)
    rows = tuple(_rows(url, grid, top, places))
    if not rows and not may_be_empty:
        raise InputError(f"{url} has a header but no rows. Fill it in.")
    return Table({name: header[place] for name, place in places.items()}, rows, grid.separator)


def _places(cells: Sequence[str], columns: Columns) -> dict[str, int]:
    keys = {column_key(cell): place for place, cell in reversed(list(enumerate(cells))) if len(cell) < 80}
    places = {}
    for name, aliases in columns.items():
        for key in map(column_key, (name, *aliases)):
            if key in keys:
                places[name] = keys.pop(key)
                break
    return places


def _header(grid: Grid, columns: Columns, required: Sequence[str]) -> tuple[int, dict[str, int]] | None:
    # The best row and not the first, since a note above the table may start with "File" or "Subject".
    rows = [(top, _places(cells, columns)) for top, cells in enumerate(grid.head)]
    fitting = [(top, places) for top, places in rows if places and all(name in places for name in required)]
    return max(fitting, key=lambda item: len(item[1]), default=None)


def _no_header(url: str, grids: Sequence[Grid], columns: Columns, required: Sequence[str]) -> InputError:
    rows = [(top, cells) for grid in grids for top, cells in enumerate(grid.head) if any(cells)]
    if not rows:
        return InputError(f"{url} is empty. Save the table again.")
    top, cells = max(rows, key=lambda row: (len(_places(row[1], columns)), sum(map(bool, row[1]))))
    missing = [name for name in required or columns if name not in _places(cells, columns)]
    held = ", ".join(cell[:30] for cell in cells[:12] if cell)
    return Row(url, top + 1, {}).error(
        f"there is no column named {' or '.join(missing)}; the row has {held}. Add or correct the header."
    )


def _check_header(row: Row, header: Sequence[str], places: Mapping[str, int], columns: Columns) -> None:
    """A column that was meant and not understood would be a silent misread."""
    taken = {column_key(header[place]) for place in places.values()}
    absent = [name for name in columns if name not in places]
    for place, cell in enumerate(header):
        key = column_key(cell)
        if place in places.values():
            continue
        if key in taken:
            raise row.error(f"two columns are named {cell}. Rename or delete one.")
        for name in absent:
            meant = column_key(name)
            swapped = key[:1] == meant[:1] and sorted(key) == sorted(meant)
            if swapped or difflib.SequenceMatcher(None, key, meant).ratio() > 0.87:
                raise row.error(
                    f"is the column {cell!r} meant as {name}? Name it so, or something less alike."
                )


def _rows(url: str, grid: Grid, top: int, places: Mapping[str, int]) -> Iterator[Row]:
    header = grid.head[top]
    while not header[-1]:
        header = header[:-1]
    others: dict[str, int] = {}
    for place, cell in enumerate(header):
        if cell and place not in places.values():
            others[f"{cell}_{place + 1}" if cell in others else cell] = place
    row, widths = None, [len(header)] * 2
    for number, cells in enumerate(chain(grid.head[top + 1 :], grid.rest), top + 2):
        if not any(cells) or cells[: len(header)] == header or _is_comment(cells, len(header)):
            continue
        widths = [widths[1], len(cells)]
        cells += [""] * (len(header) - len(cells))
        row = Row(url, number, *({name: cells[at] for name, at in part.items()} for part in (places, others)))
        if grid.separator and any(cells[len(grid.head[top]) :]):
            raise row.error(
                f"it has more cells than the header. Put quotes around text that holds {grid.separator!r}."
            )
        if grid.separator and any(_holds_a_row(cell, grid.separator, len(header)) for cell in cells):
            raise row.error("a quote is never closed, so a cell swallows the rows below. Close or remove it.")
        yield row
    if row and grid.ends_abruptly and widths[1] < len(header) <= widths[0]:
        raise row.error("the file breaks off inside this row. Copy it again, or complete the row.")


def _is_comment(cells: Sequence[str], width: int) -> bool:
    return cells[0].startswith(("# ", "```")) or (
        cells[0].startswith("#") and width > 1 and not any(cells[1:])
    )


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    return "\n" in cell and any(0 < line.count(separator) == width - 1 for line in cell.splitlines()[1:])
