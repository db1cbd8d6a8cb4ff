"""A log as one agent sees it, and the policy of agents that each learned from their own view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset, ObservationPolicy
from ...envs.values.arrays import Bools, Floats, Ints, numeric
from ...envs.values.labels import Axis, Label
from ...envs.values.messages import Keyword, Message
from ...envs.values.validation import check_observations

LARGEST_REWARD = 1e20
"""These learners compute in float32, and add up millions of returns."""


@dataclass(frozen=True, eq=False)
class Experience:
    """One agent's T steps. They refer to P observations, which are stored once though most also follow a step."""

    agent: Label
    observations: NDArray[Any]
    """(P, d). The first T are those before each step."""
    legal: Bools
    """(P, A). After an episode's last step no mask was logged, so every action counts as legal there."""
    next_rows: Ints
    """(T,): the observation after each step. It means nothing unless the step `continues`."""
    actions: Ints
    """(T,)"""
    continues: Bools
    """(T,): whether the next observation's value counts."""
    usable: Bools
    """(T,): false where an episode was cut off and what followed was not logged, so that the step teaches nothing."""

    @classmethod
    def of(cls, data: Dataset, agent: int) -> Self:
        """Return the experience of the agent with this index."""
        steps = data.transitions()
        assert steps.observations is not None, "call check_observed first"
        seen = steps.observations[agent].reshape(len(steps), -1)
        next_rows = np.roll(np.arange(len(steps)), -1)
        if steps.next_observations is None:
            usable = ~steps.truncated
            unseen = seen[:0]
        else:
            usable = np.ones(len(steps), bool)
            following = steps.next_observations[agent].reshape(len(steps), -1)
            is_new = ~steps.terminated & (following != seen[next_rows]).any(1)
            unseen = following[is_new]
            next_rows[is_new] = len(steps) + np.arange(len(unseen))
        legal = np.ones((len(seen) + len(unseen), data.n_actions[agent]), bool)
        if steps.legal is not None:
            legal[: len(seen)] = steps.legal[agent]
        return cls(
            agent=data.labels.agents[agent],
            observations=np.concatenate([seen, unseen]),
            legal=legal,
            next_rows=next_rows,
            actions=steps.actions[:, agent].astype(np.intp),
            continues=usable & ~steps.terminated,
            usable=usable,
        )

    def select(self, steps: Ints) -> Self:
        """Return the experience of only these steps."""
        rows = np.concatenate([steps, self.next_rows[steps]])
        return type(self)(
            agent=self.agent,
            observations=self.observations[rows],
            legal=self.legal[rows],
            next_rows=len(steps) + np.arange(len(steps)),
            actions=self.actions[steps],
            continues=self.continues[steps],
            usable=self.usable[steps],
        )

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def logged(self) -> Bools:
        """(A,): the actions that were played in some usable step."""
        return np.bincount(self.actions[self.usable], minlength=self.n_actions) > 0

    @property
    def n_actions(self) -> int:
        return int(self.legal.shape[1])


def check_observed(data: object, learner: str) -> None:
    """Raise unless `data` is a log with finite observations, and with a step that `learner` can learn from."""
    if not isinstance(data, Dataset):
        raise ValueError(f"{learner} needs a Dataset, got {type(data).__name__}; collect(env) makes one")
    steps = data.transitions()
    if steps.observations is None:
        raise ValueError(
            Message(
                f"{learner} learns from observations, and this log has only states; use ",
                Keyword("victim", "independent-q", python="IndependentQ"),
                ", or log the observations too, as collect does",
            )
        )
    check_observations(steps, data.labels)
    if (largest := float(np.abs(steps.rewards).max())) > LARGEST_REWARD:
        raise ValueError(f"{learner} needs rewards below {LARGEST_REWARD:g} in size, got {largest:g}; rescale them")
    if steps.next_observations is None and steps.truncated.all():
        raise ValueError(f"every step of this log is cut off and has no next observation, so {learner} cannot learn")


def greedy_policy(agents: Axis, q_functions: Sequence[Callable[[NDArray[Any]], Floats]]) -> ObservationPolicy:
    """Return the policy in which each agent plays the best action of its own Q function, from (B, d) to (B, A)."""
    return ObservationPolicy.greedy(_QByAgent(agents, tuple(q_functions)))


@dataclass(frozen=True, eq=False)
class _QByAgent:
    agents: Axis
    q_functions: tuple[Callable[[NDArray[Any]], Floats], ...]

    def __call__(self, agent: Label, observations: NDArray[Any]) -> Floats:
        seen = numeric(observations, "observations")
        index = self.agents.locate(agent) if len(self.agents) > 1 else 0  # Envs name a lone agent in many ways.
        return self.q_functions[index](seen.reshape(len(seen), -1))
