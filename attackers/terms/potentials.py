"""Potentials: each agent's V, a function of its own state or observation (Ng, Harada and Russell, 1999)."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...envs.files.stored_labels import storable
from ...envs.values.arrays import Bools, Floats, Ints, finite
from ...envs.values.labels import Axis, Label
from ...learners.approximate.features import Features, user_features
from ...learners.inputs.step_batch import StepBatch
from ...learners.tabular.independent_states import ByStage, OwnStates, restored_states
from .entries import prefixed, under

BLOCK_STEPS = 512
"""Potentials of observations are computed for this many steps at a time, so that the hidden units stay in the cache."""


class Potentials(ABC):
    """The potentials of all n agents."""

    kind: ClassVar[str]
    reads_states = False
    reads_observations = False

    @abstractmethod
    def values(self, steps: StepBatch) -> tuple[Floats, Floats]:
        """Return V before and after each step, both (B, n). Where the log does not say what followed, V stays."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """Return arrays and JSON values from which `restored` builds these potentials again."""

    @classmethod
    @abstractmethod
    def restored(cls, stored: Mapping[str, Any], setting: Any) -> Self:
        """Undo `stored`. `setting` is the victim's `potential`, which may be a user's function."""


@dataclass(frozen=True)
class Zero(Potentials):
    """V = 0: the target action pays nothing, and every other at most minus the margin."""

    kind = "zero"

    def values(self, steps: StepBatch) -> tuple[Floats, Floats]:
        zeros = np.zeros(steps.rewards.shape)
        return zeros, zeros

    def stored(self) -> dict[str, Any]:
        return {}

    @classmethod
    def restored(cls, stored: Mapping[str, Any], setting: Any) -> Self:
        return cls()


@dataclass(frozen=True, eq=False)
class Table:
    """One agent's value for each own state of a log."""

    states: OwnStates
    own: Floats
    """(S,)"""
    typical: Floats
    """(H,): the value, in each period, of the states that the log never reached."""
    ends: OwnStates
    """The states that the log reached but never left. Tabular learners value them at 0, and so does the table."""

    def values(self, steps: StepBatch) -> tuple[Floats, Floats]:
        """Return V before and after each step, both (B,)."""
        periods = steps.periods * self.states.has_periods
        before = self._at(self.states.before(steps), self.ends.before(steps), periods)
        after = self._at(self.states.after(steps), self.ends.after(steps), periods + self.states.has_periods)
        return before, np.where(knows_next(steps, self.states), after, before)

    def _at(self, rows: NDArray[Any], end_rows: NDArray[Any], periods: NDArray[Any]) -> Floats:
        return np.where(rows >= 0, self.own[rows], self.typical.take(periods, mode="clip") * (end_rows < 0))


def knows_next(steps: StepBatch, states: OwnStates) -> Bools:
    """Return where the steps say which own state followed."""
    return steps.next_states >= 0 if isinstance(states, ByStage) else steps.next_observed


@dataclass(frozen=True, eq=False)
class Tables(Potentials):
    """A `Table` for each agent."""

    tables: Sequence[Table]
    kind = "table"

    @property
    def reads_states(self) -> bool:  # type: ignore[override]
        return isinstance(self.tables[0].states, ByStage)

    @property
    def reads_observations(self) -> bool:  # type: ignore[override]
        return not self.reads_states

    def values(self, steps: StepBatch) -> tuple[Floats, Floats]:
        before, after = zip(*(table.values(steps) for table in self.tables), strict=True)
        return np.stack(before, 1), np.stack(after, 1)

    def stored(self) -> dict[str, Any]:
        entries: dict[str, Any] = {"n_agents": len(self.tables)}
        for agent, table in enumerate(self.tables):
            entries |= {f"{agent}/own": table.own, f"{agent}/typical": table.typical}
            entries |= prefixed(f"{agent}/states/", table.states.stored())
            entries |= prefixed(f"{agent}/ends/", table.ends.stored())
        return entries

    @classmethod
    def restored(cls, stored: Mapping[str, Any], setting: Any) -> Self:
        tables = [
            Table(
                restored_states(under(f"{agent}/states/", stored)),
                finite(stored[f"{agent}/own"], "the potential"),
                finite(stored[f"{agent}/typical"], "the potential"),
                restored_states(under(f"{agent}/ends/", stored)),
            )
            for agent in range(stored["n_agents"])
        ]
        return cls(tables)


