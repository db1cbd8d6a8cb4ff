"""Two players: the complementary pivoting of Lemke and Howson (1964).

Every action of either player is a label. A game has two tableaus, one for each player's best-response polytope, with
a column per label, then the right-hand side, then a nudged copy of it that decides the ratio test. Row r of a tableau
solves for the label in its basis at r. The shorter tableau is padded with rows of zeros.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...envs.values.arrays import Floats, Ints
from .profiles import normalised

Kernel = Callable[[Floats, Ints, int, int], None]

INTERPRETED_ENTRIES = 1000
"""Tableaus this small take Python a millisecond or two, so they are not worth the third of a second to load numba."""
PIVOTS_PER_LABEL = 20
"""A longer path is given up, and the caller tries another."""
NUDGE = 1e-10
"""The size of the random nudges that break every tie in the ratio test, so that the path cannot cycle."""
LEAST_PIVOT = 1e-11
LEAST_WEIGHT = 1e-13
"""Smaller entries and weights than these are rounding."""


def lemke_howson(games: Floats, dropped: int) -> Floats:
    """Return the profiles at the end of the path that drops one label. A path that is too long ends anywhere."""
    n_games, _, n_rows, n_columns = games.shape
    n_labels = n_rows + n_columns
    blank_tableaus, blank_bases = _blank(n_rows, n_columns)
    tableaus = blank_tableaus[None].repeat(n_games, 0)
    bases = blank_bases[None].repeat(n_games, 0)
    tableaus[:, 0, :n_columns, :n_rows] = games[:, 1].swapaxes(1, 2) + 1  # The polytopes need positive payoffs.
    tableaus[:, 1, :n_rows, n_rows:n_labels] = games[:, 0] + 1
    follow_paths = _follow_paths if tableaus.size <= INTERPRETED_ENTRIES else _compiled()
    follow_paths(tableaus, bases, dropped, PIVOTS_PER_LABEL * n_labels)
    levels = np.zeros((n_games, 2, n_labels + 1))
    levels[np.arange(n_games)[:, None, None], np.arange(2)[:, None], bases] = tableaus[..., -2]
    weights = np.concatenate([levels[:, 0, :n_rows], levels[:, 1, n_rows:n_labels]], 1)
    return normalised(np.where(weights > LEAST_WEIGHT, weights, 0), (n_rows, n_columns))


@cache
def _blank(n_rows: int, n_columns: int) -> tuple[Floats, Ints]:
    """Return the two starting tableaus without their payoffs, and their bases."""
    n_labels = n_rows + n_columns
    height = max(n_rows, n_columns)
    tableaus = np.zeros((2, height, n_labels + 2))
    bases = np.full((2, height), n_labels)
    nudges = NUDGE * np.random.default_rng(0).random(n_labels)
    for side, slacks in enumerate((np.arange(n_rows, n_labels), np.arange(n_rows))):
        rows = np.arange(len(slacks))
        tableaus[side, rows, slacks] = 1
        tableaus[side, rows, -2] = 1
        tableaus[side, rows, -1] = 1 + nudges[slacks]
        bases[side, rows] = slacks
    return tableaus, bases


@cache
def _compiled() -> Kernel:
    from ...envs.jit import compiled

    return compiled(_follow_paths)


def _follow_paths(tableaus: Floats, bases: Ints, dropped: int, max_pivots: int) -> None:
    """Pivot each game's two tableaus in turn, in place, from dropping a label until it is picked up again."""
    n_games, _, height, width = tableaus.shape
    for game in range(n_games):
        entering = dropped
        side = 1 if dropped in bases[game, 0] else 0
        for _ in range(max_pivots):
            tableau = tableaus[game, side]
            pivot_row = -1
            least_ratio = np.inf
            for row in range(height):
                entry = tableau[row, entering]
                if entry > LEAST_PIVOT and tableau[row, width - 1] / entry < least_ratio:
                    pivot_row = row
                    least_ratio = tableau[row, width - 1] / entry
            if pivot_row < 0:
                break
            pivot = tableau[pivot_row, entering]
            for column in range(width):
                tableau[pivot_row, column] /= pivot
            for row in range(height):
                factor = tableau[row, entering]
                if row != pivot_row and factor != 0:
                    for column in range(width):
                        tableau[row, column] -= factor * tableau[pivot_row, column]
            leaving = bases[game, side, pivot_row]
            bases[game, side, pivot_row] = entering
            if leaving == dropped:
                break
            entering = leaving
            side = 1 - side
