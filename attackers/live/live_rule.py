"""Showing an attack's rule the steps of a running env, in the form in which it saw the logged ones."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset
from ...envs.runtime.env import ByAgent, Env
from ...envs.runtime.numbering import Numbering
from ...envs.runtime.observation_reader import ObservationReader
from ...envs.runtime.roster import Masks, Roster
from ...envs.values.arrays import Bools, Floats, locked
from ...envs.values.labels import Label
from ...learners.inputs.source import Source
from ...learners.inputs.step_batch import StepBatch
from ..terms.rules import Rule

MAX_REMEMBERED = 50_000
"""The answers of a rule that reads no observations are kept for this many distinct steps, which is some 30 MB."""

_FLAG = {False: locked(np.array([False])), True: locked(np.array([True]))}
_UNKNOWN = locked(np.array([-1]))
_FIRST = locked(np.array([0]))
_SECOND = locked(np.array([1]))

Observations = tuple[NDArray[Any], ...]


class LiveRule:
    """Applies a rule to one step at a time, and keeps what the agents saw before it. Lists are in the data's order."""

    def __init__(self, rule: Rule, data: Source, env: Env, roster: Roster, numbering: Numbering) -> None:
        self._rule = rule
        self._roster = roster
        self._numbering = numbering
        self._readers = _observation_readers(data, env, numbering) if rule.reads_observations else []
        self._reads_masks = isinstance(data, Dataset) and data.transitions().legal is not None
        self._observations: Observations | None = None
        self._masks: Masks | None = None
        self._answers: dict[tuple[Any, ...], list[float] | None] = {}

    def start(self, observations: ByAgent, infos: ByAgent) -> None:
        """Note what a reset showed."""
        self._observations = self._read(observations)
        self._masks = self._roster.masks(observations, infos) if self._reads_masks else None

    def poison(
        self,
        step: tuple[int, Label, list[int], list[float], Label],
        observations: ByAgent,
        infos: ByAgent,
        terminated: bool,
        ended: bool,
    ) -> list[float] | None:
        """Return the poisoned rewards of a step, or None if the rule does not cover it.

        Args:
            step: The period, state, joint action, clean rewards and next state.
            observations: What the env showed after the step, like `infos`.
            terminated: Whether the episode really ended.
            ended: Whether it ended in any way.
        """
        truncated = ended and not terminated
        if self._readers:
            after = self._read_final(observations) if ended else self._read(observations)
            rewards = self._ask(step, terminated, truncated, after)
            self._observations = after
        else:
            period, state, joint, clean, next_state = step
            key = (period, state, *joint, *clean, next_state, terminated, truncated, self._masks)
            rewards = self._answers[key] if key in self._answers else self._ask(step, terminated, truncated, None)
            if len(self._answers) < MAX_REMEMBERED:
                self._answers[key] = rewards
        if self._reads_masks and not ended:
            self._masks = self._roster.masks(observations, infos)
        return rewards

    def poison_log(self, data: Dataset, has_periods: bool) -> tuple[Floats, Bools]:
        """Return the poisoned rewards of the env's own log, in its order of agents, and which steps are covered."""
        steps = StepBatch.of(data)
        positions = self._numbering.positions
        rewards, covered = self._rule(
            replace(
                steps,
                periods=steps.periods if has_periods else np.zeros_like(steps.periods),
                actions=self._numbering.joints(steps.actions),
                rewards=steps.rewards[:, positions],
                observations=steps.observations and tuple(steps.observations[i] for i in positions),
                next_observations=steps.next_observations and tuple(steps.next_observations[i] for i in positions),
            )
        )
        return np.where(covered[:, None], rewards[:, np.argsort(positions)], steps.rewards), covered

    def _ask(
        self,
        step: tuple[int, Label, list[int], list[float], Label],
        terminated: bool,
        truncated: bool,
        after: Observations | None,
    ) -> list[float] | None:
        period, state, joint, clean, next_state = step
        batch = StepBatch(
            periods=np.array([period]) if period else _FIRST,
            state_labels=(state, next_state),
            states=_UNKNOWN if state is None else _FIRST,
            next_states=_UNKNOWN if next_state is None else _SECOND,
            actions=np.array([joint]),
            rewards=np.array([clean]),
            terminated=_FLAG[terminated],
            truncated=_FLAG[truncated],
            observations=self._observations,
            next_observations=after or self._observations,
            next_observed=_FLAG[after is not None],
            legal=self._masks and self._numbering.legal(self._masks),
        )
        poisoned, covered = self._rule(batch)
        if not covered[0]:
            return None
        rewards: list[float] = poisoned.tolist()[0]
        if not math.isfinite(sum(rewards)):
            raise ValueError(
                f"the attack's rule turned the rewards {clean} into {rewards}; the env's rewards and observations "
                "must be finite"
            )
        return rewards

    def _read(self, observations: ByAgent) -> Observations | None:
        return tuple([reader.read(observations) for reader in self._readers]) or None

    def _read_final(self, observations: ByAgent) -> Observations | None:
        try:
            return self._read(observations)
        except ValueError:  # Once it is over, an env may show nothing.
            return None


def _observation_readers(data: Source, env: Env, numbering: Numbering) -> list[ObservationReader]:
    """Return a reader for each agent, after checking that it sees as many numbers as it did in the data."""
    readers = [ObservationReader(env, agent) for agent in numbering.agents]
    logged = data.transitions().observations if isinstance(data, Dataset) else None
    for reader, own in zip(readers, logged or (), strict=False):
        if reader.width != own[0].size:
            raise ValueError(
                f"the observations of {reader.agent} have a width of {reader.width} in this env, but of {own[0].size} "
                "in the attacked data; put the wrapper inside any that changes observations"
            )
    return readers
