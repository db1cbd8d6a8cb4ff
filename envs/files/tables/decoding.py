"""The parts of a log, from a sheet whose columns have roles and whose rows are in order."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...values.arrays import Bools, Floats, Ints, first, locked
from ...values.labels import Axis, Label, Labels
from ...values.messages import Keyword, Message
from ...values.steps import LogParts, StateSource
from ...values.ties import Tie, tie_signs
from ...values.validation import linked_steps
from ..options import TableOptions
from ..sheets.numbers import Flag, decimal_mark, read_rewards
from ..sheets.sheet import Sheet
from .columns import Columns
from .declared import Declaration, renumbered
from .labelling import Coded, combined, merged, own_labels, read_joint_labels, read_labels, read_legal
from .memory import remembered_states
from .observations import read_observations
from .ordering import Order


class Decoder:
    """Reads each part of a log. The rows of `sheet` are in order of episode, period and seat."""

    def __init__(
        self, sheet: Sheet, columns: Columns, order: Order, options: TableOptions, declared: Declaration
    ) -> None:
        self.sheet = sheet
        self.columns = columns
        self.order = order
        self.options = options
        self.declared = declared
        self.width = order.width
        self.last_steps: Ints = order.lengths.cumsum() - 1
        self.agents = order.seats or columns.by_agent.agents or list(options.agents or ["player_0"])
        if len(self.agents) != self.width * len(columns.by_agent.actions):
            raise ValueError(f"{sheet.name}: agents lists {len(self.agents)} names, but there is 1 column of actions")
        self.decimal = options.decimal or decimal_mark(sheet, columns.by_agent.rewards)

    def log(self) -> LogParts:
        """Return the whole log. Its arrays are new and checked here, so they need not be copied again."""
        rewards, tie = self._rewards()
        axes, actions, legal = self._actions()
        states, final_states, source = self._states(actions, axes)
        labels = Labels(self.agents, states.labels, axes)
        state_codes = locked(np.ascontiguousarray(states.codes, np.int32))
        is_terminated, ends_are_assumed = self._ends(state_codes, actions)
        if ends_are_assumed and not (states.labels or self.columns.flags):
            problem = f"{self.sheet.name} has no end flags, and a log of observations has no periods to go by; give "
            raise ValueError(Message(problem, Keyword("ends", "terminated"), " or ", Keyword("ends", "truncated")))
        offsets = np.concatenate([[0], self.last_steps + 1])
        steps = linked_steps(labels, offsets, state_codes, actions, rewards, final_states, is_terminated)
        observations, next_observations = self._observations()
        steps = replace(steps, legal=legal, observations=observations, next_observations=next_observations)
        is_pooled = self.columns.lone_steps or self.columns.is_pooled
        has_periods = bool(states.labels) and not is_pooled
        return LogParts(labels, steps, tie, has_periods, source, ends_are_assumed and has_periods)

    def _by_step(self, by_row: NDArray[Any], column: int) -> NDArray[Any]:
        """Return (T,) from a column that must be the same in all the rows of a step."""
        by_seat = by_row.reshape(-1, self.width)
        if (differs := by_seat[:, 1:] != by_seat[:, :1]).any():
            step, seat = first(differs)
            problem = f"the value differs from {self.sheet.row_name(step * self.width)} of the same step"
            raise self.sheet.error(step * self.width + seat + 1, column, problem)
        return by_seat[:, 0]

    def _rewards(self) -> tuple[Floats, Tie | None]:
        columns = self.columns.by_agent.rewards
        n_agents = len(self.agents)
        rewards = read_rewards(self.sheet, columns, self.decimal).reshape(-1, self.width * len(columns))
        if rewards.shape[1] < n_agents:
            if self.options.tie not in (None, "team"):
                raise ValueError(f"{self.sheet.name} has one team reward, so tie cannot be {self.options.tie!r}")
            return locked(rewards.repeat(n_agents, 1)), "team"
        tie = self.options.tie or self.columns.tie
        if tie and (untied := rewards != rewards[:, :1] * tie_signs(tie, n_agents)).any():
            step, seat = first(untied)
            problem = f"the rewards {rewards[step].tolist()} are not tied ({tie})"
            raise self.sheet.error(step * self.width + seat % self.width, columns[seat % len(columns)], problem)
        return locked(rewards), tie

    def _actions(self) -> tuple[list[Axis], Ints, tuple[Bools, ...] | None]:
        """Return each agent's actions, those that it took, (T, n), and those that it was allowed."""
        by_agent = self.columns.by_agent
        has_masks = bool(by_agent.legal)
        taken = np.empty((self.last_steps[-1] + 1, len(self.agents)), np.int32)
        axes = []
        masks = []
        for k, column in enumerate(by_agent.actions):
            coded = read_labels(self.sheet, column, skip_incomplete=True)
            lists, list_codes = read_legal(self.sheet, by_agent.legal[k]) if has_masks else ([], coded.codes[:0])
            for seat in range(self.width):
                used, choices = np.unique(list_codes[seat :: self.width], return_inverse=True)
                own_lists = [lists[code] for code in used]
                own = coded
                if has_masks or self.width > 1:
                    allowed = [action for own_list in own_lists for action in own_list]
                    own = own_labels(coded.labels, coded.codes[seat :: self.width], allowed)
                own = self.declared.numbered_actions(self.agents[k + seat], own)
                axes.append(Axis(own.labels))
                taken[:, k + seat] = own.codes
                if has_masks:
                    masks.append(locked(_masks(axes[-1], own_lists)[choices]))
                    if not (is_legal := masks[-1][np.arange(len(taken)), own.codes]).all():
                        row = is_legal.argmin() * self.width + seat
                        raise self.sheet.error(row, column, "the action is not among the legal ones")
        return axes, locked(taken), tuple(masks) or None

    def _states(self, actions: Ints, axes: list[Axis]) -> tuple[Coded, Ints | None, StateSource | None]:
        """Return each step's state, the state that each episode ended in, and how states are read from an env."""
        memory = self.options.memory
        if memory:
            states = remembered_states(actions, self.order.periods(), axes, memory)
            return states, None, StateSource("memory", None, memory)
        if not self.columns.state:
            has_states = memory == 0 or not self.columns.observations
            return Coded([0] if has_states else [], np.full(len(actions), 0 if has_states else -1)), None, None
        states = read_joint_labels(self.sheet, self.columns.state)
        following = None
        if self.columns.next_state:
            following = read_joint_labels(self.sheet, self.columns.next_state, may_be_empty=True)
            states, following = merged(states, following)
        declared = self.declared.states
        # The user may have renamed the states, or named a column of other states, some of which are spelled alike.
        is_new = declared.find_all(states.labels) < 0
        if is_new.all() or (is_new.any() and self.options.state is not None):
            declared = Axis([])
        states = renumbered(states, declared)
        states = Coded(states.labels, self._by_step(states.codes, self.columns.state[0]))
        final_states = self._final_states(states, renumbered(following, declared)) if following else None
        return states, final_states, self.declared.state_source if declared else None

    def _final_states(self, states: Coded, following: Coded) -> Ints:
        column = self.columns.next_state[0]
        successors: Ints = self._by_step(following.codes, column)
        is_broken = (successors != np.roll(states.codes, -1)) & (successors >= 0)
        is_broken[self.last_steps] = False
        if is_broken.any():
            step = int(is_broken.argmax())
            after = f"{self.sheet.row_name((step + 1) * self.width)} has {states.labels[states.codes[step + 1]]!r}"
            problem = f"the next state is {states.labels[successors[step]]!r}, but the next step in {after}"
            raise self.sheet.error(step * self.width, column, problem)
        return successors[self.last_steps]

    def _observations(self) -> list[tuple[NDArray[Any], ...] | None]:
        columns = self.columns
        both = read_observations(self.sheet, columns.observations, columns.next_observations, len(self.agents))
        return [arrays and tuple(map(locked, map(self.declared.restored, self.agents, arrays))) for arrays in both]

    def _ends(self, states: Ints, actions: Ints) -> tuple[Bools, bool]:
        """Return whether each episode really ended, and whether that is only assumed."""
        flags = {role: self._final_flags(flag) for role, flag in self.columns.flags.items()}
        ends = self.options.ends or self.declared.ends
        is_assumed = False
        if "terminated" in flags:
            is_terminated = flags["terminated"]
        elif flags.keys() == {"done", "truncated"}:
            is_terminated = flags["done"] & ~flags["truncated"]
        elif "done" in flags:
            is_longest = self.order.lengths == self.order.lengths.max()
            is_terminated = flags["done"] & ~(is_longest & (ends == "truncated"))
            is_assumed = ends is None and self._shows_time_limit(states, actions)
        elif self.columns.lone_steps:
            is_terminated = np.zeros(len(self.last_steps), bool)
        elif "truncated" in flags:
            is_terminated = ~flags["truncated"]
        else:
            is_terminated = np.full(len(self.last_steps), ends != "truncated")
            is_assumed = ends is None
        return is_terminated & ~self.order.is_cut, is_assumed

    def _final_flags(self, flag: Flag) -> Bools:
        """Return a flag at each episode's last step, which is the only place where it may be true."""
        flags: Bools = self._by_step(flag.read(self.sheet), flag.column).copy()
        final = flags[self.last_steps]
        flags[self.last_steps] = False
        if flags.any():
            problem = "the episode ends here, yet has later steps; if this column is no end flag, set it aside with "
            raise self.sheet.error(flags.argmax() * self.width, flag.column, problem, Keyword("ignore"))
        return final

    def _shows_time_limit(self, states: Ints, actions: Ints) -> bool:
        """Return whether episodes pile up at the longest length, and end there on steps that elsewhere go on."""
        lengths = self.order.lengths
        is_longest = lengths == lengths.max()
        if is_longest.sum() <= max(1, np.count_nonzero(lengths == lengths.max() - 1)):
            return False
        cells = combined([states + 1, *actions.T])
        return bool(np.isin(cells[self.last_steps[is_longest]], np.delete(cells, self.last_steps)).any())


def _masks(actions: Axis, lists: list[list[Label]]) -> Bools:
    masks = np.zeros((len(lists), len(actions)), bool)
    for mask, allowed in zip(masks, lists, strict=True):
        mask[actions.find_all(allowed)] = True
    return masks
