"""Numbers and times in a table's cells, with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Iterable

from schemas.errors import InputError
from schemas.tables.rows import Row, Table

_EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
"""Ambiguous: 1,250 is 1250 or 1.25, depending on the locale."""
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
_DIGITS = re.compile(r"[0-9][0-9\s.,:;'’\"–—-]*(?:[a-z]{1,7})?", re.IGNORECASE)
_DATE = re.compile(r"[0-9]{4}([-/.])[0-9]{1,2}\1[0-9]|[0-9]{1,2}([-/.])[0-9]{1,2}\2[0-9]{2}")


def decimal(text: str) -> float | None:
    """A finite number with either decimal mark and no grouping, or None."""
    try:
        value = float(_plain(text).replace("\u2212", "-").replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in text else None


def clock_seconds(text: str) -> float | None:
    """The seconds of `mm:ss`, `hh:mm:ss` or a spreadsheet's time cell, or None."""
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    hours = int(clock[1] or 0)
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4].lower() == "pm")
    return round(3600 * hours + 60 * int(clock[2]) + float(clock[3].replace(",", ".")), 6)


def states_seconds(text: str) -> bool:
    """Whether a cell gives its own unit, as 0:15 and 15 s do."""
    return bool(
        _CLOCK.fullmatch(text) or (text[:1].isdecimal() and re.search(r"[0-9]" + _UNIT.pattern, text))
    )


def may_be_a_time(text: str) -> bool:
    """Whether a cell is a number, a time or a range of them, and not a word or a date."""
    text = _plain(text)
    return bool(_CLOCK.fullmatch(text) or (_DIGITS.fullmatch(text) and not _DATE.match(text)))


class Quantities:
    """Reads numbers from the given columns of a table. Their unambiguous cells settle the decimal mark."""

    def __init__(self, table: Table, columns: Iterable[str]) -> None:
        self._headers = table.headers
        cells = {
            name: {_UNIT.sub("", _plain(cell)) for cell in set(table.cells(name)) if cell} for name in columns
        }
        certain = (cell for texts in cells.values() for cell in texts if not _EITHER.fullmatch(cell))
        self._marks = {match[1] for cell in certain if (match := _DECIMAL.fullmatch(cell))}
        if not self._marks:
            self._marks = {".", ","} if table.separator == ";" else {"."}
        # Where whole numbers were saved with three decimals, the whole column has them.
        self._padded = {name for name, texts in cells.items() if all(map(_PADDED.fullmatch, texts))}
        # A column with nothing but the likes of 1.250 and 15.040 may well hold seconds.
        self._ambiguous = {
            name
            for name, texts in cells.items()
            if all(_EITHER.fullmatch(text) and text[-4] in self._marks for text in texts)
        }

    def whole(self, row: Row, column: str, advice: str = "") -> int | None:
        """`advice` is added to the message for a cell that is no whole number."""
        if not (text := _cell(row, column)):
            return None
        grouped = _EITHER.fullmatch(text) and column not in self._padded
        if grouped and column in self._ambiguous:
            raise self._ambiguity(row, column, text, advice)
        value = self._read(row, column, re.sub("[.,]", "", text) if grouped else text)
        if value is None or not value.is_integer() or value >= 2**31:
            raise self._error(row, column, f"{text!r}. Give a whole number, 0 or more.{advice}")
        return int(value)

    def number(self, row: Row, column: str) -> float | None:
        if not (text := _cell(row, column)):
            return None
        if not (value := self._read(row, column, text)):
            raise self._error(row, column, f"{text!r}. Give a number above 0.")
        return value

    def seconds(self, row: Row, column: str, *, milliseconds: bool = False) -> float | None:
        """`milliseconds` is the unit of bare numbers. A cell's own unit decides."""
        if not (text := _cell(row, column)):
            return None
        if (clock := clock_seconds(text)) is not None:
            return clock
        bare = _UNIT.sub("", text)
        if (value := self._read(row, column, bare)) is None:
            example = "milliseconds, such as 75500" if milliseconds else "seconds, such as 75.5"
            raise self._error(
                row, column, f"{text!r}. Give the time from the start in {example}, or 00:01:15.5."
            )
        return round(value / 1000 if milliseconds and bare == text else value, 6)

    def _read(self, row: Row, column: str, text: str) -> float | None:
        if _EITHER.fullmatch(text):
            if text[-4] not in self._marks:
                raise self._ambiguity(row, column, text)
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        value = decimal(text)
        return value if value is not None and value >= 0 else None

    def _ambiguity(self, row: Row, column: str, text: str, advice: str = "") -> InputError:
        small, large = text.replace(",", ".") + "0", re.sub("[.,]", "", text)
        return self._error(
            row, column, f"{text!r}, which may be {small} or {large}. Write it in one of those ways.{advice}"
        )

    def _error(self, row: Row, column: str, problem: str) -> InputError:
        return row.error(f"{self._headers[column]} is {problem}")


def _cell(row: Row, column: str) -> str | None:
    text = row.text(column)
    return text and _plain(text)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
