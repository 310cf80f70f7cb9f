"""Find a table's header and read its rows: CSV, xlsx or Parquet, as people and spreadsheets save them."""

import difflib
import functools
import re
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from schemas import storage
from schemas.errors import InputError
from schemas.tables.grids import Grid, check_size, read_grids
from schemas.tables.rows import Row as Row
from schemas.tables.rows import Table as Table

_NUMBERED_OR_A_FILE = re.compile(r"#\s*[0-9]+|.*\.[A-Za-z][A-Za-z0-9]{1,3}")
_MOST_SHARED_CELLS = 100_000

Columns = Mapping[str, Sequence[str]]
"""The columns that a reader understands, each with the other names under which people write it."""

LABEL = ("labels", "emotion", "expression", "class", "category")
SUBJECT = (
    *("subjects", "subject_id", "subject_a", "subj", "participant", "participant_id", "person", "person_id"),
    *("actor", "actor_id", "speaker", "speaker_id", "student", "student_id", "patient", "patient_id"),
)
SUBJECT_B = ("participant_b", "person_b")


@dataclass(frozen=True, slots=True)
class Header:
    grid: Grid
    top: int
    """The header's row in the grid, from 0."""
    places: Mapping[str, int]
    """The position of each understood column."""

    @property
    def cells(self) -> list[str]:
        return self.grid.head[self.top]


@functools.lru_cache(maxsize=4096)
def column_key(header: str) -> str:
    """Equal for `OnsetFrame`, `onset frame` and ` Onset_Frame `."""
    return re.sub(r"[\W_]+", "", header.casefold())


def read_table(
    location: storage.Location, columns: Columns, required: Sequence[str] = (), *, may_be_empty: bool = False
) -> Table:
    """The header is the top row with the `required` columns, or with any of `columns` if none is required."""
    url = storage.absolute(location)
    return table_of(url, read_grids(url), columns, required, may_be_empty=may_be_empty)


def table_of(
    url: str,
    grids: Sequence[Grid],
    columns: Columns,
    required: Sequence[str] = (),
    *,
    may_be_empty: bool = False,
) -> Table:
    """`read_table` for a file that is open already. It uses up the grid that it reads."""
    header = find_header(grids, columns, required)
    if header is None:
        raise _no_header(url, grids, columns, required)
    sheets = [repr(grid.sheet) for grid in grids if grid.sheet and find_header([grid], columns, required)]
    if len(sheets) > 1:
        raise InputError(
            f"{url} has a table on each of the sheets {', '.join(sheets)}. Keep one in the file."
        )
    check_size(url, header.grid.lines - 1, sum(map(bool, header.cells)))
    _check_header(Row(url, header.top + 1, {}), header.cells, header.places, columns)
    table = _read_rows(url, header)
    if not table.numbers and not may_be_empty:
        raise InputError(f"{url} has a header but no rows. Fill it in.")
    return table


def find_header(grids: Sequence[Grid], columns: Columns, required: Sequence[str] = ()) -> Header | None:
    found = filter(None, (_header(grid, columns, required) for grid in grids))
    return max(found, key=lambda header: (len(header.places), len(header.cells)), default=None)


def _places(cells: Sequence[str], columns: Columns) -> dict[str, int]:
    keys = {column_key(cell): place for place, cell in reversed(list(enumerate(cells))) if len(cell) < 80}
    places = {}
    for name, aliases in columns.items():
        for key in map(column_key, (name, *aliases)):
            if key in keys:
                places[name] = keys.pop(key)
                break
    return places


def _header(grid: Grid, columns: Columns, required: Sequence[str]) -> Header | None:
    # The best row and not the first, since a note above the table may start with "File" or "Subject".
    rows = (Header(grid, top, _places(cells, columns)) for top, cells in enumerate(grid.head))
    fitting = (row for row in rows if row.places and all(name in row.places for name in required))
    return max(fitting, key=lambda row: len(row.places), default=None)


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
    """Refuse a repeated or misspelt header, whose column would otherwise be carried as mere text."""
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


def _read_rows(url: str, found: Header) -> Table:
    grid, header = found.grid, found.cells
    while not header[-1]:
        header = header[:-1]
    places: dict[str, int] = {}
    for place, cell in enumerate(header):
        if cell:
            places[f"{cell}_{place + 1}" if cell in places else cell] = place
    columns: dict[str, list[str]] = {name: [] for name in places}
    # Equal cells of a column share one string.
    targets = [(place, columns[name], dict[str, str]()) for name, place in places.items()]
    numbers, comments, widths = array("I"), [], [len(header)] * 2
    for number, cells in enumerate(chain(grid.head[found.top + 1 :], grid.rest), found.top + 2):
        if not any(cells) or cells[: len(header)] == header:
            continue
        if _is_comment(cells, len(header)):
            comments.append(number)
            continue
        if grid.separator and (problem := _bad_line(cells, grid.separator, found.cells, len(header))):
            raise Row(url, number, {}).error(problem)
        widths = [widths[1], len(cells)]
        cells += [""] * (len(header) - len(cells))
        numbers.append(number)
        for place, column, shared in targets:
            cell = cells[place]
            column.append(shared.setdefault(cell, cell))
            if len(shared) > _MOST_SHARED_CELLS:
                shared.clear()
    if numbers and grid.ends_abruptly and widths[1] < len(header) <= widths[0]:
        raise Row(url, numbers[-1], {}).error(
            "the file breaks off inside this row. Copy it again, or complete the row."
        )
    headers = {name: header[place] for name, place in found.places.items()}
    return Table(url, headers, columns, numbers, grid.separator, grid.head[: found.top], comments)


def _bad_line(cells: Sequence[str], separator: str, header: Sequence[str], width: int) -> str | None:
    if any(cells[len(header) :]):
        return f"it has more cells than the header. Put quotes around text that holds {separator!r}."
    if "\n" in "".join(cells) and any(_holds_a_row(cell, separator, width) for cell in cells):
        return "a quote is never closed, so a cell swallows the rows below. Close or remove it."
    return None


def _is_comment(cells: Sequence[str], width: int) -> bool:
    """A row that starts with # is data if it has the shape of data: `# 1` may be a trial or a file's name."""
    if not cells[0].startswith("#"):
        return cells[0].startswith("```")
    if not any(cells[1:]):
        return not _NUMBERED_OR_A_FILE.fullmatch(cells[0]) and (width > 1 or cells[0].startswith("# "))
    return cells[0].startswith("# ") and len(cells) != width and not _NUMBERED_OR_A_FILE.fullmatch(cells[0])


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    return "\n" in cell and any(0 < line.count(separator) == width - 1 for line in cell.splitlines()[1:])
