"""Numbers and times in a table's cells, with either decimal mark."""

import math
import re
from collections.abc import Iterable

from schemas.tables import Row, Table

_EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
"""1,250 is a thousand and more in one country, and little over one in the next."""
_DECIMAL = re.compile(r"[0-9]*([.,])[0-9]+(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,' ’\xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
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
        cells = (_UNIT.sub("", row.cells[name]) for row in table.rows for name in present)
        marks = {
            match[1] for cell in cells if (match := _DECIMAL.fullmatch(cell)) and not _EITHER.fullmatch(cell)
        }
        self._mark = marks.pop() if len(marks) == 1 else None

    def whole(self, row: Row, column: str) -> int | None:
        text = row.text(column)
        if text is None:
            return None
        grouped = _EITHER.fullmatch(text) and not text.endswith("000")
        value = (
            float(re.sub("[.,]", "", text))
            if grouped and self._mark is None
            else self._read(row, column, text)
        )
        if value is None or not value.is_integer() or value >= 2**31:
            raise row.error(f"{column} is {text!r}. Give a whole number, 0 or more.")
        return int(value)

    def number(self, row: Row, column: str) -> float | None:
        text = row.text(column)
        value = None if text is None else self._read(row, column, text)
        if text is not None and not value:
            raise row.error(f"{column} is {text!r}. Give a number above 0.")
        return value

    def seconds(self, row: Row, column: str) -> float | None:
        text = row.text(column)
        if text is None:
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
        grouped = _GROUPED.fullmatch(text)
        if grouped and _EITHER.fullmatch(text):
            if self._mark is None and grouped[1] == ",":
                raise row.error(
                    f"{column} is {text!r}, which may be {text.replace(',', '.')} or "
                    f"{text.replace(',', '')}. Write it in one of those ways."
                )
            grouped = None if grouped[1] == (self._mark or ".") else grouped
        try:
            value = float((text.replace(grouped[1], "") if grouped else text).replace(",", "."))
        except ValueError:
            return None
        return value if math.isfinite(value) and value >= 0 and "_" not in text else None
