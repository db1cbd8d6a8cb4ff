"""Pure equilibria. Here the games are the last axis, (n, *A, G), along which NumPy's reductions are quick."""

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints

ROUNDING = 16 * float(np.finfo(float).eps)
"""Payoffs this close, relative to the largest in size, are a tie."""
WIDEST_TIE = 1e-9
"""As a share of a player's range. It keeps a huge offset from hiding a real regret."""
SCORE_ROUNDING = 1e-12
"""Sums and regrets of scaled payoffs this close are equal, so that the first in index order wins."""


def unit_games(payoffs: Floats, seen: Bools) -> tuple[Floats, Floats, Floats]:
    """Scale each player's seen `payoffs`, (G, *A, n), to [0, 1], and put -inf in the other cells.

    Return the games, (n, *A, G), then half of each player's range and the width of a tie, both (n, G).
    """
    n_games, *sizes, n = payoffs.shape
    games = np.multiply(payoffs.reshape(n_games, -1, n).T, 0.5, order="C")  # Halved, so that no range overflows.
    unseen = None if seen.all() else ~seen.reshape(n_games, -1).T
    if unseen is not None:
        games[:, unseen] = np.nan
    low = np.fmin.reduce(games, 1)
    high = np.fmax.reduce(games, 1)
    span = np.where(high > low, high - low, 1)
    games -= low[:, None]
    games /= span[:, None]
    if unseen is not None:
        games[:, unseen] = -np.inf
    tie_width = np.minimum(ROUNDING * np.maximum(high, -low) / span, WIDEST_TIE)
    return games.reshape(n, *sizes, n_games), high - low, tie_width


def pure_equilibria(games: Floats, tie_width: Floats, seen: Bools) -> Ints:
    """Return each game's chosen pure equilibrium among the `seen` cells, (*A, G), as a flat index, or -1.

    Strict equilibria come first, then the greatest sum of scaled payoffs, then the first in index order.
    """
    stable = seen.copy()
    strict = np.ones(seen.shape, bool)
    for player, own in enumerate(games):
        best = own >= own.max(player, keepdims=True) - tie_width[player]
        stable &= best
        strict &= best.sum(player, np.int32, keepdims=True) == 1
    found = np.flatnonzero(stable)
    score = np.full(seen.size, -1.0)
    above_any_sum = len(games) + 1
    score[found] = games.reshape(len(games), -1)[:, found].sum(0) + strict.ravel()[found] * above_any_sum
    table = score.reshape(-1, seen.shape[-1])
    top = table.max(0)
    return np.where(top >= 0, (table >= top - SCORE_ROUNDING).argmax(0), -1)


def least_regret(game: Floats, span: Floats) -> int:
    """Return the seen cell of one `game`, (n, *A), from which the most that any player gains by deviating is least."""
    seen = np.isfinite(game[0])
    filled = np.where(seen, game, 0)
    gains = [(own.max(player, keepdims=True) - own) * span[player] for player, own in enumerate(filled)]
    worst = np.where(seen, np.max(gains, 0), np.inf)
    return int(np.argmax(worst <= worst.min() + SCORE_ROUNDING * span.max()))
