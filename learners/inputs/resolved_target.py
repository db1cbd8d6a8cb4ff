"""A target as it applies to one log: each agent's action at each stage or step, or -1 where it is free."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cloudpickle
import numpy as np

from ...envs import Dataset, Labels, ObservationPolicy
from ...envs.values.arrays import Ints, ReadOnly, first, locked
from ...envs.values.labels import Label
from .source import Source, as_dataset, flat_stages
from .step_batch import StepBatch

StageFunction = Callable[[int, Label], Sequence[int]]
"""From a period and a state's label to action indices."""


@dataclass(frozen=True, eq=False)
class ResolvedTarget(ReadOnly):
    """`actions` say what is wanted in the log, and `table` or `function`, if any, what is wanted elsewhere."""

    data: Source
    actions: Ints
    """(P, n) for the stages of `data`, or (T, n) for its steps."""
    per_step: bool
    table: Ints | None = None
    """An array that broadcasts to (H, S, n)."""
    function: StageFunction | ObservationPolicy | None = None

    @classmethod
    def of_steps(cls, data: Dataset, actions: Ints, function: ObservationPolicy | None = None) -> Self:
        """Return the target with these (T, n) actions. It is kept by stage if the period and state decide it."""
        if data.has_states:
            by_stage = np.empty((len(data.stages), data.n_agents), np.intp)
            by_stage[data.step_stages] = actions
            if np.array_equal(by_stage[data.step_stages], actions):
                return cls(data, locked(by_stage), False, function=function)
        return cls(data, locked(actions), True, function=function)

    @classmethod
    def of_table(cls, data: Source, table: Ints) -> Self:
        """Return the target with this table, which broadcasts to (H, S, n)."""
        if isinstance(data, Dataset) and not data.has_states:
            return cls(data, np.broadcast_to(table[0], (data.n_steps, data.n_agents)), True, locked(table))
        return cls(data, locked(data.stages.rows(table)), False, locked(table))

    @property
    def at_stages(self) -> Ints:
        """(P, n)"""
        if self.per_step:
            as_dataset(self.data, "a target by step").require_states()
            raise ValueError(
                "this victim needs a target that depends on the period and the state alone, but this one differs "
                "between steps in the same state; collect with a state_fn that tells those steps apart"
            )
        return self.actions

    @cached_property
    def at_steps(self) -> Ints:
        """(T, n)"""
        return self.actions if self.per_step else locked(self.actions[flat_stages(self.data)])

    @cached_property
    def array(self) -> Ints:
        """The form that users see: (H, S, n) if the period and state decide the target, and otherwise (T, n)."""
        if self.per_step:
            return self.actions
        if self.table is not None:
            return np.broadcast_to(self.table, (*self.data.stages.shape, self.data.n_agents))
        return locked(self.data.stages.dense(self.actions, -1))

    @property
    def is_constant(self) -> bool:
        """Whether one joint action is wanted everywhere, in the log and beyond."""
        return self.table is not None and self.table.shape[:2] == (1, 1)

    @property
    def reads_observations(self) -> bool:
        return isinstance(self.function, ObservationPolicy)

    @property
    def reads_states(self) -> bool:
        return not (self.is_constant or self.reads_observations)

    def narrowed(self, actions: Ints, *, per_step: bool = False) -> Self:
        """Return the target that wants `actions`, by stage or by step, in this log and nothing beyond it."""
        return type(self)(self.data, locked(actions), per_step)

    def at(self, steps: StepBatch) -> Ints:
        """Return what is wanted at any steps, (B, n)."""
        if self.is_constant:
            return self.actions[:1].repeat(len(steps), 0)
        if isinstance(self.function, ObservationPolicy):
            return _observed_actions(self.function, self.data.labels, steps)
        return self._in_states(steps.periods, steps.states, steps.state_labels)

    def on(self, data: Source) -> Self:
        """Return the same target for another log with the same agents and actions, such as fresh draws."""
        if _same_steps(self.data, data):
            return replace(self, data=data)
        if _players(data.labels) != _players(self.data.labels):
            raise ValueError("the target was made for data with other agents or actions; give it again for this data")
        if self.is_constant:
            return self.of_table(data, self.actions[None, :1])
        if isinstance(self.function, ObservationPolicy):
            return self.of_policy(as_dataset(data, "an ObservationPolicy"), self.function)
        actions = self._in_states(data.stages.periods, data.stages.states, data.labels.states)
        return type(self)(data, locked(actions), False, function=self.function)

    @classmethod
    def of_policy(cls, data: Dataset, policy: ObservationPolicy) -> Self:
        """Return the target of playing `policy`."""
        return cls.of_steps(data, _observed_actions(policy, data.labels, StepBatch.of(data)), policy)

    def _in_states(self, periods: Ints, states: Ints, state_labels: Sequence[Label]) -> Ints:
        if self.per_step:
            raise ValueError(
                "the target is known only at the logged steps. Files do not store an ObservationPolicy, so pass it "
                "again, as in AttackResult.load(path, target=policy)"
            )
        known_states = np.append(self.data.labels.states.find_all(state_labels), -1)[states]
        if self.table is not None:
            table = self.array
            inside = (known_states >= 0) & (periods < len(table))
            return np.where(inside[:, None], table[periods * inside, known_states], -1)
        rows = self.data.stages.find(periods, known_states)
        wanted = np.where(rows[:, None] >= 0, self.actions[rows], -1)
        if callable(self.function):
            for step in np.flatnonzero((rows < 0) & (states >= 0)):
                wanted[step] = self.function(int(periods[step]), state_labels[states[step]])
        return wanted

    def require_all_or_none(self) -> None:
        """Raise unless each stage has a target for every agent or for none."""
        free = self.at_stages < 0
        if (mixed := free.any(1) & ~free.all(1)).any():
            (stage,), stages = first(mixed), self.data.stages
            place = self.data.labels.describe(stages.periods[stage], stages.states[stage])
            raise ValueError(
                f"the target frees only some agents in {place}; free all or none, or attack victim=IndependentQ(...) "
                "or AnyLearner(...), which can leave an agent alone"
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"function": cloudpickle.dumps(self.function)}  # pickle alone refuses a lambda.

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"function": cloudpickle.loads(state["function"])})


def _observed_actions(policy: ObservationPolicy, labels: Labels, steps: StepBatch) -> Ints:
    if steps.observations is None:
        raise ValueError("an ObservationPolicy needs observations, and this log has none; collect(env) keeps them")
    return policy.joint_actions(labels, steps.observations, steps.legal, free=True)


def _same_steps(one: Source, other: Source) -> bool:
    """Return whether two logs share their steps, as a log and its poisoned copy do."""
    if not (isinstance(one, Dataset) and isinstance(other, Dataset)):
        return False
    return one.transitions().actions is other.transitions().actions and one.has_periods == other.has_periods


def _players(labels: Labels) -> list[list[str]]:
    """Return the agents and their actions as text, since labels match if they are written alike."""
    return [list(map(str, axis)) for axis in (labels.agents, *labels.actions)]
