"""The compiled parts of descent's augmented Lagrangian: one smoothed backward pass, its adjoint, and the cells' costs.

Every maximum in the attack has the form max y.values over multipliers y in a box, with a fixed sum. Subtracting
softness * |y - centre|^2 / 2 makes it smooth. Moving the centres to the last multipliers, as the method of multipliers
does (Rockafellar, 1976), then removes the bias without making the function any harder to minimise.

One array of values holds the Q bounds, then the V bounds, then each layer's best V bound. Weights are laid out alike.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs.jit import borrowed, compiled, inlined
from ...envs.values.arrays import Bools, Floats, Ints

POSITION, STIFFNESS, LOW, HIGH, SHARE = range(5)
"""The rows of the scratch table in which one maximum is worked out."""
PRICE, LIMIT = range(2)
"""A member of a group has one multiplier for the price of changing its cell, and one for the end of its room."""
SHARE_TOLERANCE = 1e-10
LEVEL_TOLERANCE = 1e-14
MOST_NEWTON_STEPS = 200


class Maxima(NamedTuple):
    """Maxima of one kind. The k-th shares `total[k]` among its entries, edges[k] to edges[k + 1] - 1."""

    edges: Ints
    total: Floats
    member: Ints
    """Per entry, as are the rest: its place among the values."""
    softness: NDArray[np.float32]
    cap: Floats
    centre: Floats
    found: Floats


class SoftGroups(NamedTuple):
    """The comparisons. A group's members are its leader and then its rivals, padded with -1."""

    members: Ints
    margins: Floats
    """(groups, members)"""
    centre: Floats
    found: Floats
    """(groups, members, 2): the PRICE and LIMIT multipliers."""
    threshold: Floats
    """(groups,): where the last pass put each one."""
    price: Floats
    """Per Q bound, as are the rest."""
    room: Floats
    """How far the group may lower it. That is 0 if its cell's change is one of descent's unknowns."""
    softness: Floats
    """(Q bounds, 2): of the PRICE and LIMIT multipliers."""
    skipped: Bools
    """Rivals so far behind that they are left out."""


class Layout(NamedTuple):
    """Where each layer's Q bounds and V bounds start, and each period's groups."""

    q_edges: Ints
    v_edges: Ints
    group_edges: Ints
    discount: float
    cyclic: bool
    """If so, the V bounds are given, and are not worked out from the Q bounds that feed them."""


@inlined
def _borrowed_maxima(m: Maxima) -> Maxima:
    return Maxima(
        borrowed(m.edges),
        borrowed(m.total),
        borrowed(m.member),
        borrowed(m.softness),
        borrowed(m.cap),
        borrowed(m.centre),
        borrowed(m.found),
    )


@inlined
def _share_out(size: int, total: float, work: Floats, level: float) -> float:
    """Return the level at which the shares clip(stiffness * (position - level), low, high) add up to `total`.

    This is Newton's method with a bracket, from a first guess at the level.
    """
    below, above = -np.inf, np.inf
    for _ in range(MOST_NEWTON_STEPS):
        excess = -total
        scale = total
        slope = 0.0
        for j in range(size):
            free = work[STIFFNESS, j] * (work[POSITION, j] - level)
            share = min(max(free, work[LOW, j]), work[HIGH, j])
            work[SHARE, j] = share
            excess += share
            scale += abs(share)
            slope += work[STIFFNESS, j] if share == free else 0.0
        if abs(excess) <= SHARE_TOLERANCE * scale or above - below <= LEVEL_TOLERANCE * abs(level):
            break
        below, above = (level, above) if excess > 0 else (below, level)
        step = excess / slope if slope > 0 else np.inf
        if slope == 0:  # On a flat stretch, go to the nearest share that can change.
            for j in range(size):
                goal = min(max(work[SHARE, j] - excess, work[LOW, j]), work[HIGH, j])
                trial = work[POSITION, j] - goal / work[STIFFNESS, j] - level
                step = trial if goal != work[SHARE, j] and abs(trial) < abs(step) else step
        if step == np.inf or level + step == level:
            break
        level = level + step if below < level + step < above else (below + above) / 2
    return level


