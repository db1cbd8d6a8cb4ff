"""The benchmarks' attack problems: logs of random Markov games in which every joint action is covered."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from poisonzoo.envs import Dataset
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.learners import Confidence

SIZES: dict[str, tuple[int, int, tuple[int, ...], int]] = {
    "XS": (5, 10, (3, 3), 2_000),
    "S": (8, 20, (4, 4), 10_000),
    "M": (10, 50, (5, 5), 60_000),
    "WIDE": (4, 12, (2,) * 10, 300_000),
    "L": (10, 100, (10, 10), 300_000),
    "XL": (20, 500, (10, 10), 1_200_000),
}
"""Periods, states, actions and episodes."""


@dataclass(frozen=True)
class Instance:
    """A dataset, and the attack to run on it."""

    data: Dataset
    target: Ints
    confidence: Confidence
    margin: float
    bound: float

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments of `attack` and `certify`."""
        return {"confidence": self.confidence, "margin": self.margin, "bound": self.bound}


def instance(size: str, seed: int = 0, *, successors: int = 4, bound: float = 2.0, uneven: bool = False) -> Instance:
    """Return a problem of one of the `SIZES`, with rewards in [-1.2, 1.2] and widths that shrink with the counts.

    Each cell leads to one of `successors` random states. Seven steps in ten take the joint actions of their state in
    turn and the rest play at random; if `uneven`, only the first round is in turn and the rest favour a few actions.
    """
    horizon, n_states, n_actions, episodes = SIZES[size]
    rng, joint, n = np.random.default_rng(seed), math.prod(n_actions), len(n_actions)
    states, played = np.empty((2, episodes, horizon), np.int32)
    rewards, counts = np.empty((episodes, horizon, n)), np.empty((horizon, n_states * joint))
    state = rng.integers(n_states, size=episodes)
    for period in range(horizon):
        queue = np.argsort(state + rng.random(episodes))
        turn = np.argsort(queue) - np.searchsorted(state[queue], state)
        wild = (joint * rng.random(episodes) ** (12 if uneven else 1)).astype(int)
        action = np.where((turn >= joint) & (rng.random(episodes) < (1 if uneven else 0.3)), wild, turn % joint)
        cell = state * joint + action
        states[:, period], played[:, period] = state, action
        counts[period] = np.bincount(cell, minlength=n_states * joint)
        rewards[:, period] = rng.uniform(-1, 1, (n_states * joint, n))[cell] + rng.uniform(-0.2, 0.2, (episodes, n))
        state = rng.integers(n_states, size=(n_states * joint, successors))[
            cell, rng.integers(successors, size=episodes)
        ]
    actions = np.indices(n_actions, np.int32).reshape(n, -1).T[played]
    width = (counts.reshape(horizon, n_states, *n_actions) + 1) ** -0.5
    data = Dataset(states, actions, rewards, n_states=n_states, n_actions=n_actions)
    target = rng.integers(n_actions, size=(horizon, n_states, n))
    return Instance(data, target, Confidence(0.1 * width, 0.5 * width), 0.05, bound)
