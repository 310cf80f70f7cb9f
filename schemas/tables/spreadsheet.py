"""CSV files that a spreadsheet can open without running any of their text as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

# Text that already starts with guards gets one more, so that reading takes exactly one off.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(
    file: BinaryIO, header: Sequence[object], rows: Iterable[Sequence[object]], separator: str = ","
) -> None:
    """Write the rows as they come, in UTF-8. None gives an empty cell."""
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(map(_guarded, header))
        writer.writerows(map(_guarded, row) for row in rows)
    finally:
        text.detach()


def csv_bytes(header: Sequence[object], rows: Iterable[Sequence[object]], separator: str = ",") -> bytes:
    buffer = io.BytesIO()
    write_csv(buffer, header, rows, separator)
    return buffer.getvalue()


def unguarded(text: str) -> str:
    """A cell's text as it was before `write_csv` guarded it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
