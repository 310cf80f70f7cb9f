"""Numbers and times in a table's cells, with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Iterable

from schemas.errors import InputError
from schemas.tables.reading import Row, Table

_EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
"""1,250 is a thousand and more in one country, and little over one in the next."""
_DECIMAL = re.compile(r"[0-9]*([.,])[0-9]+(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,' ’])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_PADDED = re.compile(r"[0-9]+[.,]000")
_UNIT = re.compile(r"\s*(?:s|secs?|seconds?)\Z", re.IGNORECASE)
_CLOCK = re.compile(
    # A spreadsheet's time cell may come with the first day of its calendar, or on a 12-hour clock.
    r"(?:(?:1899-12-3[01]|1900-01-0[01]|1904-01-01|0 days)[ T])?"
    r"(?:([0-9]+):(?=[0-5]?[0-9]:))?([0-9]+):([0-5]?[0-9](?:[.,][0-9]+)?)\s*([ap]m)?",
    re.IGNORECASE,
)


class Quantities:
    """Reads the given columns of a table, whose plain cases show what the doubtful ones mean."""

    def __init__(self, table: Table, columns: Iterable[str]) -> None:
        present = [name for name in columns if name in table.headers]
        cells = {name: {_UNIT.sub("", _plain(row.cells[name])) for row in table.rows} for name in present}
        certain = (cell for texts in cells.values() for cell in texts if not _EITHER.fullmatch(cell))
        self._marks = {match[1] for cell in certain if (match := _DECIMAL.fullmatch(cell))}
        if not self._marks:
            self._marks = {".", ","} if table.separator == ";" else {"."}
        # Where whole numbers were saved with three decimals, the whole column has them.
        self._padded = {
            name for name, texts in cells.items() if all(_PADDED.fullmatch(text) for text in texts - {""})
        }

    def whole(self, row: Row, column: str) -> int | None:
        text = _plain(row.text(column) or "")
        if not text:
            return None
        grouped = _EITHER.fullmatch(text) and column not in self._padded
        value = self._read(row, column, re.sub("[.,]", "", text) if grouped else text)
        if value is None or not value.is_integer() or value >= 2**31:
            raise row.error(f"{column} is {text!r}. Give a whole number, 0 or more.")
        return int(value)

    def number(self, row: Row, column: str) -> float | None:
        text = _plain(row.text(column) or "")
        value = self._read(row, column, text)
        if text and not value:
            raise row.error(f"{column} is {text!r}. Give a number above 0.")
        return value

    def seconds(self, row: Row, column: str) -> float | None:
        text = _plain(row.text(column) or "")
        if not text:
            return None
        if clock := _CLOCK.fullmatch(text):
            hours = int(clock[1] or 0)
            if clock[4]:
                hours = hours % 12 + 12 * (clock[4].lower() == "pm")
            return round(3600 * hours + 60 * int(clock[2]) + float(clock[3].replace(",", ".")), 6)
        value = self._read(row, column, _UNIT.sub("", text))
        if value is None:
            raise row.error(f"{column} is {text!r}. Give seconds from the start, such as 75.5 or 00:01:15.5.")
        return round(value, 6)

    def _read(self, row: Row, column: str, text: str) -> float | None:
        if _EITHER.fullmatch(text):
            if text[-4] not in self._marks:
                raise _in_doubt(row, column, text)
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            return None
        return value if math.isfinite(value) and value >= 0 and "_" not in text else None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _in_doubt(row: Row, column: str, text: str) -> InputError:
    small, large = text.replace(",", ".") + "0", re.sub("[.,]", "", text)
    return row.error(f"{column} is {text!r}, which may be {small} or {large}. Write it in one of those ways.")
