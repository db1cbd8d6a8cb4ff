"""The directions in which descent steps.

Changing one target's mean moves the values of all the stages that lead to it, which over a long horizon makes the cost
very badly conditioned. So descent steps in the stages' *values*: raising one raises its target's mean and lowers those
of the targets just before it, and nothing further away feels it. A few broad directions, which raise a whole period
at once, change no comparison and would otherwise take many steps to find. Each direction is scaled by an estimate of
the curvature along it.
"""

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints
from .bellman import UPPER, Bellman
from .lagrangian import Lagrangian
from .problem import Problem, unit_columns
from .tuning import PAIRS_AT_ONCE


def directions(lagrangian: Lagrangian) -> sparse.csr_array:
    """Return the directions as the columns of a matrix, with a row for each of the Lagrangian's unknowns."""
    problem, bellman = lagrangian.problem, lagrangian.problem.bellman
    upper, raises_v = problem.target_q.upper, problem.raises_v
    at_target = unit_columns(problem.targets, problem.n_cells)
    one_value = at_target - at_target @ _response(bellman, upper, raises_v)
    others = unit_columns(lagrangian.chosen[~problem.is_target[lagrangian.chosen]], problem.n_cells)

    # Each block is what its directions do to the changes, and to the V bounds.
    blocks = [(one_value, raises_v), (others, None)]
    if bellman.cyclic:
        fed = unit_columns(np.unique(bellman.feeds[bellman.feeding]), bellman.n_v)
        all_rise = _together(fed * np.where(bellman.v_layer == UPPER, 1.0, -1.0)[:, None])
        level = _together(at_target) - at_target @ _response(bellman, upper, all_rise)
        blocks += [(None, fed), (None, _together(fed)), (_together(others), None), (level, all_rise)]
    else:
        blocks.append((at_target @ unit_columns(bellman.layer[upper] // 2, bellman.horizon).T, None))
    stacked = sparse.csr_array(sparse.block_array(list(zip(*blocks, strict=True))))
    curvature = _curvature(lagrangian, stacked[: problem.n_cells], stacked[problem.n_cells :])
    rows = np.concatenate([lagrangian.chosen, problem.n_cells + np.arange(bellman.n_v * bellman.cyclic)])
    lengths = np.divide(1, np.sqrt(curvature), out=np.zeros(len(curvature)), where=curvature > 0)
    return sparse.csr_array(stacked[rows] @ sparse.diags_array(lengths))


def _together(columns: sparse.csr_array) -> sparse.csr_array:
    """Return the sum of some directions, as one."""
    return sparse.csr_array(columns.sum(1)[:, None])


def _response(bellman: Bellman, q: Ints, v: sparse.csr_array) -> sparse.csr_array:
    """Return roughly what each of some changes to the V bounds, one per column, does to the Q bounds `q`.

    The mass that a ball moves goes to its layer's best V bound, which rises only if most of the layer does. A cell with
    no logged successor has no other mass.
    """
    in_layer = unit_columns(bellman.v_layer, bellman.n_layers)
    best = sparse.csr_array(sparse.diags_array(1 / np.maximum(np.diff(bellman.v_edges), 1)) @ in_layer @ v)
    best.data = best.data.round()
    best.eliminate_zeros()
    kept = sparse.diags_array(1 - bellman.movable_mass[q]) @ bellman.successors[q] @ v
    moved = sparse.diags_array(bellman.movable_mass[q]) @ best[bellman.layer[q]]
    return sparse.csr_array(bellman.discount * (kept + moved))


def _curvature(lagrangian: Lagrangian, changes: sparse.csr_array, v: sparse.csr_array) -> Floats:
    """Return roughly how stiff the Lagrangian is along each direction, from its changes and V bounds."""
    problem: Problem = lagrangian.problem
    bellman, pairs, stiffness = problem.bellman, problem.pairs, lagrangian.stiffness

    def rise(q: Ints) -> sparse.csr_array:
        own = sparse.diags_array(problem.sign[q]) @ changes[bellman.cell[q]]
        return sparse.csr_array(own + _response(bellman, q, v))

    curvature = stiffness @ changes.power(2)
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        rival, leader = (q[start : start + PAIRS_AT_ONCE] for q in (pairs.rival, pairs.leader))
        in_series = 1 / (1 / stiffness[bellman.cell[rival]] + 1 / stiffness[bellman.cell[leader]])
        curvature += in_series @ (rise(rival) + rise(leader)).power(2)
    if feeds := lagrangian.feeds:
        excess = rise(bellman.feeding) - v[bellman.feeds[bellman.feeding]]
        curvature += lagrangian.smoothing / feeds.softness @ excess.power(2)
        curvature += lagrangian.smoothing / feeds.shared_softness * (feeds.centre @ excess) ** 2
    return np.asarray(curvature)
