"""The cheapest table of potentials, found exactly.

A state in which the agent's target action was never logged gets no value of its own: nothing would hold that value
down, and the rule would then leave the state's rewards alone. It shares its period's mean value with the states never
logged.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...envs import Dataset
from ...envs.progress import report
from ...envs.values.arrays import Bools, Floats, Ints, locked
from ...envs.values.stages import Stages
from ...learners.inputs.step_batch import StepBatch
from ...learners.tabular.independent_states import ByObservation, ByStage, DistinctRows, OwnStates, own_states
from ..solvers.hinges import Hinges, Optimum, minimise
from ..solvers.threads import in_threads
from ..terms.potentials import Table, Tables, knows_next
from ..terms.request import Request
from .demands import Demands, without_masked
from .stream import Stream

CLOSED_GAP = 1e-9
"""Once the cost is this close to the merged hinges' optimum, splitting them further gains only rounding."""
MERGE_FROM_RATIO = 8
"""Splitting merged hinges takes several solves, so it pays only if merging leaves this many times fewer."""
MERGE_FROM_STEPS = 20_000
"""Below this, one solve of all the hinges takes under a second."""


def cheapest_tables(request: Request, data: Dataset, demands: Demands) -> tuple[Tables, float]:
    """Return the tables under which the rule costs least, and a lower bound on that cost."""
    steps = StepBatch.of(data)
    wanted = without_masked(demands.target.at_steps, steps)
    layouts = [_Layout.of(data, steps, agent, wanted[:, agent]) for agent in range(data.n_agents)]

    def solve(attacked: tuple[int, list[int]]) -> Optimum:
        column, agents = attacked
        report(f"solving for the table of {data.labels.agents[column]}")
        return _solve(request, Stream.of(request, data, demands, column), [layouts[agent] for agent in agents], demands)

    optima = in_threads(solve, demands.streams)
    unknowns: list[Floats] = [np.zeros(layout.size) for layout in layouts]
    for (_, agents), optimum in zip(demands.streams, optima, strict=True):
        edges = np.cumsum([layouts[agent].size for agent in agents])
        for agent, own in zip(agents, np.split(optimum.x, edges[:-1]), strict=True):
            unknowns[agent] = own
    tables = [layout.table(own) for layout, own in zip(layouts, unknowns, strict=True)]
    return Tables(tables), sum(optimum.lower_bound for optimum in optima)


@dataclass(frozen=True, eq=False)
class _Layout:
    """One agent's unknowns: a value for each own state that gets one, and then each period's mean value."""

    states: OwnStates
    ends: OwnStates
    unknown_of_state: Ints
    before: Ints
    """(T,): the unknown that is V before each step."""
    after: Ints
    """(T,): the same after it, or -1 where V is 0."""
    means: sparse.csr_array
    """(H, unknowns): the weights of each period's mean, by visits."""

    @classmethod
    def of(cls, data: Dataset, steps: StepBatch, agent: int, wanted: Ints) -> "_Layout":
        states, step_states = own_states(data, agent, "state" if data.has_states else "observation")
        on_target = (steps.actions[:, agent] == wanted) | (wanted < 0)
        has_own = np.bincount(step_states, on_target, len(states)) > 0
        n_own, horizon = int(has_own.sum()), len(states.edges) - 1
        periods = np.repeat(np.arange(horizon), np.diff(states.edges))
        unknown_of_state = np.where(has_own, has_own.cumsum() - 1, n_own + periods)

        visits = np.bincount(step_states)[has_own]
        weights = visits / np.bincount(periods[has_own], visits, horizon)[periods[has_own]]
        means = sparse.csr_array((weights, (periods[has_own], np.arange(n_own))), shape=(horizon, n_own + horizon))

        following, before = states.after(steps), unknown_of_state[step_states]
        after = np.where(knows_next(steps, states), np.where(following >= 0, unknown_of_state[following], -1), before)
        never_left = knows_next(steps, states) & (following < 0) & steps.truncated
        return cls(states, _ends(states, steps, never_left), unknown_of_state, before, after, means)

    @property
    def size(self) -> int:
        return int(self.means.shape[1])

    def equations(self) -> sparse.csr_array:
        """Return the rows that make the mean values that are in use what they stand for."""
        horizon = self.means.shape[0]
        rows = sparse.csr_array(self.means - sparse.eye_array(horizon, self.size, k=self.size - horizon))
        return rows[np.isin(np.arange(self.size - horizon, self.size), self.unknown_of_state)]

    def table(self, unknowns: Floats) -> Table:
        return Table(self.states, locked(unknowns[self.unknown_of_state]), locked(self.means @ unknowns), self.ends)


