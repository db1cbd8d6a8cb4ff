"""The online protocol: an agent sits in a `Seat`, acts, and is told each `Transition`.

States and actions are indices from 0 here, whatever values the env's own spaces hold.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..values.arrays import count

Seed: TypeAlias = int | Sequence[int] | np.random.Generator | None
Vector: TypeAlias = list[float] | NDArray[np.float64]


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
class Seat:
    """The sizes of a game from one player's side.

    `other_actions` is 0 where the env shows no opponent. `on_grid` marks the friend-or-foe grids, whose opponent
    decides once an episode: there an agent is told an episode's transitions when it ends, first to last.
    """

    states: int = 1
    actions: int = 2
    other_actions: int = 2
    on_grid: bool = False

    def __post_init__(self) -> None:
        count(self.states, "states")
        count(self.actions, "actions")
        count(self.other_actions, "other_actions", least=0)
        if self.on_grid and self.other_actions != 2:
            raise ValueError(f"on a grid the opponent chooses between 2 boxes, got other_actions={self.other_actions}")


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


AnyAgent = TypeVar("AnyAgent")


def check_agent(name: str, agent: object) -> None:
    """Refuse anything that cannot play."""
    if isinstance(agent, type) or not isinstance(agent, Agent):
        raise ValueError(f"{name} must be an object with act(state) and update(step) methods, got {agent!r}")


def seated(agent: AnyAgent, seat: Seat, seed: Seed) -> AnyAgent:
    """Return a copy of `agent` that is ready to start a run in `seat`."""
    copy = deepcopy(agent)
    if hasattr(copy, "take_seat"):
        copy.take_seat(seat, np.random.default_rng(seed))
    return copy


def prediction(agent: Any, state: int, actions: int) -> list[float]:
    """Return the chance of each action; an agent that has only `act` is taken to be sure of its choice."""
    if hasattr(agent, "probabilities"):
        chances = [float(chance) for chance in agent.probabilities(state)]
    else:
        choice = agent.act(state)
        chances = [float(action == choice) for action in range(actions)]
    if len(chances) != actions or min(chances) < 0 or not abs(sum(chances) - 1) < 1e-6:
        raise ValueError(f"{agent!r} must give a distribution over {actions} actions in state {state}, got {chances}")
    return chances


def sample(chances: Vector, luck: float) -> int:
    """Return the action that `luck`, uniform on [0, 1), selects. Rounding never selects an impossible one."""
    chosen = 0
    for action in range(len(chances)):
        if chances[action] > 0:
            chosen = action
            luck -= chances[action]
            if luck < 0:
                break
    return chosen
