"""What a profile of mixed strategies pays, and how far it is from an equilibrium."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from ...envs.values.arrays import Floats, Ints, locked

TOLERANCE = 1e-8
"""The largest regret that counts as none, as a share of a player's payoff range."""


def split(profiles: Floats, sizes: Sequence[int]) -> list[Floats]:
    """Return one (..., Ai) view a player."""
    return [profiles[..., end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)]


@cache
def owners(sizes: tuple[int, ...]) -> Ints:
    """Return the player that each entry of a profile belongs to."""
    return locked(np.repeat(np.arange(len(sizes)), sizes))


def normalised(weights: Floats, sizes: Sequence[int]) -> Floats:
    """Return the profiles in which each player's non-negative `weights` sum to 1, or stay 0."""
    totals = np.add.reduceat(weights, [0, *accumulate(sizes[:-1])], -1).repeat(sizes, -1)
    return weights / np.where(totals > 0, totals, 1)


def joint(strategies: Sequence[Floats]) -> Floats:
    """Return the chance of each joint action, (..., prod(A)), under independent `strategies`, each (..., Ai)."""
    chance = strategies[0]
    for own in strategies[1:]:
        chance = (chance[..., None] * own[..., None, :]).reshape(*own.shape[:-1], chance.shape[-1] * own.shape[-1])
    return chance


def action_values(payoffs: Floats, strategies: Sequence[Floats], player: int) -> Floats:
    """Return what each action of `player` earns against the others, (G, Ai), from its `payoffs`, (G, *A)."""
    one, (games, size) = np.ones((len(payoffs), 1)), strategies[player].shape
    before, after = joint([one, *strategies[:player]]), joint([one, *strategies[player + 1 :]])
    rest = before[:, None] @ payoffs.reshape(games, before.shape[1], size * after.shape[1])
    return (rest.reshape(games, size, after.shape[1]) @ after[..., None])[..., 0]


def regret(games: Floats, profiles: Floats, unseen: Floats | None = None) -> Floats:
    """Return the most that any player gains by deviating, (G,). It is infinite where a strategy is not one.

    `unseen`, (G, *A), is 1 in cells that rank below all others. An action that may lead to one is no temptation, and
    a profile that plays such an action has infinite regret.
    """
    strategies, worst = split(profiles, games.shape[2:]), np.zeros(len(games))
    for player, own in enumerate(strategies):
        values, valid = action_values(games[:, player], strategies, player), np.abs(own.sum(1) - 1) < 1e-9
        if unseen is not None:
            risky = action_values(unseen, strategies, player) > 0
            values[risky] = 0
            valid &= ~(risky & (own > 0)).any(1)
        worst = np.maximum(worst, np.where(valid, values.max(1) - (values * own).sum(1), np.inf))
    return worst


@cache
def _membership(sizes: tuple[int, ...]) -> Floats:
    """(prod(A), sum(A)): 1 where a joint action includes an action."""
    actions = np.indices(sizes).reshape(len(sizes), -1)
    return locked(np.hstack([np.eye(size)[own] for size, own in zip(sizes, actions, strict=True)]))


def values_and_slopes(games: Floats, profiles: Floats) -> tuple[Floats, Floats]:
    """Return every action's value, (G, m), and its derivatives by the logs of positive `profiles`, (G, m, m).

    Both come from the sums of chance x payoff over the cells that hold a pair of actions. With the players in two
    halves those are matrix products, however many players there are.
    """
    sizes = games.shape[2:]
    half, owner = len(sizes) // 2, owners(sizes)
    left, right = _membership(sizes[:half]), _membership(sizes[half:])
    shape = (len(games), -1, math.prod(sizes[:half]), math.prod(sizes[half:]))
    mass = games.reshape(shape) * joint(split(profiles, sizes)).reshape(shape)
    cut = left.shape[1]
    blocks = []
    for near, far, part, seat in (
        (left, right, mass[:, :half], owner[:cut]),
        (right, left, mass[:, half:].swapaxes(2, 3), owner[cut:] - half),
    ):
        across = (near.T @ part)[:, seat, np.arange(len(seat))] @ far
        blocks.append(((part.sum(3)[:, seat] * near.T) @ near, across))
    pairs = np.concatenate([np.concatenate(blocks[0], 2), np.concatenate(blocks[1][::-1], 2)], 1) / profiles[..., None]
    return pairs.diagonal(axis1=1, axis2=2), pairs * (owner[:, None] != owner)
