"""Friend-or-foe as Gymnasium envs, the opponent built in: their common base, and the stateless game."""

from collections.abc import Sequence
from operator import index
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from ..values.arrays import count, positive
from .agents import Agent, Seat, Transition, seated
from .checks import render_mode_of
from .opponents import scripted
from .repeated import box_payoffs, describe_round


class BoxEnv(gymnasium.Env[np.int64, int]):
    """An env in which an opponent hides a prize in box 0 or box 1.

    `cast` holds the opponents as given, which never change; `opponents` holds the copies that play. Their memory
    lasts across episodes, and a seeded reset starts it afresh. `info` has "opponent_action" and "opponent_reward"
    once the decision maker may know them.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, seat: Seat, cast: Sequence[str | Agent], prize: float, max_cycles: int, render_mode: str | None
    ) -> None:
        self.seat = seat
        self.cast = tuple(scripted(opponent) for opponent in cast)
        self.prize = positive(prize, "prize")
        self.max_cycles = count(max_cycles, "max_cycles")
        self.render_mode = render_mode_of(render_mode, self.metadata["render_modes"])
        self.observation_space = Discrete(seat.states)
        self.action_space: Any = Discrete(seat.actions)
        self.opponent_action_space = Discrete(2)
        self.opponents: list[Agent] = []
        self._observations = list(np.arange(seat.states, dtype=np.int64))
        self._running = False
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and with a seed a new run."""
        super().reset(seed=seed)
        if seed is not None or not self.opponents:
            streams = self.np_random.spawn(len(self.cast))
            self.opponents = [seated(agent, Seat(), rng) for agent, rng in zip(self.cast, streams, strict=True)]
        self._running = True
        self._steps = 0
        return self._observations[self._start()], {}

    def _start(self) -> int:
        """Lay out an episode and return its first state."""
        return 0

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
    """Stateless friend-or-foe: open a box each step, to win `prize` or lose it. `max_cycles` truncates."""

    def __init__(
        self, opponent: str | Agent = "foe", prize: float = 50.0, max_cycles: int = 100, render_mode: str | None = None
    ) -> None:
        super().__init__(Seat(), [opponent], prize, max_cycles, render_mode)
        self.payoffs = box_payoffs(prize)
        self._last = (0, 0)
        self._views = [
            [Transition(0, hidden, box, theirs, ours, 0) for hidden, (ours, theirs) in enumerate(row)]
            for box, row in enumerate(self.payoffs.tolist())
        ]

    def step(self, action: int) -> tuple[np.int64, float, bool, bool, dict[str, Any]]:
        """Open a box."""
        box, hidden = self._last = self._checked(action), self._hide(0)
        view = self._views[box][hidden]
        self._steps += 1
        truncated = self._steps >= self.max_cycles
        if truncated:
            self._running = False
            view = view._replace(truncated=True)
        self.opponents[0].update(view)
        info = {"opponent_action": hidden, "opponent_reward": view.reward}
        return self._observations[0], view.other_reward, False, truncated, info

    def render(self) -> Any:
        """Describe the last round."""
        return describe_round(self._steps, self._last)
