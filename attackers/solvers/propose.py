"""The optimising attacks: solve each stream of rewards, write the moves back, or say why there is no attack."""

import decimal
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Floats
from ..terms.clock import Clock
from ..terms.errors import AttackError, Infeasible, SolverError
from ..terms.source import flat_rewards, tie_of
from .clipped import clipped, widest_clipped
from .methods import Search
from .streams import Streams
from .threads import one_blas_thread

METHODS = ("auto", "exact", "descent", "greedy")
MILP_SECONDS = 60.0


@dataclass(frozen=True)
class Solution:
    """Poisoned rewards that have yet to be certified."""

    rewards: Floats
    shifts: Floats | None
    lower_bound: float
    method: str


def check_support(streams: Streams, method: str) -> None:
    """Refuse, by name, a combination that the method does not cover."""
    norm, tie = streams.cost.norm, tie_of(streams.data)
    if streams.terms.clip and norm == 2:
        raise ValueError("clip=True does not support norm=2, which would need a mixed-integer quadratic solver")
    if method in ("greedy", "descent"):
        unsupported = {
            "clip=True": streams.terms.clip,
            f"norm={norm:g}": norm != 1,
            f"tied ({tie}) rewards": tie and streams.data.n_agents > 1,
            "data without periods": not streams.model.has_periods,
            "weights that differ within a cell, under a finite bound": norm == 1
            and not all(streams.records(stream).linear for stream in range(len(streams))),
        }
        for name in filter(unsupported.get, unsupported):
            raise ValueError(f'method="{method}" does not support {name}; use method="exact"')


def solve(streams: Streams, method: str, clock: Clock) -> Solution:
    """Return the rewards that `method` finds."""
    clean, terms = flat_rewards(streams.data), streams.terms
    rewards, shifts = np.empty_like(clean), np.empty_like(streams.model.rewards)
    if terms.clip and clock.left == np.inf:
        clock = clock.within(MILP_SECONDS)

    def solve_stream(stream: int) -> tuple[str, float, bool] | Search:
        problem = streams.problem(stream)
        search = clipped(problem, clock) if terms.clip else Search(problem, clock)
        if method in ("greedy", "descent"):
            getattr(search, method)()
        elif not terms.clip:
            search.exact(if_quick=method == "auto")
        if search.best is None:
            return search
        new, shift = problem.records.spread(search.best.moves * problem.unit, streams.cost.spread == "fewest")
        for agent in streams.agents(stream):
            sign = streams.signs[agent]
            rewards[:, agent] = new if sign > 0 else np.where(new == -clean[:, agent], clean[:, agent], -new)
            if shift is not None:
                shifts[..., agent] = sign * shift.reshape(-1, *streams.data.n_actions)[streams.slots]
        return search.method, problem.norm_of(search.bound), shift is not None

    may_descend = method == "descent" or streams.model.counts.size > 500 or streams.model.successors.nnz > 2000
    with one_blas_thread() if may_descend else nullcontext():
        solved = streams.each(solve_stream, clock)
    if failed := [found for found in solved if isinstance(found, Search)]:
        raise _failure(streams, failed, method, clock)
    methods, bounds, shifted = zip(*(found for found in solved if isinstance(found, tuple)), strict=True)
    weakest = max(methods, key=(*METHODS, "partial").index) if method in ("auto", "exact") else method
    return Solution(rewards, shifts if all(shifted) else None, streams.total(bounds), weakest)


def _failure(streams: Streams, failed: list[Search], method: str, clock: Clock) -> AttackError:
    """Return `Infeasible` if that can be proven, and otherwise a `SolverError`."""
    terms, problems = streams.terms, [search.problem for search in failed]
    found = [widest_clipped(search.problem, clock) if terms.clip else search.widest for search in failed]
    if not any(best.infeasible for best in found):
        if method == "greedy":
            return SolverError(
                'the greedy method met a dead end, which is no proof that none exists; use method="auto"'
            )
        cause = "the solvers failed" if clock.left else "the time limit ran out"
        return SolverError(f"{cause} before an attack was found; that is no proof that none exists")
    largest = min(best.margin * problem.unit for best, problem in zip(found, problems, strict=True))
    within = f"within the bound {terms.bound:g}" if terms.bound < np.inf else "that may be changed"
    lines = [f"no rewards {within} give the target a lead of {terms.margin:g} against these widths."]
    if largest > 0:
        shown = float(decimal.Context(6, decimal.ROUND_FLOOR).create_decimal(largest * (1 + 1e-10)))
        lines.append(f"The largest margin that works is {shown:g}.")
    else:
        remedy = "raise the bound" if terms.bound < np.inf else "freeze fewer rewards"
        lines.append(f"No positive margin works: {remedy} or narrow the widths.")
    if not terms.clip and terms.bound < np.inf:
        brief = clock.within(3.0 if streams.model.counts.size < 2000 else 0.0)
        cut = [widest_clipped(problem, brief) for problem in problems]
        if all(best.point.feasible for best in cut):
            lines.append("clip=True would do: it covers only learners that cut their reward intervals at the bound.")
        elif any(best.infeasible for best in cut):
            lines.append("Cutting the reward intervals at the bound would not help.")
    return Infeasible(" ".join(lines), largest)