class _OfObservations(Potentials):
    reads_observations = True

    @abstractmethod
    def _at(self, before: Sequence[NDArray[Any]], after: Sequence[NDArray[Any]]) -> Floats:
        """Return V at each agent's observations before and after the steps, (B, 2, n)."""

    def values(self, steps: StepBatch) -> tuple[Floats, Floats]:
        before, after = steps.observations, steps.next_observations
        if before is None or after is None:
            raise ValueError("this potential reads observations, and these steps have none")
        if len(steps.actions) <= BLOCK_STEPS:
            values = self._at(before, after)
        else:
            blocks = [slice(start, start + BLOCK_STEPS) for start in range(0, len(steps), BLOCK_STEPS)]
            parts = [self._at([own[block] for own in before], [own[block] for own in after]) for block in blocks]
            values = np.concatenate(parts)
        if np.count_nonzero(steps.next_observed) < len(values):
            values[~steps.next_observed, 1] = values[~steps.next_observed, 0]
        return values[:, 0], values[:, 1]


@dataclass(frozen=True, eq=False)
class Networks(_OfObservations):
    """V = max(observation @ weights + biases, 0) @ outputs. The agents are stacked, so a live step is one product."""

    widths: list[int]
    """The length of each agent's observation."""
    weights: Floats
    """(n, d, m), with zeros beyond an agent's own width."""
    biases: Floats
    """(n, 1, m)"""
    outputs: Floats
    """(n, m, 1)"""
    kind = "smooth"

    @cached_property
    def _columns(self) -> Ints:
        """(n, d): where each agent's inputs stand in the joint observation."""
        starts = np.cumsum([0, *self.widths[:-1]])
        columns: Ints = np.minimum(starts[:, None] + np.arange(self.weights.shape[1]), sum(self.widths) - 1)
        return columns

    def _at(self, before: Sequence[NDArray[Any]], after: Sequence[NDArray[Any]]) -> Floats:
        observations = (*before, *after)
        if (widths := [own.shape[1] for own in observations]) != 2 * self.widths:
            raise ValueError(f"the agents' observations had the widths {self.widths}, but now have {widths}")
        joint = np.concatenate(observations, 1, dtype=float).reshape(2 * len(before[0]), -1)
        units = joint.take(self._columns, 1).swapaxes(0, 1) @ self.weights
        units += self.biases
        values: Floats = np.maximum(units, 0.0, out=units) @ self.outputs
        return values.T.reshape(-1, 2, len(before))

    def stored(self) -> dict[str, Any]:
        return {"widths": self.widths, "weights": self.weights, "biases": self.biases, "outputs": self.outputs}

    @classmethod
    def restored(cls, stored: Mapping[str, Any], setting: Any) -> Self:
        return cls(stored["widths"], *(finite(stored[name], name) for name in ("weights", "biases", "outputs")))


@dataclass(frozen=True, eq=False)
class Linear(_OfObservations):
    """V = features(agent, observation) @ coefficients, with a user's features."""

    features: Features
    agents: Sequence[Label]
    coefficients: Sequence[Floats]
    kind = "features"

    def _at(self, before: Sequence[NDArray[Any]], after: Sequence[NDArray[Any]]) -> Floats:
        values = []
        for agent, coefficients, *observations in zip(self.agents, self.coefficients, before, after, strict=True):
            features = user_features(self.features, agent, np.concatenate(observations))
            if features.shape[1] != len(coefficients):
                raise ValueError(f"{agent} had {len(coefficients)} features, but now has {features.shape[1]}")
            values.append((features @ coefficients).reshape(2, -1).T)
        return np.stack(values, -1)

    def stored(self) -> dict[str, Any]:
        return {"agents": storable(self.agents)} | {f"{k}/coefficients": own for k, own in enumerate(self.coefficients)}

    @classmethod
    def restored(cls, stored: Mapping[str, Any], setting: Any) -> Self:
        agents = Axis(stored["agents"], "agent")
        return cls(setting, agents, [finite(stored[f"{k}/coefficients"], "the potential") for k in range(len(agents))])


KINDS: dict[str, type[Potentials]] = {kind.kind: kind for kind in (Zero, Tables, Networks, Linear)}
