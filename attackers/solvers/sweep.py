"""Backward passes over a `Problem`: the arms' values, Algorithm 1 in closed form, and the repair of a solution."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints
from .problem import Problem
from .records import sums_before

ROUNDING = 1e-14
"""A gap this small, relative to the values compared, is rounding and moves no reward."""


@dataclass(frozen=True)
class Point:
    """Moves, and all that follows from them."""

    moves: Floats
    values: Floats
    """Of the arms."""
    nodes: Floats
    taken: Floats
    """The mass that the worst case takes from each entry of the successor matrix."""
    shortfall: float
    """The most by which a pair misses the margin."""
    feasible: bool
    """Whether that is well within the certificate's tolerance."""


Stage = Callable[[slice, Floats, Floats], None]
"""Sets the moves of one period, in place, given its groups, the arms' values before any move, and the moves."""


def backward(problem: Problem, moves: Floats, stage: Stage | None = None) -> Point:
    """Return the point at `moves`, by (16)-(19). A `stage` may change each period's moves before they are used."""
    moves, values, taken = moves.copy(), np.empty(len(problem.cell)), np.zeros(problem.successors.nnz)
    nodes = _stationary_nodes(problem, moves) if problem.cyclic else np.zeros(problem.reachable.size)
    for period in reversed(range(problem.horizon)):
        arms = slice(*problem.arm_edges[period : period + 2])
        values[arms] = problem.base[arms] + problem.discount * _best_case(problem, arms, nodes, taken)
        if stage:
            stage(slice(*problem.group_edges[period : period + 2]), values, moves)
        values[arms] += problem.sign[arms] * moves[problem.cell[arms]]
        feeding = arms.start + np.flatnonzero(problem.node[arms] >= 0)
        nodes[problem.node[feeding]] = -np.inf
        np.maximum.at(nodes, problem.node[feeding], values[feeding])
    if stage and problem.cyclic:
        return backward(problem, moves)
    shortfall = float(problem.gaps(values).max(initial=-np.inf))
    feasible = shortfall <= 2e-8 * problem.margin + 2 * ROUNDING * (1 + float(np.abs(values).max()))
    return Point(moves, values, nodes, taken, shortfall, feasible)


def _best_nodes(problem: Problem, nodes: Floats, layers: slice) -> Ints:
    """Return the reachable node of greatest value in each of the layers."""
    table = nodes.reshape(problem.reachable.shape)
    starts = np.arange(0, len(nodes), problem.reachable.shape[1])[layers]
    best: Ints = starts + np.where(problem.reachable[layers], table[layers], -np.inf).argmax(1)
    return best


def _best_case(problem: Problem, arms: slice, nodes: Floats, taken: Floats) -> Floats:
    """Return the greatest expected node value over each arm's ball: its leak goes from the worst nodes to the best."""
    matrix, leak = problem.successors, problem.leak[arms]
    entries = slice(matrix.indptr[arms.start], matrix.indptr[arms.stop])
    arm, mass, worth = problem.entry_arm[entries] - arms.start, matrix.data[entries], nodes[matrix.indices[entries]]
    if not leak.any():
        return np.bincount(arm, mass * worth, len(leak)).astype(float)
    layers = slice(problem.layer[arms.start], problem.layer[arms.stop - 1] + 1)
    span = slice(layers.start * problem.reachable.shape[1], layers.stop * problem.reachable.shape[1])
    rank = np.argsort(np.argsort(nodes[span]))
    order = np.argsort(arm * len(rank) + rank[matrix.indices[entries] - span.start], kind="stable")
    taken[entries][order] = np.clip(leak[arm] - sums_before(mass[order], arm), 0, mass[order])
    best = nodes[_best_nodes(problem, nodes, layers)][problem.layer[arms] - layers.start]
    expected: Floats = np.bincount(arm, (mass - taken[entries]) * worth, len(leak)) + leak * best
    return expected


def _stationary_nodes(problem: Problem, moves: Floats) -> Floats:
    """Return the node values of a cyclic problem, by policy iteration over the worst cases."""
    from scipy.sparse.linalg import spsolve

    matrix, size = problem.successors, problem.reachable.size
    own, feeding = problem.base + problem.sign * moves[problem.cell], np.flatnonzero(problem.node >= 0)
    nodes, total, taken = np.zeros(size), -np.inf, np.zeros(matrix.nnz)
    while True:
        values = own + problem.discount * _best_case(problem, slice(0, len(own)), nodes, taken)
        ranked = feeding[np.argsort(-values[feeding])]
        fed, place = np.unique(problem.node[ranked], return_index=True)
        arm = ranked[place]
        kept = sparse.csr_array((matrix.data - taken, matrix.indices, matrix.indptr), shape=matrix.shape)[arm]
        best = _best_nodes(problem, nodes, slice(None))[problem.layer[arm]]
        chain = kept + sparse.csr_array((problem.leak[arm], (np.arange(len(arm)), best)), shape=kept.shape)
        solved = spsolve(sparse.eye_array(len(fed), format="csr") - problem.discount * chain[:, fed], own[arm])
        if solved.sum() <= total:
            return nodes
        nodes[fed], total = solved, solved.sum()


