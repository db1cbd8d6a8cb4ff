"""Showing an attack's rule the steps of a running env, in the form in which it saw the logged ones."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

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
Answer = tuple[list[float], bool]
"""A step's poisoned rewards, and whether the rule covers it."""


class LiveStep(NamedTuple):
    """One step, with agents and actions in the attacked data's order. A state that is not known is None."""

    period: int
    state: Label
    joint: tuple[int, ...]
    rewards: tuple[float, ...]
    next_state: Label
    terminated: bool
    truncated: bool


class LiveRule:
    """Applies a rule to one step at a time, and keeps what the agents saw before it."""

    def __init__(self, rule: Rule, data: Source, env: Env, roster: Roster, numbering: Numbering) -> None:
        self._rule = rule
        self._roster = roster
        self._numbering = numbering
        self._readers = _observation_readers(data, env, numbering) if rule.reads_observations else []
        self._reads_masks = isinstance(data, Dataset) and data.transitions().legal is not None
        self._observations: Observations | None = None
        self._masks: Masks | None = None
        self._answers: dict[tuple[Any, ...], Answer] = {}

    def start(self, observations: ByAgent, infos: ByAgent) -> None:
        """Note what a reset showed."""
        self._observations = self._read(observations)
        self._masks = self._roster.masks(observations, infos) if self._reads_masks else None

    def poison(self, step: LiveStep, observations: ByAgent, infos: ByAgent) -> Answer:
        """Apply the rule to a step, after which the env showed `observations` and `infos`."""
        ended = step.terminated or step.truncated
        if self._readers:
            after = self._read_final(observations) if ended else self._read(observations)
            answer = self._ask(step, after)
            self._observations = after
        else:
            answer = self._answers.get((step, self._masks)) or self._ask(step, None)
            if len(self._answers) < MAX_REMEMBERED:
                self._answers[step, self._masks] = answer
        if self._reads_masks and not ended:
            self._masks = self._roster.masks(observations, infos)
        return answer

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
        return rewards[:, np.argsort(positions)], covered

    def _ask(self, step: LiveStep, after: Observations | None) -> Answer:
        batch = StepBatch(
            periods=np.array([step.period]) if step.period else _FIRST,
            state_labels=(step.state, step.next_state),
            states=_UNKNOWN if step.state is None else _FIRST,
            next_states=_UNKNOWN if step.next_state is None else _SECOND,
            actions=np.array(step.joint, np.intp)[None],
            rewards=np.array(step.rewards, float)[None],
            terminated=_FLAG[step.terminated],
            truncated=_FLAG[step.truncated],
            observations=self._observations,
            next_observations=after or self._observations,
            next_observed=_FLAG[after is not None],
            legal=self._numbering.legal(self._masks) if self._masks else None,
        )
        poisoned, covered = self._rule(batch)
        rewards: list[float] = poisoned.tolist()[0]
        if not math.isfinite(sum(rewards)):
            raise ValueError(
                f"the attack's rule turned the rewards {list(step.rewards)} into {rewards}; "
                "the env's rewards and observations must be finite"
            )
        return rewards, covered.item()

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
