"""The compact programme for (13)-(21). Its size does not depend on the number of episodes.

In the words of `bellman` and `problem`, with a change d per cell and a variable v per V bound:

    minimise    the sum over cells of cost(d), or under L-infinity the greatest
    subject to  -room_down <= d <= room_up
                q[rival] + q[leader] + margin <= 0      for each pair
                q[k] <= v[feeds[k]]                     for each Q bound k that feeds a V bound

Each q[k] is not a variable but stands for

    base + sign * d[cell] + discount * (P.v + m * best + m * worst + P.excess),

where P is the cell's estimated transition and m its movable mass. The last three terms are the dual of the ball:

    best >= v[s]                                        for every s in the layer
    worst >= -v[s] - excess[s],  excess[s] >= 0         for every logged successor s

A successor with P[s] >= m cannot run dry and needs no `excess`. A group with several rivals gets one variable for its
leader's q. An `ActiveSet` takes the hinges that it decides out of the rows and into the objective.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .active_set import ActiveSet
from .problem import Problem
from .program import Affine, Matrices, Program
from .tuning import PRICE_TIE

Cuts = Callable[[Program, Affine], tuple[Affine, Affine]]
"""Given each Q bound's reward, returns what cutting it at the reward bound takes off, and whether it is cut."""


@dataclass(frozen=True)
class Formulation:
    """A programme, and how to read its solution."""

    matrices: Matrices
    changes: Affine
    cut: Affine


def formulate(
    problem: Problem, active: ActiveSet, *, margin_up_to: float | None = None, cuts: Cuts | None = None
) -> Formulation:
    """Return the programme that minimises the cost or, with `margin_up_to`, minimises minus the margin."""
    program, bellman, pairs = Program(), problem.bellman, problem.pairs
    n_q = len(bellman)
    multipliers, is_open = active.pair_multipliers(problem)
    weights = np.bincount(pairs.rival, multipliers, n_q) + np.bincount(pairs.leader, multipliers, n_q)
    rivals = pairs.rival[is_open]
    in_rows = bellman.feeds >= 0
    in_rows[rivals] = True
    in_rows[pairs.leader[is_open]] = True

    # A cell that stands in no row stays where it is, unless the decided pairs would pay more than its price to move it.
    movable = np.bincount(problem.cell, weights, problem.n_cells) > problem.price * (1 + PRICE_TIE)
    movable[problem.cell[in_rows]] = True
    if margin_up_to is None:
        changes = _paid_changes(program, problem, movable, active.reach)
        margin = Affine.zeros(1) + problem.margin
    else:
        changes = _free_changes(program, problem, movable)
        margin = program.variables(1, upper=margin_up_to, cost=-1.0)

    # The V bounds are measured from their clean values, which a long horizon or a discount near 1 makes large.
    feeding = bellman.feeding
    fed = np.unique(bellman.feeds[feeding])
    v = program.variables(len(fed)).summed(fed, bellman.n_v) + problem.clean_values.v
    rewards = changes[problem.cell] * problem.sign + problem.base
    cut_off, cut = cuts(program, rewards) if cuts else (Affine.zeros(n_q), Affine.zeros(n_q))
    q = rewards - cut_off + _greatest_expectation(program, problem, active, v, in_rows, weights > 0) * bellman.discount

    program.require(q[feeding] - v[bellman.feeds[feeding]])
    each = np.zeros_like(rivals)
    margins = margin[each] if margin_up_to is None else program.relayed(margin, each)
    leaders = _leaders(program, q, problem.groups.leaders, pairs.group[is_open])
    program.require(q[rivals] + leaders + margins + pairs.extra_margin[is_open], margins=True)
    program.minimise(q, weights.astype(float))
    program.minimise(margin * multipliers.sum() + (multipliers * pairs.extra_margin).sum(), np.ones(1))
    return Formulation(program.matrices(), changes, cut)


def _leaders(program: Program, q: Affine, leaders: Ints, group: Ints) -> Affine:
    """Return the leader's Q bound for each pair, through one variable for each group that has several."""
    sizes = np.bincount(group, minlength=len(leaders))
    alone, shared = np.flatnonzero(sizes == 1), np.flatnonzero(sizes > 1)
    thresholds = program.greatest(q[leaders[shared]], shared, len(leaders))
    return (thresholds + q[leaders[alone]].summed(alone, len(leaders)))[group]


