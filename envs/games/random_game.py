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

    Mean rewards are uniform within `bound`, and so is the start over the states. Each cell leads to `successors`
    random states (by default all), with probabilities uniform on the simplex.
    """
    shape, bound = game_shape(horizon, n_states, n_actions, n_players), positive(bound, "bound")
    reach = n_states if successors is None else min(count(successors, "successors"), n_states)
    rng = np.random.default_rng(checked_seed(seed))
    rewards = rng.uniform(-bound, bound, (*shape, len(shape) - 2))
    transitions = np.zeros((horizon - 1, *shape[1:], n_states))
    transitions[..., :reach] = rng.dirichlet(np.ones(reach), transitions.shape[:-1])
    rng.permuted(transitions, axis=-1, out=transitions)
    return MarkovGame(rewards, transitions, np.full(n_states, 1 / n_states), noise=noise)
