"""The choice of an equilibrium: pure first, then mixed, each checked by its regret."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...envs.values.arrays import Bools, Floats, finite
from .pivoting import lemke_howson
from .profiles import TOLERANCE, normalised, regret, split
from .pure import least_regret, pure_equilibria, unit_games
from .supports import seen_equilibrium
from .tracing import trace


class EquilibriumError(RuntimeError):
    """No method reached an equilibrium of a game, though one exists."""


def equilibrium(payoffs: ArrayLike) -> tuple[Floats, ...]:
    """Return a Nash equilibrium of `payoffs`, (*A, n), as one mixed strategy a player.

    It is pure if a pure one exists. Among several, strict ones come first, then the greatest total payoff with each
    player's range scaled to [0, 1], then the first in index order. No player can gain more than 1e-8 of its own
    payoff range by deviating; rather than return anything else, this raises `EquilibriumError`.
    """
    table = finite(payoffs, "payoffs")
    if table.ndim < 2 or table.shape[-1] != table.ndim - 1 or not table.size:
        raise ValueError(f"payoffs must have shape (*A, n), with one action axis a player, got {table.shape}")
    return tuple(own[0] for own in stage_equilibria(table[None], np.ones((1, *table.shape[:-1]), bool)))


def stage_equilibria(payoffs: Floats, seen: Bools) -> list[Floats]:
    """Return what each player plays, (G, Ai), in G games `payoffs`, (G, *A, n), each with some cell `seen`, (G, *A).

    Unseen cells rank below all seen ones and are never played. Where no equilibrium on the seen cells is found, the
    seen cell of least regret is played.
    """
    sizes = seen.shape[1:]
    games, spans, tie = unit_games(payoffs, seen)
    cells = pure_equilibria(games, tie, seen.transpose(*range(1, seen.ndim), 0))
    profiles, rest = np.zeros((len(seen), sum(sizes))), np.flatnonzero(cells < 0)
    if rest.size:
        games = games.transpose(-1, *range(seen.ndim))
        whole = seen[rest].reshape(len(rest), -1).all(1)
        if whole.any():
            profiles[rest[whole]] = _mixed(games[rest[whole]])
        if not whole.all():
            profiles[rest[~whole]] = _mixed_on_seen(games[rest[~whole]])
            for game in rest[~profiles[rest].any(1)]:
                cells[game] = least_regret(games[game], spans[:, game])
    strategies, pure = split(profiles, sizes), np.flatnonzero(cells >= 0)
    for own, actions in zip(strategies, np.unravel_index(cells[pure], sizes), strict=True):
        own[pure, actions] = 1
    return strategies


def _mixed(games: Floats) -> Floats:
    """Return an equilibrium of each game, from the first method whose answer has no regret."""
    sizes = games.shape[2:]
    labels = range(sum(sizes) if len(sizes) == 2 else 0)
    methods: list[Callable[[Floats], Floats]] = [partial(lemke_howson, dropped=label) for label in labels]
    methods += [partial(trace, seed=seed) for seed in range(10)]
    profiles, left = np.empty((len(games), sum(sizes))), np.arange(len(games))
    for method in methods:
        profiles[left] = found = method(games)
        failed = ~(regret(games, found) <= TOLERANCE)
        if not failed.any():
            return profiles
        games, left = games[failed], left[failed]
    raise EquilibriumError(f"no equilibrium was reached in a game with {' x '.join(map(str, sizes))} actions")


def _mixed_on_seen(games: Floats) -> Floats:
    """Return an equilibrium on the seen cells of each game, or zeros where none is found.

    The first guess comes from a game that pays less in unseen cells, and less still for actions that were never
    tried. It is only a guess: the ranking itself judges it.
    """
    seen, sizes = np.isfinite(games[:, 0]), games.shape[2:]
    axes = range(1, seen.ndim)
    tried = [seen.any(tuple(other for other in axes if other != axis), keepdims=True) for axis in axes]
    floors = np.stack([np.broadcast_to(0.1 * own, seen.shape) for own in tried], 1)
    guesses = _mixed(np.where(seen[:, None], 0.8 + 0.2 * games, floors))
    guesses = normalised(guesses * np.hstack([np.reshape(own, (len(games), -1)) for own in tried]), sizes)
    for game in np.flatnonzero(regret(np.maximum(games, 0), guesses, 1.0 - seen) > 10 * TOLERANCE):
        found = seen_equilibrium(games[game])
        guesses[game] = 0 if found is None else found
    return guesses
