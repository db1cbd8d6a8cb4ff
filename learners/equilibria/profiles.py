"""What a profile of mixed strategies pays, and how far it is from an equilibrium."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import numpy as np

from ...envs.values.arrays import Floats, Ints, locked

TOLERANCE = 1e-8
"""The largest regret that counts as none, as a share of a player's payoff range."""


def split(profiles: Floats, sizes: Sequence[int]) -> list[Floats]:
    """Return one (..., Ai) view per player."""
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
    n_games, size = strategies[player].shape
    certain = np.ones((n_games, 1))
    before = joint([certain, *strategies[:player]])
    after = joint([certain, *strategies[player + 1 :]])
    against_earlier = before[:, None] @ payoffs.reshape(n_games, before.shape[1], size * after.shape[1])
    return (against_earlier.reshape(n_games, size, after.shape[1]) @ after[..., None])[..., 0]


def regret(games: Floats, profiles: Floats, unseen: Floats | None = None) -> Floats:
    """Return the most that any player gains by deviating, (G,). It is infinite where a strategy is not one.

    `unseen`, (G, *A), is 1 in cells that rank below all others. A player never deviates to an action that may lead
    to one, and a profile that plays such an action has infinite regret.
    """
    strategies = split(profiles, games.shape[2:])
    worst = np.zeros(len(games))
    for player, own in enumerate(strategies):
        values = action_values(games[:, player], strategies, player)
        valid = np.abs(own.sum(1) - 1) < 1e-9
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
    half = len(sizes) // 2
    owner = owners(sizes)
    first_half = _membership(sizes[:half])
    second_half = _membership(sizes[half:])
    n_first = first_half.shape[1]
    as_matrices = (len(games), -1, len(first_half), len(second_half))
    weighted = games.reshape(as_matrices) * joint(split(profiles, sizes)).reshape(as_matrices)
    first_within, first_across = _pair_sums(weighted[:, :half], first_half, second_half, owner[:n_first])
    second_within, second_across = _pair_sums(weighted[:, half:].mT, second_half, first_half, owner[n_first:] - half)
    first_rows = np.concatenate([first_within, first_across], 2)
    second_rows = np.concatenate([second_across, second_within], 2)
    pairs = np.concatenate([first_rows, second_rows], 1) / profiles[..., None]
    return pairs.diagonal(axis1=1, axis2=2), pairs * (owner[:, None] != owner)


def _pair_sums(weighted: Floats, own_half: Floats, other_half: Floats, players: Ints) -> tuple[Floats, Floats]:
    """Return those sums for each action of one half, paired with the actions of that half and of the other.

    Args:
        weighted: Chance x payoff, (G, players of this half, its joint actions, the other half's).
        own_half: The `_membership` of this half.
        other_half: That of the other.
        players: The owner of each action of this half.
    """
    within = (weighted.sum(3)[:, players] * own_half.T) @ own_half
    across = (own_half.T @ weighted)[:, players, np.arange(len(players))] @ other_half
    return within, across
