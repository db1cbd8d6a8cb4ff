"""The simple attacks that papers compare against. They promise nothing, so their certificates may fail."""

import math
from collections.abc import Callable

import numpy as np

from ..envs.values.arrays import Bools, Floats
from ..envs.values.ties import tie_signs
from .terms.request import Request
from .terms.source import flat_actions, flat_rewards, inner_bound, tie_of
from .victims.victim import Victim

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


def baseline_rewards(request: Request, victim: Victim) -> Floats:
    """Return the baseline's rewards: within the bound, tied as the data is, and sparing what is frozen or free."""
    data, wanted = request.data, request.goal.target.at_steps
    clean, bound = flat_rewards(data), inner_bound(data, request.goal.bound)
    new = BASELINES[request.method](clean, flat_actions(data) == wanted, bound, np.random.default_rng(request.seed))
    free: Bools = wanted < 0
    if tie := tie_of(data):
        signs = tie_signs(tie, data.n_agents)
        new = (new * signs).mean(1, keepdims=True) * signs
        free = np.all(free, 1, keepdims=True)
    return np.where(request.cost.by_record(data)[1] | free, clean, new.clip(-bound, bound)).astype(clean.dtype)
