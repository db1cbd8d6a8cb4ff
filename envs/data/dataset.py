"""A validated, read-only log of play: how to build, store and change one. `log_view` has its axes and attributes."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..files.paths import FilePath
from ..values.arrays import expect_shape, finite, numeric
from ..values.labels import Labels
from ..values.messages import Keyword, Message
from ..values.steps import LogParts, Origin, StateSource, Transitions, selected
from ..values.ties import Tie, check_tie
from ..values.validation import checked_episodes, checked_steps, episode_ends, linked_steps, observations_by_agent
from .log_view import LogView
from .storage import log_frame, read_log, write_log

Shape = Literal["wide", "long"]


class Dataset(LogView):
    """Episodes of play. The constructor takes episodes of one length; `from_episodes` takes any.

    Args:
        states: State indices, (K, H).
        actions: Action indices, (K, H, n).
        rewards: (K, H, n). They stay float32 if they are given so.
        n_states: How many states there are. By default as many as `labels` name, or as the largest index needs.
        n_actions: The same for each agent's actions: one number, or one per agent.
        labels: The names of the agents, states and actions.
        tie: "team" or "zero-sum" if the rewards are one number per step, which an attack must keep so.
    """

    origin: Origin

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
        labels, visited, played, paid = checked_steps(states, actions, rewards, "K, H", n_states, n_actions, labels)
        offsets = np.arange(len(visited) + 1) * visited.shape[1]
        flat = (visited.size, labels.n_agents)
        steps = linked_steps(labels, offsets, visited.ravel(), played.reshape(flat), paid.reshape(flat), None, False)
        check_tie(steps.rewards, tie)
        self.parts = LogParts(labels, steps, tie, has_periods=True, state_source=None)
        self.origin = Origin()

    @classmethod
    def of_parts(cls, parts: LogParts, origin: Origin | None = None) -> Self:
        """Wrap parts that are already valid. Nothing is checked or copied."""
        data = cls.__new__(cls)
        data.parts = parts
        data.origin = origin or Origin()
        return data

    @classmethod
    def of_checked(
        cls, labels: Labels, steps: Transitions, tie: Tie | None, has_periods: bool, state_source: StateSource | None
    ) -> Self:
        """Wrap steps that are already valid, private and read-only. Only the tie is checked, and nothing is copied."""
        check_tie(steps.rewards, tie)
        return cls.of_parts(LogParts(labels, steps, tie, has_periods, state_source))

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
        """Build episodes of any lengths from flat steps. Arguments that are not listed are the constructor's.

        Args:
            lengths: The steps in each episode, (K,).
            states: State indices, (T,). With None, the log has observations alone, and no periods.
            actions: Action indices, (T, n).
            rewards: (T, n).
            terminated: Which episodes really ended, (K,), or one flag for all. The rest were truncated.
            final_states: The states that the episodes ended in, (K,), with -1 where that is unknown.
            observations: What each agent saw before each step: one (T, ...) array per agent.
            next_observations: What it saw afterwards.
            legal: The actions that it was allowed: one (T, Ai) mask per agent.
            state_source: How the states were read from an env.
        """
        labels, steps = checked_episodes(
            lengths,
            states,
            actions,
            rewards,
            terminated=terminated,
            final_states=final_states,
            labels=labels,
            n_states=n_states,
            n_actions=n_actions,
            observations=observations,
            next_observations=next_observations,
            legal=legal,
        )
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
        n_actions: ArrayLike | None = None,
        tie: Tie | None = None,
        labels: Labels | None = None,
        legal: tuple[ArrayLike, ...] | None = None,
    ) -> Self:
        """Build a log that has observations and no states.

        Args:
            observations: What the agents saw before each step: (T, n, d), or a list of one (T, d) array per agent.
            actions: Action indices, (T, n).
            rewards: (T, n).
            next_observations: What they saw after each step, in the same form.
            terminated: Where an episode really ended, (T,), or one flag for all steps.
            truncated: Where one was cut off. The last step counts as cut off unless it is terminated.
            n_actions: How many actions the agents have: one number, or one per agent.
            tie: "team" or "zero-sum" if the rewards are one number per step.
            labels: The names of the agents and actions, with an empty list of states.
            legal: The actions that were allowed: one (T, Ai) mask per agent.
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
            n_actions=n_actions,
            tie=tie,
            labels=labels,
            legal=legal,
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
    def load(cls, source: FilePath | Any, **options: Any) -> Self:
        """Read a log.

        Args:
            source: The path of a .npz, CSV or Parquet file, or a polars or pandas frame.
            **options: How to read a table: the fields of `TableOptions`.
        """
        return cls.of_parts(*read_log(source, options))

    def save(self, path: FilePath, *, shape: Shape | None = None) -> None:
        """Write a file, whole or not at all, and never over the one that this data came from.

        Args:
            path: Its suffix gives the format: .npz, .csv, .tsv or .parquet.
            shape: "wide" for a new table with one row per step, or "long" for one row per step and agent. By default,
                data that came from a table goes back into that table.
        """
        write_log(self.parts, self.origin, path, shape)

    def to_frame(self, *, shape: Shape | None = None) -> Any:
        """Return the table that `save` would write: a polars frame, or a pandas frame if the data came from one."""
        return log_frame(self.parts, self.origin, shape)

    def transitions(self) -> Transitions:
        """Return the steps as flat, read-only arrays, as a replay buffer wants them."""
        return self._steps

    def with_rewards(self, rewards: ArrayLike) -> Self:
        """Return the same play with other rewards, shaped (T, n) or like `.rewards`."""
        new = finite(rewards, "rewards", keep_float32=True)
        flat = self._steps.rewards.shape
        if new.ndim == 3 and self._one_length:
            expect_shape(new, "rewards", self.rewards.shape, "(K, H, n)")
        else:
            expect_shape(new, "rewards", flat, "(T, n)")
        check_tie(new, self.tie)
        return self._same_play(steps=replace(self._steps, rewards=new.reshape(flat)))

    def as_float32(self) -> Self:
        """Return the same play with rewards rounded to float32. An attack on it is certified for float32 rewards."""
        with np.errstate(over="ignore"):
            return self.with_rewards(self._steps.rewards.astype(np.float32))

    def without_masks(self) -> Self:
        """Return the same play with every action allowed, for an env whose masks are only advice."""
        return self._same_play(steps=replace(self._steps, legal=None))

    def tied(self, tie: Tie | None) -> Self:
        """Return the same data, declared to have one team reward, zero-sum rewards, or (None) a reward per agent."""
        check_tie(self._steps.rewards, tie)
        return self._same_play(tie=tie)

    def pooled(self) -> Self:
        """Return the same steps without their periods."""
        if self.parts.ends_are_assumed:
            problem = (
                "the table does not say which episodes really ended and which were cut off by a time limit, and "
                "without periods that decides what each state is worth; load it with "
            )
            raise ValueError(Message(problem, Keyword("ends", "terminated"), " or ", Keyword("ends", "truncated")))
        return self.of_parts(replace(self.parts, has_periods=False), self.origin)

    def select(self, episodes: ArrayLike) -> Self:
        """Return the episodes with these indices, or where this mask is true, under the same labels."""
        return self.of_parts(replace(self.parts, steps=selected(self._steps, episodes)), Origin(self.origin.path))

    def _same_play(self, **changed_parts: Any) -> Self:
        """Return a copy with the same periods, states and actions, which can therefore share the cached counts."""
        other = copy.copy(self)
        other.__dict__.update(parts=replace(self.parts, **changed_parts))
        return other
