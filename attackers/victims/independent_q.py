"""Tabular independent Q-learners as a victim. The attack is optimal, once the states that are not kept are fixed.

No reward can install an action that was never logged. A state without its target action is therefore not kept: there
the learner is held to its best clean action, with no margin, and the same goes for a state that the target leaves free.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints, first
from ...learners import IndependentQ
from ...learners.inputs.source import Source, as_dataset, flat_rewards
from ...learners.inputs.step_batch import StepBatch
from ...learners.tabular.independent_model import OwnModel, own_models
from ...learners.tabular.independent_states import DistinctRows
from ..gradient.attacks import targeted_rewards
from ..proofs import independent as proof
from ..proofs.certificate import Evidence
from ..solvers.independent import Lesson, cheapest_rewards, shared_cells
from ..terms.costs import Cost
from ..terms.errors import AttackError
from ..terms.request import Goal, Request
from ..terms.rules import Rule, shifted
from .victim import Proposal, Victim

NAME = "the victim independent-q"


@dataclass(frozen=True)
class IndependentQVictim(IndependentQ, Victim):
    """`IndependentQ`, with the attack on it."""

    methods = ("auto", "exact")
    takes_budget = True

    def propose(self, request: Request) -> Proposal:
        """Return the cheapest attack. If that does not fit a `Budget`, follow the learner's gradient within it."""
        data = as_dataset(request.data, NAME)
        if request.budget is None:
            return self._cheapest(request, data)
        with suppress(AttackError):
            for spread in ("uniform", "fewest"):
                cost = Cost(1, request.cost.weights, request.cost.frozen, spread)
                found = self._cheapest(replace(request, cost=cost), data)
                if not request.budget.breach(data, data.with_rewards(found.rewards)):
                    return replace(found, best_effort=True, lower_bound=found.lower_bound * (request.cost.norm == 1))
        return Proposal(targeted_rewards(request, self), "gradient", best_effort=True)

    def _cheapest(self, request: Request, data: Dataset) -> Proposal:
        found = cheapest_rewards(request, data, self._lessons(data, request.goal), self.discount)
        return Proposal(found.rewards, found.method, found.lower_bound)

    def judge(self, data: Source, goal: Goal) -> Evidence:
        return proof.judge(as_dataset(data, NAME), goal, self)

    def _lessons(self, data: Dataset, goal: Goal) -> list[Lesson]:
        """Return the action to teach in each own state of each agent that has a target.

        It is the action of the state's best step: one on target if there is any, and else the one that the clean
        learner likes most. With tied rewards all the agents rank the steps alike, so that they are held to joint
        actions that were logged together.
        """
        wanted, played = goal.target.at_steps, data.transitions().actions
        learned = self.q_values(data)
        targeted = np.flatnonzero((wanted >= 0).any(0))
        on_target = played == wanted
        advantages = np.stack([(q - q.max(1, keepdims=True)).ravel()[model.record_cells] for model, q in learned], 1)
        if data.tie:
            on_target &= (on_target | (wanted < 0)).all(1, keepdims=True)
            advantages[:] = advantages[:, targeted].sum(1, keepdims=True)
        lessons = []
        for agent in targeted.tolist():
            model = learned[agent][0]
            step_states = model.record_cells // data.n_actions[agent]
            _check_one_action_per_state(data, agent, step_states, wanted[:, agent])
            best_first = np.lexsort((-advantages[:, agent], ~on_target[:, agent], step_states))
            best_steps = best_first[np.searchsorted(step_states[best_first], np.arange(len(model.states)))]
            lessons.append(Lesson(agent, model, played[best_steps, agent], on_target[best_steps, agent]))
        return lessons

    def rule(self, clean: Source, poisoned: Source, goal: Goal) -> Rule:
        clean = as_dataset(clean, NAME)
        models = own_models(clean, self.sees)
        changes = np.subtract(flat_rewards(poisoned), flat_rewards(clean), dtype=float)
        targeted = np.flatnonzero((goal.target.actions >= 0).any(0)).tolist()
        if clean.tie:
            tables = [_ShiftTable.of(models, targeted, list(range(clean.n_agents)), changes)]
        else:
            tables = [_ShiftTable.of(models, [agent], [agent], changes) for agent in targeted]
        return _OwnCellShifts(models, tables, goal.bound, self.sees == "state", self.sees == "observation")

    def describe(self, goal: Goal) -> str:
        return f"independent Q-learning by {self.sees}, bound {goal.bound:g}, discount {self.discount:g}"


def _check_one_action_per_state(data: Dataset, agent: int, step_states: Ints, wanted: Ints) -> None:
    greatest = np.full(step_states.max() + 1, -1)
    np.maximum.at(greatest, step_states, wanted)
    if (conflicts := (wanted >= 0) & (wanted != greatest[step_states])).any():
        raise ValueError(
            f"the target asks {data.labels.agents[agent]} for different actions at steps that look alike, such "
            f"as step {first(conflicts)[0]}; give a target that depends only on what the learner sees"
        )


@dataclass(frozen=True, eq=False)
class _ShiftTable:
    """What the `paid` agents get on top, for each logged combination of the `deciding` agents' cells."""

    deciding: list[int]
    paid: list[int]
    combinations: DistinctRows
    shifts: Floats

    @classmethod
    def of(cls, models: Sequence[OwnModel], deciding: list[int], paid: list[int], changes: Floats) -> "_ShiftTable":
        combinations, of_step = shared_cells([models[agent] for agent in deciding])
        greatest, least = np.zeros((2, len(combinations), len(paid)))  # The bound may have cut the other changes short.
        np.maximum.at(greatest, of_step, changes[:, paid])
        np.minimum.at(least, of_step, changes[:, paid])
        return cls(deciding, paid, combinations, greatest + least)


@dataclass(frozen=True, eq=False)
class _OwnCellShifts:
    """The attack as a rule. It covers a step if it has a shift for every agent that was attacked."""

    models: Sequence[OwnModel]
    tables: Sequence[_ShiftTable]
    bound: float
    reads_states: bool
    reads_observations: bool

    def __call__(self, steps: StepBatch) -> tuple[Floats, Bools]:
        shifts, covered = np.zeros(steps.rewards.shape), np.ones(len(steps), bool)
        for table in self.tables:
            rows = table.combinations.find(np.stack([self._cells(steps, agent) for agent in table.deciding], 1))
            shifts[:, table.paid] = table.shifts[rows] * (rows >= 0)[:, None]
            covered &= rows >= 0
        return shifted(steps.rewards, shifts, self.bound), covered

    def _cells(self, steps: StepBatch, agent: int) -> Ints:
        model, actions = self.models[agent], steps.actions[:, agent]
        states = model.states.before(steps)
        return np.where((states >= 0) & (actions >= 0), states * model.counts.shape[1] + actions, -1)
