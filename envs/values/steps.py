"""Logged steps as flat arrays, and where they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Protocol

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Bools, Floats, Ints, ReadOnly, locked
from .labels import Labels
from .stages import Stages
from .ties import Tie


@dataclass(frozen=True, eq=False)
class Transitions(ReadOnly):
    """T steps of n agents, episodes end to end. States and actions are indices into a `Labels`."""

    offsets: Ints
    """(K + 1,): episode k is steps offsets[k] to offsets[k + 1] - 1."""
    states: Ints
    """(T,), all -1 in a log without states."""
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
    """One (T, ...) array per agent: what it saw before acting."""
    next_observations: tuple[NDArray[Any], ...] | None = None
    """One (T, ...) array per agent: what it saw afterwards."""
    legal: tuple[Bools, ...] | None = None
    """One (T, Ai) array per agent: the actions that it was allowed."""

    def __len__(self) -> int:
        return len(self.states)


def selected(steps: Transitions, episodes: ArrayLike) -> Transitions:
    """Return the steps of the episodes with these indices, or where this mask is true."""
    lengths = np.diff(steps.offsets)
    wanted = np.asarray(episodes)
    try:
        chosen = np.arange(len(lengths))[wanted] if wanted.size else wanted
    except IndexError as error:
        raise ValueError(f"select needs indices of, or a mask over, {len(lengths)} episodes: {error}") from None
    if chosen.ndim != 1 or not chosen.size:
        raise ValueError("select needs a list of at least one episode")
    offsets = np.concatenate([[0], lengths[chosen].cumsum()])
    rows = np.arange(offsets[-1]) + np.repeat(steps.offsets[chosen] - offsets[:-1], lengths[chosen])
    fields: dict[str, Any] = {
        name: tuple(locked(own[rows]) for own in value) if isinstance(value, tuple) else locked(value[rows])
        for name, value in vars(steps).items()
        if value is not None and name != "offsets"
    }
    return Transitions(offsets=locked(offsets), **fields)


def counted_successors(
    steps: Transitions, stages: Stages, step_stages: Ints, cells: Ints, has_periods: bool
) -> tuple[Ints, Ints, Ints]:
    """Return each distinct (cell, next stage), in order, and how often it was logged. Stage P is termination.

    With periods, a truncated step and a step in the last period lead nowhere. Without, so does a step whose next state
    is unknown, and a state that is never left counts as termination.
    """
    end = len(stages)
    if has_periods:
        following = np.roll(step_stages, -1)
        leads_on = ~steps.truncated & (step_stages < stages.edges[-2])
    else:
        stage_of_state = np.full(stages.shape[1], end, np.int32)
        stage_of_state[stages.states] = np.arange(end)
        following = stage_of_state[steps.next_states]
        leads_on = steps.terminated | (steps.next_states >= 0)
    following[steps.terminated] = end
    fits_32_bits = (int(cells.max()) + 1) * (end + 1) <= np.iinfo(np.int32).max  # Those sort in half the time.
    keys = cells.astype(np.int32 if fits_32_bits else np.intp, copy=False)[leads_on]
    keys *= end + 1
    keys += following[leads_on]
    keys.sort()
    starts = np.flatnonzero(np.concatenate([[len(keys) > 0], keys[1:] != keys[:-1]]))
    sources, successors = np.divmod(keys[starts].astype(np.intp), end + 1)
    return locked(sources), locked(successors), locked(np.diff(starts, append=len(keys)))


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


@dataclass(frozen=True, eq=False)
class LogParts:
    """All that a dataset holds, as files give and take it. The arrays are valid, private and read-only."""

    labels: Labels
    steps: Transitions
    tie: Tie | None
    has_periods: bool
    state_source: StateSource | None
    ends_are_assumed: bool = False
    """Whether the episodes count as terminated only because their table did not say that they were cut off."""


class SourceTable(Protocol):
    """The table that a log was read from."""

    @property
    def first_period(self) -> int:
        """The number, 0 or 1, that it gives to an episode's first step."""

    def write(self, log: LogParts, path: str | PathLike[str]) -> None:
        """Write it with the rewards of `log`, which holds the same play."""

    def frame(self, log: LogParts) -> Any:
        """Return it as a frame with the rewards of `log`."""

    def flags(self, names: Sequence[str]) -> Bools:
        """Return (T, 1) or (T, n) from one column of true and false, or from one per agent."""

    def weights(self, names: Sequence[str]) -> Floats:
        """Return (T, 1) or (T, n) from one column of positive numbers, or from one per agent."""


@dataclass(frozen=True)
class Origin:
    """What a dataset was read from: a file that saving must not overwrite, and a table that takes its rewards back."""

    path: Path | None = None
    table: SourceTable | None = None
