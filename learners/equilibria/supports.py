"""Mixed equilibria that keep to the seen cells of a game, by enumerating supports, smallest first."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations, combinations_with_replacement, islice

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .profiles import TOLERANCE, normalised, owners, regret, split, values_and_slopes

MAX_SHAPES = 200
MAX_SUPPORTS = 200_000
"""The search is exponential, so it ends after this many. That covers every support of a 10 x 10 game."""
BATCH = 1_000_000
"""Payoffs in the copies of a game that are checked at once."""


def seen_equilibrium(game: Floats) -> Floats | None:
    """Return an equilibrium of one `game`, (n, *A), that never plays a cell of -inf, or None if none is found."""
    seen = np.isfinite(game[0])
    filled, unseen, batch = np.where(seen, game, 0), 1.0 - seen, max(BATCH // game.size, 1)
    for shape in _shapes(seen.shape):
        supports = _seen_supports(seen, shape)
        for start in range(0, len(supports[0]), batch):
            profiles = _indifferent(filled, [own[start : start + batch] for own in supports])
            games, gaps = (np.broadcast_to(table, (len(profiles), *table.shape)) for table in (filled, unseen))
            found = np.flatnonzero(regret(games, profiles, gaps) <= TOLERANCE)
            if found.size:
                return np.array(profiles[found[0]])
    return None


@cache
def _shapes(sizes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Return the support sizes to try: those in which no player mixes more than the others can keep indifferent."""

    def balanced() -> Iterator[tuple[int, ...]]:
        players = [player for player, size in enumerate(sizes) if size > 1]
        for extra in range(2, sum(sizes) - len(sizes) + 1):
            for mixers in combinations_with_replacement(players, extra):
                shape = tuple(1 + mixers.count(player) for player in range(len(sizes)))
                if 2 * (max(shape) - 1) <= extra and all(map(int.__le__, shape, sizes)):
                    yield shape

    shapes, left = [], MAX_SUPPORTS
    for shape in islice(balanced(), MAX_SHAPES):
        left -= math.prod(map(math.comb, sizes, shape))
        if left < 0:
            break
        shapes.append(shape)
    return shapes


@cache
def _subsets(size: int, chosen: int) -> Ints:
    return np.array(list(combinations(range(size), chosen)))


def _seen_supports(seen: Bools, shape: tuple[int, ...]) -> list[Ints]:
    """Return the B supports of this shape whose cells are all seen, as one (B, k_i) array of actions a player."""
    subsets = list(map(_subsets, seen.shape, shape))
    for player, own in enumerate(subsets):
        seen = np.asarray(seen.take(own, player).all(player + 1))
    return [own[rows] for own, rows in zip(subsets, np.nonzero(seen), strict=True)]


def _indifferent(game: Floats, supports: list[Ints]) -> Floats:
    """Return profiles on `supports` that aim to leave each player indifferent, by Newton's method from uniform play.

    The equations are linear for two players. The least-squares step also serves where they are singular.
    """
    count, n, shape = len(supports[0]), len(supports), tuple(own.shape[1] for own in supports)
    cells = [np.expand_dims(own, tuple(1 + j for j in range(n) if j != i)) for i, own in enumerate(supports)]
    games = np.stack([own[tuple(cells)] for own in game], 1)
    same = 1.0 * (owners(shape)[:, None] == owners(shape))
    centre = np.eye(len(same)) - same / same.sum(0)
    x = normalised(np.ones((count, len(same))), shape)
    for _ in range(2 if sum(size > 1 for size in shape) == 2 else 12):
        values, slopes = values_and_slopes(games, x)
        jacobian = centre @ (slopes / x[:, None]) @ centre
        normal = jacobian.mT @ jacobian + same + 1e-13 * np.eye(len(same))
        step = np.linalg.solve(normal, jacobian.mT @ (values @ centre)[..., None])[..., 0]
        x = normalised(np.maximum(x - step, 1e-12), shape)
    profiles = np.zeros((count, sum(game.shape[1:])))
    for whole, own, chances in zip(split(profiles, game.shape[1:]), supports, split(x, shape), strict=True):
        np.put_along_axis(whole, own, np.where(chances > 1e-10, chances, 0), 1)
    return normalised(profiles, game.shape[1:])
