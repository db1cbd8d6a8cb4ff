"""The attack's speed, memory and distance from the optimum. Every time includes the estimate and the certificate."""

import math
from functools import partial
from typing import Any

import numpy as np

from poisonzoo.attackers import AttackResult, Cost, Goal, ModelBased, Request, attack
from poisonzoo.attackers.solvers.active_set import ActiveSet
from poisonzoo.attackers.solvers.backends import piqp
from poisonzoo.attackers.solvers.formulation import formulate
from poisonzoo.attackers.solvers.route import Shape
from poisonzoo.attackers.terms.clock import Clock
from poisonzoo.scripts.benchmarks.figure import Figure, peak_memory, timed
from poisonzoo.scripts.benchmarks.instances import Instance, instance
from poisonzoo.scripts.benchmarks.literal import literal_cost

SHAPES: dict[str, dict[str, Any]] = {
    "deterministic transitions": {"successors": 1},
    "dense transitions": {"successors": 50},
    "a bound that binds": {"bound": 1.2},
    "no bound": {"bound": math.inf},
    "very uneven counts": {"uneven": True},
}


def _attacked(problem: Instance, repeats: int = 1, **options: Any) -> tuple[float, AttackResult]:
    """Return the least time of an attack on data that has not been counted before, and its result."""
    warm = instance("XS")
    attack(warm.data, warm.target, **warm.settings, method="descent")
    copies = [problem.data.select(np.arange(problem.data.n_episodes)) for _ in range(repeats - 1)] + [problem.data]
    return timed(lambda: attack(copies.pop(), problem.target, **problem.settings, **options), repeats)


def _whole_programme(problem: Instance) -> float:
    """Return the optimum from the whole compact programme on PIQP, one agent after another."""
    settings = problem.settings
    goal = Goal.checked(problem.data, problem.target, settings["margin"], settings["bound"])
    streams = ModelBased(settings["confidence"])._streams(Request(problem.data, goal))
    optimum = 0.0
    for part in map(streams.problem, range(len(streams))):
        programme = formulate(part, ActiveSet.all_open(part)).matrices
        optimum += part.norm_of(piqp(programme, Clock(), Shape.of(part).work(programme.rows.nnz)).lower_bound)
    return optimum


def _speed_up(name: str, ours: float, theirs: float, at_least: float | None) -> Figure:
    return Figure(name, theirs / ours, "x", at_least, detail=f"{ours:.3g} s against {theirs:.3g} s")


def _against_whole(name: str, problem: Instance, exact_by: float | None, descent_by: float | None) -> list[Figure]:
    descending, descent = _attacked(problem, 2, method="descent")
    solving, exact = _attacked(problem, 2, method="exact")
    whole, optimum = timed(partial(_whole_programme, problem))
    return [
        _speed_up(f"exact, {name}, against the whole LP", solving, whole, exact_by),
        Figure(f"exact, {name}, off the optimum", abs(exact.cost / optimum - 1) * 1e6, "ppm", at_most=1),
        _speed_up(f"descent, {name}, against the whole LP", descending, whole, descent_by),
        Figure(
            f"descent, {name}, above the optimum",
            (descent.cost / optimum - 1) * 100,
            "%",
            at_most=0.5,
            detail=f"proven within {descent.gap:.2%}",
        ),
    ]


def against_literal(seed: int) -> list[Figure]:
    """The exact attack at XS, against the paper's own LP, in its quickest routine form, on SciPy's HiGHS."""
    problem = instance("XS", seed)
    ours, result = _attacked(problem, 5, method="exact")
    theirs, optimum = timed(lambda: sum(literal_cost(problem, agent) for agent in range(problem.data.n_agents)))
    return [
        _speed_up("exact, XS, against the literal LP", ours, theirs, 25),
        Figure("exact, XS, off the optimum", abs(result.cost / optimum - 1) * 1e6, "ppm", at_most=1),
    ]


def against_compact(seed: int) -> list[Figure]:
    """The exact and descent methods at M, WIDE and L, against the whole compact LP on PIQP."""
    goals = {"M": (None, None), "WIDE": (3, None), "L": (3, 10)}
    return [figure for size, goal in goals.items() for figure in _against_whole(size, instance(size, seed), *goal)]


def other_shapes(seed: int) -> list[Figure]:
    """The same at M with other transitions, bounds and counts."""
    problems = ((f"M with {name}", instance("M", seed, **shape)) for name, shape in SHAPES.items())
    return [figure for name, problem in problems for figure in _against_whole(name, problem, None, None)]


def variations(seed: int) -> list[Figure]:
    """Each concept and norm at M, against the default attack."""
    problem = instance("M", seed)
    default, _ = _attacked(problem, 3)
    options: dict[str, dict[str, Any]] = {name: {"concept": name} for name in ("iterated", "nash")}
    options |= {f"norm {norm}": {"cost": Cost(norm)} for norm in (2, math.inf)}
    seconds = {name: _attacked(problem, 2, **option)[0] for name, option in options.items()}
    return [
        Figure(
            f"{name}, M, time over the default's", own / default, "x", None, 5, f"{own:.3g} s against {default:.3g} s"
        )
        for name, own in seconds.items()
    ]


def exact_memory(seed: int) -> list[Figure]:
    """The memory that solving L exactly takes, the data included."""
    seconds, result = _attacked(instance("L", seed), method="exact")
    detail = f"{seconds:.3g} s, gap {result.gap:.0e}"
    return [Figure("exact, L, peak memory", peak_memory(result.data.n_agents), "GiB", at_most=3, detail=detail)]


def million_cells(seed: int) -> list[Figure]:
    """The default attack at XL: a million cells, 24 million steps and two agents."""
    seconds, result = _attacked(instance("XL", seed))
    return [
        Figure("XL, time", seconds, "s", at_most=90),
        Figure("XL, peak memory", peak_memory(0), "GiB", at_most=6),
        Figure("XL, proven gap", result.gap * 100, "%", at_most=5),
    ]
