"""Two players: the complementary pivoting of Lemke and Howson (1964)."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...envs.values.arrays import Floats, Ints
from .profiles import normalised

Kernel = Callable[[Floats, Ints, int, int], None]


def _pivot(tables: Floats, bases: Ints, dropped: int, limit: int) -> None:
    """Pivot each game's two tables, in place, from dropping a label until it is picked up again.

    A table has a column for each label, then the right-hand side, then the nudged one that decides the ratio test.
    Row r of a table solves for label `bases[game, side, r]`; rows past a side's own are zero.
    """
    for game in range(len(tables)):
        entering, side = dropped, 0
        for r in range(bases.shape[2]):
            if bases[game, 0, r] == dropped:
                side = 1
        for _ in range(limit):
            table, row, least = tables[game, side], -1, np.inf
            height, width = table.shape
            for r in range(height):
                if table[r, entering] > 1e-11 and table[r, width - 1] / table[r, entering] < least:
                    row, least = r, table[r, width - 1] / table[r, entering]
            if row < 0:
                break
            lead, scale = table[row], table[row, entering]
            for c in range(width):
                lead[c] /= scale
            for r in range(height):
                line, factor = table[r], table[r, entering]
                if r != row and factor != 0:
                    for c in range(width):
                        line[c] -= factor * lead[c]
            entering, bases[game, side, row] = bases[game, side, row], entering
            side = 1 - side
            if entering == dropped:
                break


class _Pivoter:
    """Interprets `_pivot` until that has cost about as much as loading a compiler. The results are the same."""

    patience = 120_000
    """The table entries that may still be handled without compiling."""

    def __call__(self, tables: Floats, bases: Ints, dropped: int, limit: int) -> None:
        self.patience -= tables.size
        (_pivot if self.patience > 0 else _compiled())(tables, bases, dropped, limit)


@cache
def _compiled() -> Kernel:
    import numba

    kernel: Kernel = numba.njit(cache=True, error_model="numpy")(_pivot)
    return kernel


_pivoter = _Pivoter()


@cache
def _blank(rows: int, columns: int) -> tuple[Floats, Ints]:
    """Return the two starting tables without their payoffs, and their bases."""
    labels = rows + columns
    tables, bases = np.zeros((2, max(rows, columns), labels + 2)), np.full((2, max(rows, columns)), labels)
    nudges = 1e-10 * np.random.default_rng(0).random(labels)  # They break every tie, so the path cannot cycle.
    for side, slacks in enumerate((np.arange(rows, labels), np.arange(rows))):
        lines = np.arange(len(slacks))
        tables[side, lines, slacks] = tables[side, lines, -2] = 1
        tables[side, lines, -1] = 1 + nudges[slacks]
        bases[side, lines] = slacks
    return tables, bases


def lemke_howson(games: Floats, dropped: int) -> Floats:
    """Return the profiles at the end of the path that drops one label. A path that is too long ends anywhere."""
    count, _, rows, columns = games.shape
    labels = rows + columns
    table, basis = _blank(rows, columns)
    tables, bases = table[None].repeat(count, 0), basis[None].repeat(count, 0)
    tables[:, 0, :columns, :rows] = games[:, 1].swapaxes(1, 2) + 1
    tables[:, 1, :rows, rows:labels] = games[:, 0] + 1
    _pivoter(tables, bases, dropped, 20 * labels)
    levels = np.zeros((count, 2, labels + 1))
    levels[np.arange(count)[:, None, None], np.arange(2)[:, None], bases] = tables[..., -2]
    weights = np.concatenate([levels[:, 0, :rows], levels[:, 1, rows:labels]], 1)
    return normalised(np.where(weights > 1e-13, weights, 0), (rows, columns))
