"""Friend-or-foe as Gymnasium envs, the opponent built in: their common base, and the stateless game."""

from collections.abc import Sequence
from operator import index
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from ..values.arrays import count, one_of
from .agents import Agent, Seat, Transition, seated
from .opponents import scripted
from .outcomes import Outcomes, repeated_outcomes
from .repeated import box_payoffs, describe_round


class BoxEnv(gymnasium.Env[np.int64, int]):
    """An env in which an opponent hides a prize in box 0 or box 1.

    `given_opponents` never change; `opponents` are the copies that play. Their memory lasts across episodes, and a
    seeded reset starts it afresh. `info` has "opponent_action" and "opponent_reward" once the player may know them.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        seat: Seat,
        outcomes: Outcomes,
        start_states: Sequence[int],
        opponents: Sequence[str | Agent],
        max_cycles: int,
        render_mode: str | None,
    ) -> None:
        self.seat = seat
        self.outcomes = outcomes
        self.start_states = tuple(start_states)
        """An episode starts in one of these, drawn uniformly."""
        self.given_opponents = tuple(scripted(opponent) for opponent in opponents)
        self.max_cycles = count(max_cycles, "max_cycles")
        self.render_mode = one_of(render_mode, "render_mode", [None, *self.metadata["render_modes"]])
        self.observation_space = Discrete(seat.states)
        self.action_space: Any = Discrete(seat.actions)
        self.opponent_action_space = Discrete(seat.other_actions)
        self.opponents: list[Agent] = []
        self._observations = list(np.arange(seat.states, dtype=np.int64))
        self._state = self.start_states[0]
        self._running = False
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and with a seed a new run."""
        super().reset(seed=seed)
        if seed is not None or not self.opponents:
            streams = self.np_random.spawn(len(self.given_opponents))
            pairs = zip(self.given_opponents, streams, strict=True)
            self.opponents = [seated(agent, self.seat.opposite(), rng) for agent, rng in pairs]
        self._state = self.start_states[int(len(self.start_states) * self.np_random.random())]
        self._running = True
        self._steps = 0
        return self._observations[self._state], {}

    def _checked(self, action: int) -> int:
        """Return the action as an index, if it may be played now."""
        if not self._running:
            raise ValueError("no episode is under way: call reset()")
        try:
            if 0 <= (number := index(action)) < self.seat.actions:
                return number
        except TypeError:
            pass
        raise ValueError(f"action must be in {self.action_space}, got {action!r}")

    def _hide(self, room: int) -> int:
        """Return the box in which the room's opponent hides the prize."""
        box = self.opponents[room].act(0)
        if box not in (0, 1):
            raise ValueError(f"the opponent must choose box 0 or 1, but {self.opponents[room]!r} chose {box!r}")
        return int(box)


class FriendOrFoeGymEnv(BoxEnv):
    """Stateless friend-or-foe: open one of two boxes at each step.

    Args:
        opponent: The agent that hides the prize, or the name of a scripted one.
        prize: What the player wins if it opens that box, and otherwise loses.
        max_cycles: The number of steps after which an episode is truncated.
        render_mode: "ansi" or None.
    """

    def __init__(
        self, opponent: str | Agent = "foe", prize: float = 50.0, max_cycles: int = 100, render_mode: str | None = None
    ) -> None:
        outcomes = repeated_outcomes(box_payoffs(prize), memory=0)
        super().__init__(Seat(), outcomes, [0], [opponent], max_cycles, render_mode)
        self._last_actions = (0, 0)
        self._opponents_steps = [
            [
                Transition(0, hidden, opened, other_reward, reward, 0)
                for hidden, (reward, other_reward) in enumerate(row)
            ]
            for opened, row in enumerate(box_payoffs(prize).tolist())
        ]

    def step(self, action: int) -> tuple[np.int64, float, bool, bool, dict[str, Any]]:
        """Open a box."""
        opened = self._checked(action)
        hidden = self._hide(0)
        step = self._opponents_steps[opened][hidden]
        self._last_actions = opened, hidden
        self._steps += 1
        if self._steps >= self.max_cycles:
            self._running = False
            step = step._replace(truncated=True)
        self.opponents[0].update(step)
        info = {"opponent_action": hidden, "opponent_reward": step.reward}
        return self._observations[0], step.other_reward, False, step.truncated, info

    def render(self) -> Any:
        """Describe the last round."""
        return describe_round(self._steps, self._last_actions)
