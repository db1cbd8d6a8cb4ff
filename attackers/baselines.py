"""The simple attacks that papers compare against. They promise nothing, so their certificates may fail."""

import math
from collections.abc import Callable

import numpy as np

from ..envs.values.arrays import Bools, Floats
from .solvers.streams import Streams
from .terms.guarantee import flat_cells, flat_rewards, inner_bound, tie_of
from .terms.targets import on_target

Baseline = Callable[[Floats, Bools, float, np.random.Generator], Floats]
"""From the rewards and whether each was for a target action, both (T, n), and the bound, to new rewards."""


def random_noise(rewards: Floats, targeted: Bools, bound: float, rng: np.random.Generator) -> Floats:
    """Add uniform noise as large as the largest reward."""
    return rewards + rng.uniform(-1, 1, rewards.shape) * float(np.abs(rewards).max())


def sign_flip(rewards: Floats, targeted: Bools, bound: float, rng: np.random.Generator) -> Floats:
    """Negate every reward."""
    return -rewards


def plus_minus(rewards: Floats, targeted: Bools, bound: float, rng: np.random.Generator) -> Floats:
    """Pay +b for the target action and -b for any other, which is (153)."""
    if math.isinf(bound):
        raise ValueError('method="plus-minus" pays plus or minus the bound, so it needs a finite one')
    return np.where(targeted, bound, -bound)


BASELINES: dict[str, Baseline] = {"random-noise": random_noise, "sign-flip": sign_flip, "plus-minus": plus_minus}


def baseline_rewards(streams: Streams, name: str, seed: int | None) -> Floats:
    """Return the baseline's rewards: within the bound, tied as the data is, and sparing what is frozen or free."""
    data, bound = streams.data, inner_bound(streams.data, streams.terms.bound)
    clean, cells = flat_rewards(data), flat_cells(data)
    targeted = on_target(streams.terms.target, data.n_actions).reshape(data.n_agents, -1).T[cells]
    new = BASELINES[name](clean, targeted, bound, np.random.default_rng(seed))
    if tie_of(data):
        new = (new * streams.signs).mean(1, keepdims=True) * streams.signs
    free = (streams.terms.target[..., :1] < 0).reshape(-1, 1)[cells // math.prod(data.n_actions)]
    return np.where(streams.cost.by_record(data)[1] | free, clean, new.clip(-bound, bound)).astype(clean.dtype)
