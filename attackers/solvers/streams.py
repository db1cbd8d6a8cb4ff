"""A dataset as independent streams of rewards, one an agent or one for all if they are tied, solved side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TypeVar

import numpy as np

from ...envs.values.arrays import Bools, Floats
from ...envs.values.ties import tie_signs
from ...learners import Estimate
from ..terms.concepts import Iterated, assumptions
from ..terms.costs import Cost, norm_of
from ..terms.coverage import missing_cells
from ..terms.guarantee import Guarantee, Source, flat_cells, flat_rewards, inner_bound, tie_of
from .backends import Clock
from .floor import pair_floor
from .methods import Search
from .problem import Problem, Seat, build
from .records import Records
from .threads import in_threads

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Streams:
    """The data, its estimate, the guarantee sought and the cost."""

    data: Source
    model: Estimate
    terms: Guarantee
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
            bound=inner_bound(self.data, self.terms.bound),
            norm=self.cost.norm,
        )

    def agents(self, stream: int) -> Sequence[int]:
        """Return the agents who are paid from one stream."""
        return range(self.data.n_agents) if tie_of(self.data) else [stream]

    def problem(self, stream: int) -> Problem:
        """Return the attack on one stream."""
        assumed = assumptions(self.terms.concept, self.model.labels)
        seats = [Seat(agent, self.signs[agent], assumed[agent]) for agent in self.agents(stream)]
        return build(self.model, self.terms, self.records(stream), seats)

    def total(self, norms: Sequence[float]) -> float:
        """Return the cost of all streams together."""
        return norm_of(np.array(norms), self.cost.norm)

    def floor(self) -> float:
        """Return a lower bound on the cost of any attack, without solving."""
        problems = (self.problem(stream) for stream in range(len(self)))
        return self.total(
            [problem.norm_of(pair_floor(problem.relaxed() if self.terms.clip else problem)) for problem in problems]
        )

    def each(self, work: Callable[[int], T], clock: Clock) -> list[T]:
        """Return `work` of every stream. If that may take long, it runs in threads."""
        if self.model.counts.size < 2000 and len(flat_cells(self.data)) < 200_000 and not self.terms.clip:
            return [work(stream) for stream in range(len(self))]
        try:
            return in_threads(work, range(len(self)))
        except BaseException:
            clock.stop.set()
            raise

    def cheap_order(self, clock: Clock) -> Iterated:
        """Return a cheap order for iterated dominance that the data covers, or else the order of the seats.

        The next agent is always the one that loses least by not waiting for the rest, by its L1 cost alone: exact on
        small problems, and greedy on the others.
        """
        labels, small = self.model.labels, self.model.counts.size * self.data.n_agents**2 <= 4000

        @cache
        def price(agent: int, assumed: tuple[int, ...]) -> float:
            plain = replace(self.records(agent), norm=1.0, weights=self._by_record[0][:, agent].mean(keepdims=True))
            search = Search(build(self.model, self.terms, plain, [Seat(agent, 1.0, assumed)]), clock)
            if small or not search.problem.sweepable:
                search.exact()
            else:
                search.greedy()
            return min(search.problem.norm_of(search.cost), 1e300)

        def loss(agent: int, earlier: tuple[int, ...]) -> float:
            return price(agent, earlier) - price(agent, tuple(i for i in range(labels.n_agents) if i != agent))

        concept = Iterated.by_least(loss, labels)
        if missing_cells(self.model, self.terms.target, concept, self.terms.unseen).any():
            return Iterated(tuple(labels.agents))
        return concept
