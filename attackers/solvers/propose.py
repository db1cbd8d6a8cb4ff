"""The optimising attacks: solve each stream of rewards and write the changes back."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...envs.values.arrays import Floats
from ...envs.values.messages import Keyword, Message
from ...learners.inputs.source import flat_rewards, tie_of
from ..terms.clock import Clock
from . import tuning
from .clipped import search_clipped
from .failure import failure
from .margin import Feasibility
from .quick_bound import quick_bound
from .records import Records
from .search import search
from .streams import Streams
from .threads import in_threads, in_turn, release_freed_memory

METHODS = ("auto", "exact", "descent", "greedy")
_STRONGEST_FIRST = ("exact", "descent", "greedy", "partial")


@dataclass(frozen=True)
class Solution:
    """Poisoned rewards that have yet to be certified, for one stream or, with a last axis of agents, for all."""

    rewards: Floats
    shifts: Floats | None
    lower_bound: float
    method: str


def check_support(streams: Streams, method: str) -> None:
    """Refuse, by name, a combination that the method does not cover."""
    clip, norm, tie = streams.conditions.clip, streams.cost.norm, tie_of(streams.data)
    with_clip, with_norm = Keyword("clip", True), Keyword("norm", norm if norm == math.inf else int(norm))
    if clip and norm == 2:
        solver = ", which would need a mixed-integer quadratic solver"
        raise ValueError(Message(with_clip, " does not support ", with_norm, solver))
    unsupported: list[tuple[bool, str | Keyword]] = []
    if method == "descent":
        unsupported = [(clip, with_clip), (norm == math.inf, with_norm)]
    elif method == "greedy":
        uneven = not all(streams.records(stream).linear for stream in range(len(streams)))
        unsupported = [
            (clip, with_clip),
            (norm != 1, with_norm),
            (bool(tie) and streams.data.n_agents > 1, f"tied ({tie}) rewards"),
            (not streams.model.has_periods, "data without periods"),
            (uneven, "weights that differ within a cell, under a finite bound"),
        ]
    for applies, name in unsupported:
        if applies:
            instead = Keyword("method", "exact")
            raise ValueError(Message(Keyword("method", method), " does not support ", name, "; use ", instead))


def solve(streams: Streams, method: str, clock: Clock) -> Solution:
    """Return the rewards that `method` finds, or raise `Infeasible` or `SolverError`."""
    if streams.conditions.clip and clock.left == math.inf:
        clock = clock.within(tuning.CLIP_SECONDS)
    is_small = streams.model.counts.size < tuning.THREAD_CELLS and len(flat_rewards(streams.data)) < tuning.THREAD_STEPS
    for_each = in_turn if is_small and not streams.conditions.clip else in_threads
    try:
        found = for_each(partial(_solve_stream, streams, method, clock), range(len(streams)))
    except BaseException:
        clock.stop.set()
        raise
    if failed := [part for part in found if isinstance(part, Feasibility)]:
        raise failure(streams, failed, method, clock)
    if streams.model.counts.size >= tuning.RELEASE_CELLS:
        release_freed_memory()
    parts = for_each(_Changes.written_back, [part for part in found if isinstance(part, _Changes)])
    if method in ("auto", "exact"):
        method = max((part.method for part in parts), key=_STRONGEST_FIRST.index)
    return _joined(streams, parts, method)


@dataclass(frozen=True)
class _Changes:
    """What was found for one stream, before it is written back to the records."""

    records: Records
    mean_changes: Floats
    fewest: bool
    lower_bound: float
    method: str

    def written_back(self) -> Solution:
        rewards, shifts = self.records.spread(self.mean_changes, self.fewest)
        return Solution(rewards, shifts, self.lower_bound, self.method)


def _solve_stream(streams: Streams, method: str, clock: Clock, stream: int) -> _Changes | Feasibility:
    """Return the changes to one stream or, if none were found, what is known of whether any exist."""
    problem = streams.problem(stream)
    feasibility = Feasibility(problem, clock)
    name = str(streams.data.labels.agents[stream]) if len(streams) > 1 else ""
    found = search_clipped(problem, clock) if streams.conditions.clip else search(feasibility, method, clock, name)
    if found.best is None:
        return feasibility
    return _Changes(
        records=problem.records,
        mean_changes=found.best.changes * problem.unit,
        fewest=streams.cost.spread == "fewest",
        lower_bound=problem.norm_of(found.lower_bound),
        method=found.method,
    )


def _joined(streams: Streams, parts: list[Solution], method: str) -> Solution:
    clean = flat_rewards(streams.data)
    rewards, shifts = np.empty_like(clean), np.empty_like(streams.model.rewards)
    for stream, part in enumerate(parts):
        for agent in streams.agents(stream):
            sign, own = streams.signs[agent], clean[:, agent]
            # Negating an unchanged reward of 0 would alter its sign bit.
            rewards[:, agent] = part.rewards if sign > 0 else np.where(part.rewards == -own, own, -part.rewards)
            if part.shifts is not None:
                shifts[..., agent] = sign * part.shifts.reshape(streams.model.counts.shape)
    has_shifts = all(part.shifts is not None for part in parts)
    return Solution(
        rewards, shifts if has_shifts else None, streams.total([part.lower_bound for part in parts]), method
    )


def bound_without_solving(streams: Streams) -> float:
    """Return a lower bound on the cost of any attack."""
    problems = map(streams.problem, range(len(streams)))
    clip = streams.conditions.clip
    return streams.total([problem.norm_of(quick_bound(problem.relaxed() if clip else problem)) for problem in problems])


def price_alone(streams: Streams, agent: int, assumed: tuple[int, ...], clock: Clock) -> float:
    """Return the L1 cost of one agent's comparisons: exact on small problems, and greedy on the others."""
    is_small = streams.model.counts.size * streams.data.n_agents**2 <= tuning.EXACT_ORDER_SIZE
    problem = streams.problem_alone(agent, assumed)
    found = search(Feasibility(problem, clock), "exact" if is_small else "greedy", clock)
    return min(problem.norm_of(found.objective), tuning.UNAFFORDABLE)
