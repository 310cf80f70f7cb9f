"""A table file's cells as text, before any row is taken for the header."""

import csv
import datetime
import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from schemas import storage
from schemas.errors import InputError
from schemas.tables.spreadsheet import unguarded
from schemas.urls import is_http

MAX_BYTES = 1 << 30
MAX_ROWS = 3_000_000
"""Below the first, counting empty rows and titles, so that a count of line ends can refuse a file."""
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
    lines: int = 0
    """In the text. 0 for other formats, whose size is checked when they are opened."""


def suffix_of(url: str) -> str:
    """In lower case, with its dot, and without the query of an HTTP URL."""
    name = (url.partition("?")[0] if is_http(url) else url).rpartition("/")[2]
    _, dot, suffix = name.rpartition(".")
    return dot + suffix.lower() if dot else ""


def is_table(url: str) -> bool:
    return suffix_of(url) in SUFFIXES


def read_grids(url: str) -> list[Grid]:
    data, suffix = read_bytes(url), suffix_of(url)
    if suffix == ".parquet" or data.startswith(b"PAR1"):
        return [Grid(*_split(_parquet_rows(url, data)))]
    if suffix in _WORKBOOKS or data.startswith(b"PK\x03\x04"):
        return [Grid(*_split(rows), sheet=name) for name, rows in _sheets(url, data)]
    abrupt = not data[-4:].rstrip(b"\0").endswith((b"\n", b"\r"))
    lines = max(data.count(b"\n"), data.count(b"\r")) + abrupt
    check_size(url, lines - 1, 1)
    encoding = _encoding(url, data)
    return [
        Grid(*_split(_text_rows(url, data, encoding, separator)), None, separator, abrupt, lines)
        for separator in _SEPARATORS
    ]


def read_lines(url: str) -> list[str]:
    """A plain text file's lines, trimmed."""
    data = read_bytes(url)
    return [_text(line) for line in _lines(url, data, _encoding(url, data))]


def read_text(url: str) -> str:
    data = read_bytes(url)
    return "".join(_lines(url, data, _encoding(url, data)))


def read_bytes(url: str) -> bytes:
    """A whole annotation file, within the size limit."""
    try:
        entry = storage.stat(url)
    except FileNotFoundError:
        raise InputError(f"{url} doesn't exist. Check the path.") from None
    if entry is None:
        raise InputError(f"{url} is a folder. Give a CSV, xlsx or Parquet file.")
    if entry.size > MAX_BYTES:
        raise _too_large(url)
    return storage.read(url)


def _too_large(url: str) -> InputError:
    return InputError(f"{url} is larger than a table may be ({MAX_BYTES >> 30} GB, uncompressed). Split it.")


def _encoding(url: str, data: bytes) -> str:
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise _not_text(url)
    return encoding


def _not_text(url: str) -> InputError:
    return InputError(f"{url} is not text in a known encoding. Save it as UTF-8 CSV, or as xlsx.")


def _split(rows: Iterable[Iterable[object]]) -> tuple[list[list[str]], Iterator[list[str]]]:
    texts = ([_text(cell) for cell in row] for row in rows)
    return list(itertools.islice(texts, HEAD_ROWS)), texts


def check_size(url: str, rows: int, columns: int) -> None:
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
        check_size(url, file.metadata.num_rows, file.metadata.num_columns)
        yield file.schema_arrow.names
        for batch in file.iter_batches():
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{url} can't be read as Parquet ({error}). Write it again.") from error


def _sheets(url: str, data: bytes) -> Iterator[tuple[str, Iterable[Iterable[object]]]]:
    import python_calamine as calamine

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise _too_large(url)
    merges = suffix_of(url) != ".ods"
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in book.sheets_metadata:
            if (about.typ, about.visible) != (
                calamine.SheetTypeEnum.WorkSheet,
                calamine.SheetVisibleEnum.Visible,
            ):
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
            check_size(url, sheet.total_height, sheet.total_width + 1)
            rows = [
                [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
                for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
            ]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                # A cell merged downwards gives its value to each of its rows.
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
