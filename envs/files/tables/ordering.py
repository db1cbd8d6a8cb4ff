"""From rows in any order to episodes end to end.

Rows are sorted by episode, period and seat. Row order stands in for a missing column of periods, and end flags for a
missing column of episodes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...values.arrays import Bools, Ints
from ...values.labels import Axis, Label, listing
from ...values.messages import Keyword
from ..sheets.arrow import factorised
from ..sheets.numbers import MISSING, plain_words, read_periods
from ..sheets.sheet import ChosenRows, Sheet
from .columns import Columns
from .guesses import likely_ends, likely_keys
from .header import Header
from .keys import episode_numbers, find_seats
from .labelling import Coded, combined


@dataclass(frozen=True, eq=False)
class Order:
    """K episodes of T steps in all, where each step has `width` rows: one, or one per agent."""

    rows: Ints | None
    """(T * width,): the rows that are read, in order, or None if that is all of them as they stand."""
    lengths: Ints
    seats: list[Label] | None
    """The agents, if each has its own rows."""
    first_period: int
    """The number, 0 or 1, that the table gives to an episode's first step."""
    is_cut: Bools
    """(K,): whether an episode stops only because its next step was skipped."""
    knows_episodes: bool
    """Whether the episodes are sure, so that no further end flag could split them."""

    @property
    def width(self) -> int:
        return len(self.seats) if self.seats else 1

    def periods(self) -> Ints:
        """Return (T,): each step's number within its episode, from 0."""
        first_steps: Ints = np.repeat(self.lengths.cumsum() - self.lengths, self.lengths)
        return np.arange(len(first_steps)) - first_steps

    def applied_to(self, sheet: Sheet) -> Sheet:
        """Return the rows that are read, in order of episode, period and seat."""
        return sheet if self.rows is None else ChosenRows(sheet, self.rows)


def find_order(header: Header, columns: Columns, declared: Axis) -> Order:
    """Return the order of the rows, or refuse a step that is repeated or missing."""
    steps = _Steps(header, columns, declared)
    steps.refuse_repeats()
    begins = steps.beginnings()
    is_cut = np.zeros(np.count_nonzero(begins), bool)
    rows = steps.rows
    if header.options.skip_incomplete:
        rows, begins, is_cut = steps.without_incomplete(begins)
    else:
        steps.refuse_absent_agents()
        steps.refuse_gaps(begins)
    lengths = np.diff(np.flatnonzero(begins), append=len(begins))
    first_period = 0 if steps.periods is None else min(int(steps.periods.min()), 1)
    flags_mark_all_ends = len(columns.flags) > 1
    periods_restart = steps.periods is not None and bool((np.diff(steps.periods) <= 0).any())
    knows_episodes = bool(columns.episode) or columns.lone_steps or flags_mark_all_ends or periods_restart
    return Order(rows, lengths, steps.seats.labels if steps.seats else None, first_period, is_cut, knows_episodes)


