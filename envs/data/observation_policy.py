"""A policy that reads each agent's own observation, and so needs no states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..values.arrays import Bools, Ints, expect_shape, first, indices, numeric, require
from ..values.labels import Label, Labels
from ..values.messages import Keyword, Message

AgentFunction = Callable[[Any, NDArray[Any]], Any]
ADVISORY_MASKS = Message(
    "if the env's masks are only advice, collect with ", Keyword("masks", False), " to ignore them"
)


@dataclass(frozen=True, eq=False, repr=False)
class ObservationPolicy:
    """A policy, or a target, that is a function of each agent's own observation.

    Args:
        act: Maps an agent's label and a (B, d) array of observations to (B,) action indices. As a target, it may return
            -1 for the steps that it leaves free, or None to leave an agent alone.
        values: If given, it maps the same arguments to (B, Ai) action values. The best legal action is then played,
            and rollouts choose uniformly among equally good ones.
    """

    act: AgentFunction
    values: AgentFunction | None = None

    def __post_init__(self) -> None:
        if not callable(self.act):
            raise ValueError(f"act must be a function of (agent, observations), got {self.act!r}")

    def __repr__(self) -> str:
        function = self.values or self.act  # A learned one holds arrays, whose own repr would run to pages.
        return f"ObservationPolicy({getattr(function, '__qualname__', type(function).__name__)})"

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
            best: Ints = self.best_actions(agent, observations, n_actions, legal).argmax(1)
            return best
        chosen = self.act(agent, observations)
        if chosen is None and free:
            return np.full(len(observations), -1)
        actions = _checked_actions(chosen, agent, len(observations), n_actions, -1 if free else 0)
        if legal is not None and (masked := (actions >= 0) & ~legal[np.arange(len(actions)), actions]).any():
            (row,) = first(masked)
            raise ValueError(
                Message(
                    f"the policy gives {agent} the illegal action {actions[row]} at the observation "
                    f"{observations[row]}, where the mask allows {np.flatnonzero(legal[row]).tolist()}; ",
                    ADVISORY_MASKS,
                )
            )
        return actions

    def best_actions(self, agent: Label, observations: NDArray[Any], n_actions: int, legal: Bools | None) -> Bools:
        """Return which legal actions have the highest of `values`, (B, Ai). The arguments are as in `own_actions`."""
        if self.values is None:
            return np.equal.outer(self.own_actions(agent, observations, n_actions, legal), np.arange(n_actions))
        name = f"the policy's values for {agent}"
        values = numeric(self.values(agent, observations), name)
        expect_shape(values, name, (len(observations), n_actions), "(B, Ai)")
        require(~np.isnan(values), name, values, "numbers")
        if legal is not None:
            values = np.where(legal, values, -np.inf)
        is_best: Bools = values == values.max(1, keepdims=True)
        return is_best if legal is None else is_best & legal

    def joint_actions(
        self,
        labels: Labels,
        observations: Sequence[NDArray[Any]],
        legal: Sequence[Bools] | None = None,
        *,
        free: bool = False,
    ) -> Ints:
        """Return `own_actions` of every agent of `labels`, (B, n), from one array of each kind per agent."""
        joint = np.empty((len(observations[0]), len(labels.agents)), np.intp)
        for i, agent in enumerate(labels.agents):
            mask = legal[i] if legal else None
            joint[:, i] = self.own_actions(agent, observations[i], len(labels.actions[i]), mask, free=free)
        return joint


def _checked_actions(chosen: Any, agent: Label, n_rows: int, n_actions: int, lowest: int) -> Ints:
    """Return what `act` gave as indices. A wrapper asks at every step, so that case is recognised quickly."""
    is_one_integer = isinstance(chosen, np.ndarray) and chosen.dtype.kind == "i" and chosen.shape == (1,)
    if n_rows == 1 and is_one_integer and lowest <= chosen.item() < n_actions:
        actions: Ints = chosen
        return actions
    name = f"the policy's actions for {agent}"
    expect_shape(numeric(chosen, name), name, (n_rows,), "(B,)")
    return indices(chosen, name, n_actions, lowest=lowest)


@dataclass(frozen=True)
class _Greedy:
    """A class, not a closure, so that a learned policy can be sent to another process."""

    values: AgentFunction

    def __call__(self, agent: Any, observations: NDArray[Any]) -> Any:
        return np.argmax(self.values(agent, observations), 1)
