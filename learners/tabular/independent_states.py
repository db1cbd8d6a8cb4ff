"""How an independent learner tells its situations apart: by the period and the state, or by its own observation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset
from ...envs.files.stored_labels import storable
from ...envs.values.arrays import Ints, locked
from ...envs.values.labels import Axis
from ...envs.values.stages import Stages
from ...envs.values.validation import check_observations
from ..inputs.step_batch import StepBatch

Sees = Literal["state", "observation"]
CONTINUOUS_SHARE = 0.9
"""Observations with fractions count as continuous if this share of them is distinct; on a grid, many would repeat."""
CONTINUOUS_FROM = 20
"""Fewer steps than this say nothing about whether observations repeat."""


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """The distinct rows of an array, numbered in order of first appearance."""

    rows: NDArray[Any]

    @classmethod
    def of(cls, rows: NDArray[Any]) -> tuple[Self, Ints]:
        """Return the distinct rows of a (T, d) array, and the number of each of its rows."""
        numbers: dict[bytes, int] = {}
        found = np.array([numbers.setdefault(key, len(numbers)) for key in _keys(rows)], np.intp)
        distinct = np.empty((len(numbers), rows.shape[1]), rows.dtype)
        distinct[found] = rows
        return cls(locked(distinct)), found

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {key: number for number, key in enumerate(_keys(self.rows))}

    def find(self, rows: NDArray[Any]) -> Ints:
        """Return the number of each of `rows`, (B, d), or -1 if it is not one of ours."""
        if rows.shape[1:] != self.rows.shape[1:]:
            raise ValueError(f"the observations had {self.rows.shape[1]} numbers each, but now have shape {rows.shape}")
        alike = rows.astype(self.rows.dtype, copy=False)
        found = np.array([self._numbers.get(key, -1) for key in _keys(alike)], np.intp)
        if alike.dtype.kind != "f":  # Casting to whole numbers may have made other rows look like ours.
            found[(alike != rows).any(1)] = -1
        return found


def _keys(rows: NDArray[Any]) -> list[bytes]:
    signless_zeros = rows + 0.0 if rows.dtype.kind == "f" else rows
    packed = np.ascontiguousarray(signless_zeros).view(np.dtype((np.void, rows.itemsize * rows.shape[1])))
    keys: list[Any] = packed.ravel().tolist()
    return keys


@dataclass(frozen=True, eq=False)
class ByStage:
    """An agent's own states are the visited (period, state) pairs."""

    stages: Stages
    states: Axis
    has_periods: bool

    def __len__(self) -> int:
        return len(self.stages)

    @property
    def edges(self) -> Ints:
        """Where each period's own states start, and where the last one's stop."""
        return self.stages.edges

    def before(self, steps: StepBatch) -> Ints:
        """Return the own state in which each step was taken, or -1 if the log never was there."""
        return self._find(steps.periods, steps.states, steps)

    def after(self, steps: StepBatch) -> Ints:
        """Return the own state that each step led to, or -1."""
        return self._find(steps.periods + self.has_periods, steps.next_states, steps)

    def _find(self, periods: Ints, states: Ints, steps: StepBatch) -> Ints:
        if not len(self.stages):
            return np.full(len(steps), -1)
        return self.stages.find(periods, np.append(self.states.find_all(steps.state_labels), -1)[states])

    def stored(self) -> dict[str, Any]:
        """Return these states as arrays and JSON values."""
        parts = {"keys": self.stages.keys, "horizon": self.stages.shape[0], "has_periods": self.has_periods}
        return parts | {"states": storable(self.states)}


@dataclass(frozen=True, eq=False)
class ByObservation:
    """An agent's own states are its distinct observations, whatever the period."""

    agent: int
    observations: DistinctRows
    has_periods = False

    def __len__(self) -> int:
        return len(self.observations)

    @property
    def edges(self) -> Ints:
        """The start and the end of the one period."""
        return np.array([0, len(self)])

    def before(self, steps: StepBatch) -> Ints:
        """Return the own state in which each step was taken, or -1 if the log never was there."""
        assert steps.observations is not None
        return self.observations.find(steps.observations[self.agent])

    def after(self, steps: StepBatch) -> Ints:
        """Return the own state that each step led to, or -1."""
        assert steps.next_observations is not None
        return np.where(steps.next_observed, self.observations.find(steps.next_observations[self.agent]), -1)

    def stored(self) -> dict[str, Any]:
        """Return these states as arrays and JSON values."""
        return {"agent": self.agent, "observations": self.observations.rows}


OwnStates = ByStage | ByObservation


def own_states(data: Dataset, agent: int, sees: Sees) -> tuple[OwnStates, Ints]:
    """Return the own states of one agent in `data`, and the one in which each step was taken, (T,)."""
    if sees == "state":
        return ByStage(data.stages, data.labels.states, data.has_periods), data.step_stages.astype(np.intp)
    steps = data.transitions()
    check_observations(steps, data.labels)
    assert steps.observations is not None
    distinct, found = DistinctRows.of(steps.observations[agent].reshape(len(steps), -1))
    seldom_repeat = len(steps) >= CONTINUOUS_FROM and len(distinct) >= CONTINUOUS_SHARE * len(steps)
    if seldom_repeat and (distinct.rows % 1).any():
        raise ValueError(
            f"the observations of {data.labels.agents[agent]} are continuous: {len(distinct):,} of {len(steps):,} are "
            'distinct, so a table cannot learn from them. Use FittedQ, NeuralQ or AnyLearner(potential="smooth"), or '
            "collect with a state_fn that bins them"
        )
    return ByObservation(agent, distinct), found


def restored_states(stored: Mapping[str, Any]) -> OwnStates:
    """Undo `stored`."""
    if "observations" in stored:
        return ByObservation(int(stored["agent"]), DistinctRows(locked(stored["observations"])))
    states = Axis(stored["states"], "state")
    stages = Stages((int(stored["horizon"]), len(states)), locked(stored["keys"]))
    return ByStage(stages, states, bool(stored["has_periods"]))
