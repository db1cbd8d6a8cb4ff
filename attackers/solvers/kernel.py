"""The smoothed cost of a `Problem` and its gradient, compiled: one backward sweep and its adjoint.

Every maximum in the cost has the form max y.v over multipliers y in a box, with a fixed sum. Subtracting
|y - centre|^2 / (2 stiffness) makes it smooth. Moving the centres to the last multipliers, as the method of
multipliers does, then removes the bias without making the function any harder to minimise.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit

from ...envs.values.arrays import Bools, Floats, Ints

POSITION, STIFFNESS, LOW, HIGH, SHARE = range(5)
"""The rows of the scratch table in which one maximum is worked out."""
WALL = 0.1
"""A bound is smoothed over this share of the width that a price is."""

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile and cache. Nothing here allocates, so numba need not count references, a third of its time."""
    options: Any = {"cache": True, "nogil": True, "error_model": "numpy", "inline": "always", "_nrt": False}
    return cast(Function, njit(**options)(function))


class Choices(NamedTuple):
    """Maxima of one kind. The k-th shares `total[k]` among members edges[k] to edges[k + 1] - 1, up to caps."""

    edges: Ints
    member: Ints
    cap: Floats
    total: Floats
    width: Floats
    centre: Floats
    found: Floats


class Groups(NamedTuple):
    """The comparisons. All but the first three arrays are by arm."""

    edges: Ints
    leaders: Ints
    rivals: Ints
    price: Floats
    room: Floats
    """How far a move can lower the arm's value. It is 0 for a target, whose move is chosen outside."""
    centre: Floats
    found: Floats
    """(2, arms): what each arm pays towards its price, and towards its bound."""
    asleep: Bools
    """Rivals so far behind that they are left out."""
    behind: Floats


@compiled
def _fill(size: int, total: float, work: Floats, level: float) -> float:
    """Return the level at which the shares clip(stiffness * (position - level), low, high) add up to `total`.

    This is Newton's method with a bracket, from a first guess at the level.
    """
    below, above = -np.inf, np.inf
    for _ in range(200):
        excess, slope, scale = -total, 0.0, total
        for j in range(size):
            free = work[STIFFNESS, j] * (work[POSITION, j] - level)
            work[SHARE, j] = share = min(max(free, work[LOW, j]), work[HIGH, j])
            excess += share
            scale += abs(share)
            slope += work[STIFFNESS, j] if share == free else 0.0
        if abs(excess) <= 1e-10 * scale or above - below <= 1e-14 * abs(level):
            break
        below, above = (level, above) if excess > 0 else (below, level)
        step = excess / slope if slope > 0 else np.inf
        if slope == 0:  # On a flat stretch, go to the nearest share that can change.
            for j in range(size):
                goal = min(max(work[SHARE, j] - excess, work[LOW, j]), work[HIGH, j])
                trial = work[POSITION, j] - goal / work[STIFFNESS, j] - level
                step = trial if goal != work[SHARE, j] and abs(trial) < abs(step) else step
            if step == np.inf:
                break
        level = level + step if below < level + step < above else (below + above) / 2
    return level


@compiled
def _greatest(c: Choices, k: int, values: Floats, sign: float, work: Floats) -> float:
    """Return the k-th smoothed maximum of `sign * values`, and store its multipliers."""
    start, size, total = c.edges[k], c.edges[k + 1] - c.edges[k], c.total[k]
    if size == 0 or total == 0:
        return 0.0
    softness, top, second, winner, value = c.width[k] / total, -np.inf, -np.inf, 0, 0.0
    for j in range(size):
        work[POSITION, j] = position = sign * values[c.member[start + j]] + c.centre[start + j] * softness
        second = max(second, min(top, position))
        winner = j if position > top else winner
        top = max(top, position)
        c.found[start + j] = 0.0
        value -= c.centre[start + j] ** 2 * softness / 2
    if top - second >= c.width[k] and c.cap[start + winner] >= total:
        c.found[start + winner] = total
        return float(value + total * (top - total * softness / 2))
    for j in range(size):
        work[STIFFNESS, j], work[LOW, j], work[HIGH, j] = 1 / softness, 0.0, c.cap[start + j]
    _fill(size, total, work, top - 0.999 * min(total, c.cap[start + winner]) * softness)
    for j in range(size):
        c.found[start + j] = share = work[SHARE, j]
        value += share * (work[POSITION, j] - share * softness / 2)
    return value


