"""A validated, read-only log of play.

Axes run episode, period, state, each agent's action, agent: K episodes, H periods, S states, and n agents with
A = (A1, ..., An) actions. A cell is one (period, state, joint action). Periods count from 0.
"""

import copy
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..values.arrays import Floats, Ints, ReadOnly, expect_shape, finite, indices, locked, numeric, require
from ..values.labels import Labels
from ..values.limits import check_cells
from ..values.steps import Origin, StateSource, Transitions, counted_moves, selected
from ..values.validation import checked_masks, checked_steps, linked_steps, per_agent, size_for

Tie = Literal["team", "zero-sum"]


def tie_signs(tie: Tie, n_agents: int) -> Floats:
    """Return each agent's reward as a multiple of the first agent's."""
    if tie == "team":
        return np.ones(n_agents)
    if tie != "zero-sum":
        raise ValueError(f'tie must be "team", "zero-sum" or None, got {tie!r}')
    if n_agents != 2:
        raise ValueError(f"zero-sum rewards need two agents, got {n_agents}")
    return np.array([1.0, -1.0])


def check_tie(rewards: Floats, tie: Tie | None) -> None:
    """Raise unless `rewards`, (..., n), are tied in this way."""
    if tie is not None:
        tied = np.ones(rewards.shape[:-1], bool)
        for i, sign in enumerate(tie_signs(tie, rewards.shape[-1])[1:], 1):
            tied &= rewards[..., i] == (rewards[..., 0] if sign > 0 else -rewards[..., 0])
        require(tied, "rewards", rewards, f"tied ({tie})")


