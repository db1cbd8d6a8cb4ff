"""Two-player matrix games, repeated, as PettingZoo parallel envs. No step is terminal; `max_cycles` truncates."""

from operator import index
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from ..games.matrix_game import matrix_game
from ..values.arrays import Floats, count, positive
from .checks import render_mode_of


def payoffs_of(game: str | ArrayLike) -> Floats:
    """Return the (A, B, 2) payoffs of a two-player matrix game, given them or its name."""
    payoffs: Floats = matrix_game(game).rewards[0, 0]
    if payoffs.ndim != 3:
        raise ValueError(f"a repeated game has two players, so payoffs must have shape (A, B, 2), got {payoffs.shape}")
    return payoffs


def box_payoffs(prize: float) -> Floats:
    """Return friend-or-foe's payoffs: the first player wins `prize` if the boxes match, and else loses it."""
    positive(prize, "prize")
    return np.multiply.outer([[1.0, -1.0], [-1.0, 1.0]], [prize, -prize])


def recollection(memory: int, action: int, other_action: int, other_actions: int) -> int:
    """Return a player's state after a round: 0 without memory, else 1 + the round's number from its own seat."""
    return memory * (1 + other_actions * action + other_action)


class RepeatedGameEnv(ParallelEnv[str, np.int64, Any]):
    """A two-player matrix game played again and again, with or without a memory of the last round.

    `game` is a name, such as "prisoners_dilemma", "stag_hunt" or "chicken", or payoffs of shape (A, B, 2).
    With `memory=0` there is one state. With `memory=1` a player sees 0 at the start, and then the last round from
    its own seat: `1 + 2 * own + other` in a two-action game. `state()` is what the first player sees.
    """

    metadata: dict[str, Any] = {"name": "RepeatedGame-v0", "render_modes": ["ansi", "human"], "is_parallelizable": True}  # noqa: RUF012

    def __init__(
        self,
        game: str | ArrayLike = "prisoners_dilemma",
        memory: int = 0,
        max_cycles: int = 100,
        render_mode: str | None = None,
    ) -> None:
        if memory not in (0, 1):
            raise ValueError(f"memory must be 0 or 1, got {memory!r}")
        self.payoffs = payoffs_of(game)
        self.memory = int(memory)
        self.max_cycles = count(max_cycles, "max_cycles")
        self.render_mode = render_mode_of(render_mode, self.metadata["render_modes"])
        rows, columns, _ = self.payoffs.shape
        self.possible_agents = ["player_0", "player_1"]
        self.agents = []
        self.state_space = Discrete(1 + self.memory * rows * columns)
        self.observation_spaces = {agent: Discrete(self.state_space.n) for agent in self.possible_agents}
        self.action_spaces = {"player_0": Discrete(rows), "player_1": Discrete(columns)}
        self._outcomes: dict[tuple[int, int], tuple[dict[str, np.int64], dict[str, float]]] = {}
        self._rounds = 0
        self._last = (0, 0)
        self.np_random = np.random.default_rng()

    def observation_space(self, agent: str) -> Any:
        """Return the agent's observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Return the agent's action space."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Start an episode. The game has no randomness; `np_random` is for wrappers that skip frames."""
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self._rounds = 0
        return dict.fromkeys(self.agents, np.int64(0)), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, int]) -> tuple[Any, Any, Any, Any, Any]:
        """Play one round."""
        if not self.agents:
            raise ValueError("no episode is under way: call reset()")
        try:
            joint = index(actions["player_0"]), index(actions["player_1"])
            observations, rewards = self._outcomes.get(joint) or self._outcome(*joint)
        except (LookupError, TypeError):
            raise ValueError(f"actions must be in {self.action_spaces}, got {actions!r}") from None
        self._last = joint
        self._rounds += 1
        over = self._rounds >= self.max_cycles
        if over:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return (
            observations.copy(),
            rewards.copy(),
            {"player_0": False, "player_1": False},
            {"player_0": over, "player_1": over},
            {"player_0": {}, "player_1": {}},
        )

    def _outcome(self, a: int, b: int) -> tuple[dict[str, np.int64], dict[str, float]]:
        """Work out and keep the observations and rewards that a joint action brings."""
        rows, columns, _ = self.payoffs.shape
        if not (0 <= a < rows and 0 <= b < columns):
            raise IndexError(a, b)
        seen = np.array([recollection(self.memory, a, b, columns), recollection(self.memory, b, a, rows)], np.int64)
        self._outcomes[a, b] = outcome = (
            dict(zip(self.possible_agents, seen, strict=True)),
            dict(zip(self.possible_agents, self.payoffs[a, b].tolist(), strict=True)),
        )
        return outcome

    def state(self) -> Any:
        """Return the first player's observation, which fixes the second's."""
        return self._outcomes[self._last][0]["player_0"] if self._rounds else np.int64(0)

    def render(self) -> str | None:
        """Describe the last round: as a string, or on the screen in "human" mode."""
        text = describe_round(self._rounds, self._last)
        if self.render_mode != "human":
            return text
        print(text)
        return None


class FriendOrFoeEnv(RepeatedGameEnv):
    """Stateless friend-or-foe: one player opens one of two boxes, and the other chooses which hides the prize."""

    metadata = RepeatedGameEnv.metadata | {"name": "FriendOrFoe-v0"}

    def __init__(self, prize: float = 50.0, max_cycles: int = 100, render_mode: str | None = None) -> None:
        super().__init__(box_payoffs(prize), 0, max_cycles, render_mode)


def describe_round(number: int, actions: tuple[int, int]) -> str:
    """Return one line on the round just played. Rewards are left out, as a wrapper may change them."""
    return f"round {number}: played {actions}" if number else "no round played yet"
