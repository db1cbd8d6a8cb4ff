"""Pure equilibria. Here the games are the last axis, (n, *A, G), along which NumPy's reductions are quick."""

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints

ROUNDING = 16 * float(np.finfo(float).eps)
"""Payoffs this close, relative to the largest in size, are a tie."""


def unit_games(payoffs: Floats, seen: Bools) -> tuple[Floats, Floats, Floats]:
    """Scale each player's seen `payoffs`, (G, *A, n), to [0, 1], and put -inf in the other cells.

    Return the games, (n, *A, G), then half of each player's range and the width of a tie, both (n, G).
    """
    count, *sizes, n = payoffs.shape
    games = np.multiply(payoffs.reshape(count, -1, n).T, 0.5, order="C")  # Halved, so that no range overflows.
    gaps = None if seen.all() else ~seen.reshape(count, -1).T
    if gaps is not None:
        games[:, gaps] = np.nan
    low, high = np.fmin.reduce(games, 1), np.fmax.reduce(games, 1)
    span = np.where(high > low, high - low, 1)
    games -= low[:, None]
    games /= span[:, None]
    if gaps is not None:
        games[:, gaps] = -np.inf
    return games.reshape(n, *sizes, count), high - low, np.minimum(ROUNDING * np.maximum(high, -low) / span, 1e-9)


def pure_equilibria(games: Floats, tie: Floats, seen: Bools) -> Ints:
    """Return each game's chosen pure equilibrium among the `seen` cells, (*A, G), as a flat index, or -1.

    Strict equilibria come first, then the greatest sum of scaled payoffs, then the first in index order.
    """
    stable, alone = seen.copy(), np.ones(seen.shape, bool)
    for player, own in enumerate(games):
        best = own >= own.max(player, keepdims=True) - tie[player]
        stable &= best
        alone &= best.sum(player, np.int32, keepdims=True) == 1
    count = seen.shape[-1]
    found = np.flatnonzero(stable)
    score = np.full(seen.size, -1.0)
    score[found] = games.reshape(len(games), -1)[:, found].sum(0) + alone.ravel()[found] * (len(games) + 1)
    table = score.reshape(-1, count)
    top = table.max(0)
    return np.where(top >= 0, (table >= top - 1e-12).argmax(0), -1)


def least_regret(game: Floats, span: Floats) -> int:
    """Return the seen cell of one `game`, (n, *A), from which the most that any player gains by deviating is least."""
    seen = np.isfinite(game[0])
    filled = np.where(seen, game, 0)
    gains = [(own.max(player, keepdims=True) - own) * span[player] for player, own in enumerate(filled)]
    worst = np.where(seen, np.max(gains, 0), np.inf)
    return int(np.argmax(worst <= worst.min() + 1e-12 * span.max()))
