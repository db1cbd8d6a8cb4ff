"""Where each reward of a log stands in the table that it was read from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...values.arrays import Bools, Floats
from ...values.labels import listing
from ...values.steps import LogParts
from ...values.ties import Tie, check_tie
from ..paths import FilePath
from ..sheets.numbers import Flag, decimal_mark, read_numbers
from ..sheets.sheet import Change, Sheet, WholeSheet
from ..sheets.text import folded
from .header import LISTED_COLUMNS
from .ordering import Order


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """A sheet, the order of its rows, its columns of rewards, and what those held. It is a `SourceTable`."""

    sheet: WholeSheet
    order: Order
    columns: tuple[int, ...]
    decimal: str
    rewards: Floats
    tie: Tie | None

    @property
    def first_period(self) -> int:
        return self.order.first_period

    def write(self, log: LogParts, path: FilePath) -> None:
        self.sheet.write(self._changes(log), path)

    def frame(self, log: LogParts) -> Any:
        return self.sheet.frame_with(self._changes(log))

    def flags(self, names: Sequence[str]) -> Bools:
        return self._by_record(names, lambda sheet, column: Flag(column).read(sheet))

    def weights(self, names: Sequence[str]) -> Floats:
        return self._by_record(names, _read_weights)

    def _by_record(self, names: Sequence[str], read: Callable[[Sheet, int], NDArray[Any]]) -> NDArray[Any]:
        sheet = self.order.applied_to(self.sheet)
        header = list(map(folded, sheet.header))
        for name in names:
            if header.count(folded(name)) != 1:
                raise ValueError(f"there must be one column {name!r} among {listing(sheet.header, LISTED_COLUMNS)}")
        if len(names) * self.order.width not in (1, self.rewards.shape[1]):
            raise ValueError(f"name one column, or one per agent if a row holds them all; got {len(names)}")
        return np.hstack([read(sheet, header.index(folded(name))).reshape(-1, self.order.width) for name in names])

    def _changes(self, log: LogParts) -> list[Change]:
        """Return the change to each column of rewards, for the table's play with the rewards of `log`."""
        if log.tie != self.tie:
            try:
                check_tie(log.steps.rewards, self.tie)
            except ValueError as error:
                raise ValueError(f'{self.sheet.name}: {error}; to untie them, save with shape="wide"') from None
        changes = []
        for k, column in enumerate(self.columns):
            seats = slice(k, k + self.order.width)
            new = np.ascontiguousarray(log.steps.rewards[:, seats])
            changed = self._by_row(new != self.rewards[:, seats], False)
            changes.append(Change(column, self._by_row(new, np.nan), changed, self.decimal))
        return changes

    def _by_row(self, by_step: NDArray[Any], skipped: float) -> NDArray[Any]:
        """Return (T, width) values in the order of the sheet's rows, with `skipped` in those that were not read."""
        if self.order.rows is None:
            return by_step.ravel()
        column = np.full(self.sheet.n_rows, skipped, by_step.dtype)
        column[self.order.rows] = by_step.ravel()
        return column


def _read_weights(sheet: Sheet, column: int) -> Floats:
    weights = read_numbers(sheet, column, decimal_mark(sheet, [column]))
    if not (usable := np.isfinite(weights) & (weights > 0)).all():
        row = int(usable.argmin())
        raise sheet.error(row, column, f"a weight must be a positive number, got {sheet.text(row, column)!r}")
    return weights
