"""A table that has been read: its cells by column, and a view of them by row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import overload

from schemas.errors import InputError
from schemas.names import split_named
from schemas.urls import without_secrets

_NO_VALUE = frozenset({"", "-", "--", "–", "—", "/", "?", "n/a", "#n/a", "<na>", "null", "\\n"})
_NO_VALUE_OR_NAME = frozenset({"na", "nan"})
_FAILED_FORMULA = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#{2,})")


def is_blank(text: str) -> bool:
    """Whether text is empty or says that there is no value, as N/A and ? do."""
    return (word := text.strip().lower()) in _NO_VALUE or word in _NO_VALUE_OR_NAME


@dataclass(frozen=True, slots=True)
class Row:
    table: str
    number: int
    """As a spreadsheet shows it, from 1."""
    cells: Mapping[str, str]
    """The understood columns that the table has, by the reader's names for them."""
    others: dict[str, str] = field(default_factory=dict)
    """The other columns, by their headers."""

    def text(self, column: str) -> str | None:
        """None where the column is absent, or the cell is empty or says so, as N/A does."""
        value = self.name(column)
        return None if value is None or is_blank(value) else value

    def name(self, column: str) -> str | None:
        """Like `text`, but NA and Nan are kept, since they may be a person's name."""
        if not (value := self.cells.get(column)):
            return None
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
        return InputError(without_secrets(f"{self.table}, row {self.number}: {problem}"))


@dataclass(frozen=True, slots=True)
class Table:
    url: str
    headers: Mapping[str, str]
    """The understood columns that it has, each with its header as typed."""
    columns: Mapping[str, Sequence[str]]
    """Every column's cells, by its header."""
    numbers: Sequence[int]
    """Each row's number."""
    separator: str | None = None
    titles: Sequence[Sequence[str]] = ()
    """The rows above the header."""
    comments: Sequence[int] = ()
    """The numbers of the rows that were skipped as comments."""

    @property
    def rows(self) -> Sequence[Row]:
        """Made on demand: as objects, millions of rows would take several times the memory of their cells."""
        return _Rows(self)

    @property
    def other_headers(self) -> list[str]:
        understood = set(self.headers.values())
        return [header for header in self.columns if header not in understood]

    def cells(self, name: str) -> Sequence[str]:
        """The cells of an understood column; none if the table lacks it."""
        return self.columns[self.headers[name]] if name in self.headers else ()


class _Rows(Sequence[Row]):
    def __init__(self, table: Table) -> None:
        self._table = table
        self._cells = [(name, table.cells(name)) for name in table.headers]
        self._others = [(header, table.columns[header]) for header in table.other_headers]

    def __len__(self) -> int:
        return len(self._table.numbers)

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[Row]: ...
    def __getitem__(self, at: int | slice) -> Row | Sequence[Row]:
        if isinstance(at, slice):
            return [self[place] for place in range(len(self))[at]]
        return Row(
            self._table.url,
            self._table.numbers[at],
            {name: cells[at] for name, cells in self._cells},
            {header: cells[at] for header, cells in self._others},
        )