@compiled
def _group(g: Groups, k: int, values: Floats, margin: float, width: float, work: Floats, items: Ints) -> float:
    """Return the smoothed cost of the k-th group, up to a constant, and store what its arms pay.

    The level is the group's threshold. Rivals above it pay to fall, and the leader, if below it, pays to rise.
    """
    size, lowest = 0, np.inf
    for slot in range(-1, g.rivals.shape[1]):
        arm, side = (g.leaders[k], -1.0) if slot < 0 else (g.rivals[k, slot], 1.0)
        if arm < 0 or g.asleep[arm]:
            continue
        for wall in range(2):
            softness, cap = (WALL * width, np.inf) if wall else (width, g.price[arm])
            shift = g.centre[wall, arm] * softness - (g.room[arm] if wall else 0.0)
            position = side * (values[arm] + shift) + (margin if slot >= 0 else 0.0)
            if shift > -np.inf and (slot < 0 or position > lowest) and (wall or g.room[arm] > 0):
                work[POSITION, size], work[STIFFNESS, size] = position, 1 / softness
                work[LOW, size], work[HIGH, size] = min(side * cap, 0.0), max(side * cap, 0.0)
                items[size] = 2 * arm + wall
                size += 1
                lowest = min(lowest, position)
    level, cost = lowest, 0.0
    if items[size - 1] // 2 != g.leaders[k]:
        level = _fill(size, 0.0, work, lowest + width / 2)
        for j in range(size):
            share = work[SHARE, j]
            cost += share * (work[POSITION, j] - level - share / work[STIFFNESS, j] / 2)
            g.found[items[j] % 2, items[j] // 2] = abs(share)
    for slot in range(g.rivals.shape[1]):
        if g.rivals[k, slot] >= 0:
            g.behind[g.rivals[k, slot]] = level - values[g.rivals[k, slot]] - margin
    return cost


@compiled
def smoothed_cost(
    own: Floats,
    layer_edges: Ints,
    balls: Choices,
    sets: Choices,
    groups: Groups,
    margin: float,
    discount: float,
    width: float,
    values: Floats,
    work: Floats,
    items: Ints,
) -> float:
    """Return the smoothed cost of all groups. `own` is each arm's value without what follows it.

    `balls` take each arm's leak from its worst successors. `sets` run by layer: each node's greatest arm, and then the
    layer's greatest node. Their members index `values`, which receives the arms' values and then the sets'.
    """
    n_layers, n_arms = len(layer_edges) - 1, len(own)
    per_layer = len(sets.total) // n_layers
    cost = 0.0
    for layer in range(n_layers - 1, -1, -1):
        for k in range(layer * per_layer, (layer + 1) * per_layer):
            values[n_arms + k] = _greatest(sets, k, values, 1.0, work)
        best = values[n_arms + (layer + 1) * per_layer - 1]
        for arm in range(layer_edges[layer], layer_edges[layer + 1]):
            if not groups.asleep[arm]:
                expected = balls.total[arm] * best + _greatest(balls, arm, values, -1.0, work)
                for j in range(balls.edges[arm], balls.edges[arm + 1]):
                    expected += balls.cap[j] * values[balls.member[j]]
                values[arm] = own[arm] + discount * expected
        if layer % 2 == 0:
            for k in range(groups.edges[layer // 2], groups.edges[layer // 2 + 1]):
                cost += _group(groups, k, values, margin, width, work, items)
    return cost


@compiled
def adjoint(layer_edges: Ints, balls: Choices, sets: Choices, paid: Floats, discount: float, weights: Floats) -> None:
    """Store the derivative of the last `smoothed_cost` by each of its values, given what the arms `paid` in groups."""
    n_layers, n_arms = len(layer_edges) - 1, paid.shape[1]
    per_layer = len(sets.total) // n_layers
    for layer in range(n_layers):
        best = n_arms + (layer + 1) * per_layer - 1
        for arm in range(layer_edges[layer], layer_edges[layer + 1]):
            weights[arm] += paid[0, arm] + paid[1, arm]
            if weights[arm] > 0:
                weights[best] += discount * weights[arm] * balls.total[arm]
                for j in range(balls.edges[arm], balls.edges[arm + 1]):
                    weights[balls.member[j]] += discount * weights[arm] * (balls.cap[j] - balls.found[j])
        for k in range(best - n_arms, layer * per_layer - 1, -1):
            for j in range(sets.edges[k], sets.edges[k + 1]):
                weights[sets.member[j]] += weights[n_arms + k] * sets.found[j]
