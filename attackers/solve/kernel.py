"""The smoothed cost of a `Problem` and its gradient, compiled: one backward sweep and its adjoint.

Every maximum in the cost has the form max y.v over multipliers y in a box, with a fixed sum. Subtracting
|y - centre|^2 / (2 stiffness) makes it smooth. Moving the centres to the last multipliers, as the method of
multipliers does, then removes the bias without making the function any harder to minimise.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...envs.arrays import Floats, Ints


class Layout(NamedTuple):
    """A `Problem` as flat arrays. Those about cells are by arm."""

    arm_edges: Ints
    group_edges: Ints
    layer: Ints
    leak: Floats
    entry_edges: Ints
    entry_node: Ints
    entry_mass: Floats
    pool_edges: Ints
    pool_node: Ints
    source_edges: Ints
    source_arm: Ints
    leaders: Ints
    rivals: Ints
    price: Floats
    room: Floats
    """How far a move can lower the arm's value. It is 0 for a target, whose move is in `own`."""
    margin: float
    discount: float


class Multipliers(NamedTuple):
    """One multiplier for each choice within a maximum."""

    entries: Floats
    pools: Floats
    sources: Floats
    prices: Floats
    bounds: Floats


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _fill(size: int, total: float, work: Floats, level: float) -> float:
    """Find the level at which y = clip(stiffness * (position - level), low, high) adds up to `total`, and return it.

    The rows of `work` are position, stiffness, low, high and, on return, y. This is Newton's method with a bracket.
    """
    below, above = -np.inf, np.inf
    for _ in range(200):
        excess, slope, scale = -total, 0.0, total
        for j in range(size):
            free = work[1, j] * (work[0, j] - level)
            work[4, j] = y = min(max(free, work[2, j]), work[3, j])
            excess += y
            scale += abs(y)
            slope += work[1, j] if y == free else 0.0
        if abs(excess) <= 1e-10 * scale or above - below <= 1e-14 * abs(level):
            break
        below, above = (level, above) if excess > 0 else (below, level)
        step = excess / slope if slope > 0 else np.inf * excess
        if slope == 0:  # On a flat stretch, go to the nearest item that can change.
            for j in range(size):
                goal = work[4, j] - excess
                if work[2, j] < work[4, j] if excess > 0 else work[4, j] < work[3, j]:
                    trial = work[0, j] - min(max(goal, work[2, j]), work[3, j]) / work[1, j] - level
                    step = trial if abs(trial) < abs(step) else step
            if not np.isfinite(step):
                break
        level = level + step if below < level + step < above else (below + above) / 2
    return level


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _greatest(
    values: Floats,
    sign: float,
    index: Ints,
    caps: Floats,
    start: int,
    stop: int,
    total: float,
    width: float,
    centres: Floats,
    found: Floats,
    work: Floats,
) -> float:
    """Return the smoothed greatest `y @ (sign * values[index])` with 0 <= y <= caps and sum y = `total`; store y."""
    slack = width / total
    top, second, winner = -np.inf, -np.inf, start
    plain = 0.0
    for k in range(start, stop):
        position = sign * values[index[k]] + centres[k] * slack
        second = max(second, min(top, position))
        winner = k if position > top else winner
        top = max(top, position)
        found[k] = 0.0
        plain += centres[k] * centres[k]
    if top - second >= width and caps[winner] >= total:
        found[winner] = total
        return total * top - (total * total + plain) * slack / 2
    for k in range(start, stop):
        j = k - start
        work[0, j], work[1, j], work[2, j], work[3, j] = (
            sign * values[index[k]] + centres[k] * slack,
            1 / slack,
            0,
            caps[k],
        )
    _fill(stop - start, total, work, top - min(total, caps[winner]) * slack * 0.999)
    value = 0.0
    for k in range(start, stop):
        found[k] = y = work[4, k - start]
        value += y * (work[0, k - start] - y * slack / 2)
    return value - plain * slack / 2


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _group(
    p: Layout,
    group: int,
    values: Floats,
    width: float,
    centres: Multipliers,
    found: Multipliers,
    work: Floats,
    arms: Ints,
) -> float:
    """Return the smoothed cost of one group, up to a constant, and store what each arm pays for its price and bound."""
    leader = p.leaders[group]
    have, size, lowest = -values[leader], 0, np.inf
    for slot in range(-1, p.rivals.shape[1]):
        arm, side = (leader, -1.0) if slot < 0 else (p.rivals[group, slot], 1.0)
        if arm < 0:
            continue
        start = have if slot < 0 else values[arm] + p.margin
        found.prices[arm] = found.bounds[arm] = 0.0
        softness = width / p.price[arm]
        for wall in range(2):
            position = start + side * (
                centres.bounds[arm] * softness * WALL - p.room[arm] if wall else centres.prices[arm] * softness
            )
            if np.isfinite(position) and (slot < 0 or position > lowest) and (wall or p.room[arm] > 0):
                cap = np.inf if wall else p.price[arm]
                work[0, size], work[1, size] = position, 1 / (softness * WALL if wall else softness)
                work[2, size], work[3, size] = (-cap, 0.0) if slot < 0 else (0.0, cap)
                arms[size] = 2 * arm + wall
                size += 1
                lowest = min(lowest, position) if slot < 0 else lowest
    if arms[size - 1] // 2 == leader:
        return 0.0
    level, cost = _fill(size, 0.0, work, lowest + width / 2), 0.0
    for j in range(size):
        y = work[4, j]
        cost += y * (work[0, j] - level - y / work[1, j] / 2)
        (found.bounds if arms[j] % 2 else found.prices)[arms[j] // 2] = abs(y)
    return cost


WALL = 0.1
"""A bound is smoothed over this share of the width that a price is."""


@njit(cache=True, nogil=True, error_model="numpy")
def cost_and_weights(
    p: Layout, own: Floats, widths: Floats, centres: Multipliers, found: Multipliers, weights: Floats
) -> float:
    """Return the smoothed cost of the groups, and store its derivative by each arm's value in `weights`.

    `own` is each arm's value without what follows. `widths` smooth the balls, the greatest values and the groups.
    """
    horizon, n_nodes = len(p.arm_edges) - 1, len(p.source_edges) - 1
    per_layer = n_nodes // (2 * horizon)
    values, nodes, best = np.empty(len(own)), np.zeros(n_nodes), np.zeros(2 * horizon)
    most = max(per_layer, 2 * p.rivals.shape[1] + 2, np.diff(p.source_edges).max())
    work, arms, ones = np.empty((5, most)), np.empty(most, np.intp), np.ones(max(len(p.pool_node), len(p.source_arm)))
    cost = 0.0
    for period in range(horizon - 1, -1, -1):
        for node in range(2 * period * per_layer, (2 * period + 2) * per_layer):
            start, stop = p.source_edges[node], p.source_edges[node + 1]
            if stop > start:
                nodes[node] = _greatest(
                    values, 1.0, p.source_arm, ones, start, stop, 1.0, widths[0], centres.sources, found.sources, work
                )
        for layer in range(2 * period, 2 * period + 2):
            start, stop = p.pool_edges[layer], p.pool_edges[layer + 1]
            if stop > start:
                best[layer] = _greatest(
                    nodes, 1.0, p.pool_node, ones, start, stop, 1.0, widths[1], centres.pools, found.pools, work
                )
        for arm in range(p.arm_edges[period], p.arm_edges[period + 1]):
            start, stop, leak = p.entry_edges[arm], p.entry_edges[arm + 1], p.leak[arm]
            expected = leak * best[p.layer[arm]]
            for k in range(start, stop):
                expected += p.entry_mass[k] * nodes[p.entry_node[k]]
            if leak > 0 and stop > start:
                expected += _greatest(
                    nodes,
                    -1.0,
                    p.entry_node,
                    p.entry_mass,
                    start,
                    stop,
                    leak,
                    widths[0],
                    centres.entries,
                    found.entries,
                    work,
                )
            values[arm] = own[arm] + p.discount * expected
        for group in range(p.group_edges[period], p.group_edges[period + 1]):
            cost += _group(p, group, values, widths[2], centres, found, work, arms)

    weights[:] = found.prices + found.bounds
    nodes[:], best[:] = 0.0, 0.0
    for period in range(horizon):
        for arm in range(p.arm_edges[period], p.arm_edges[period + 1]):
            weight = p.discount * weights[arm]
            if weight > 0:
                best[p.layer[arm]] += weight * p.leak[arm]
                for k in range(p.entry_edges[arm], p.entry_edges[arm + 1]):
                    nodes[p.entry_node[k]] += weight * (p.entry_mass[k] - found.entries[k])
        for layer in range(2 * period, 2 * period + 2):
            for k in range(p.pool_edges[layer], p.pool_edges[layer + 1]):
                nodes[p.pool_node[k]] += best[layer] * found.pools[k]
        for node in range(2 * period * per_layer, (2 * period + 2) * per_layer):
            for k in range(p.source_edges[node], p.source_edges[node + 1]):
                weights[p.source_arm[k]] += nodes[node] * found.sources[k]
    return cost
