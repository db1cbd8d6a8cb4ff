"""Scripted opponents. Each is ready for a two-action game as built; `take_seat` fits it to another.

The functions here run both as they stand, on lists, and compiled into `duel`'s loop, on arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..values.arrays import count
from .agents import Agent, Seat, Seed, Transition, Vector, check_agent, prediction, sample, seated
from .checks import check_rate


def smooth(forecast: Vector, beta: float, seen: int) -> None:
    """Apply `p <- beta p + (1 - beta) onehot(seen)` in place."""
    for action in range(len(forecast)):
        forecast[action] *= beta
    forecast[seen] += 1 - beta


def extreme(forecast: Vector, largest: bool) -> int:
    """Return the first action with the largest forecast, or with the smallest."""
    best = 0
    for action in range(1, len(forecast)):
        if forecast[action] > forecast[best] if largest else forecast[action] < forecast[best]:
            best = action
    return best


@dataclass(eq=False)
class Smoother:
    """Forecasts the other player by exponential smoothing. A foe picks the least likely action, a friend the most."""

    beta: float = 0.75
    friendly: bool = False

    def __post_init__(self) -> None:
        check_rate("beta", self.beta)
        self.take_seat(Seat())

    def take_seat(self, seat: Seat, seed: Seed = None) -> Self:
        """Start again from a uniform forecast."""
        if seat.actions != seat.other_actions:
            raise ValueError(
                f"{self!r} answers an action with the same action, so both players need equally many; "
                f"got {seat.actions} and {seat.other_actions}"
            )
        self.forecast = [1 / seat.actions] * seat.actions
        return self

    def act(self, state: int) -> int:
        """Choose by the forecast; a tie gives the first action."""
        return extreme(self.forecast, self.friendly)

    def update(self, step: Transition) -> None:
        """Move the forecast towards the other player's action."""
        smooth(self.forecast, self.beta, step.other_action)


class TitForTat(Smoother):
    """Opens with action 0 (cooperate), then repeats the other player's last action: a friend with `beta=0`."""

    def __init__(self) -> None:
        super().__init__(beta=0.0, friendly=True)

    def __repr__(self) -> str:
        return "TitForTat()"


@dataclass(eq=False)
class Biased:
    """Plays at random. `bias` is the chance of action 0, the others sharing the rest, or a chance for each action."""

    bias: float | Sequence[float] = 0.6

    def __post_init__(self) -> None:
        self.take_seat(Seat(actions=np.size(self.bias) if np.ndim(self.bias) else 2))

    def take_seat(self, seat: Seat, seed: Seed = None) -> Self:
        """Start a new random stream."""
        chances = np.atleast_1d(self.bias).tolist()
        for chance in chances:
            check_rate("bias", chance)
        if not np.ndim(self.bias):
            chances += [(1 - chances[0]) / (seat.actions - 1) for _ in range(seat.actions - 1)]
        self.chances: list[float] = chances
        self._rng = np.random.default_rng(seed)
        prediction(self, 0, seat.actions)
        return self

    def probabilities(self, state: int) -> list[float]:
        """Return the chance of each action."""
        return list(self.chances)

    def act(self, state: int) -> int:
        """Draw an action."""
        return sample(self.chances, self._rng.random())

    def update(self, step: Transition) -> None:
        """Learn nothing."""


@dataclass(eq=False)
class Switching:
    """Plays as `first` for `after` updates, then as `second`. Both watch every step, so `second` starts informed."""

    first: Agent
    second: Agent
    after: int

    def __post_init__(self) -> None:
        check_agent("first", self.first)
        check_agent("second", self.second)
        count(self.after, "after", least=0)
        self._phases: list[Agent] = []

    def take_seat(self, seat: Seat, seed: Seed = None) -> Self:
        """Start again as `first`."""
        self._rng = np.random.default_rng(seed)
        self._phases = [seated(agent, seat, self._rng) for agent in (self.first, self.second)]
        self._actions = seat.actions
        self._updates = 0
        return self

    def probabilities(self, state: int) -> list[float]:
        """Return the chance of each action in the present phase."""
        phases = self._seated_phases()
        return prediction(phases[self._updates >= self.after], state, self._actions)

    def act(self, state: int) -> int:
        """Choose as the present phase would."""
        return sample(self.probabilities(state), self._rng.random())

    def update(self, step: Transition) -> None:
        """Show the step to both phases."""
        for phase in self._seated_phases():
            phase.update(step)
        self._updates += 1

    def _seated_phases(self) -> list[Agent]:
        return self._phases or self.take_seat(Seat())._phases


SCRIPTED = ("foe", "friend", "neutral", "biased", "tit-for-tat", "switching")


def scripted(opponent: str | Agent, *, beta: float = 0.75, bias: float = 0.6, after: int = 3000) -> Agent:
    """Return the opponent of that name, or the agent given. "switching" is a friend that turns foe."""
    if not isinstance(opponent, str):
        check_agent("opponent", opponent)
        return opponent
    friend, foe, biased = Smoother(beta, friendly=True), Smoother(beta), Biased(bias)
    agents: tuple[Agent, ...] = (foe, friend, biased, biased, TitForTat(), Switching(friend, foe, after))
    if opponent not in SCRIPTED:
        raise ValueError(f"unknown opponent {opponent!r}; the scripted ones are {', '.join(SCRIPTED)}")
    return agents[SCRIPTED.index(opponent)]