def _free_changes(program: Program, problem: Problem, movable: Bools) -> Affine:
    cells = np.flatnonzero(movable & (problem.room_up + problem.room_down > 0))
    return program.variables(len(cells), -problem.room_down[cells], problem.room_up[cells]).summed(cells, len(movable))


def _paid_changes(program: Program, problem: Problem, movable: Bools, reach: Floats) -> Affine:
    """Return each cell's change, and add its cost (13) to the objective."""
    minimax = math.isinf(problem.records.norm)
    changes = _free_changes(program, problem, movable) if minimax else Affine.zeros(len(movable))
    largest = program.variables(int(minimax), 0.0, cost=1.0)
    for direction, all_pieces in problem.pieces.items():
        pieces = all_pieces[movable[all_pieces.cell] & (all_pieces.start <= reach[all_pieces.cell])]
        if minimax:
            levels = (changes[pieces.cell] * direction + -pieces.start) * pieces.curvature + pieces.slope
            program.require(levels + program.relayed(largest * -1.0, np.zeros_like(pieces.cell)))
        else:
            is_last = np.diff(pieces.cell, append=-1) != 0
            rest_of_room = np.maximum(problem.room(direction)[pieces.cell] - pieces.start, 0)
            length = np.where(is_last, rest_of_room, pieces.length)
            parts = program.variables(len(length), 0.0, length, cost=pieces.slope, curvature=pieces.curvature)
            changes += (parts * direction).summed(pieces.cell, len(movable))
    return changes


def _greatest_expectation(
    program: Program, problem: Problem, active: ActiveSet, v: Affine, in_rows: Bools, paid: Bools
) -> Affine:
    """Return the dual form of `Bellman.backup`, undiscounted, for the Q bounds that are in rows or paid for."""
    bellman = problem.bellman
    matrix, entry_q, n_q = bellman.successors, bellman.entry_q, len(bellman)
    taken, open_entries, left = active.masses(problem)
    needed = in_rows | paid
    kept = np.flatnonzero(needed[entry_q] & (taken < matrix.data))
    expected = (v[matrix.indices[kept]] * (matrix.data - taken)[kept]).summed(entry_q[kept], n_q)

    has_ball = needed & (bellman.movable_mass > 0)
    members = np.flatnonzero(np.isin(bellman.v_layer, bellman.layer[has_ball]))
    best = program.greatest(v[members], bellman.v_layer[members], bellman.n_layers)
    rows, rest = np.flatnonzero(has_ball & in_rows), np.flatnonzero(has_ball & ~in_rows)
    gained = program.relayed(best, bellman.layer[rows]).summed(rows, n_q) + best[bellman.layer[rest]].summed(rest, n_q)

    entries = np.flatnonzero(open_entries & needed[entry_q])
    q, mass, successor = entry_q[entries], matrix.data[entries], matrix.indices[entries]
    runs_dry = mass < left[q]
    owner = _first_alike(q, successor, runs_dry, n_q)
    own = owner[q] == q
    excess = program.variables(int(runs_dry.sum()), 0.0)
    own_excess = excess.summed(np.flatnonzero(runs_dry[own]), int(own.sum()))
    worst = program.greatest(v[successor[own]] * -1.0 - own_excess, q[own], n_q)
    lost = worst[owner] * left + (excess * mass[runs_dry]).summed(q[runs_dry], n_q)
    greatest: Affine = expected + gained * bellman.movable_mass + lost
    return greatest


def _first_alike(q: Ints, successor: Ints, runs_dry: Bools, n_q: int) -> Ints:
    """Return for each Q bound the first whose `worst` it can share: one with the same successors, none running dry."""
    sizes = np.bincount(q, minlength=n_q)
    starts = sizes.cumsum() - sizes
    owner = np.arange(n_q)
    rows = np.flatnonzero((sizes > 0) & (np.bincount(q, runs_dry, n_q) == 0))
    for size in np.unique(sizes[rows]):
        alike = rows[sizes[rows] == size]
        table = successor[starts[alike, None] + np.arange(size)]
        order = np.lexsort(table.T)
        is_new = np.append(True, np.diff(table[order], axis=0).any(1))
        owner[alike[order]] = alike[order][is_new][is_new.cumsum() - 1]
    return owner
