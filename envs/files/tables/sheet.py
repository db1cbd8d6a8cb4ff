"""What the reader needs from a table, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...values.arrays import Bools, Floats
from ..paths import FilePath

MAX_FIELDS = 400_000_000
"""Rows times columns."""


def copied(column: pl.Series, out: NDArray[Any]) -> NDArray[Any]:
    """Fill `out` from a column's chunks, with none of the whole copies that casting and joining them would make."""
    return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()], out=out, casting="unsafe")


@dataclass(frozen=True, eq=False)
class Change:
    """The new rewards of one column, by row, and the rows where they differ from the old."""

    column: int
    values: Floats
    changed: Bools


class Sheet(ABC):
    """Named columns of one length. Columns and rows are counted from 0."""

    name: str
    header: Sequence[str]
    n_rows: int
    separator: str | None = None
    """None unless the table is a text file."""
    decimal: str = "."
    """The decimal mark of rewards that are held as text."""

    @abstractmethod
    def column(self, index: int) -> pl.Series:
        """Return one column."""

    @abstractmethod
    def row_name(self, row: int) -> str:
        """Name a row as its owner would look for it."""

    @abstractmethod
    def frame_with(self, changes: Sequence[Change]) -> Any:
        """Return the table as a frame, with these changes."""

    @abstractmethod
    def write(self, changes: Sequence[Change], path: FilePath) -> None:
        """Write the table with these changes."""

    def place(self, row: int, column: int) -> str:
        """Name a field for a message."""
        return f"{self.name}, {self.row_name(int(row))}, column {self.header[column].strip()!r}"

    def error(self, row: Any, column: int, problem: str) -> ValueError:
        """Return the error that refuses the table because of one field."""
        return ValueError(f"{self.place(row, column)}: {problem}")
