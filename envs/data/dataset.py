"""A validated, read-only log of play.

Axes run episode, period, state, each agent's action, agent: K episodes, H periods, S states, and n agents with
A = (A1, ..., An) actions. A stage is a (period, state) that was visited, and a cell is one (stage, joint action).
Periods count from 0. A log may have observations and no states; it then has no periods either.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..values.arrays import Floats, Ints, ReadOnly, expect_shape, finite, indices, locked, numeric
from ..values.labels import Labels
from ..values.limits import check_cells, check_stage_cells
from ..values.stages import Stages
from ..values.steps import Origin, StateSource, Transitions, counted_moves, counted_successors, selected
from ..values.ties import Tie, check_tie
from ..values.validation import (
    check_observations,
    checked_masks,
    checked_steps,
    episode_ends,
    linked_steps,
    observations_by_agent,
    per_agent,
    size_for,
)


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
        states: ArrayLike | None,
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
        With `states` None, the log has observations alone, and no periods.
        """
        if states is not None and labels is None and n_states is None and final_states is not None:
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
        if states is None:
            check_observations(steps, labels)
        return cls.of_checked(labels, steps, tie, states is not None, state_source)

    @classmethod
    def from_observations(
        cls,
        observations: ArrayLike | Sequence[ArrayLike],
        actions: ArrayLike,
        rewards: ArrayLike,
        next_observations: ArrayLike | Sequence[ArrayLike],
        *,
        terminated: ArrayLike,
        truncated: ArrayLike = False,
        **options: Any,
    ) -> Self:
        """Build a log that has observations and no states.

        Args:
            observations: What the agents saw before each step: (T, n, d), or a list of one (T, d) array per agent.
            actions: Action indices, (T, n).
            rewards: (T, n).
            next_observations: What they saw after each step, in the same form.
            terminated: Where an episode really ended, (T,), or one flag for all steps.
            truncated: Where one was cut off. The last step counts as cut off unless it is terminated.
            **options: `n_actions`, `tie`, `labels` and `legal`, as in `from_episodes`.
        """
        played = numeric(actions, "actions")
        if played.ndim != 2 or not played.size:
            raise ValueError(f"actions must have shape (T, n) and hold at least one step, got {played.shape}")
        lengths, ended = episode_ends(terminated, truncated, len(played))
        return cls.from_episodes(
            lengths,
            None,
            played,
            rewards,
            terminated=ended,
            observations=observations_by_agent(observations, "observations", played),
            next_observations=observations_by_agent(next_observations, "next_observations", played),
            **options,
        )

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

    def without_masks(self) -> Self:
        """Return the same play with every action allowed, for an env whose masks are only advice."""
        return self._rebuilt(replace(self._steps, legal=None), self.has_periods, self.origin)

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
        self.require_states()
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
    def has_states(self) -> bool:
        return self.n_states > 0

    def require_states(self) -> None:
        """Raise unless the log has states."""
        if not self.has_states:
            raise ValueError(
                "this log has observations but no states, which tabular methods need. Collect it with a state_fn, or "
                'use a learner or victim that reads observations: IndependentQ(sees="observation"), FittedQ, NeuralQ '
                "or AnyLearner"
            )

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
        return self.step_numbers if self.has_periods else np.zeros(self.n_steps, np.intp)

    @property
    def step_numbers(self) -> Ints:
        """(T,): each step's number within its episode, from 0."""
        rises = np.ones(self.n_steps, np.intp)
        rises[0], rises[self._steps.offsets[1:-1]] = 0, 1 - self.lengths[:-1]
        return rises.cumsum(out=rises)

    @cached_property
    def _visited(self) -> tuple[Stages, Ints]:
        self.require_states()
        return Stages.visited((self.horizon, self.n_states), self.periods, self._steps.states)

    @property
    def stages(self) -> Stages:
        """The P (period, state) pairs that were visited."""
        return self._visited[0]

    @property
    def step_stages(self) -> Ints:
        """(T,): each step's row in `stages`."""
        return self._visited[1]

    @cached_property
    def step_cells(self) -> Ints:
        """(T,): each step's cell, as a flat index into (P, *A)."""
        check_stage_cells(len(self.stages), self.n_actions)
        cells = self.step_stages.astype(np.intp)
        for size, actions in zip(self.n_actions, self._steps.actions.T, strict=True):
            cells *= size
            cells += actions
        return locked(cells)

    @cached_property
    def successor_counts(self) -> tuple[Ints, Ints, Ints]:
        """Each distinct (cell, next stage), in order, and how often it was logged. See `counted_successors`."""
        return counted_successors(self._steps, self.stages, self.step_stages, self.step_cells, self.has_periods)

    @cached_property
    def cells(self) -> Ints:
        """(T,): each step's cell, as a flat index into `shape`."""
        self.require_states()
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
        seen = f"{periods}, {self.n_states:,} states" if self.has_states else "observations and no states"
        tie = f", {self.tie} rewards" if self.tie else ""
        return (
            f"Dataset({self.n_episodes:,} episodes, {self.n_steps:,} steps, {seen}, "
            f"actions {' x '.join(map(str, self.n_actions))}{tie})"
        )
