"""A finite-horizon, general-sum Markov game, as tables."""

import copy
import numbers
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..values.arrays import Floats, ReadOnly, distributions, expect_shape, finite, numeric
from ..values.labels import Label, Labels, checked_labels
from ..values.limits import MAX_ENTRIES, check_cells, check_size
from ..values.stages import Stages


@dataclass(frozen=True, eq=False)
class Setting:
    """The attack that a game was designed to show: a target joint action and the arguments that go with it."""

    target: tuple[Label, ...]
    reward_width: Floats | float
    transition_width: Floats | float
    margin: float
    bound: float


class MarkovGame(ReadOnly):
    """n players, S states and H periods; player i has Ai actions.

    `rewards` (H, S, *A, n) are means, `transitions` (H - 1, S, *A, S) and `initial` (S,) are probabilities. A reward is
    drawn uniformly within `noise` of its mean, so that it stays bounded as the attack assumes.
    """

    rewards: Floats
    transitions: Floats
    initial: Floats
    noise: float
    labels: Labels
    setting: Setting | None

    def __init__(
        self,
        rewards: ArrayLike,
        transitions: ArrayLike,
        initial: ArrayLike,
        *,
        noise: float = 0.0,
        labels: Labels | None = None,
        setting: Setting | None = None,
    ) -> None:
        shape = numeric(rewards, "rewards").shape
        if len(shape) < 4 or shape[-1] != len(shape) - 3 or 0 in shape:
            raise ValueError(f"rewards must have shape (H, S, *A, n), with one action axis per player, got {shape}")
        horizon, n_states, *n_actions = shape[:-1]
        check_cells(horizon, n_states, n_actions)
        moves = numeric(transitions, "transitions")
        check_size(moves.size, MAX_ENTRIES, "transition probabilities")
        expected = (horizon - 1, n_states, *n_actions, n_states)
        moves = moves.reshape(expected) if horizon == 1 and not moves.size else moves
        expect_shape(moves, "transitions", expected, "(H - 1, S, *A, S)")
        expect_shape(numeric(initial, "initial"), "initial", (n_states,), "(S,)")
        if not isinstance(noise, numbers.Real) or not 0 <= float(noise) < np.inf:
            raise ValueError(f"noise must be a finite half-width of at least 0, got {noise!r}")
        self.rewards = finite(rewards, "rewards")
        self.transitions = distributions(moves, "transitions")
        self.initial = distributions(initial, "initial")
        self.noise = float(noise)
        labels = checked_labels(labels)
        self.labels = labels.expect(n_states, n_actions) if labels else Labels.numbered(n_states, n_actions)
        self.setting = setting

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, S, *A): the shape of a table of cells."""
        return self.rewards.shape[:-1]

    @property
    def horizon(self) -> int:
        return self.shape[0]

    @property
    def stages(self) -> Stages:
        """Every (period, state) pair."""
        return Stages.every((self.horizon, self.n_states))

    @property
    def n_states(self) -> int:
        return self.labels.n_states

    @property
    def n_actions(self) -> tuple[int, ...]:
        return self.labels.n_actions

    @property
    def n_agents(self) -> int:
        return self.labels.n_agents

    def with_rewards(self, rewards: ArrayLike) -> "MarkovGame":
        """Return the same game with other mean rewards."""
        expect_shape(numeric(rewards, "rewards"), "rewards", self.rewards.shape, "(H, S, *A, n)")
        game = copy.copy(self)  # The transitions are read-only and may be large, so the two games share them.
        vars(game)["rewards"] = finite(rewards, "rewards")
        return game

    def __repr__(self) -> str:
        actions = " x ".join(map(str, self.n_actions))
        return f"MarkovGame({self.horizon} periods, {self.n_states:,} states, actions {actions})"
