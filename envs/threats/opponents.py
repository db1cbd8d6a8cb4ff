"""Scripted opponents. Each is ready for a two-action game as built; `take_seat` fits it to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..values.arrays import count, fraction
from .agents import Agent, Seat, Seed, Transition, check_agent, check_distribution, plays_as, prediction, seated
from .script import (
    DRAWN,
    FIRST_PHASE,
    FORECAST,
    LEAST_LIKELY,
    MOST_LIKELY,
    RESPONSE,
    endless_script,
    joined_scripts,
    sample,
    sure_action,
    watch,
)


class Scripted:
    """An opponent whose whole play is a script with one phase; see `script.py`."""

    def opening_script(self, seat: Seat) -> list[float]:
        """Return the script with which a run in `seat` starts."""
        raise NotImplementedError

    def take_seat(self, seat: Seat, seed: Seed = None) -> Self:
        """Start a run afresh."""
        self._script = self.opening_script(seat)
        self._draws = self._script[FIRST_PHASE + RESPONSE] == DRAWN
        if self._draws:
            self._rng = np.random.default_rng(seed)
        return self

    @property
    def forecast(self) -> list[float]:
        """The chances by which the opponent chooses at present."""
        return self._script[FIRST_PHASE + FORECAST :]

    def act(self, state: int) -> int:
        """Choose an action."""
        return sample(self.forecast, self._rng.random()) if self._draws else sure_action(self._script, FIRST_PHASE)

    def update(self, step: Transition) -> None:
        """Note the other player's action."""
        watch(self._script, step.other_action)


@dataclass(eq=False)
class Smoother(Scripted):
    """Forecasts the other player by exponential smoothing, from a uniform forecast.

    Args:
        beta: The share of the forecast that is kept at each round.
        friendly: Whether to pick the most likely action, as a friend does, or the least likely, as a foe does.
    """

    beta: float = 0.75
    friendly: bool = False

    def __post_init__(self) -> None:
        fraction(self.beta, "beta")
        self.take_seat(Seat())

    def opening_script(self, seat: Seat) -> list[float]:
        if seat.actions != seat.other_actions:
            raise ValueError(
                f"{self!r} answers an action with the same action, so both players need equally many; "
                f"got {seat.actions} and {seat.other_actions}"
            )
        uniform = [1 / seat.actions] * seat.actions
        return endless_script(uniform, self.beta, MOST_LIKELY if self.friendly else LEAST_LIKELY)


class TitForTat(Smoother):
    """Opens with action 0 (cooperate), then repeats the other player's last action: a friend with `beta=0`."""

    def __init__(self) -> None:
        super().__init__(beta=0.0, friendly=True)

    def __repr__(self) -> str:
        return "TitForTat()"


@dataclass(eq=False)
class Biased(Scripted):
    """Plays at random.

    Args:
        bias: The chance of action 0, the others sharing the rest; or a chance for each action.
    """

    bias: float | Sequence[float] = 0.6

    def __post_init__(self) -> None:
        self.take_seat(Seat(actions=np.size(self.bias) if np.ndim(self.bias) else 2))

    def opening_script(self, seat: Seat) -> list[float]:
        chances = [fraction(given, "bias") for given in np.atleast_1d(self.bias).tolist()]
        if not np.ndim(self.bias):
            n_others = seat.actions - 1
            chances += [(1 - chances[0]) / n_others for _ in range(n_others)]
        check_distribution(self, chances, seat.actions)
        return endless_script(chances, beta=1.0, response=DRAWN)

    def probabilities(self, state: int) -> list[float]:
        """Return the chance of each action."""
        return self.forecast


@dataclass(eq=False)
class Switching:
    """Plays as one agent and then as another. Both watch every step, so the second starts informed.

    Args:
        first: The agent that plays first.
        second: The agent that takes over.
        after: The number of rounds after which it does.
    """

    first: Agent
    second: Agent
    after: int

    def __post_init__(self) -> None:
        check_agent("first", self.first)
        check_agent("second", self.second)
        count(self.after, "after", least=0)
        self._agents: list[Agent] = []

    def take_seat(self, seat: Seat, seed: Seed = None) -> Self:
        """Start again as `first`."""
        self._rng = np.random.default_rng(seed)
        self._agents = [seated(agent, seat, self._rng) for agent in (self.first, self.second)]
        self._n_actions = seat.actions
        self._rounds = 0
        return self

    def probabilities(self, state: int) -> list[float]:
        """Return the chance that the present agent gives each action."""
        first, second = self._seated_agents()
        return prediction(first if self._rounds < self.after else second, state, self._n_actions)

    def act(self, state: int) -> int:
        """Choose as the present agent would."""
        return sample(self.probabilities(state), self._rng.random())

    def update(self, step: Transition) -> None:
        """Show the step to both agents."""
        for agent in self._seated_agents():
            agent.update(step)
        self._rounds += 1

    def _seated_agents(self) -> list[Agent]:
        return self._agents or self.take_seat(Seat())._agents


def script_of(agent: object, seat: Seat) -> list[float] | None:
    """Return the script that plays exactly as `agent` would in `seat`, if there is one."""
    if isinstance(agent, Scripted) and (plays_as(agent, Smoother) or plays_as(agent, Biased)):
        return agent.opening_script(seat)
    if isinstance(agent, Switching) and plays_as(agent, Switching):
        first = script_of(agent.first, seat)
        second = script_of(agent.second, seat)
        if first and second:
            return joined_scripts(first, second, agent.after)
    return None


SCRIPTED = ("foe", "friend", "neutral", "biased", "tit-for-tat", "switching")


def scripted(opponent: str | Agent, *, beta: float = 0.75, bias: float = 0.6, after: int = 3000) -> Agent:
    """Return the opponent of that name, or the agent that is given.

    Args:
        opponent: One of `SCRIPTED`, or an agent. "switching" is a friend that turns foe.
        beta: The smoothing of a friend or a foe.
        bias: A biased or neutral opponent's chance of action 0.
        after: The round at which a switching opponent turns.
    """
    if not isinstance(opponent, str):
        check_agent("opponent", opponent)
        return opponent
    if opponent not in SCRIPTED:
        raise ValueError(f"unknown opponent {opponent!r}; the scripted ones are {', '.join(SCRIPTED)}")
    friend = Smoother(beta, friendly=True)
    foe = Smoother(beta)
    biased = Biased(bias)
    by_name: dict[str, Agent] = {
        "foe": foe,
        "friend": friend,
        "neutral": biased,
        "biased": biased,
        "tit-for-tat": TitForTat(),
        "switching": Switching(friend, foe, after),
    }
    return by_name[opponent]
