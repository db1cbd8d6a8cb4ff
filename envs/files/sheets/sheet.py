"""What the reader needs from a table, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsInt

import numpy as np

from ...values.arrays import Bools, Floats, Ints
from ...values.messages import Keyword, Message
from ..paths import FilePath
from .arrow import Column

MAX_FIELDS = 400_000_000
"""Rows times columns."""
SAMPLE_ROWS = 200
"""The top of a column, which shows what kind it is."""


class UnclearTableError(ValueError):
    """A refusal that reading options would lift. `options` are the likeliest ones."""

    def __init__(self, *message: str | Keyword, **options: Any) -> None:
        super().__init__(Message(*message))
        self.options = options


@dataclass(frozen=True, eq=False)
class Change:
    """The new rewards of one column, by row."""

    column: int
    values: Floats
    """NaN in the rows that were skipped."""
    changed: Bools
    """The rows whose reward differs from the old one."""
    decimal: str
    """The decimal mark, if the column holds text."""


class Sheet(ABC):
    """Named columns of one length. Columns and rows are counted from 0."""

    name: str
    header: Sequence[str]
    n_rows: int
    separator: str | None = None
    """None unless the table is a text file."""
    decimal: str = "."
    """The decimal mark to assume for numbers that do not show theirs."""

    @abstractmethod
    def column(self, index: int, rows: Ints | None = None) -> Column:
        """Return one column, or these rows of it."""

    @abstractmethod
    def row_name(self, row: int) -> str:
        """Name a row as its owner would look for it."""

    def top(self, index: int, n_rows: int = SAMPLE_ROWS) -> Column:
        """Return the first rows of a column."""
        return self.column(index, np.arange(min(n_rows, self.n_rows)))

    def text(self, row: int, column: int) -> str:
        """Return one field as text, which is empty for null."""
        (value,) = self.column(column, np.array([row])).to_pylist()
        return "" if value is None else str(value).strip()

    def column_name(self, index: int) -> str:
        """Return a column's name without the spaces around it."""
        return self.header[index].strip()

    def place(self, row: SupportsInt, column: int) -> str:
        """Name a field for a message."""
        return f"{self.name}, {self.row_name(int(row))}, column {self.column_name(column)!r}"

    def error(self, row: SupportsInt, column: int, *problem: str | Keyword, **options: Any) -> ValueError:
        """Return the error that refuses the table because of one field, with any `options` that would lift it."""
        message = Message(f"{self.place(row, column)}: ", *problem)
        return UnclearTableError(message, **options) if options else ValueError(message)


class WholeSheet(Sheet):
    """A file or frame, which can be given back with new rewards."""

    @abstractmethod
    def frame_with(self, changes: Sequence[Change]) -> Any:
        """Return the table as a frame, with these changes."""

    @abstractmethod
    def write(self, changes: Sequence[Change], path: FilePath) -> None:
        """Write the table with these changes."""


class ChosenRows(Sheet):
    """Some rows of a sheet, in a chosen order. They keep their own names in messages."""

    def __init__(self, sheet: Sheet, rows: Ints) -> None:
        self._sheet = sheet
        self._rows = rows
        self.name = sheet.name
        self.header = sheet.header
        self.n_rows = len(rows)
        self.separator = sheet.separator
        self.decimal = sheet.decimal

    def column(self, index: int, rows: Ints | None = None) -> Column:
        return self._sheet.column(index, self._rows if rows is None else self._rows[rows])

    def row_name(self, row: int) -> str:
        return self._sheet.row_name(int(self._rows[row]))
