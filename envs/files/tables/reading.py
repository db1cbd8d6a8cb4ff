"""From a table to a dataset."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.dataset import Dataset
from ...values.arrays import Bools, Floats, Ints, first, locked
from ...values.labels import Axis, Labels, listing
from ...values.limits import MAX_AGENTS, MAX_REWARDS, check_size
from ...values.steps import Origin, StateSource
from ...values.ties import Tie, tie_signs
from ...values.validation import linked_steps
from ..options import TableOptions
from ..paths import TABLE_SUFFIXES, TEXT_SUFFIXES, existing, suffix_of
from .columns import Columns, find_columns
from .declared import declared_actions, relabelled
from .delimited import TextSheet
from .frames import frame_sheet, parquet_sheet
from .labelling import Coded, merged, own_actions, read_labels, read_legal
from .memory import remembered_states
from .numbers import read_flags, read_rewards
from .ordering import Order, find_order
from .placement import Placement
from .sheet import Sheet


def read_table(source: Any, options: TableOptions) -> Dataset:
    """Return the dataset in a file or frame, which remembers where its rewards stand there."""
    if isinstance(source, str | PathLike):
        is_text, path = suffix_of(source, TABLE_SUFFIXES) in TEXT_SUFFIXES, existing(source)
        sheet = TextSheet(path, str(source), options) if is_text else parquet_sheet(path, str(source))
    else:
        sheet, path = frame_sheet(source), None
    declared = declared_actions(sheet)
    if declared and options.agents is None:
        options = replace(options, agents=list(declared))
    try:
        columns = find_columns(sheet.header, options)
    except ValueError as error:
        raise ValueError(f"{sheet.name}: {error}") from None
    if not sheet.n_rows:
        raise ValueError(f"{sheet.name} has a header but no rows")
    check_size(sheet.n_rows * len(columns.actions), MAX_REWARDS, "rewards (steps x agents)")
    seats = None if columns.agent is None else _seats(sheet, columns.agent, options)
    order = find_order(sheet, columns, seats)
    data = _Steps(sheet, columns, order, options).dataset(seats.labels if seats else columns.agents or [])
    data = relabelled(data, declared) if declared else data
    return data.with_origin(Origin(path, Placement(sheet, data, order, columns.rewards)))


def _seats(sheet: Sheet, column: int, options: TableOptions) -> Coded:
    seats = read_labels(sheet, column)
    if len(seats.labels) > MAX_AGENTS:
        problem = f"there are {len(seats.labels):,} agents, and the limit is {MAX_AGENTS}"
        raise sheet.error(
            0, column, f"{problem}; if they are subjects, name the column of their seats with the option seat"
        )
    if options.agents is None:
        return seats
    places = Axis(options.agents, "agent").find_all(seats.labels)
    if sorted(places) != list(range(len(options.agents))):
        raise sheet.error(0, column, f"the agents are {listing(seats.labels)}, not {listing(options.agents)}")
    return Coded(list(options.agents), places.astype(np.int32)[seats.codes])


class _Steps:
    """Reads each part of a dataset from a sheet whose columns and order are known."""

    def __init__(self, sheet: Sheet, columns: Columns, order: Order, options: TableOptions) -> None:
        self.sheet, self.columns, self.order, self.options = sheet, columns, order, options
        self.last = order.lengths.cumsum() - 1

    def dataset(self, agents: list[Any]) -> Dataset:
        columns, memory = self.columns, self.options.memory
        rewards, tie = self.rewards(len(agents))
        axes, actions, legal = self.actions()
        states, final = (
            (remembered_states(actions, self.order.lengths, axes, memory), None) if memory else self.states()
        )
        labels, offsets = Labels(agents, states.labels, axes), np.concatenate([[0], self.last + 1])
        # The arrays are ours and already checked, so they are not copied again.
        arrays = (locked(np.ascontiguousarray(states.codes, np.int32)), locked(actions), locked(rewards))
        steps = replace(linked_steps(labels, offsets, *arrays, final, self.terminated()), legal=legal)
        has_periods = not columns.lone_steps and self.mark(columns.has_periods) not in ("false", "0")
        source = StateSource("memory", memory=memory) if memory else None
        return Dataset.of_checked(labels, steps, tie, has_periods, source)

    def mark(self, column: int | None) -> str:
        """Return the first field of a column, which is all that there is to read of one that describes the table."""
        return "" if column is None else str(self.sheet.column(column)[0]).strip().lower()

    def shared(self, values: NDArray[Any], column: int) -> NDArray[Any]:
        """Return (T,) from a column that must be the same in all the rows of a step."""
        steps = self.order.arranged(values)
        differs = steps[:, 1:] != steps[:, :1]
        if differs.any():
            step, seat = first(differs)
            other = self.sheet.row_name(self.order.row(step))
            raise self.sheet.error(
                self.order.row(step, seat + 1), column, f"the value differs from {other} of the same step"
            )
        return steps[:, 0]

    def rewards(self, n_agents: int) -> tuple[Floats, Tie | None]:
        columns = self.columns.rewards
        rewards = self.order.arranged(read_rewards(self.sheet, columns, self.options.decimal))
        if rewards.shape[1] < n_agents:
            if self.options.tie not in (None, "team"):
                raise ValueError(f"{self.sheet.name} has one team reward, so tie cannot be {self.options.tie!r}")
            return rewards.repeat(n_agents, 1), "team"
        marks: dict[str, Tie] = {"team": "team", "zero-sum": "zero-sum"}
        tie = self.options.tie or marks.get(self.mark(self.columns.tie))
        if tie and (untied := rewards != rewards[:, :1] * tie_signs(tie, n_agents)).any():
            step, seat = first(untied)
            row, column = self.order.row(step, seat % self.order.width), columns[seat % len(columns)]
            raise self.sheet.error(row, column, f"the rewards {rewards[step].tolist()} are not tied ({tie})")
        return rewards, tie

    def actions(self) -> tuple[list[Axis], Ints, tuple[Bools, ...] | None]:
        sheet, order, columns = self.sheet, self.order, self.columns
        masked = bool(columns.legal) and self.mark(columns.legal[0]).startswith("[")
        axes, taken, masks = [], [], []
        for k, column in enumerate(columns.actions):
            coded = read_labels(sheet, column)
            lists, choices = read_legal(sheet, columns.legal[k]) if masked else ([], coded.codes)
            for seat, codes in enumerate(order.arranged(coded.codes).T):
                if masked:
                    used, allowed = np.unique(order.arranged(choices)[:, seat], return_inverse=True)
                    axis, codes, mask = own_actions(coded, codes, [lists[own] for own in used])
                    masks.append(locked(mask[allowed]))
                    if not (legal := mask[allowed, codes]).all():
                        raise sheet.error(
                            order.row(legal.argmin(), seat), column, "the action is not among the legal ones"
                        )
                elif order.width > 1:
                    axis, codes, _ = own_actions(coded, codes)
                else:
                    axis = Axis(coded.labels)
                axes.append(axis)
                taken.append(codes)
        return axes, np.stack(taken, 1), tuple(masks) or None

    def states(self) -> tuple[Coded, Ints | None]:
        """Return each step's state, and the state that each episode ended in."""
        here, ahead = self.columns.state, self.columns.next_state
        if here is None:
            return Coded([0], np.zeros(self.last[-1] + 1, np.int32)), None
        states = read_labels(self.sheet, here)
        if ahead is None:
            return Coded(states.labels, self.shared(states.codes, here)), None
        states, following = merged(states, read_labels(self.sheet, ahead, may_be_empty=True))
        codes, successors = self.shared(states.codes, here), self.shared(following.codes, ahead)
        broken = (successors != np.roll(codes, -1)) & (successors >= 0)
        broken[self.last] = False
        if broken.any():
            step = broken.argmax()
            after = f"{self.sheet.row_name(self.order.row(step + 1))} has {states.labels[codes[step + 1]]!r}"
            problem = f"the next state is {states.labels[successors[step]]!r}, but the next step in {after}"
            raise self.sheet.error(self.order.row(step), ahead, problem)
        return Coded(states.labels, codes), successors[self.last]

    def terminated(self) -> Bools | bool:
        """Return whether each episode really ended. Termination wins if both flags are set."""
        ends = []
        for column, meaning in ((self.columns.terminated, True), (self.columns.truncated, False)):
            if column is not None:
                flags = self.shared(read_flags(self.sheet, column), column).copy()
                ends.append(flags[self.last] == meaning)
                flags[self.last] = False
                if flags.any():
                    raise self.sheet.error(
                        self.order.row(flags.argmax()), column, "the episode ends here, yet has later steps"
                    )
        if self.columns.lone_steps and self.columns.terminated is None:
            return False
        return ends[0] if ends else self.options.ends == "terminated"
