"""The online protocol: an agent sits in a `Seat`, acts, and is told each `Transition`.

States and actions are indices from 0 here, whatever values the env's own spaces hold.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np

from ..values.arrays import count

Seed: TypeAlias = int | Sequence[int] | np.random.Generator | None
AnyAgent = TypeVar("AnyAgent")


class Transition(NamedTuple):
    """One step as one player saw it. What the env did not reveal of the other player is None."""

    state: int
    action: int
    other_action: Any
    reward: float
    other_reward: Any
    next_state: int
    terminated: bool = False
    truncated: bool = False


@dataclass(frozen=True)
class EpisodeRounds:
    """Describes a game whose opponent decides once per episode, and sees the episode as one round of a matrix game."""

    opponent_at: tuple[int, ...]
    """For each state, which of several separate opponents is met there."""
    move_at: tuple[int, ...]
    """For each state, the matrix game's action that ending there stands for, or -1 if no episode terminates there."""

    @property
    def n_opponents(self) -> int:
        return max(self.opponent_at) + 1

    @property
    def n_moves(self) -> int:
        return max(self.move_at) + 1


@dataclass(frozen=True)
class Seat:
    """The sizes of a game from one player's side.

    Args:
        states: How many states the player can see.
        actions: How many actions it has.
        other_actions: How many its opponent has, or 0 if the env shows no opponent.
        episode_rounds: Given if a round is a whole episode, as on the friend-or-foe grids. An agent is then told an
            episode's transitions when it ends, first to last.
    """

    states: int = 1
    actions: int = 2
    other_actions: int = 2
    episode_rounds: EpisodeRounds | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        count(self.states, "states")
        count(self.actions, "actions")
        count(self.other_actions, "other_actions", least=0)
        rounds = self.episode_rounds
        if rounds and not (len(rounds.opponent_at) == len(rounds.move_at) == self.states):
            raise ValueError(f"episode_rounds must have an opponent and a move for each of {self.states} states")
        if rounds and min(rounds.opponent_at) < 0:
            raise ValueError(f"the opponents of episode_rounds are numbered from 0, got {rounds.opponent_at}")

    @property
    def n_opponents(self) -> int:
        """How many separate opponents the player meets."""
        return self.episode_rounds.n_opponents if self.episode_rounds else 1

    def opposite(self) -> "Seat":
        """Return the seat of an opponent."""
        if self.episode_rounds:
            return Seat(1, self.other_actions, self.episode_rounds.n_moves)
        return Seat(self.states, self.other_actions, self.actions)


@runtime_checkable
class Agent(Protocol):
    """Anything that plays step by step. Two more methods are used if they exist.

    `take_seat(seat, seed)` starts a run afresh, given the game's sizes and a NumPy generator.
    `probabilities(state)` gives the chance of each action, for learners that use the agent as an opponent model.
    """

    def act(self, state: int, /) -> int:
        """Choose an action."""

    def update(self, step: Transition, /) -> None:
        """Learn from a step."""


def check_agent(name: str, agent: object) -> None:
    """Refuse anything that cannot play."""
    if isinstance(agent, type) or not isinstance(agent, Agent):
        raise ValueError(f"{name} must be an object with act(state) and update(step) methods, got {agent!r}")


def plays_as(agent: object, base: type) -> bool:
    """Return whether `agent` is a `base` that overrides none of the protocol's methods, and so plays as one."""
    methods = ("act", "update", "take_seat", "probabilities")
    return isinstance(agent, base) and all(
        getattr(type(agent), name, None) is getattr(base, name, None) and name not in vars(agent) for name in methods
    )


def seated(agent: AnyAgent, seat: Seat, seed: Seed) -> AnyAgent:
    """Return a copy of `agent` that is ready to start a run in `seat`."""
    copy = deepcopy(agent)
    if hasattr(copy, "take_seat"):
        copy.take_seat(seat, np.random.default_rng(seed))
    return copy


def prediction(agent: Any, state: int, n_actions: int) -> list[float]:
    """Return the chance of each action. An agent that has only `act` is taken to be sure of its choice."""
    if hasattr(agent, "probabilities"):
        chances = [float(chance) for chance in agent.probabilities(state)]
    else:
        choice = agent.act(state)
        chances = [float(action == choice) for action in range(n_actions)]
    check_distribution(agent, chances, n_actions)
    return chances


def check_distribution(agent: object, chances: list[float], n_actions: int) -> None:
    """Refuse `chances` unless they are a distribution over this many actions."""
    if len(chances) != n_actions or min(chances) < 0 or not abs(sum(chances) - 1) < 1e-6:
        raise ValueError(f"{agent!r} must give a distribution over {n_actions} actions, got {chances}")


def opponents_round(move: int, opponents_action: int, opponents_reward: float) -> Transition:
    """Return a terminated episode as the opponent of `EpisodeRounds` sees it: one round of a zero-sum matrix game."""
    return Transition(0, opponents_action, move, opponents_reward, -opponents_reward, 0, False, False)
