"""The choice of an equilibrium: pure first, then mixed, each checked by its regret."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...envs.values.arrays import Bools, Floats, Ints, finite
from .pivoting import lemke_howson
from .profiles import TOLERANCE, normalised, regret, split
from .pure import least_regret, pure_equilibria, unit_games
from .supports import seen_equilibrium
from .tracing import trace

TRACED_PATHS = 10
"""The starting points that are tried before giving up."""
SEEN_RANGE = 0.2
UNSEEN_PAYOFF = 0.1
"""To guess an equilibrium on the seen cells, their payoffs are squeezed into the top of [0, 1], far above the rest."""


class EquilibriumError(RuntimeError):
    """No method reached an equilibrium of a game, though one exists."""


def equilibrium(payoffs: ArrayLike) -> tuple[Floats, ...]:
    """Return a Nash equilibrium of `payoffs`, (*A, n), as one mixed strategy per player.

    It is pure if a pure one exists. Among several, strict ones come first, then the greatest total payoff with each
    player's range scaled to [0, 1], then the first in index order. No player can gain more than 1e-8 of its own
    payoff range by deviating; rather than return anything else, this raises `EquilibriumError`.
    """
    table = finite(payoffs, "payoffs")
    if table.ndim < 2 or table.shape[-1] != table.ndim - 1 or not table.size:
        raise ValueError(f"payoffs must have shape (*A, n), with one action axis per player, got {table.shape}")
    return tuple(own[0] for own in stage_equilibria(table[None], np.ones((1, *table.shape[:-1]), bool)))


def stage_equilibria(payoffs: Floats, seen: Bools) -> list[Floats]:
    """Return what each player plays, (G, Ai), in G games `payoffs`, (G, *A, n), each with some cell `seen`, (G, *A).

    Unseen cells rank below all seen ones and are never played. Where no equilibrium on the seen cells is found, the
    seen cell of least regret is played.
    """
    n_games, *sizes = seen.shape
    profiles: Floats = np.zeros((n_games, sum(sizes)))
    flat_seen = seen.reshape(n_games, -1)
    cells = flat_seen.argmax(1)
    has_choice = flat_seen.sum(1) > 1  # In a thin log, most stages have one seen cell.
    if has_choice.all():
        cells, profiles = _solved(payoffs, seen)
    elif has_choice.any():
        cells[has_choice], profiles[has_choice] = _solved(payoffs[has_choice], seen[has_choice])
    strategies = split(profiles, sizes)
    pure = np.flatnonzero(cells >= 0)
    for own, actions in zip(strategies, np.unravel_index(cells[pure], sizes), strict=True):
        own[pure, actions] = 1
    return strategies


def _solved(payoffs: Floats, seen: Bools) -> tuple[Ints, Floats]:
    """Return the flat cell that each game plays, or else -1 and its mixed profile."""
    games, spans, tie_width = unit_games(payoffs, seen)
    cells = pure_equilibria(games, tie_width, seen.transpose(*range(1, seen.ndim), 0))
    profiles = np.zeros((len(seen), sum(seen.shape[1:])))
    mixed = np.flatnonzero(cells < 0)
    if not mixed.size:
        return cells, profiles
    games = games.transpose(-1, *range(seen.ndim))
    wholly_seen = seen[mixed].reshape(len(mixed), -1).all(1)
    if wholly_seen.any():
        profiles[mixed[wholly_seen]] = _mixed(games[mixed[wholly_seen]])
    if not wholly_seen.all():
        profiles[mixed[~wholly_seen]] = _mixed_on_seen(games[mixed[~wholly_seen]])
        for game in mixed[~profiles[mixed].any(1)]:
            cells[game] = least_regret(games[game], spans[:, game])
    return cells, profiles


def _mixed(games: Floats) -> Floats:
    """Return an equilibrium of each game, from the first method whose answer has no regret."""
    sizes = games.shape[2:]
    labels = range(sum(sizes) if len(sizes) == 2 else 0)
    methods: list[Callable[[Floats], Floats]] = [partial(lemke_howson, dropped=label) for label in labels]
    methods += [partial(trace, seed=seed) for seed in range(TRACED_PATHS)]
    profiles = np.empty((len(games), sum(sizes)))
    unsolved = np.arange(len(games))
    for method in methods:
        found = method(games)
        profiles[unsolved] = found
        failed = ~(regret(games, found) <= TOLERANCE)
        if not failed.any():
            return profiles
        games = games[failed]
        unsolved = unsolved[failed]
    raise EquilibriumError(f"no equilibrium was reached in a game with {' x '.join(map(str, sizes))} actions")


def _mixed_on_seen(games: Floats) -> Floats:
    """Return an equilibrium on the seen cells of each game, or zeros where none is found.

    The first guess comes from a game that pays less in unseen cells, and less still for actions that were never
    tried. It is only a guess: the ranking itself judges it.
    """
    seen = np.isfinite(games[:, 0])
    axes = range(1, seen.ndim)
    tried = [seen.any(tuple(other for other in axes if other != axis), keepdims=True) for axis in axes]
    unseen_payoffs = np.stack([np.broadcast_to(UNSEEN_PAYOFF * own, seen.shape) for own in tried], 1)
    guesses = _mixed(np.where(seen[:, None], 1 - SEEN_RANGE + SEEN_RANGE * games, unseen_payoffs))
    tried_actions = np.hstack([np.reshape(own, (len(games), -1)) for own in tried])
    guesses = normalised(guesses * tried_actions, games.shape[2:])
    regrets = regret(np.maximum(games, 0), guesses, 1.0 - seen)
    for game in np.flatnonzero(regrets > 2 * TOLERANCE / SEEN_RANGE):
        found = seen_equilibrium(games[game])
        guesses[game] = 0 if found is None else found
    return guesses
