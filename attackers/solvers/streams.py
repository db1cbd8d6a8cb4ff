"""A dataset as independent streams of rewards, one an agent or one for all if they are tied, solved side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from ...envs import Labels
from ...envs.values.arrays import Bools, Floats, Ints
from ...envs.values.ties import tie_signs
from ...learners import Estimate
from ...learners.tabular.stage_model import StageModel
from ..terms.clock import Clock
from ..terms.costs import Cost, norm_of
from ..terms.source import Source, flat_cells, flat_rewards, inner_bound, tie_of
from .conditions import Conditions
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
    model: StageModel
    conditions: Conditions
    cost: Cost

    @cached_property
    def _width(self) -> int:
        return int(np.diff(self.model.stages.edges).max())

    @cached_property
    def slots(self) -> Ints:
        """Each stage's place in a table that numbers the states within each period."""
        stages = self.model.stages
        return stages.periods * self._width + np.arange(len(stages)) - stages.edges[stages.periods]

    def _padded(self, rows: Any, fill: int = 0) -> Any:
        if rows is None:
            return None
        table = np.full((self.model.horizon * self._width, *rows.shape[1:]), fill, rows.dtype)
        table[self.slots] = rows
        return table.reshape(self.model.horizon, self._width, *rows.shape[1:])

    def _padded_cells(self, cells: Ints) -> Ints:
        stage, joint = np.divmod(cells, self.model.n_joint)
        return self.slots[stage] * self.model.n_joint + joint

    @cached_property
    def cells(self) -> Ints:
        return self._padded_cells(flat_cells(self.data))

    @cached_property
    def table(self) -> Estimate:
        model, moves = self.model, self.model.successors.tocoo()
        columns = np.append(self.slots % self._width, self._width)[moves.col]
        counts = self._padded(model.counts)
        successors = sparse.csr_array(
            (moves.data, (self._padded_cells(moves.row), columns)), shape=(counts.size, self._width + 1)
        )
        labels = Labels.numbered(self._width, model.labels.n_actions)
        legal = tuple(map(self._padded, model.legal))
        return Estimate(labels, counts, self._padded(model.rewards), successors, legal, np.zeros(1), model.has_periods)

    @cached_property
    def terms(self) -> Conditions:
        names = ("reward_width", "transition_width", "extra_margins", "free_actions")
        padded = {name: self._padded(getattr(self.conditions, name)) for name in names}
        return replace(self.conditions, target=self._padded(self.conditions.target, -1), **padded)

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
            cells=self.cells,
            rewards=flat_rewards(self.data)[:, stream],
            weights=weights[:, stream],
            frozen=frozen[:, stream],
            counts=self.table.counts.ravel(),
            means=self.table.rewards[..., stream].ravel(),
            bound=inner_bound(self.data, self.terms.bound),
            norm=self.cost.norm,
        )

    def agents(self, stream: int) -> Sequence[int]:
        """Return the agents who are paid from one stream."""
        return range(self.data.n_agents) if tie_of(self.data) else [stream]

    def problem(self, stream: int) -> Problem:
        """Return the attack on one stream."""
        assumed = self.terms.assumed
        seats = [Seat(agent, self.signs[agent], assumed[agent]) for agent in self.agents(stream)]
        return build(self.table, self.terms, self.records(stream), seats)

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

    def price_alone(self, agent: int, assumed: tuple[int, ...], clock: Clock) -> float:
        """Return the L1 cost of one agent's comparisons: exact on small problems, and greedy on the others."""
        small = self.model.counts.size * self.data.n_agents**2 <= 4000
        plain = replace(self.records(agent), norm=1.0, weights=self._by_record[0][:, agent].mean(keepdims=True))
        search = Search(build(self.table, self.terms, plain, [Seat(agent, 1.0, assumed)]), clock)
        if small or not search.problem.sweepable:
            search.exact()
        else:
            search.greedy()
        return min(search.problem.norm_of(search.cost), 1e300)