class _Steps:
    """The sorted rows, grouped into steps. A slot is a row's place after sorting."""

    def __init__(self, header: Header, columns: Columns, declared: Axis) -> None:
        self.header = header
        self.sheet = header.sheet
        self.columns = columns
        episodes = episode_numbers(self.sheet, columns.episode)
        self.seats: Coded | None = find_seats(header, columns, episodes, declared)
        self.width = len(self.seats.labels) if self.seats else 1
        seats = self.seats.codes if self.seats else np.zeros(self.sheet.n_rows, np.int8)
        periods = None if columns.period is None else read_periods(self.sheet, columns.period)
        turns = periods
        if turns is None or (not columns.episode and columns.flags and _has_repeats(turns, seats)):
            turns = _occurrences(episodes.astype(np.int64) * self.width + seats)
        self.rows = _sorting(episodes, turns, seats)
        self.slot_seats = self._sorted(seats)
        episodes = self._sorted(episodes)
        self.is_first_slot = _changes(episodes) | _changes(self._sorted(turns))
        first_slots = slice(None) if self.is_first_slot.all() else self.is_first_slot
        self.episodes = episodes[first_slots]
        self.periods = None if periods is None else self._sorted(periods)[first_slots]

    def _sorted(self, by_row: Any) -> Any:
        return by_row if self.rows is None else by_row[self.rows]

    def _row(self, slot: Any) -> int:
        return int(slot if self.rows is None else self.rows[slot])

    def _row_of_step(self, step: Any) -> int:
        return self._row(np.flatnonzero(self.is_first_slot)[step])

    def _in_any_row(self, by_row: Bools) -> Bools:
        """Return whether something holds in any row of each step."""
        found: Bools = np.logical_or.reduceat(self._sorted(by_row), np.flatnonzero(self.is_first_slot))
        return found

    def _episode_name(self, row: int) -> str:
        key = ", ".join(f"{self.sheet.text(row, column)!r:.40}" for column in self.columns.episode)
        return f"episode {key}" if key else "the table"

    def _sizes(self) -> Ints:
        return np.diff(np.flatnonzero(self.is_first_slot), append=self.sheet.n_rows)

    def beginnings(self) -> Bools:
        """Return whether each step is the first of an episode."""
        if self.columns.lone_steps:
            return np.ones(len(self.episodes), bool)
        begins = _changes(self.episodes)
        if not self.columns.episode:
            for flag in self.columns.flags.values():
                begins[1:] |= self._in_any_row(flag.read(self.sheet))[:-1]
            if self.periods is not None:
                begins[1:] |= self.periods[1:] <= self.periods[:-1]
        return begins

    def refuse_repeats(self) -> None:
        """Raise if an agent has two rows in one step."""
        repeats = ~self.is_first_slot & ~_changes(self.slot_seats)
        if not repeats.any() or self.columns.period is None:
            return
        slot = repeats.argmax()
        row = self._row(slot)
        whose = f" of agent {self.seats.labels[self.slot_seats[slot]]!r}" if self.seats else ""
        period = self.sheet.text(row, self.columns.period)
        earlier = self.sheet.row_name(self._row(slot - 1))
        problem = f"{self._episode_name(row)} repeats period {period}{whose}, which {earlier} has too"
        advice: list[str | Keyword] = ["; list all the columns that tell episodes apart in ", Keyword("episode")]
        may_be_long = self.seats is None and self.columns.by_agent.agents is None
        if may_be_long:
            advice += [", or say whose row it is with ", Keyword("agent"), " or ", Keyword("seat")]
        periods = read_periods(self.sheet, self.columns.period)
        seats = [self.seats.codes] if self.seats else []
        steps = combined([episode_numbers(self.sheet, self.columns.episode), periods, *seats])
        options = likely_keys(self.header, self.columns.episode, self.columns.period, steps, may_be_long)
        if not self.columns.episode:
            options = likely_ends(self.header, np.roll(periods, -self.width) <= periods) or options
        raise self.sheet.error(row, self.columns.period, problem, *advice, **options)

    def refuse_absent_agents(self) -> None:
        """Raise unless every agent has a row in every step."""
        if self.seats is None or self.columns.agent is None or not (short := self._sizes() < self.width).any():
            return
        step = short.argmax()
        slots = np.flatnonzero(self.is_first_slot)[step] + np.arange(self._sizes()[step])
        absent = self.seats.labels[np.setdiff1d(np.arange(self.width), self.slot_seats[slots])[0]]
        row = self._row(slots[0])
        when = "this step" if self.periods is None else f"period {self.periods[step]}"
        problem = (
            f"{self._episode_name(row)} has no row for agent {absent!r} in {when}. Each of "
            f"{listing(self.seats.labels)} must act in every step; if they are subjects who take turns in the seats of "
            "a game, name the column of seats with "
        )
        options = {} if short.all() else {"skip_incomplete": True}
        raise self.sheet.error(row, self.columns.agent, problem, Keyword("seat"), **options)

    def refuse_gaps(self, begins: Bools) -> None:
        """Raise unless each episode counts its steps one by one, from the table's first number or on from another's."""
        periods = self.periods
        if periods is None or self.columns.period is None:
            return
        expected = np.roll(periods, 1)
        expected += 1
        starts = periods[begins]
        expected[begins] = min(int(starts.min()), 1)
        if (starts != expected[0]).any() and _runs_on(starts, periods[np.roll(begins, -1)]):
            expected[begins] = starts
        if (wrong := periods != expected).any():
            step = wrong.argmax()
            row = self._row_of_step(step)
            problem = f"{self._episode_name(row)} is missing period {expected[step]}"
            raise self.sheet.error(row, self.columns.period, problem, skip_incomplete=True)

    def without_incomplete(self, begins: Bools) -> tuple[Ints, Bools, Bools]:
        """Return the rows of the complete steps, which of those steps begin an episode, and which episodes are cut.

        An episode with states or observations is cut at a gap, since joining its parts would invent a transition.
        """
        is_blank = np.zeros(self.sheet.n_rows, bool)
        for column in (*self.columns.by_agent.actions, *self.columns.by_agent.rewards):
            values, codes = factorised(self.sheet.column(column))
            is_blank |= np.array([word in MISSING for word in plain_words(values)])[codes]
        is_kept = (self._sizes() == self.width) & ~self._in_any_row(is_blank)
        if not is_kept.any():
            raise ValueError(f"{self.sheet.name} has no complete step")
        slots = np.flatnonzero(is_kept.repeat(self._sizes()))
        kept_begins = _changes(begins.cumsum()[is_kept])
        follows_gap = np.zeros_like(kept_begins)
        if self.columns.state or self.columns.observations:
            counter = np.flatnonzero(is_kept) if self.periods is None else self.periods[is_kept]
            follows_gap[1:] = ~kept_begins[1:] & (np.diff(counter) != 1)
        kept_begins |= follows_gap
        is_cut = np.roll(follows_gap[kept_begins], -1)
        return slots if self.rows is None else self.rows[slots], kept_begins, is_cut


def _changes(values: Ints) -> Bools:
    """Return whether each value differs from the one before it. The first does."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def _sorting(episodes: Ints, turns: Ints, seats: Ints) -> Ints | None:
    """Return the rows in order of these keys, or None if they stand so."""
    in_order = seats[1:] >= seats[:-1]
    for key in (turns, episodes):
        in_order = (key[1:] > key[:-1]) | ((key[1:] == key[:-1]) & in_order)
    return None if in_order.all() else np.lexsort((seats, episodes.astype(np.int64) << 31 | turns))


def _has_repeats(periods: Ints, seats: Ints) -> bool:
    own = periods[seats == seats[0]]
    return len(np.unique(own)) < len(own)


def _occurrences(groups: Ints) -> Ints:
    """Return how many earlier rows are of the same group."""
    order = np.argsort(groups, kind="stable")
    slots = np.arange(len(groups))
    counts = np.empty(len(groups), np.int32)
    counts[order] = slots - np.maximum.accumulate(slots * _changes(groups[order]))
    return counts


def _runs_on(starts: Ints, stops: Ints) -> bool:
    """Return whether episodes with these first and last periods share a counter, rather than lack their first steps.

    They do if no two overlap, or if at least half of them take the counter over from another, as in several sessions.
    """
    order = np.argsort(starts)
    if len(starts) > 1 and (starts[order][1:] > stops[order][:-1]).all():
        return True
    late = starts[starts > min(starts.min(), 1)]
    return 2 * len(late) >= len(starts) and bool(np.isin(late - 1, stops).all())