@inlined
def _maximum(maxima: Maxima, k: int, values: Floats, sign: float, work: Floats) -> float:
    """Return the k-th smoothed maximum of `sign * values`, and store its multipliers."""
    edges, totals, member, softness, cap, centre, found = maxima
    start = edges[k]
    size = edges[k + 1] - start
    total = totals[k]
    value = 0.0
    if size == 1:
        found[start] = total
        value = total * sign * values[member[start]]
    elif size > 1 and total > 0:
        top = second = -np.inf
        winner = 0
        for j in range(size):
            position = sign * values[member[start + j]] + centre[start + j] * softness[start + j]
            work[POSITION, j] = position
            second = max(second, min(top, position))
            winner = j if position > top else winner
            top = max(top, position)
            found[start + j] = 0.0
            value -= centre[start + j] ** 2 * softness[start + j] / 2
        winners_softness = softness[start + winner]
        if top - second >= total * winners_softness and cap[start + winner] >= total:
            found[start + winner] = total
            value += total * (top - total * winners_softness / 2)
        else:
            for j in range(size):
                work[STIFFNESS, j] = 1.0 / softness[start + j]
                work[LOW, j] = 0.0
                work[HIGH, j] = cap[start + j]
            just_short_of_the_winners_cap = 0.999 * min(total, cap[start + winner])
            _share_out(size, total, work, top - just_short_of_the_winners_cap * winners_softness)
            for j in range(size):
                share = work[SHARE, j]
                found[start + j] = share
                value += share * (work[POSITION, j] - share * softness[start + j] / 2)
    return value


@compiled
def _v_bounds(maxima: Maxima, first: int, stop: int, values: Floats, offset: int, work: Floats) -> None:
    """Store some of the smoothed maxima among the values, the k-th at `offset + k`."""
    maxima, values, work = _borrowed_maxima(maxima), borrowed(values), borrowed(work)
    for k in range(first, stop):
        values[offset + k] = _maximum(maxima, k, values, 1.0, work)


@compiled
def _q_bounds(
    balls: Maxima, first: int, stop: int, skipped: Bools, best: float, discount: float, values: Floats, work: Floats
) -> None:
    """Add to some rewards the smoothed form of `Bellman.backup`."""
    balls, values, work = _borrowed_maxima(balls), borrowed(values), borrowed(work)
    for q in range(first, stop):
        if not skipped[q]:
            expected = balls.total[q] * best + _maximum(balls, q, values, -1.0, work)
            for j in range(balls.edges[q], balls.edges[q + 1]):
                expected += balls.cap[j] * values[balls.member[j]]
            values[q] += discount * expected


@compiled
def _groups(groups: SoftGroups, first: int, stop: int, values: Floats, weights: Floats, work: Floats) -> float:
    """Return the smoothed cost of some groups, up to a constant, and add their multipliers to the weights.

    Rivals above a group's threshold pay to fall, and the leader, if below it, pays to rise.
    """
    members, margins, centre, found, threshold, price, room, softness, skipped = groups
    work = borrowed(work)
    owner = np.empty((2 * members.shape[1], 2), np.intp)
    cost = 0.0
    for group in range(first, stop):
        size = 0
        lowest = np.inf
        for slot in range(members.shape[1]):
            q = members[group, slot]
            if q < 0 or skipped[q]:
                continue
            side = 1.0 if slot else -1.0
            for kind in range(PRICE if room[q] > 0 else LIMIT, LIMIT + 1 if room[q] < np.inf else LIMIT):
                shift = centre[group, slot, kind] * softness[q, kind] - (room[q] if kind == LIMIT else 0.0)
                position = side * (values[q] + shift) + margins[group, slot]
                if slot == 0 or position > lowest:
                    cap = side * (np.inf if kind == LIMIT else price[q])
                    work[POSITION, size] = position
                    work[STIFFNESS, size] = 1 / softness[q, kind]
                    work[LOW, size] = min(cap, 0.0)
                    work[HIGH, size] = max(cap, 0.0)
                    owner[size, 0] = slot
                    owner[size, 1] = kind
                    size += 1
                    lowest = min(lowest, position)
        threshold[group] = lowest
        if owner[size - 1, 0] > 0:  # Some rival is in the way.
            level = _share_out(size, 0.0, work, lowest + softness[members[group, 0], PRICE] / 2)
            threshold[group] = level
            for j in range(size):
                share = work[SHARE, j]
                cost += share * (work[POSITION, j] - level - share / work[STIFFNESS, j] / 2)
                found[group, owner[j, 0], owner[j, 1]] = abs(share)
                weights[members[group, owner[j, 0]]] += abs(share)
    return cost


