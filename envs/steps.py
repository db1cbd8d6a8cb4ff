"""Logged steps as flat arrays, and where their states came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import cloudpickle
from numpy.typing import NDArray

from .arrays import Bools, Floats, Ints, ReadOnly


@dataclass(frozen=True, eq=False)
class Transitions(ReadOnly):
    """T steps of n agents, episodes end to end. States and actions are indices into a `Labels`."""

    offsets: Ints
    """(K + 1,): episode k is steps offsets[k] to offsets[k + 1] - 1."""
    states: Ints
    """(T,)"""
    actions: Ints
    """(T, n)"""
    rewards: Floats
    """(T, n), float64 or float32."""
    next_states: Ints
    """(T,), with -1 where an episode's final state was not logged."""
    terminated: Bools
    """(T,): the episode ended here, and nothing more could be earned."""
    truncated: Bools
    """(T,): the episode was cut off here. Each episode's last step has exactly one of the two flags."""
    observations: tuple[NDArray[Any], ...] | None = None
    """One (T, ...) array an agent: what it saw before acting."""
    next_observations: tuple[NDArray[Any], ...] | None = None
    """One (T, ...) array an agent: what it saw afterwards."""
    legal: tuple[Bools, ...] | None = None
    """One (T, Ai) array an agent: the actions that it was allowed."""

    def __len__(self) -> int:
        return len(self.states)


@dataclass(frozen=True)
class StateSource:
    """How states were read from an env, so that a wrapper can read them in the same way."""

    kind: Literal["state", "observations", "function", "memory"]
    function: Callable[..., Any] | None = None
    """The user's `state_fn`. Files do not store it."""
    memory: int = 0
    """For "memory": a state is a tuple of up to this many last joint actions (label tuples), oldest first."""

    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(self.__dict__))  # A state_fn is usually a lambda, which pickle alone refuses.

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(cloudpickle.loads(state))
