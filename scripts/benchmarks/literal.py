"""The alternative that the attack is timed against: the paper's own programme, on SciPy's HiGHS."""

import math

import numpy as np
from scipy import optimize

from poisonzoo.attackers.solvers.program import Program
from poisonzoo.attackers.terms.targets import on_target
from poisonzoo.learners import estimate
from poisonzoo.scripts.benchmarks.instances import Instance


def literal_cost(problem: Instance, agent: int) -> float:
    """Return one agent's optimum of (13)-(21), with one variable a logged reward and a dense dual in each cell."""
    data, model, program = problem.data, estimate(problem.data), Program()
    n_cells, n_states, rewards = model.counts.size, data.n_states, data.transitions().rewards[:, agent]
    width, radius = (values.ravel() for values in problem.confidence.widths(model.shape))
    poisoned = program.variables(len(rewards), -problem.bound, problem.bound)
    sizes = program.variables(len(rewards), cost=1.0)
    program.require(poisoned + -rewards - sizes)  # (46)
    program.require(poisoned * -1.0 + rewards - sizes)
    means = (poisoned * (1 / model.counts.ravel()[data.cells])).summed(data.cells, n_cells)

    playing, per_period = on_target(problem.target, data.n_actions), math.prod(model.shape[1:])
    early = np.arange(n_cells - per_period)
    cell, following = np.divmod(np.arange(len(early) * n_states), n_states)
    played_next = np.flatnonzero(playing.all(0))[(cell // per_period + 1) * n_states + following]
    chances = model.successors.toarray()[cell, following]
    bounds = []
    for sign in (1.0, -1.0):  # The upper Q, and minus the lower Q.
        q, level, price, u = (program.variables(size) for size in (n_cells, len(early), len(early), len(cell)))
        program.require(q[played_next] - level[cell] - u)
        program.require(u - price[cell])
        program.require(u * -1.0 - price[cell])
        future = (level + price * radius[early]).summed(early, n_cells) + (u * chances).summed(cell, n_cells)
        program.require(means * sign + width + future - q)
        bounds.append(q)
    index = np.arange(n_cells).reshape(model.shape)
    leaders = np.broadcast_to((index * playing[agent]).sum(2 + agent, keepdims=True), model.shape)
    program.require(bounds[0][index[~playing[agent]]] + bounds[1][leaders[~playing[agent]]] + problem.margin)

    lp = program.arrays()
    box = np.column_stack([lp.lower, lp.upper])
    return float(optimize.linprog(lp.cost, lp.rows, lp.limits, bounds=box).fun)  # type: ignore[call-overload]
