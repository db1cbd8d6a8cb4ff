"""Steps, logged or live, in the one form that targets and poisoning rules read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...envs.values.labels import Label


@dataclass(slots=True)
class StepBatch:
    """B steps of n agents. Agents and actions are numbered as in the attacked data."""

    periods: Ints
    """(B,), all 0 if the attacked data has no periods."""
    state_labels: Sequence[Label]
    """What `states` and `next_states` are indices of. A live step may be in a state that the attack never saw."""
    states: Ints
    """(B,), with -1 where the state is unknown."""
    next_states: Ints
    actions: Ints
    """(B, n), with -1 for an action that the attacked data does not know."""
    rewards: Floats
    """(B, n)"""
    terminated: Bools
    truncated: Bools
    observations: tuple[NDArray[Any], ...] | None
    """One (B, d) array per agent."""
    next_observations: tuple[NDArray[Any], ...] | None
    next_observed: Bools
    """(B,): where `next_observations` mean anything. Some logs lack each episode's final observation."""
    legal: tuple[Bools, ...] | None
    """One (B, Ai) array per agent."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """Return all the steps of a log."""
        steps = data.transitions()
        before = _as_vectors(steps.observations)
        after = _as_vectors(steps.next_observations)
        next_observed = np.full(len(steps), after is not None)
        if before is not None and after is None:
            after = tuple(np.roll(own, -1, 0) for own in before)
            next_observed = ~(steps.terminated | steps.truncated)
        return cls(
            periods=data.periods,
            state_labels=data.labels.states,
            states=steps.states,
            next_states=steps.next_states,
            actions=steps.actions,
            rewards=steps.rewards,
            terminated=steps.terminated,
            truncated=steps.truncated,
            observations=before,
            next_observations=after,
            next_observed=next_observed,
            legal=steps.legal,
        )

    def __len__(self) -> int:
        return len(self.actions)


def _as_vectors(arrays: tuple[NDArray[Any], ...] | None) -> tuple[NDArray[Any], ...] | None:
    return None if arrays is None else tuple(own.reshape(len(own), -1) for own in arrays)