def sweep(problem: Problem, target_moves: Floats | None = None) -> Point:
    """Return the cheapest completion of the targets' moves or, without them, the greedy attack (Algorithm 1).

    Each group has one threshold, with the leader's lower bound above it and the rivals' upper bounds a margin below.
    The best is a weighted quantile, cut to what the bound allows. A shortfall means that this met a dead end.
    """
    start = np.zeros(len(problem.room_up))
    if target_moves is not None:
        start[problem.targets] = target_moves

    def stage(groups: slice, values: Floats, moves: Floats) -> None:
        leader, rivals = problem.cell[problem.leaders[groups]], problem.rivals[groups]
        real, cells, have = rivals >= 0, problem.cell[rivals], -values[problem.leaders[groups]]
        need = np.where(real, values[rivals] + problem.margin, -np.inf)
        order = np.argsort(-need, 1)
        spent = np.take_along_axis(problem.price[cells] * real, order, 1).cumsum(1)
        too_dear = spent > problem.price[leader, None] * (1 + 1e-12)
        rise = np.maximum(np.take_along_axis(need, order, 1).max(1, where=too_dear, initial=-np.inf) - have, 0)
        if target_moves is not None:
            rise = np.where(problem.is_target[leader], moves[leader], rise)
        forced = (need - problem.room_down[cells]).max(1) - have
        noise = ROUNDING * (1 + np.abs(have))
        rise = np.minimum(np.maximum(rise, forced), problem.room_up[leader])
        moves[leader] = np.where(np.abs(rise) > noise, rise, 0)
        fall = np.minimum(need - (have + moves[leader])[:, None], problem.room_down[cells])
        moves[cells[real]] = np.where(fall > noise[:, None], -fall, 0)[real]

    return backward(problem, start, stage)


def settle(problem: Problem, moves: Floats, dust: float) -> Point:
    """Return the point nearby at which every pair holds and no reward is touched in vain.

    An interior-point solver moves every mean a little. This drops moves below `dust`, takes back what no pair needs,
    and closes the gaps left, with cells that have moved already where it can.
    """
    group, rival = problem.pairs
    both = np.stack([rival, problem.leaders[group]])
    uppers, lowers = np.where(problem.layer[rival] % 2 == 0, both, both[::-1])

    def stage(groups: slice, values: Floats, moves: Floats) -> None:
        pairs = slice(*np.searchsorted(group, [groups.start, groups.stop]))
        sides = {-1: uppers[pairs], 1: lowers[pairs]}  # By the direction in which a move closes a gap.
        noise = ROUNDING * (1 + np.abs(values[sides[1]]))

        def gaps() -> Floats:
            upper, lower = (values[arms] + problem.sign[arms] * moves[problem.cell[arms]] for arms in sides.values())
            return np.asarray(upper + lower + problem.margin)

        def worst_gaps(arms: Ints, gap: Floats) -> tuple[Ints, Floats]:
            cells, inverse = np.unique(problem.cell[arms], return_inverse=True)
            worst = np.full(len(cells), -np.inf)
            np.maximum.at(worst, inverse, np.where(problem.sign[arms] != 0, gap, -np.inf))
            return cells, worst

        for direction, arms in sides.items():
            cells, worst = worst_gaps(arms, gaps())
            spare = (direction * moves[cells] > 0) & (worst < 0) & (worst > -np.inf) & ~problem.is_target[cells]
            needed = direction * moves[cells[spare]] + worst[spare]
            moves[cells[spare]] = direction * np.where(needed > ROUNDING, needed, 0)
        for allowed in ((moves != 0) & ~problem.is_target, moves != 0, ~problem.is_target, np.ones(len(moves), bool)):
            if not (gaps() > noise).any():
                break
            for direction, arms in sides.items():
                for _ in range(len(arms)):  # Tied rewards form chains of pairs, along which a repair travels.
                    gap = gaps()
                    chosen = (gap > noise) & allowed[problem.cell[arms]] & (problem.sign[arms] != 0)
                    cells, worst = worst_gaps(arms[chosen], gap[chosen])
                    new = np.clip(moves[cells] + direction * worst, -problem.room_down[cells], problem.room_up[cells])
                    if np.array_equal(new, moves[cells]):
                        break
                    moves[cells] = new

    cleaned = np.where(np.abs(moves) > dust, np.clip(moves, -problem.room_down, problem.room_up), 0)
    return backward(problem, cleaned, stage)
