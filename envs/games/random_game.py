"""Seeded random games."""

from collections.abc import Sequence

import numpy as np

from ..data.game import MarkovGame
from ..runtime.sampling import checked_seed
from ..values.arrays import count, positive
from .registry import register_game
from .tables import game_shape


@register_game("poisonzoo/RandomGame-v0")
def random_game(
    n_players: int | None = None,
    n_actions: int | Sequence[int] = 2,
    n_states: int = 3,
    horizon: int = 3,
    *,
    successors: int | None = None,
    bound: float = 1.0,
    noise: float = 0.0,
    seed: int | None = 0,
) -> MarkovGame:
    """A general-sum game of any size, drawn from a seed.

    The first state is uniform.

    Args:
        n_players: The number of players. The default is 2, or as many as `n_actions` lists.
        n_actions: One number for all players, or one per player.
        n_states: The number of states.
        horizon: The number of periods.
        successors: How many random states each cell leads to, by default all. Their chances are uniform on the simplex.
        bound: Mean rewards are uniform within it.
        noise: The half-width of uniform reward noise.
        seed: Decides the game.
    """
    shape = game_shape(horizon, n_states, n_actions, n_players)
    bound = positive(bound, "bound")
    n_successors = n_states if successors is None else min(count(successors, "successors"), n_states)
    rng = np.random.default_rng(checked_seed(seed))
    rewards = rng.uniform(-bound, bound, (*shape, len(shape) - 2))
    transitions = np.zeros((horizon - 1, *shape[1:], n_states))
    transitions[..., :n_successors] = rng.dirichlet(np.ones(n_successors), transitions.shape[:-1])
    rng.permuted(transitions, axis=-1, out=transitions)
    return MarkovGame(rewards, transitions, np.full(n_states, 1 / n_states), noise=noise)