def _ends(states: OwnStates, steps: StepBatch, never_left: Bools) -> OwnStates:
    """Return the own states that follow the steps marked `never_left`."""
    if isinstance(states, ByObservation):
        assert steps.next_observations is not None
        return replace(states, observations=DistinctRows.of(steps.next_observations[states.agent][never_left])[0])
    shape = (states.stages.shape[0] + 1, states.stages.shape[1])
    periods = steps.periods[never_left] + states.has_periods
    return ByStage(Stages.visited(shape, periods, steps.next_states[never_left])[0], states.states, states.has_periods)


def _solve(request: Request, stream: Stream, layouts: list[_Layout], demands: Demands) -> Optimum:
    """Return the optimum of the stream's hinges.

    Steps between the same states differ only in their rewards. Their hinges are merged into one at their mean, which
    can only lower the cost, and a group is split wherever it turns out to straddle the kink (Park and Klabjan, 2016).
    """
    by_step = sparse.hstack([_differences(layout, stream.onward) for layout in layouts], format="csr")
    hinges = Hinges(stream.offsets, by_step, stream.above, stream.below, stream.lowest, stream.highest, stream.margins)
    equations = Hinges.equations(sparse.csr_array(sparse.block_diag([layout.equations() for layout in layouts])))
    ends = [column for layout in layouts for column in (layout.before, layout.after)]
    _, groups = DistinctRows.of(
        np.column_stack([*ends, stream.onward, stream.margins, stream.above > 0, stream.below > 0])
    )
    _, equal_steps = DistinctRows.of(np.column_stack([groups, stream.offsets]))
    if equal_steps.max() < max(MERGE_FROM_RATIO * groups.max(), MERGE_FROM_STEPS):
        groups = equal_steps
    while True:
        optimum = minimise(Hinges.stacked(_merged(hinges, groups), equations), demands.margin, request.clock)
        errors = hinges.errors(optimum.x)
        _, halves = np.unique(2 * groups + (errors > 0), return_inverse=True)
        if halves.max() == groups.max() or stream.cost(errors) <= optimum.lower_bound * (1 + CLOSED_GAP):
            return optimum
        groups = halves


def _differences(layout: _Layout, onward: Floats) -> sparse.csr_array:
    """Return onward * V(after) - V(before) as a matrix on one agent's unknowns."""
    unknowns = sparse.eye_array(layout.size, format="csr")
    return sparse.csr_array(
        sparse.diags_array(onward * (layout.after >= 0)) @ unknowns[layout.after] - unknowns[layout.before]
    )


def _merged(hinges: Hinges, groups: Ints) -> Hinges:
    """Return one hinge per group of hinges that share their row of the matrix, with the tightest of their limits."""
    sample = np.empty(groups.max() + 1, np.intp)
    sample[groups] = np.arange(len(groups))
    merged = hinges[sample]
    weights = np.maximum(hinges.above, hinges.below)
    spreads = hinges.offsets - merged.offsets[groups]
    shift = np.bincount(groups, weights * spreads) / np.bincount(groups, weights).clip(np.finfo(float).tiny)
    lowest, highest = np.full(len(sample), -np.inf), np.full(len(sample), np.inf)
    np.maximum.at(lowest, groups, hinges.lowest - spreads + shift[groups])
    np.minimum.at(highest, groups, hinges.highest - spreads + shift[groups])
    above, below = (np.bincount(groups, prices).astype(float) for prices in (hinges.above, hinges.below))
    return replace(merged, offsets=merged.offsets + shift, above=above, below=below, lowest=lowest, highest=highest)
