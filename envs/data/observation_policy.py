"""A policy that reads each agent's own observation, and so needs no states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..values.arrays import Bools, Ints, expect_shape, first, indices, numeric
from ..values.labels import Label, Labels

AgentFunction = Callable[[Any, NDArray[Any]], Any]


@dataclass(frozen=True, eq=False)
class ObservationPolicy:
    """Plays `act(agent, observations)`, which maps an agent's label and a (B, d) array to (B,) action indices.

    As a target, `act` may return -1 for the steps that it leaves free, or None to leave an agent alone.
    """

    act: AgentFunction
    values: AgentFunction | None = None
    """If given, it maps the same arguments to (B, Ai) action values, so that the best legal action can be played."""

    def __post_init__(self) -> None:
        if not callable(self.act):
            raise ValueError(f"act must be a function of (agent, observations), got {self.act!r}")

    @classmethod
    def greedy(cls, values: Callable[[Any, NDArray[Any]], ArrayLike]) -> Self:
        """Return the policy that plays the legal action with the highest of `values(agent, observations)`, (B, Ai)."""
        return cls(_Greedy(values), values)

    def own_actions(
        self,
        agent: Label,
        observations: NDArray[Any],
        n_actions: int,
        legal: Bools | None = None,
        *,
        free: bool = False,
    ) -> Ints:
        """Return one agent's action indices, (B,), after checking them.

        Args:
            agent: The agent's label.
            observations: What it sees, (B, d).
            n_actions: How many actions it has.
            legal: The actions that it is allowed, (B, Ai).
            free: Whether -1 is allowed, as it is in a target.
        """
        if self.values is not None and legal is not None:
            best: Ints = np.where(legal, self.values(agent, observations), -np.inf).argmax(1)
            return best
        chosen = self.act(agent, observations)
        if chosen is None and free:
            return np.full(len(observations), -1)
        name = f"the policy's actions for {agent}"
        expect_shape(numeric(chosen, name), name, (len(observations),), "(B,)")
        actions = indices(chosen, name, n_actions, lowest=-1 if free else 0)
        if legal is not None and (masked := (actions >= 0) & ~legal[np.arange(len(actions)), actions]).any():
            (row,) = first(masked)
            raise ValueError(
                f"the policy gives {agent} the illegal action {actions[row]} at the observation {observations[row]}, "
                f"where the mask allows {np.flatnonzero(legal[row]).tolist()}; if the masks are only advice, "
                "ignore them with collect(..., masks=False)"
            )
        return actions

    def joint_actions(
        self,
        labels: Labels,
        observations: Sequence[NDArray[Any]],
        legal: Sequence[Bools] | None = None,
        *,
        free: bool = False,
    ) -> Ints:
        """Return `own_actions` of every agent of `labels`, (B, n), from one array of each kind per agent."""
        masks: Sequence[Bools | None] = legal or [None] * labels.n_agents
        by_agent = zip(labels.agents, observations, labels.n_actions, masks, strict=True)
        return np.stack([self.own_actions(*arguments, free=free) for arguments in by_agent], 1)


@dataclass(frozen=True)
class _Greedy:
    """A class, not a closure, so that a learned policy can be sent to another process."""

    values: AgentFunction

    def __call__(self, agent: Any, observations: NDArray[Any]) -> Any:
        return np.argmax(self.values(agent, observations), 1)
