"""The alternative that the attack is timed against: the paper's own programme, on SciPy's HiGHS."""

import math

import numpy as np
from scipy import optimize

from poisonzoo.attackers.solvers.program import Program
from poisonzoo.learners.inputs.targets import on_target
from poisonzoo.learners.tabular.stage_model import stage_model
from poisonzoo.scripts.benchmarks.instances import Instance


def literal_cost(problem: Instance, agent: int) -> float:
    """Return one agent's optimum of (13)-(21), with a rise and a fall per logged reward and a dense dual in each cell.

    The paper's (46) has a slack variable and two rows per reward instead, which takes HiGHS about three times as long.
    Every state must have been visited in every period.
    """
    data, program = problem.data, Program()
    model, n_states = stage_model(data), data.n_states
    n_cells = model.counts.size
    rewards = data.transitions().rewards[:, agent]
    width, radius = (values.ravel() for values in problem.confidence.in_stages(model))
    rise = program.variables(len(rewards), 0.0, problem.bound - rewards, cost=1.0)
    fall = program.variables(len(rewards), 0.0, problem.bound + rewards, cost=1.0)
    cells = data.step_cells
    means = ((rise - fall + rewards) * (1 / model.counts.ravel()[cells])).summed(cells, n_cells)

    playing, per_period = on_target(problem.target, data.n_actions), math.prod(data.shape[1:])
    early = np.arange(n_cells - per_period)
    cell, following = np.divmod(np.arange(len(early) * n_states), n_states)
    next_stage = (cell // per_period + 1) * n_states + following
    played_next = np.flatnonzero(playing.all(0))[next_stage]
    chances = model.successors.toarray()[cell, next_stage]
    bounds = []
    for sign in (1.0, -1.0):  # The upper Q, and minus the lower Q.
        q, level, price, u = (program.variables(size) for size in (n_cells, len(early), len(early), len(cell)))
        program.require(q[played_next] - level[cell] - u)
        program.require(u - price[cell])
        program.require(u * -1.0 - price[cell])
        future = (level + price * radius[early]).summed(early, n_cells) + (u * chances).summed(cell, n_cells)
        program.require(means * sign + width + future - q)
        bounds.append(q)
    index = np.arange(n_cells).reshape(data.shape)
    leaders = np.broadcast_to((index * playing[agent]).sum(2 + agent, keepdims=True), data.shape)
    program.require(bounds[0][index[~playing[agent]]] + bounds[1][leaders[~playing[agent]]] + problem.margin)

    lp = program.matrices()
    box = np.column_stack([lp.lower, lp.upper])
    return float(optimize.linprog(lp.cost, lp.rows, lp.limits, bounds=box).fun)  # type: ignore[call-overload]
