"""From rows in any order to episodes end to end.

Rows are never sorted. The number of rows in each episode says where it starts, and then period and seat give each row
its slot. The table is complete exactly when every slot is filled.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...values.arrays import Ints
from ...values.labels import listing
from .columns import Columns
from .labelling import Coded
from .numbers import read_periods
from .sheet import Sheet
from .text import tidied, without_point


@dataclass(frozen=True, eq=False)
class Order:
    """K episodes of T steps in all, where each step has `width` rows: one, or one an agent."""

    lengths: Ints
    width: int
    rows: Ints | None
    """(T * width,): the row in each slot, or None if the rows are in order."""

    def arranged(self, column: NDArray[Any]) -> NDArray[Any]:
        """Return a column as (T, width), or several side by side as (T, width * columns)."""
        return (column if self.rows is None else column.take(self.rows, 0)).reshape(len(column) // self.width, -1)

    def restored(self, slots: NDArray[Any]) -> NDArray[Any]:
        """Undo `arranged`."""
        if self.rows is None:
            return slots.ravel()
        column = np.empty(slots.size, slots.dtype)
        column[self.rows] = slots.ravel()
        return column

    def row(self, step: Any, seat: Any = 0) -> int:
        """Return the row of one step and seat."""
        slot = int(step) * self.width + int(seat)
        return slot if self.rows is None else int(self.rows[slot])


def find_order(sheet: Sheet, columns: Columns, seats: Coded | None) -> Order:
    """Return the order of the rows, or refuse a step that is repeated or missing."""
    size, width = sheet.n_rows, len(seats.labels) if seats else 1
    if columns.lone_steps:
        return Order(np.ones(size, np.int32), 1, None)
    episodes, runs = _episodes(sheet, columns.episode)
    periods = np.zeros(size, np.int32) if columns.period is None else read_periods(sheet, columns.period)
    first = min(int(periods.min()), 1)
    counts = np.bincount(episodes, runs).astype(np.int32)
    if (int(periods.max()) - first) * width < size and not (counts % width).any():
        starts = counts.cumsum(dtype=np.int32) - counts - first * width
        slots = np.repeat(starts[episodes], runs)
        slots += periods * width + seats.codes if seats else periods
        numbers = np.arange(size, dtype=np.int32)
        if np.array_equal(slots, numbers):
            return Order(counts // width, width, None)
        rows = np.full(max(size, int(slots.max()) + 1), -1, np.int32)
        rows[slots] = numbers
        if rows.min() >= 0:
            return Order(counts // width, width, rows)
    raise _fault(sheet, columns, seats, np.repeat(episodes, runs), periods, first)


def _episodes(sheet: Sheet, columns: tuple[int, ...]) -> tuple[Ints, Ints]:
    """Return the episode and the length of each run of rows with one key. Episodes are numbered by their keys."""
    if not columns:
        return np.zeros(1, np.intp), np.array([sheet.n_rows])
    keys = [sheet.column(column) for column in columns]
    changes = np.zeros(sheet.n_rows, bool)
    changes[0] = True
    for column, key in zip(columns, keys, strict=True):
        if key.dtype == pl.Object or key.dtype.is_nested():
            raise sheet.error(0, column, f"an episode's key must be a number or text, but the column holds {key.dtype}")
        changes[key.rle().struct.field("len").cum_sum().to_numpy()[:-1]] = True
    starts = np.flatnonzero(changes)
    episodes = np.zeros(len(starts), np.int64)
    for column, key in zip(columns, keys, strict=True):
        heads = _comparable(key if changes.all() else key.gather(starts))
        if heads.has_nulls():
            raise sheet.error(starts[heads.is_null().arg_true()[0]], column, "the episode is empty")
        ranks = _ranks(heads)
        episodes = ranks if column == columns[0] else _ranks(pl.Series(episodes * len(starts) + ranks))
    return episodes, np.diff(starts, append=sheet.n_rows)


def _comparable(keys: pl.Series) -> pl.Series:
    """Return keys that sort as people number episodes, with 2 before 10, and with null for an empty one."""
    if keys.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return keys.fill_nan(None) if keys.dtype.is_float() else keys
    text = keys.cast(pl.String)
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.cast(pl.String).eq_missing(text).all():
        return numbers
    text = without_point(tidied(text))
    return text.set(text == "", None).str.len_bytes().cast(pl.String).str.zfill(10) + text


def _ranks(keys: pl.Series) -> Ints:
    if (keys[1:] > keys[:-1]).all():
        return np.arange(len(keys))
    if keys.dtype == pl.Int64 and (numbers := keys.to_numpy()).min() >= 0 and numbers.max() < len(keys):
        seen = np.zeros(numbers.max() + 1, bool)
        seen[numbers] = True
        return np.take(seen.cumsum() - 1, numbers)
    return keys.rank("dense").to_numpy().astype(np.int64) - 1


def _fault(
    sheet: Sheet, columns: Columns, seats: Coded | None, episodes: Ints, periods: Ints, first: int
) -> ValueError:
    """Return the error for the first row that is not where a complete table would have it."""
    width, codes = (len(seats.labels), seats.codes) if seats else (1, np.zeros_like(periods))
    rows = np.lexsort((codes, periods, episodes))
    counts = np.bincount(episodes)
    due = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    held = (periods[rows].astype(np.int64) - first) * width + codes[rows]
    stops_short = np.append(due[1:] == 0, True) & (held % width != width - 1)
    k = int(np.argmax((held != due) | stops_short))
    row, column = int(rows[k]), columns.episode[0] if columns.period is None else columns.period
    key = ", ".join(f"{str(sheet.column(own)[row]).strip()!r:.40}" for own in columns.episode)
    episode = f"episode {key}" if key else "the table"
    if held[k] < due[k]:
        whose = f" of agent {seats.labels[codes[row]]!r}" if seats else ""
        if columns.period is None:
            fix = "name the column that counts its steps with the option period"
        elif seats or len(columns.actions) > 1:
            fix = "if these are two episodes, list all the columns that tell them apart in the option episode"
        else:
            fix = "if these are two episodes or two agents, name their columns with the option episode or agent"
        earlier = sheet.row_name(int(rows[k - 1]))
        return sheet.error(
            row, column, f"{episode} repeats period {periods[row]}{whose}, which {earlier} has too; {fix}"
        )
    period, seat = divmod(int(due[k] + (held[k] == due[k])), width)
    if seats and columns.agent is not None and np.any((episodes == episodes[row]) & (periods == period + first)):
        return sheet.error(
            row,
            columns.agent,
            f"{episode} has no row for agent {seats.labels[seat]!r} in period {period + first}. Each of "
            f"{listing(seats.labels)} must act in every step; if they are subjects who take turns in the seats of a "
            "game, name the column of seats with the option seat",
        )
    return sheet.error(row, column, f"{episode} is missing period {period + first}")
