"""A dataset as independent streams of rewards: one per agent, or one for all if their rewards are tied."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...envs.values.arrays import Bools, Floats
from ...envs.values.ties import tie_signs
from ...learners.inputs.source import Source, flat_cells, flat_rewards, inner_bound, tie_of
from ...learners.tabular.stage_model import StageModel
from ..terms.costs import Cost, norm_of
from .build import Payee, build
from .conditions import Conditions
from .problem import Problem
from .records import Records


@dataclass(frozen=True, eq=False)
class Streams:
    """The data, its estimate, the guarantee sought and the cost."""

    data: Source
    model: StageModel
    conditions: Conditions
    cost: Cost

    def __len__(self) -> int:
        return 1 if tie_of(self.data) else self.data.n_agents

    @cached_property
    def signs(self) -> Floats:
        """Each agent's reward as a multiple of its stream."""
        tie = tie_of(self.data)
        return tie_signs(tie, self.data.n_agents) if tie else np.ones(self.data.n_agents)

    @cached_property
    def _by_record(self) -> tuple[Floats, Bools]:
        return self.cost.by_record(self.data)

    def records(self, stream: int) -> Records:
        """Return the logged rewards of one stream."""
        weights, frozen = self._by_record
        return Records(
            cells=flat_cells(self.data),
            rewards=flat_rewards(self.data)[:, stream],
            weights=weights[:, stream],
            frozen=frozen[:, stream],
            counts=self.model.counts.ravel(),
            means=self.model.rewards[..., stream].ravel(),
            bound=inner_bound(self.data, self.conditions.bound),
            norm=self.cost.norm,
        )

    def agents(self, stream: int) -> Sequence[int]:
        """Return the agents who are paid from one stream."""
        return range(self.data.n_agents) if tie_of(self.data) else [stream]

    def problem(self, stream: int) -> Problem:
        """Return the attack on one stream."""
        payees = [Payee(agent, self.signs[agent], self.conditions.assumed[agent]) for agent in self.agents(stream)]
        return build(self.model, self.conditions, self.records(stream), payees)

    def problem_alone(self, agent: int, assumed: Sequence[int]) -> Problem:
        """Return the attack on one agent who assumes these others, as if untied and under an even L1 cost."""
        records = self.records(agent)
        even = replace(records, norm=1.0, weights=records.weights.mean(keepdims=True))
        return build(self.model, self.conditions, even, [Payee(agent, 1.0, assumed)])

    def total(self, norms: Sequence[float]) -> float:
        """Return the cost of all streams together."""
        return norm_of(np.array(norms), self.cost.norm)