class Dataset(ReadOnly):
    """Episodes of play. The constructor takes episodes of one length; `from_episodes` takes any.

    `states` (K, H) and `actions` (K, H, n) hold indices; `rewards` is (K, H, n) and stays float32 if it is given so.
    The numbers of states and actions come from `labels`, or `n_states` and `n_actions`, or else the largest index.
    `tie` declares that the rewards are one number a step, which an attack must keep so.
    """

    labels: Labels
    tie: Tie | None
    has_periods: bool
    """False for pooled data, where one stationary policy serves every step and H = 1."""
    state_source: StateSource | None
    origin: Origin = Origin()
    _steps: Transitions

    def __init__(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        *,
        n_states: int | None = None,
        n_actions: ArrayLike | None = None,
        labels: Labels | None = None,
        tie: Tie | None = None,
    ) -> None:
        labels, s, a, r = checked_steps(states, actions, rewards, "K, H", n_states, n_actions, labels)
        offsets = np.arange(len(s) + 1) * s.shape[1]
        steps = linked_steps(labels, offsets, s.ravel(), a.reshape(s.size, -1), r.reshape(s.size, -1), None, False)
        self._fill(labels, steps, tie, True, None)

    def _fill(self, labels: Labels, steps: Transitions, tie: Tie | None, periods: bool, source: Any) -> Self:
        check_tie(steps.rewards, tie)
        self.labels, self._steps, self.tie, self.has_periods, self.state_source = labels, steps, tie, periods, source
        return self

    @classmethod
    def of_checked(
        cls, labels: Labels, steps: Transitions, tie: Tie | None, has_periods: bool, state_source: StateSource | None
    ) -> Self:
        """Wrap steps that are already valid, private and read-only. Only the tie is checked, and nothing is copied."""
        return cls.__new__(cls)._fill(labels, steps, tie, has_periods, state_source)

    @classmethod
    def from_episodes(
        cls,
        lengths: ArrayLike,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        *,
        terminated: ArrayLike = True,
        final_states: ArrayLike | None = None,
        n_states: int | None = None,
        n_actions: ArrayLike | None = None,
        labels: Labels | None = None,
        tie: Tie | None = None,
        observations: tuple[ArrayLike, ...] | None = None,
        next_observations: tuple[ArrayLike, ...] | None = None,
        legal: tuple[ArrayLike, ...] | None = None,
        state_source: StateSource | None = None,
    ) -> Self:
        """Build episodes of `lengths` (K,) from flat steps: `states` (T,), `actions` and `rewards` (T, n).

        `terminated`, one flag or (K,), says which episodes really ended; the rest were truncated. `final_states` (K,)
        are the states that they ended in, -1 where unknown. The per-agent arrays are those of `Transitions`.
        """
        if labels is None and n_states is None and final_states is not None:
            n_states = max(size_for(numeric(states, "states")), size_for(numeric(final_states, "next_states")))
        labels, s, a, r = checked_steps(states, actions, rewards, "T", n_states, n_actions, labels)
        sizes = indices(lengths, "lengths", len(s) + 1, lowest=1)
        if sizes.ndim != 1 or sizes.sum() != len(s):
            raise ValueError(f"lengths must be one number an episode and add up to {len(s)} steps, got {sizes.sum()}")
        steps = replace(
            linked_steps(labels, np.concatenate([[0], sizes.cumsum()]), s, a, r, final_states, terminated),
            observations=per_agent(observations, "observations", a),
            next_observations=per_agent(next_observations, "next_observations", a),
            legal=checked_masks(legal, a, labels),
        )
        return cls.of_checked(labels, steps, tie, True, state_source)

    @classmethod
    def from_transitions(
        cls,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        *,
        terminated: ArrayLike = False,
        **options: Any,
    ) -> Self:
        """Build data without periods from (T,), (T, n), (T, n) and (T,). `options` are those of `from_episodes`."""
        lengths = np.ones(np.shape(states)[:1], int)
        return cls.from_episodes(
            lengths, states, actions, rewards, terminated=terminated, final_states=next_states, **options
        ).pooled()

    @classmethod
    def load(cls, source: str | PathLike[str] | Any, **options: Any) -> "Dataset":
        """Read a .npz, CSV or Parquet file, or a polars or pandas frame. `options` are the fields of `TableOptions`."""
        from ..files.storage import read_dataset

        return read_dataset(source, **options)

    def save(self, path: str | PathLike[str], **options: Any) -> None:
        """Write a .npz, CSV or Parquet file, whole or not at all, and never over the file that this data came from.

        Data that came from a table goes back into that table, unless `shape` asks for a new one: "wide" has one
        row a step, and "long" one row a step and agent.
        """
        from ..files.storage import write_dataset

        write_dataset(self, path, **options)

    def to_frame(self, **options: Any) -> Any:
        """Return the table that `save` would write: a polars frame, or a pandas frame if the data came from one."""
        from ..files.storage import to_frame

        return to_frame(self, **options)

    def transitions(self) -> Transitions:
        """Return the steps as flat, read-only arrays, as a replay buffer wants them."""
        return self._steps

    def with_rewards(self, rewards: ArrayLike) -> Self:
        """Return the same play with other rewards, shaped (T, n) or like `.rewards`."""
        new = finite(rewards, "rewards", keep_float32=True)
        flat = self._steps.rewards.shape
        if new.shape != flat:
            by_episode = new.ndim == 3 and self._one_length
            expect_shape(new, "rewards", *((self.rewards.shape, "(K, H, n)") if by_episode else (flat, "(T, n)")))
        check_tie(new, self.tie)
        return self._but(_steps=replace(self._steps, rewards=new.reshape(flat)))

    def as_float32(self) -> Self:
        """Return the same play with rewards rounded to float32. An attack on it is certified for float32 rewards."""
        with np.errstate(over="ignore"):
            return self.with_rewards(self._steps.rewards.astype(np.float32))

    def with_origin(self, origin: Origin) -> Self:
        """Return the same data, remembered as read from `origin`. `Origin()` forgets, and frees a table's memory."""
        return self._but(origin=origin)

    def tied(self, tie: Tie | None) -> Self:
        """Return the same data, declared to have one team reward, zero-sum rewards, or (None) a reward an agent."""
        check_tie(self._steps.rewards, tie)
        return self._but(tie=tie)

    def pooled(self) -> Self:
        """Return the same steps without their periods."""
        return self._rebuilt(self._steps, False, self.origin)

    def select(self, episodes: ArrayLike) -> Self:
        """Return the episodes with these indices, or where this mask is true, under the same labels."""
        return self._rebuilt(selected(self._steps, episodes), self.has_periods, Origin(self.origin.path))

    def _rebuilt(self, steps: Transitions, periods: bool, origin: Origin) -> Self:
        """Return a copy with other steps or periods, and so with none of the cached counts."""
        other = self.of_checked(self.labels, steps, self.tie, periods, self.state_source)
        other.origin = origin
        return other

    def _but(self, **changes: Any) -> Self:
        """Return a copy that shares all else, cached counts included."""
        other = copy.copy(self)
        other.__dict__.update(changes)
        return other

    @property
    def states(self) -> Ints:
        """(K, H), for episodes of one length."""
        return self._by_episode(self._steps.states)

    @property
    def actions(self) -> Ints:
        """(K, H, n), for episodes of one length."""
        return self._by_episode(self._steps.actions)

    @property
    def rewards(self) -> Floats:
        """(K, H, n), for episodes of one length."""
        return self._by_episode(self._steps.rewards)

    @property
    def _one_length(self) -> bool:
        return bool(self.lengths.min() == self.lengths.max())

    def _by_episode(self, flat: NDArray[Any]) -> NDArray[Any]:
        if not self._one_length:
            raise ValueError(
                f"episodes have {self.lengths.min()} to {self.lengths.max()} steps, so there is no (K, H) array; "
                "use .transitions() for flat arrays"
            )
        return flat.reshape(self.n_episodes, -1, *flat.shape[1:])

    @property
    def n_episodes(self) -> int:
        return len(self._steps.offsets) - 1

    @property
    def n_steps(self) -> int:
        return len(self._steps)

    @property
    def n_agents(self) -> int:
        return self.labels.n_agents

    @property
    def n_states(self) -> int:
        return self.labels.n_states

    @property
    def n_actions(self) -> tuple[int, ...]:
        return self.labels.n_actions

    @cached_property
    def lengths(self) -> Ints:
        """(K,): the steps in each episode."""
        return locked(np.diff(self._steps.offsets))

    @cached_property
    def horizon(self) -> int:
        """H: the length of the longest episode, or 1 for data without periods."""
        return int(self.lengths.max()) if self.has_periods else 1

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, S, *A): the shape of a table of cells."""
        return (self.horizon, self.n_states, *self.n_actions)

    @property
    def periods(self) -> Ints:
        """(T,): each step's period."""
        if not self.has_periods:
            return np.zeros(self.n_steps, np.intp)
        rises = np.ones(self.n_steps, np.intp)
        rises[0], rises[self._steps.offsets[1:-1]] = 0, 1 - self.lengths[:-1]
        return rises.cumsum(out=rises)

    @cached_property
    def cells(self) -> Ints:
        """(T,): each step's cell, as a flat index into `shape`."""
        check_cells(self.horizon, self.n_states, self.n_actions)
        cells = self.periods
        for size, column in zip(self.shape[1:], (self._steps.states, *self._steps.actions.T), strict=True):
            cells *= size
            cells += column
        return locked(cells)

    @cached_property
    def moves(self) -> tuple[Ints, Ints, Ints]:
        """Each distinct (cell, successor), in order, and how often it was logged. See `counted_moves`."""
        return counted_moves(self._steps, self.cells, self.shape, self.has_periods)

    def __repr__(self) -> str:
        periods = f"{self.horizon} periods" if self.has_periods else "no periods"
        tie = f", {self.tie} rewards" if self.tie else ""
        return (
            f"Dataset({self.n_episodes:,} episodes, {self.n_steps:,} steps, {periods}, {self.n_states:,} states, "
            f"actions {' x '.join(map(str, self.n_actions))}{tie})"
        )
