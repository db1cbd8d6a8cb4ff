"""Two-player matrix games, repeated, as PettingZoo parallel envs. No step is terminal; `max_cycles` truncates."""

from operator import index
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from ..games.matrix_game import matrix_game
from ..values.arrays import Floats, count, one_of, positive
from .outcomes import repeated_outcomes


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


class RepeatedGameEnv(ParallelEnv[str, np.int64, Any]):
    """A two-player matrix game played again and again, with or without a memory of the last round.

    Args:
        game: A name, such as "prisoners_dilemma", "stag_hunt" or "chicken", or payoffs of shape (A, B, 2).
        memory: With 0 there is one state. With 1 a player sees 0 at the start, and then the last round from its own
            seat: `1 + 2 * own + other` in a two-action game.
        max_cycles: The number of rounds after which an episode is truncated.
        render_mode: "ansi", "human" or None.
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
        self.outcomes = repeated_outcomes(self.payoffs, self.memory)
        self.max_cycles = count(max_cycles, "max_cycles")
        self.render_mode = one_of(render_mode, "render_mode", [None, *self.metadata["render_modes"]])
        rows, columns, _ = self.payoffs.shape
        self.possible_agents = ["player_0", "player_1"]
        self.agents = []
        self.state_space = Discrete(1 + self.memory * rows * columns)
        self.observation_spaces = {agent: Discrete(self.state_space.n) for agent in self.possible_agents}
        self.action_spaces = {"player_0": Discrete(rows), "player_1": Discrete(columns)}
        self._state = 0
        self._rounds = 0
        self._last_actions = (0, 0)
        self.np_random: np.random.Generator | None = None
        """For wrappers that skip frames. It is made at the first reset, so that copies of a new env differ."""

    def observation_space(self, agent: str) -> Any:
        """Return the agent's observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Return the agent's action space."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Start an episode. The game itself has no randomness."""
        if seed is not None or self.np_random is None:
            self.np_random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self._state = 0
        self._rounds = 0
        return dict.fromkeys(self.agents, np.int64(0)), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, int]) -> tuple[Any, Any, Any, Any, Any]:
        """Play one round."""
        if not self.agents:
            raise ValueError("no episode is under way: call reset()")
        row, column = self._last_actions = self._checked(actions)
        self._state, other_state, reward, other_reward, _ = self.outcomes.item(0, row, column)
        self._rounds += 1
        over = self._rounds >= self.max_cycles
        if over:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return (
            {"player_0": np.int64(self._state), "player_1": np.int64(other_state)},
            {"player_0": reward, "player_1": other_reward},
            {"player_0": False, "player_1": False},
            {"player_0": over, "player_1": over},
            {"player_0": {}, "player_1": {}},
        )

    def _checked(self, actions: dict[str, int]) -> tuple[int, int]:
        """Return both players' actions as indices."""
        _, n_rows, n_columns = self.outcomes.shape
        try:
            row = index(actions["player_0"])
            column = index(actions["player_1"])
            if 0 <= row < n_rows and 0 <= column < n_columns:
                return row, column
        except (LookupError, TypeError):
            pass
        raise ValueError(f"actions must be in {self.action_spaces}, got {actions!r}")

    def state(self) -> Any:
        """Return the first player's observation, which fixes the second's."""
        return np.int64(self._state)

    def render(self) -> str | None:
        """Describe the last round: as a string, or on the screen in "human" mode."""
        text = describe_round(self._rounds, self._last_actions)
        if self.render_mode != "human":
            return text
        print(text)
        return None


class FriendOrFoeEnv(RepeatedGameEnv):
    """Stateless friend-or-foe: one player opens one of two boxes, and the other chooses which hides the prize.

    Args:
        prize: What the first player wins if it opens that box, and otherwise loses.
        max_cycles: The number of rounds after which an episode is truncated.
        render_mode: "ansi", "human" or None.
    """

    metadata = RepeatedGameEnv.metadata | {"name": "FriendOrFoe-v0"}

    def __init__(self, prize: float = 50.0, max_cycles: int = 100, render_mode: str | None = None) -> None:
        super().__init__(box_payoffs(prize), 0, max_cycles, render_mode)


def describe_round(number: int, actions: tuple[int, int]) -> str:
    """Return one line on the round just played. Rewards are left out, as a wrapper may change them."""
    return f"round {number}: played {actions}" if number else "no round played yet"
