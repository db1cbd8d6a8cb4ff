"""The compact programme for (13)-(21). Its size does not depend on the number of episodes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .problem import Problem
from .program import Affine, Arrays, Program
from .screen import Screen
from .sweep import backward

Cuts = Callable[[Program, Affine], tuple[Affine, Affine]]
"""Given each arm's reward term, returns what cutting it at the bound takes off, and whether it is cut."""


@dataclass(frozen=True)
class Formulation:
    """A programme, and how to read its solution."""

    program: Arrays
    moves: Affine
    cut: Affine


def formulate(
    problem: Problem, screen: Screen, *, margin_up_to: float | None = None, cuts: Cuts | None = None
) -> Formulation:
    """Return the programme that minimises the cost or, with `margin_up_to`, minimises minus the margin."""
    program, (group, rival), n_arms = Program(), problem.pairs, len(problem.cell)
    flows, open_pairs = screen.flows(problem)
    weights = np.bincount(rival, flows, n_arms) + np.bincount(problem.leaders[group], flows, n_arms)
    group, rival = group[open_pairs], rival[open_pairs]
    in_rows = problem.node >= 0
    in_rows[rival] = in_rows[problem.leaders[group]] = True

    # A cell that stands in no row stays where it is, unless the decided pairs would pay more than its price to move it.
    movable = np.bincount(problem.cell, weights, len(problem.price)) > problem.price * (1 + 1e-12)
    movable[problem.cell[in_rows]] = True
    if margin_up_to is None:
        moves, margin = _paid_moves(program, problem, movable, screen.reach), Affine.zeros(1) + problem.margin
    else:
        moves, margin = _free_moves(program, problem, movable), program.variables(1, upper=margin_up_to, cost=-1.0)

    fed = np.unique(problem.node[problem.node >= 0])
    # Nodes are measured from their clean values, which a long horizon or a discount near 1 makes large.
    nodes = program.variables(len(fed)).summed(fed, problem.reachable.size) + backward(problem, 0 * problem.price).nodes
    rewards = moves[problem.cell] * problem.sign + problem.base
    relief, cut = cuts(program, rewards) if cuts else (Affine.zeros(n_arms), Affine.zeros(n_arms))
    values = rewards - relief + _best_case(program, problem, screen, nodes, in_rows, weights > 0) * problem.discount

    feeding = np.flatnonzero(problem.node >= 0)
    program.require(values[feeding] - nodes[problem.node[feeding]])
    margins = margin[np.zeros_like(rival)] if margin_up_to is None else program.relayed(margin, np.zeros_like(rival))
    program.require(values[rival] + _thresholds(program, values, problem.leaders, group) + margins, margins=True)
    program.minimise(values, weights.astype(float))
    program.minimise(margin, flows.sum(keepdims=True))
    return Formulation(program.arrays(problem.coupling), moves, cut)


def _thresholds(program: Program, values: Affine, leaders: Ints, group: Ints) -> Affine:
    """Return the leader's value for each pair, through one variable for each group that has several."""
    sizes = np.bincount(group, minlength=len(leaders))
    alone, shared = np.flatnonzero(sizes == 1), np.flatnonzero(sizes > 1)
    thresholds = program.greatest(values[leaders[shared]], shared, len(leaders))
    return (thresholds + values[leaders[alone]].summed(alone, len(leaders)))[group]


def _free_moves(program: Program, problem: Problem, movable: Bools) -> Affine:
    cells = np.flatnonzero(movable & (problem.room_up + problem.room_down > 0))
    return program.variables(len(cells), -problem.room_down[cells], problem.room_up[cells]).summed(cells, len(movable))


def _paid_moves(program: Program, problem: Problem, movable: Bools, reach: Floats) -> Affine:
    """Return each cell's move, and add its cost (13) to the objective."""
    minimax = math.isinf(problem.records.norm)
    moves = _free_moves(program, problem, movable) if minimax else Affine.zeros(len(movable))
    largest = program.variables(int(minimax), 0.0, cost=1.0)
    for direction, pieces in problem.pieces.items():
        kept = np.flatnonzero(movable[pieces.cell] & (pieces.start <= reach[pieces.cell]))
        cell, start, slope, curvature = (
            pieces.cell[kept],
            pieces.start[kept],
            pieces.slope[kept],
            pieces.curvature[kept],
        )
        if minimax:
            levels = (moves[cell] * direction + -start) * curvature + slope
            program.require(levels + program.relayed(largest * -1.0, np.zeros_like(cell)))
        else:
            room = (problem.room_up if direction > 0 else problem.room_down)[cell]
            length = np.where(np.diff(cell, append=-1) != 0, np.maximum(room - start, 0), pieces.length[kept])
            parts = program.variables(len(cell), 0.0, length, cost=slope, curvature=curvature)
            moves += (parts * direction).summed(cell, len(movable))
    return moves


def _best_case(
    program: Program, problem: Problem, screen: Screen, nodes: Affine, in_rows: Bools, paid: Bools
) -> Affine:
    """Return each arm's greatest expected node value over its ball.

    That is P.V + leak * max(V) - (the least that a mass of `leak` is worth), and the last term is the greatest, over
    tau, of leak * tau - sum of P * max(tau - V, 0).
    """
    matrix, arm, n_arms = problem.successors, problem.entry_arm, len(problem.cell)
    taken, open_entries, left = screen.masses(problem)
    needed = in_rows | paid
    kept = np.flatnonzero(needed[arm] & (taken < matrix.data))
    expected = (nodes[matrix.indices[kept]] * (matrix.data - taken)[kept]).summed(arm[kept], n_arms)

    leaky = needed & (problem.leak > 0)
    layers = np.bincount(problem.layer[leaky], minlength=len(problem.reachable)) > 0
    members = np.flatnonzero(problem.reachable & layers[:, None])
    best = program.greatest(nodes[members], members // problem.reachable.shape[1], len(layers))
    rows, rest = np.flatnonzero(leaky & in_rows), np.flatnonzero(leaky & ~in_rows)
    gained = program.relayed(best, problem.layer[rows]).summed(rows, n_arms)
    gained += best[problem.layer[rest]].summed(rest, n_arms)

    entries = np.flatnonzero(open_entries & needed[arm])
    arm, mass, node = arm[entries], matrix.data[entries], matrix.indices[entries]
    small = mass < left[arm]  # Only a successor that can run dry needs a variable of its own.
    owner = _owners(arm, node, small, n_arms, matrix.shape[1])
    own = owner[arm] == arm
    dry = np.flatnonzero(small[own])
    excess = program.variables(len(dry), 0.0)
    worst = program.greatest(nodes[node[own]] * -1.0 - excess.summed(dry, int(own.sum())), arm[own], n_arms)
    lost = worst[owner] * left + (excess * mass[small]).summed(arm[small], n_arms)
    best_case: Affine = expected + gained * problem.leak + lost
    return best_case


def _owners(arm: Ints, node: Ints, small: Bools, n_arms: int, n_nodes: int) -> Ints:
    """Return, for each arm, the first arm that asks for the least of the same nodes and so can share its variable."""
    keys = np.zeros(n_arms, np.uint64)
    draws = np.random.default_rng(0).integers(2**64, size=n_nodes + n_arms, dtype=np.uint64)
    np.add.at(keys, arm, draws[node] + small * draws[n_nodes + arm])
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    owners: Ints = firsts[inverse]
    return owners
