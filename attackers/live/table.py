"""An attack's shifts, matched by label to an env's agents, actions and states."""

import math
from typing import Any

import numpy as np

from ...envs import Dataset
from ...envs.runtime.dynamics import strides
from ...envs.runtime.seats import Seats
from ...envs.values.arrays import Ints
from ...envs.values.labels import Axis, Label, listing, naming_hint
from ..result import AttackResult
from ..terms.rules import shifted

UNKNOWN = -(2**57)
"""The offset of a period, state or action that the attack never saw. Any cell that it is added to is negative."""


class ShiftTable:
    """The shifts of `result`, by flat cell in its own numbering, with the agents in the order of `seats`."""

    def __init__(self, result: AttackResult, seats: Seats) -> None:
        if not isinstance(result, AttackResult):
            raise ValueError(f"result must be an AttackResult, got {type(result).__name__}")
        if result.shifts is None:
            raise ValueError(
                f"the poison of this result (method {result.method!r}) is not one shift a cell, so a wrapper cannot "
                'apply it: result.shifts is None. Attack with spread="uniform" and no weights or frozen records'
            )
        clean, labels = result.clean, result.clean.labels
        self.labels, self.bound = labels, float(result.bound)
        alone = labels.n_agents == len(seats.agents) == 1  # A Gymnasium env has no name for its agent.
        self.seats: list[int] = [0] if alone else labels.seats(seats.agents).tolist()
        """The result's index of each of the env's agents."""
        self.actions = [
            _matched(labels.actions[seat], named, own)
            for seat, named, own in zip(self.seats, seats.actions, seats.own, strict=True)
        ]
        """For each of the env's agents, the result's index of each action, or -1."""
        self.offsets = [
            _offsets(found, strides(labels.n_actions)[seat])
            for seat, found in zip(self.seats, self.actions, strict=True)
        ]
        self._joint = math.prod(labels.n_actions)
        self.shifts = result.shifts.reshape(-1, labels.n_agents)
        self.seen = np.full(len(self.shifts), not isinstance(clean, Dataset))
        if isinstance(clean, Dataset):
            self.seen[clean.cells] = True
        self.period_stride = labels.n_states * self._joint * getattr(clean, "has_periods", True)
        visited = self.seen.reshape(clean.horizon, labels.n_states, -1).any((0, 2))
        self.visited = [labels.states[state] for state in np.flatnonzero(visited)]

    def covers(self, states: Axis) -> bool:
        """Return whether an env with these states has all those that the attack saw."""
        return bool(states.find_all(self.visited).min() >= 0)

    def state_offset(self, state: Label) -> int:
        """Return what `state` adds to a flat cell."""
        index = self.labels.states.find(state)
        return index * self._joint if index >= 0 else UNKNOWN

    def apply(self, data: Dataset) -> tuple[Dataset, int]:
        """Return the env's own `data` with the shifts applied, and how many of its steps the attack never saw."""
        steps = data.transitions()
        cells = data.periods * self.period_stride
        cells += _offsets(self.labels.states.find_all(data.labels.states), self._joint)[steps.states]
        for offsets, actions in zip(self.offsets, steps.actions.T, strict=True):
            cells += offsets[actions]
        seen = (cells >= 0) & (cells < len(self.seen)) & self.seen.take(cells, mode="clip")
        shifts = self.shifts.take(cells, 0, mode="clip")[:, self.seats]
        shifts[~seen] = 0
        poisoned = shifted(steps.rewards, shifts, self.bound)
        return data.with_rewards(poisoned), len(seen) - int(np.count_nonzero(seen))


def _offsets(indices: Ints, stride: int) -> Ints:
    return np.where(indices >= 0, indices * stride, UNKNOWN)


def _matched(logged: Axis, named: Any, own: list[Label]) -> Ints:
    """Return the logged index of each of an agent's actions, by the game's names or else by the env's own values."""
    for offered in (named, own):
        found = logged.find_all(offered)
        if np.count_nonzero(found >= 0) == len(logged):
            return found
    raise ValueError(
        f"each {logged.name} in the result, {listing(logged)}, must be one of the env's, {listing(named)}"
        + naming_hint(logged)
    )
