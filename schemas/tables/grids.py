"""A table file's cells as text, before any row is taken for the header."""

import csv
import datetime
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from schemas import storage
from schemas.errors import InputError
from schemas.tables.spreadsheet import unguarded

MAX_BYTES = 512 << 20
MAX_ROWS = 3_000_000
MAX_CELLS = 50_000_000
HEAD_ROWS = 100
"""A header must lie within this many rows of the top."""

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *_WORKBOOKS)
_SEPARATORS = ",;\t|"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u202a-\u202e\u2060]")


@dataclass(frozen=True, slots=True)
class Grid:
    """One way to read a file: a sheet of a workbook, or text cut at one separator."""

    head: list[list[str]]
    rest: Iterator[list[str]]
    sheet: str | None = None
    separator: str | None = None
    ends_abruptly: bool = False
    """The text stops without a line end."""


def is_table(url: str) -> bool:
    return url.lower().endswith(SUFFIXES)


def read_grids(url: str) -> list[Grid]:
    data = _read(url)
    suffix = PurePosixPath(url).suffix.lower()
    if suffix == ".parquet" or data.startswith(b"PAR1"):
        return [Grid(*_split(url, _parquet_rows(url, data)))]
    if suffix in _WORKBOOKS or data.startswith(b"PK\x03\x04"):
        return [Grid(*_split(url, rows), sheet=name) for name, rows in _sheets(url, data)]
    _check_size(url, data.count(b"\n") - HEAD_ROWS, 1)
    encoding = _encoding(url, data)
    abrupt = not data.rstrip(b"\0").endswith((b"\n", b"\r"))
    return [
        Grid(*_split(url, _text_rows(url, data, encoding, separator)), None, separator, abrupt)
        for separator in _SEPARATORS
    ]


def read_lines(url: str) -> list[str]:
    """A plain text file's lines, trimmed."""
    data = _read(url)
    return [_text(line) for line in _lines(url, data, _encoding(url, data))]


def _read(url: str) -> bytes:
    try:
        entry = storage.stat(url)
    except FileNotFoundError:
        raise InputError(f"{url} doesn't exist. Check the path.") from None
    if entry is None:
        raise InputError(f"{url} is a folder. Give a CSV, xlsx or Parquet file.")
    if entry.size > MAX_BYTES:
        raise InputError(f"{url} is larger than a table may be ({MAX_BYTES >> 20} MB). Split it.")
    return storage.read(url)


def _encoding(url: str, data: bytes) -> str:
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise _not_text(url)
    return encoding


def _not_text(url: str) -> InputError:
    return InputError(f"{url} is not text in a known encoding. Save it as UTF-8 CSV, or as xlsx.")


def _split(url: str, rows: Iterable[Iterable[object]]) -> tuple[list[list[str]], Iterator[list[str]]]:
    def as_text() -> Iterator[list[str]]:
        for count, row in enumerate(rows):
            _check_size(url, count - HEAD_ROWS, 1)
            yield [_text(cell) for cell in row]

    texts = as_text()
    return list(itertools.islice(texts, HEAD_ROWS)), texts


def _check_size(url: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{url} is past the limit of {MAX_ROWS:,} rows and {MAX_CELLS:,} cells a table. Split it."
        )


def _lines(url: str, data: bytes, encoding: str) -> Iterator[str]:
    try:
        with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as lines:
            yield from (line.strip("\ufeff\x1a") for line in lines)
    except UnicodeError as error:
        raise _not_text(url) from error


def _text_rows(url: str, data: bytes, encoding: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(_lines(url, data, encoding), delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise InputError(f"{url}, line {reader.line_num}: {error}. Look for an unclosed quote.") from error


def _parquet_rows(url: str, data: bytes) -> Iterator[Iterable[object]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        _check_size(url, file.metadata.num_rows, file.metadata.num_columns)
        yield file.schema_arrow.names
        for batch in file.iter_batches():
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{url} can't be read as Parquet ({error}). Write it again.") from error


def _sheets(url: str, data: bytes) -> Iterator[tuple[str, Iterable[Iterable[object]]]]:
    import python_calamine as calamine

    merges = not url.lower().endswith(".ods")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in book.sheets_metadata:
            if (about.typ, about.visible) != (
                calamine.SheetTypeEnum.WorkSheet,
                calamine.SheetVisibleEnum.Visible,
            ):
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
            _check_size(url, sheet.total_height - HEAD_ROWS, sheet.total_width)
            rows = [
                [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
                for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
            ]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                # A cell merged downwards speaks for each of its rows.
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            yield about.name, rows
    except calamine.CalamineError as error:
        raise InputError(
            f"{url} can't be read as a workbook ({error}). Save it again as xlsx, with no password."
        ) from error


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return unguarded((cell if cell.isascii() else _INVISIBLE.sub("", cell)).rstrip("\0").strip())
    if cell is None or cell != cell:  # NaN is how pandas writes an empty cell.
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    if isinstance(cell, list):
        return " ".join(map(_text, cell))
    return str(cell)
