"""Adding rows to a text table that the user has edited, in its own columns and separator."""

from collections.abc import Iterable, Mapping

from schemas.errors import InputError
from schemas.tables.grids import read_grids, read_text
from schemas.tables.reading import Columns, column_key, find_header
from schemas.tables.spreadsheet import csv_bytes


def with_rows(url: str, columns: Columns, rows: Iterable[Mapping[str, object]]) -> bytes:
    """The table's new content, in UTF-8. A cell for which it has no column is left out."""
    header = find_header(read_grids(url), columns)
    if header is None or header.grid.separator is None:
        raise InputError(f"{url} is not a CSV file with a header. Save it as one, or move it away.")
    known = {place: name for name, place in header.places.items()}
    names = [known.get(place) or column_key(cell) for place, cell in enumerate(header.cells)]
    spelt = ({column_key(name): cell for name, cell in row.items()} | dict(row) for row in rows)
    first, *others = ([row.get(name) for name in names] for row in spelt)
    text = read_text(url).removeprefix("\ufeff").rstrip("\r\n") + "\r\n"
    # Without the byte-order mark, a spreadsheet would misread the user's accents.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig") + csv_bytes(
        first, others, header.grid.separator
    )
