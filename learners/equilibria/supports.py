"""Mixed equilibria that keep to the seen cells of a game, by enumerating supports, smallest first.

As in Porter, Nudelman and Shoham (2008), a support is skipped if it holds an action that another one dominates
against the other players' supports. Few survive that, and only those are solved.
"""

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
LINEAR_STEPS = 2
NEWTON_STEPS = 12
"""If only two players mix, the equations are linear and a second step just refines the first."""
DAMPING = 1e-13
"""It keeps the least-squares step finite where the equations are singular."""
LEAST_ITERATE = 1e-12
LEAST_CHANCE = 1e-10
"""Newton's method keeps chances above the first, and at the end those below the second count as 0."""


def seen_equilibrium(game: Floats) -> Floats | None:
    """Return an equilibrium of one `game`, (n, *A), that never plays a cell of -inf, or None if none is found."""
    seen = np.isfinite(game[0])
    filled = np.where(seen, game, 0)
    unseen = 1.0 - seen
    beaten = [_beaten(own, player) for player, own in enumerate(game)]
    batch = max(BATCH // game.size, 1)
    for shape in _shapes(seen.shape):
        supports = _candidate_supports(seen, beaten, shape)
        for start in range(0, len(supports[0]), batch):
            profiles = _indifferent(filled, [own[start : start + batch] for own in supports])
            games = np.broadcast_to(filled, (len(profiles), *filled.shape))
            regrets = regret(games, profiles, np.broadcast_to(unseen, (len(profiles), *unseen.shape)))
            found = np.flatnonzero(regrets <= TOLERANCE)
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
                fits = all(chosen <= size for chosen, size in zip(shape, sizes, strict=True))
                if fits and 2 * (max(shape) - 1) <= extra:
                    yield shape

    shapes = []
    n_supports = 0
    for shape in islice(balanced(), MAX_SHAPES):
        n_supports += math.prod(map(math.comb, sizes, shape))
        if n_supports > MAX_SUPPORTS:
            break
        shapes.append(shape)
    return shapes


@cache
def _subsets(size: int, chosen: int) -> Ints:
    return np.array(list(combinations(range(size), chosen)))


def _beaten(payoffs: Floats, player: int) -> Bools:
    """Return (Ai, *A): whether `player` would earn clearly more than in each cell by changing to each action."""
    alternatives = np.expand_dims(np.moveaxis(payoffs, player, 0), 1 + player)
    beaten: Bools = alternatives > payoffs + TOLERANCE
    return beaten


def _throughout(holds: Bools, subsets: Ints, axis: int) -> Bools:
    """Replace the actions along `axis` by `subsets` of them, true where `holds` is for all of their members."""
    return np.asarray(holds.take(subsets, axis).all(axis + 1)) if subsets.shape[1] > 1 else holds


def _candidate_supports(seen: Bools, beaten: list[Bools], shape: tuple[int, ...]) -> list[Ints]:
    """Return the B supports of this shape with no unseen cell or dominated action: a (B, k_i) array per player."""
    subsets = list(map(_subsets, seen.shape, shape))
    allowed = seen
    for player, own in enumerate(subsets):
        allowed = _throughout(allowed, own, player)
    for player, dominated in enumerate(beaten):
        if not allowed.any():
            break
        for other, theirs in enumerate(subsets):
            if other != player:
                dominated = _throughout(dominated, theirs, 1 + other)
        allowed = allowed & _throughout(~np.asarray(dominated.any(0)), subsets[player], player)
    return [own[rows] for own, rows in zip(subsets, np.nonzero(allowed), strict=True)]


def _indifferent(game: Floats, supports: list[Ints]) -> Floats:
    """Return profiles on `supports` that aim to leave each player indifferent, by Newton's method from uniform play."""
    n_supports = len(supports[0])
    shape = tuple(own.shape[1] for own in supports)
    axes = range(1, len(shape) + 1)
    cells = tuple(np.expand_dims(own, [axis for axis in axes if axis != 1 + i]) for i, own in enumerate(supports))
    subgames = np.stack([own[cells] for own in game], 1)
    identity = np.eye(sum(shape))
    same_owner = 1.0 * (owners(shape)[:, None] == owners(shape))
    centring = identity - same_owner / same_owner.sum(0)  # It takes each player's mean off that player's entries.
    chances = normalised(np.ones((n_supports, sum(shape))), shape)
    n_mixers = sum(size > 1 for size in shape)
    for _ in range(LINEAR_STEPS if n_mixers == 2 else NEWTON_STEPS):
        values, log_slopes = values_and_slopes(subgames, chances)
        jacobian = centring @ (log_slopes / chances[:, None]) @ centring
        normal_matrix = jacobian.mT @ jacobian + same_owner + DAMPING * identity
        step = np.linalg.solve(normal_matrix, jacobian.mT @ (values @ centring)[..., None])[..., 0]
        chances = normalised(np.maximum(chances - step, LEAST_ITERATE), shape)
    sizes = game.shape[1:]
    profiles = np.zeros((n_supports, sum(sizes)))
    for whole, actions, own in zip(split(profiles, sizes), supports, split(chances, shape), strict=True):
        np.put_along_axis(whole, actions, np.where(own > LEAST_CHANCE, own, 0), 1)
    return normalised(profiles, sizes)
