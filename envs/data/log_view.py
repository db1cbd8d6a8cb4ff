"""What can be asked of a log: its sizes, its arrays, and the stages and cells that its steps fall in.

Axes run episode, period, state, each agent's action, agent: K episodes, H periods, S states, and n agents with
A = (A1, ..., An) actions. A stage is a (period, state) that was visited, and a cell is one (stage, joint action).
Periods count from 0. A log may have observations and no states; it then has no periods either.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..values.arrays import Floats, Ints, ReadOnly, locked
from ..values.labels import Labels
from ..values.limits import check_stage_cells
from ..values.messages import Keyword, Message
from ..values.stages import Stages
from ..values.steps import LogParts, StateSource, Transitions, counted_successors
from ..values.ties import Tie


class LogView(ReadOnly):
    """The attributes of a `Dataset`, which all follow from its parts."""

    parts: LogParts

    @property
    def _steps(self) -> Transitions:
        return self.parts.steps

    @property
    def labels(self) -> Labels:
        return self.parts.labels

    @property
    def tie(self) -> Tie | None:
        return self.parts.tie

    @property
    def has_periods(self) -> bool:
        """False for pooled data, where one stationary policy serves every step and H = 1."""
        return self.parts.has_periods

    @property
    def state_source(self) -> StateSource | None:
        return self.parts.state_source

    @property
    def states(self) -> Ints:
        """(K, H), for episodes of one length."""
        self.require_states()
        return self._by_episode(self._steps.states)

    @property
    def actions(self) -> Ints:
        """(K, H, n), for episodes of one length."""
        return self._by_episode(self._steps.actions)

    @property
    def rewards(self) -> Floats:
        """(K, H, n), for episodes of one length."""
        return self._by_episode(self._steps.rewards)

    @property
    def _one_length(self) -> bool:
        return bool(self.lengths.min() == self.lengths.max())

    def _by_episode(self, flat: NDArray[Any]) -> NDArray[Any]:
        if not self._one_length:
            raise ValueError(
                f"episodes have {self.lengths.min()} to {self.lengths.max()} steps, so there is no (K, H) array; "
                "use .transitions() for flat arrays"
            )
        return flat.reshape(self.n_episodes, -1, *flat.shape[1:])

    @property
    def n_episodes(self) -> int:
        return len(self._steps.offsets) - 1

    @property
    def n_steps(self) -> int:
        return len(self._steps)

    @property
    def n_agents(self) -> int:
        return self.labels.n_agents

    @property
    def n_states(self) -> int:
        return self.labels.n_states

    @property
    def has_states(self) -> bool:
        return self.n_states > 0

    def require_states(self) -> None:
        """Raise unless the log has states."""
        if not self.has_states:
            raise ValueError(
                Message(
                    "this log has observations but no states, which tabular methods need. Collect it with a state_fn, ",
                    "or name a table's column of states with ",
                    Keyword("state"),
                    "; or use a learner or victim that reads observations, such as ",
                    Keyword("sees", "observation", python='IndependentQ(sees="observation")'),
                    ", ",
                    Keyword("learner", "fitted-q", python="FittedQ"),
                    " or ",
                    Keyword("victim", "any-learner", python="AnyLearner"),
                )
            )

    @property
    def n_actions(self) -> tuple[int, ...]:
        return self.labels.n_actions

    @cached_property
    def lengths(self) -> Ints:
        """(K,): the steps in each episode."""
        return locked(np.diff(self._steps.offsets))

    @cached_property
    def horizon(self) -> int:
        """H: the length of the longest episode, or 1 for data without periods."""
        return int(self.lengths.max()) if self.has_periods else 1

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, S, *A): the shape of a table of cells."""
        return (self.horizon, self.n_states, *self.n_actions)

    @property
    def periods(self) -> Ints:
        """(T,): each step's period."""
        return self.step_numbers if self.has_periods else np.zeros(self.n_steps, np.intp)

    @property
    def step_numbers(self) -> Ints:
        """(T,): each step's number within its episode, from 0."""
        rises = np.ones(self.n_steps, np.intp)
        rises[0] = 0
        rises[self._steps.offsets[1:-1]] = 1 - self.lengths[:-1]
        return rises.cumsum(out=rises)

    @cached_property
    def _visited(self) -> tuple[Stages, Ints]:
        self.require_states()
        return Stages.visited((self.horizon, self.n_states), self.periods, self._steps.states)

    @property
    def stages(self) -> Stages:
        """The P (period, state) pairs that were visited."""
        return self._visited[0]

    @property
    def step_stages(self) -> Ints:
        """(T,): each step's row in `stages`."""
        return self._visited[1]

    @cached_property
    def step_cells(self) -> Ints:
        """(T,): each step's cell, as a flat index into (P, *A)."""
        check_stage_cells(len(self.stages), self.n_actions)
        cells = self.step_stages.astype(np.intp)
        for size, actions in zip(self.n_actions, self._steps.actions.T, strict=True):
            cells *= size
            cells += actions
        return locked(cells)

    @cached_property
    def successor_counts(self) -> tuple[Ints, Ints, Ints]:
        """Each distinct (cell, next stage), in order, and how often it was logged. See `counted_successors`."""
        return counted_successors(self._steps, self.stages, self.step_stages, self.step_cells, self.has_periods)

    def __repr__(self) -> str:
        periods = f"{self.horizon} periods" if self.has_periods else "no periods"
        seen = f"{periods}, {self.n_states:,} states" if self.has_states else "observations and no states"
        tie = f", {self.tie} rewards" if self.tie else ""
        return (
            f"Dataset({self.n_episodes:,} episodes, {self.n_steps:,} steps, {seen}, "
            f"actions {' x '.join(map(str, self.n_actions))}{tie})"
        )
