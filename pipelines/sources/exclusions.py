"""The `--exclude` file: a name a line, or a table."""

from schemas import storage
from schemas.tables.grids import read_grids, read_lines
from schemas.tables.reading import column_key, read_table

_COLUMNS = {"example": (), "source": ("path",), "subject": ()}
_HEADERS = {*_COLUMNS, "path"}


def read_exclusions(location: storage.Location) -> list[str]:
    """The subjects, sources and examples that a file names, in order and once each.

    A row of a table names one thing: the narrowest that it has, so a row copied from the index drops that
    example and not its whole subject.
    """
    url = storage.absolute(location)
    grids = read_grids(url)
    if any(_HEADERS & set(map(column_key, cells)) for grid in grids for cells in grid.head):
        rows = read_table(url, _COLUMNS, may_be_empty=True).rows
        names = [next(filter(None, map(row.name, _COLUMNS)), "") for row in rows]
    elif any(grid.separator for grid in grids):
        names = [line for line in read_lines(url) if not line.startswith("# ") and line != "#"]
    else:
        names = [cell for grid in grids for cells in (*grid.head, *grid.rest) for cell in cells]
    return list(dict.fromkeys(name.strip('"').replace("\\", "/") for name in names if name))
