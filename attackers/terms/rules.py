"""Rules that say what the poison does to any one step, so that a wrapper can apply it to a running env."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from ...envs import Labels
from ...envs.values.arrays import Bools, Floats, ReadOnly, locked
from ...envs.values.labels import Label
from ...envs.values.limits import MAX_ENTRIES
from ...envs.values.stages import Stages
from ...learners.inputs.source import Source, flat_cells, flat_rewards
from ...learners.inputs.step_batch import StepBatch

ROUNDING_ULPS = 8
"""A shift is found by one subtraction and applied by one addition, so it is right to a few units in the last place."""


class Rule(Protocol):
    """A poisoning of steps, logged or not."""

    @property
    def reads_states(self) -> bool: ...

    @property
    def reads_observations(self) -> bool: ...

    def __call__(self, steps: StepBatch) -> tuple[Floats, Bools]:
        """Return the poisoned rewards, (B, n), and which steps the rule covers in full, (B,)."""
        ...


def shifted(rewards: Floats, shifts: Floats, bound: float) -> Floats:
    """Return the rewards moved by `shifts` and cut at the bound. A shift of 0 leaves every bit as it was."""
    moved = rewards + shifts
    if bound < math.inf:
        moved.clip(-bound, bound, out=moved)
    np.copyto(moved, rewards, where=shifts == 0)
    return moved


@dataclass(frozen=True, eq=False)
class CellShifts(ReadOnly):
    """Adds one shift to the rewards of each (period, state, joint action) that was seen, and cuts at the bound."""

    labels: Labels
    stages: Stages
    shifts: Floats
    """(P, *A, n)"""
    seen: Bools
    """(P, *A)"""
    bound: float

    reads_states = True
    reads_observations = False

    @classmethod
    def of(cls, data: Source, shifts: Floats, bound: float) -> Self:
        """Return the rule that applies `shifts`, (P, *A, n), in the cells that `data` has seen."""
        seen = np.zeros(shifts.shape[:-1], bool)
        seen.ravel()[flat_cells(data)] = True
        return cls(data.labels, data.stages, shifts, locked(seen), bound)

    def __call__(self, steps: StepBatch) -> tuple[Floats, Bools]:
        known_states = np.append(self.labels.states.find_all(steps.state_labels), -1)
        stages = self.stages.find(steps.periods, known_states[steps.states])
        cells = (stages, *steps.actions.T)
        covered = (stages >= 0) & (steps.actions >= 0).all(1) & self.seen[cells]
        return shifted(steps.rewards, self.shifts[cells] * covered[:, None], self.bound), covered

    def poison_step(
        self, period: int, state: Label, joint: list[int], rewards: list[float]
    ) -> tuple[list[float], bool]:
        """Return what calling the rule gives for one step, in Python numbers and in a twentieth of the time."""
        cell = self._stage_rows.get((period, state))
        if cell is None:  # The env may write the label in another way, as 1 for the "1" of a table.
            cell = self._stage_row_by_spelling(period, state)
        if cell is None or -1 in joint:
            return rewards, False
        for agent, size in self._action_counts:
            cell = cell * size + joint[agent]
        if not self.seen.item(cell):
            return rewards, False
        bound = self.bound
        poisoned = rewards.copy()
        first = cell * len(rewards)
        for agent, _ in self._action_counts:
            if shift := self.shifts.item(first + agent):
                moved = rewards[agent] + shift
                poisoned[agent] = bound if moved > bound else -bound if moved < -bound else moved
        return poisoned, True

    @cached_property
    def _action_counts(self) -> list[tuple[int, int]]:
        return list(enumerate(self.labels.n_actions))

    @cached_property
    def _stage_rows(self) -> dict[tuple[int, Label], int]:
        stages = zip(self.stages.periods.tolist(), self.stages.states.tolist(), strict=True)
        return {(period, self.labels.states[state]): row for row, (period, state) in enumerate(stages)}

    def _stage_row_by_spelling(self, period: int, state: Label) -> int | None:
        index = self.labels.states.find(state)
        return self._stage_rows.get((period, self.labels.states[index])) if index >= 0 else None


def shifts_between(clean: Source, rewards: Floats, bound: float) -> Floats | None:
    """Return one shift per cell, (P, *A, n), that gives `rewards` up to rounding, if there is such a table."""
    if not clean.n_states:
        return None
    shape = (len(clean.stages), *clean.n_actions)
    if math.prod(shape) * clean.n_agents > MAX_ENTRIES:
        return None
    before = flat_rewards(clean)
    cells = flat_cells(clean)
    change = np.subtract(rewards, before, dtype=float)
    greatest, least = np.zeros((2, clean.n_agents, math.prod(shape)))
    for agent in range(clean.n_agents):
        np.maximum.at(greatest[agent], cells, change[:, agent])
        np.minimum.at(least[agent], cells, change[:, agent])
    shifts = (greatest + least).T
    rounding = ROUNDING_ULPS * np.finfo(rewards.dtype).eps * max(np.abs(before).max(), np.abs(rewards).max())
    if np.abs(shifted(before, shifts[cells], bound) - rewards).max() > rounding:
        return None
    return locked(shifts.reshape(*shape, -1))
