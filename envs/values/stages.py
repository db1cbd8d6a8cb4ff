"""The stages of a log. A stage is a (period, state) pair that was visited, and tables keep one row for each."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints, ReadOnly, locked
from .limits import MAX_ENTRIES, check_size

LOOKUP_RATIO = 4
"""Up to this many (period, state) pairs per step, a lookup table numbers the stages faster than sorting does."""


@dataclass(frozen=True, eq=False)
class Stages(ReadOnly):
    """P stages, in order of period and then of state."""

    shape: tuple[int, int]
    """(H, S): the numbers of periods and of states, visited or not."""
    keys: Ints
    """(P,): period * S + state."""

    @classmethod
    def every(cls, shape: tuple[int, int]) -> Self:
        """Return all H x S stages."""
        return cls(shape, locked(np.arange(math.prod(shape))))

    @classmethod
    def visited(cls, shape: tuple[int, int], periods: Ints, states: Ints) -> tuple[Self, Ints]:
        """Return the stages of the steps with these periods and states, and each step's row among them."""
        step_keys = periods * shape[1]
        step_keys += states
        if math.prod(shape) > LOOKUP_RATIO * len(step_keys):
            keys, rows = np.unique(step_keys, return_inverse=True)
            return cls(shape, locked(keys)), locked(rows.astype(np.int32))
        is_visited = np.zeros(math.prod(shape), bool)
        is_visited[step_keys] = True
        row_of_key = is_visited.cumsum(dtype=np.int32) - 1
        return cls(shape, locked(np.flatnonzero(is_visited))), locked(row_of_key[step_keys])

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def periods(self) -> Ints:
        """(P,)"""
        return locked(self.keys // self.shape[1])

    @cached_property
    def states(self) -> Ints:
        """(P,)"""
        return locked(self.keys % self.shape[1])

    @cached_property
    def edges(self) -> Ints:
        """(H + 1,): period h has the rows from edges[h] up to edges[h + 1]."""
        return locked(np.searchsorted(self.periods, np.arange(self.shape[0] + 1)))

    def of_period(self, period: int) -> slice:
        """Return the rows of one period."""
        return slice(int(self.edges[period]), int(self.edges[period + 1]))

    def find(self, periods: Ints, states: Ints) -> Ints:
        """Return the row of each (period, state), or -1 if it was not visited or the state is -1."""
        keys = periods.astype(np.intp) * self.shape[1] + states
        rows = np.searchsorted(self.keys, keys)
        return np.where((self.keys.take(rows, mode="clip") == keys) & (states >= 0), rows, -1)

    def rows(self, table: NDArray[Any]) -> NDArray[Any]:
        """Return the rows, (P, ...), of a table whose first two axes broadcast to (H, S)."""
        if table.shape[:2] == (1, 1):
            return np.broadcast_to(table[0], (len(self), *table.shape[2:]))
        found: NDArray[Any] = np.broadcast_to(table, (*self.shape, *table.shape[2:]))[self.periods, self.states]
        return found

    def dense(self, rows: NDArray[Any], fill: Any = 0) -> NDArray[Any]:
        """Return the (H, S, ...) table that has these `rows`, and `fill` where nothing was visited."""
        shape = (*self.shape, *rows.shape[1:])
        if len(self) == math.prod(self.shape):
            return rows.reshape(shape)
        check_size(math.prod(shape), MAX_ENTRIES, f"entries in a table over all periods and states, {shape}")
        table = np.full(shape, fill, rows.dtype)
        table[self.periods, self.states] = rows
        return table
