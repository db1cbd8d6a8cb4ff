"""The directions in which descent steps.

Changing one target's mean moves the values of all the stages that lead to it, which over a long horizon makes the cost
very badly conditioned. So descent steps in the stages' *values*: raising one raises its target's mean and lowers those
of the targets just before it, and nothing further away feels it. A few broad directions, which raise a whole period
at once, change no comparison and would otherwise take many steps to find. Each direction is scaled by an estimate of
the curvature along it.
"""

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats
from .lagrangian import Lagrangian
from .problem import Problem, unit_columns


def directions(lagrangian: Lagrangian) -> sparse.csr_array:
    """Return the directions as the columns of a matrix, with a row for each of the Lagrangian's unknowns."""
    problem, bellman = lagrangian.problem, lagrangian.problem.bellman
    upper, raises_v = problem.target_q.upper, problem.raises_v
    at_target = unit_columns(problem.targets, problem.n_cells)
    kept = sparse.diags_array(bellman.discount * (1 - bellman.movable_mass[upper]))
    one_value = at_target - at_target @ (kept @ bellman.successors[upper] @ raises_v)
    others = unit_columns(lagrangian.chosen[~problem.is_target[lagrangian.chosen]], problem.n_cells)

    # Each block is what its directions do to the changes, and to the V bounds.
    blocks = [(one_value, raises_v), (others, None)]
    if bellman.cyclic:
        everywhere = sparse.csr_array(np.ones((len(upper), 1)))
        fed = unit_columns(np.unique(bellman.feeds[bellman.feeding]), bellman.n_v)
        whole = at_target - at_target @ (bellman.discount * bellman.successors[upper] @ raises_v)
        blocks += [(whole @ everywhere, raises_v @ everywhere), (None, fed)]
        blocks += [(None, fed @ sparse.csr_array(np.ones((fed.shape[1], 1))))]
    else:
        blocks.append((at_target @ unit_columns(bellman.layer[upper] // 2, bellman.horizon).T, None))
    stacked = sparse.csr_array(sparse.block_array(list(zip(*blocks, strict=True))))
    curvature = _curvature(lagrangian, stacked[: problem.n_cells], stacked[problem.n_cells :])
    rows = np.concatenate([lagrangian.chosen, problem.n_cells + np.arange(bellman.n_v * bellman.cyclic)])
    lengths = np.divide(1, np.sqrt(curvature), out=np.zeros(len(curvature)), where=curvature > 0)
    return sparse.csr_array(stacked[rows] @ sparse.diags_array(lengths))


def _curvature(lagrangian: Lagrangian, changes: sparse.csr_array, v: sparse.csr_array) -> Floats:
    """Return roughly how stiff the Lagrangian is along each direction, from its changes and V bounds."""
    problem: Problem = lagrangian.problem
    bellman, pairs, stiffness = problem.bellman, problem.pairs, lagrangian.stiffness
    q = sparse.csr_array(
        sparse.diags_array(problem.sign) @ changes[bellman.cell] + bellman.discount * bellman.successors @ v
    )
    in_series = 1 / (1 / stiffness[bellman.cell[pairs.rival]] + 1 / stiffness[bellman.cell[pairs.leader]])
    curvature = stiffness @ changes.power(2)
    curvature += in_series @ (q[pairs.rival] + q[pairs.leader]).power(2)
    if bellman.cyclic:
        feeding = bellman.feeding
        excess = q[feeding] - v[bellman.feeds[feeding]]
        curvature += stiffness[bellman.cell[feeding]] @ excess.power(2) / lagrangian.feed_factor
    return np.asarray(curvature)