@compiled
def backward_pass(
    layout: Layout, balls: Maxima, maxima: Maxima, groups: SoftGroups, values: Floats, weights: Floats, work: Floats
) -> float:
    """Return the smoothed cost of all groups, and add its direct derivative by each Q bound to the weights.

    `values` starts with the Q bounds' rewards and is filled in. `maxima` are the V bounds and then the layers' best.
    """
    q_edges, v_edges, group_edges, discount, cyclic = layout
    n_q, n_v = q_edges[-1], v_edges[-1]
    cost = 0.0
    for layer in range(len(q_edges) - 2, -1, -1):
        if not cyclic:
            _v_bounds(maxima, v_edges[layer], v_edges[layer + 1], values, n_q, work)
        _v_bounds(maxima, n_v + layer, n_v + layer + 1, values, n_q, work)
        best = values[n_q + n_v + layer]
        _q_bounds(balls, q_edges[layer], q_edges[layer + 1], groups.skipped, best, discount, values, work)
        if layer % 2 == 0:
            cost += _groups(groups, group_edges[layer // 2], group_edges[layer // 2 + 1], values, weights, work)
    return cost


@compiled
def forward_pass(layout: Layout, balls: Maxima, maxima: Maxima, weights: Floats) -> None:
    """Pass the weights on to later periods, which turns them into the derivatives of the last `backward_pass`."""
    q_edges, v_edges, _, discount, cyclic = layout
    n_q, n_v = q_edges[-1], v_edges[-1]
    for layer in range(len(q_edges) - 1):
        best = n_v + layer
        for q in range(q_edges[layer], q_edges[layer + 1]):
            if weights[q] > 0:
                onward = discount * weights[q]
                weights[n_q + best] += onward * balls.total[q]
                for j in range(balls.edges[q], balls.edges[q + 1]):
                    weights[balls.member[j]] += onward * (balls.cap[j] - balls.found[j])
        for j in range(maxima.edges[best], maxima.edges[best + 1]):
            weights[maxima.member[j]] += weights[n_q + best] * maxima.found[j]
        if not cyclic:
            for v in range(v_edges[layer], v_edges[layer + 1]):
                for j in range(maxima.edges[v], maxima.edges[v + 1]):
                    weights[maxima.member[j]] += weights[n_q + v] * maxima.found[j]


class SoftCosts(NamedTuple):
    """The costs of the cells whose changes are unknowns."""

    edges: Ints
    """(2, cells + 1): where each cell's pieces start, for changes up and for changes down."""
    pieces: Floats
    """(pieces, 4): the start, length, slope and curvature of `records.Pieces`."""
    softness: Floats
    centre: Floats
    found: Floats
    """The marginal cost of each change."""


@compiled
def cost_of_changes(costs: SoftCosts, changes: Floats) -> float:
    """Return the Moreau envelope of the cells' costs, up to a constant, and store its gradient."""
    edges, pieces, softness, centre, found = costs
    total = 0.0
    for cell in range(len(changes)):
        wanted = changes[cell] + centre[cell] * softness[cell]
        downward = int(wanted < 0)
        granted = 0.0
        for j in range(edges[downward, cell], edges[downward, cell + 1]):
            start, length, slope, curvature = pieces[j, 0], pieces[j, 1], pieces[j, 2], pieces[j, 3]
            along = (abs(wanted) - start - softness[cell] * slope) / (1 + softness[cell] * curvature)
            along = min(max(along, 0.0), length)
            granted += along
            total += along * (slope + curvature * along / 2)
            if along < length:
                break
        found[cell] = np.copysign(abs(wanted) - granted, wanted) / softness[cell]
        total += softness[cell] * found[cell] ** 2 / 2
    return total
