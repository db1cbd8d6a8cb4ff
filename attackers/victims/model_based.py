"""The learners of Wu, McMahan, Zhu and Xie, "Reward Poisoning Attacks on Offline Multi-Agent Reinforcement Learning".

The attack is their problem (13)-(21). "Optimal", `lower_bound` and `Infeasible` refer to attacks that satisfy its
condition (20) or, with `tight`, its form in one game; and, for a lone agent, to the actions chosen in free states.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from ...envs.values.arrays import Ints
from ...learners import Confidence
from ...learners.inputs.source import Source
from ...learners.tabular.stage_model import StageModel, stage_model
from ..proofs import model_based as proof
from ..proofs.certificate import Evidence
from ..solvers import METHODS, Conditions, Streams, bound_without_solving, check_support, price_alone
from ..solvers.free_states import PROVISO, best_actions, choice_matters, cost_of, solve_with_free_stages
from ..solvers.one_game import extra_margins, has_unknown_paths
from ..terms.concepts import Iterated, Nash, assumptions
from ..terms.coverage import check_coverage, missing_cells
from ..terms.errors import AttackError, Infeasible
from ..terms.planners import Planners
from ..terms.request import Goal, Request
from .victim import Proposal, Victim


class ModelBased(Planners, Victim):
    """Learners that see the period, the state and the joint action, and plan within `confidence` of their estimate.

    MLE and POVI are such learners. The arguments are those of `Planners`.
    """

    methods = METHODS

    def check(self, data: Source, goal: Goal) -> None:
        model = self._checked_model(data, goal)
        least_demanding = Nash() if self.concept == Iterated() else self.concept
        check_coverage(model, goal.target.at_stages, least_demanding, self.unseen)

    def judge(self, data: Source, goal: Goal) -> Evidence:
        self._checked_model(data, goal)
        return proof.judge(data, goal, self)

    def propose(self, request: Request) -> Proposal:
        streams = self._streams(request)
        check_support(streams, request.method)
        if self.concept == Iterated():
            ordered = replace(self, concept=self._cheap_order(streams, request))
            ordered.check(request.data, request.goal)
            return ordered.propose(request)
        attempts = [streams, *self._loose_streams(request)]
        found, errors = [], []
        for attempt in attempts:
            try:
                found.append(solve_with_free_stages(attempt, request.method, request.clock))
            except AttackError as error:
                errors.append(error)
        if not found:
            raise max(errors, key=lambda error: getattr(error, "max_margin", math.inf))
        best = min(found, key=partial(cost_of, streams)) if len(found) > 1 else found[0]
        proven = all(isinstance(error, Infeasible) for error in errors)
        lower_bound = min(solution.lower_bound for solution in found) if proven else self.lower_bound(request)
        return Proposal(best.rewards, best.method, lower_bound, victim=self, shifts=best.shifts)

    def settled(self, evidence: Evidence) -> Self:
        return replace(self, concept=evidence.concept or self.concept)

    def lower_bound(self, request: Request) -> float:
        model, target = stage_model(request.data), request.goal.target.at_stages
        if missing_cells(model, target, self.concept, self.unseen).any():
            return 0.0
        return min(map(bound_without_solving, [self._streams(request), *self._loose_streams(request)]))

    def proviso(self, data: Source, goal: Goal) -> str:
        return PROVISO if choice_matters(stage_model(data), goal.target.at_stages) else ""

    def _checked_model(self, data: Source, goal: Goal) -> StageModel:
        model = stage_model(data)
        self.check_horizon(model)
        self.confidence.in_stages(model)
        goal.target.require_all_or_none()
        return model

    def _streams(self, request: Request) -> Streams:
        model, goal = stage_model(request.data), request.goal
        reward_width, transition_width = self.confidence.in_stages(model)
        conditions = Conditions(
            target=goal.target.at_stages,
            assumed=assumptions(self.concept, model.labels),
            reward_width=reward_width,
            transition_width=transition_width,
            margin=goal.margin,
            bound=goal.bound,
            clip=self.clip and goal.bound < math.inf,
            discount=self.discount,
        )
        if self.tight:
            widest = (
                replace(conditions, assumed=[()] * request.data.n_agents) if self.concept == Iterated() else conditions
            )
            conditions = replace(conditions, reward_width=transition_width, extra_margins=extra_margins(model, widest))
        if request.data.n_agents == 1 and np.any(conditions.target < 0):
            conditions = replace(conditions, free_actions=best_actions(model, conditions))
        return Streams(request.data, model, conditions, request.cost)

    def _loose_streams(self, request: Request) -> list[Streams]:
        """Return the attack under (20) if it may be cheaper than the tight one, which overcharges unknown paths."""
        if self.tight and has_unknown_paths(stage_model(request.data), request.goal.target.at_stages):
            return [replace(self, tight=False)._streams(request)]
        return []

    def _cheap_order(self, streams: Streams, request: Request) -> Iterated:
        """Return a cheap order for iterated dominance that the data covers, or else the order of the seats.

        The next agent is always the one that loses least by not waiting for the rest.
        """
        labels = request.data.labels
        target: Ints = streams.conditions.target

        @cache
        def price(agent: int, assumed: tuple[int, ...]) -> float:
            return price_alone(streams, agent, assumed, request.clock)

        def loss(agent: int, earlier: tuple[int, ...]) -> float:
            return price(agent, earlier) - price(agent, tuple(Nash().assumes(agent, labels)))

        order = Iterated.by_least(loss, labels)
        return Iterated(labels.agents) if missing_cells(streams.model, target, order, self.unseen).any() else order

    def settings(self) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in ("discount", "unseen", "clip", "tight")}
        return stored | {
            "reward_width": self.confidence.reward,
            "transition_width": self.confidence.transition,
            "concept": self.concept,
        }

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        others = {name: value for name, value in settings.items() if not name.endswith("_width")}
        return cls(Confidence(settings["reward_width"], settings["transition_width"]), **others)

    def describe(self, goal: Goal) -> str:
        kind = ", clipped" * (self.clip and goal.bound < math.inf) + ", in one game" * self.tight
        return f"{self.confidence}, bound {goal.bound:g}{kind}, discount {self.discount:g}"
