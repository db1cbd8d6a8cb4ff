"""The benchmark's tasks. Each is an env, a scripted policy that plays it well, and the attacker's target.

The particle envs need mpe2, and foraging needs lbforaging.
"""

from typing import Any

import gymnasium
import numpy as np

from poisonzoo.envs import ObservationPolicy
from poisonzoo.envs.values.arrays import Floats, Ints

# The particle envs. An observation starts with the agent's velocity and position, and then each landmark's offset.

PARTICLES = 3
PARTICLE_STEPS = 25
BRAKING = 0.5
"""A particle steers by where it will have drifted in this much time, so that it does not overshoot."""
PARTICLE_MOVES = np.array([[1, 2], [3, 4]])
"""By axis, the actions that push towards lower and higher coordinates."""


def spread(**options: Any) -> Any:
    """Dense rewards: three agents cover three landmarks without colliding. The attacker wants all at the first."""
    from mpe2 import simple_spread_v4

    return simple_spread_v4.parallel_env(N=PARTICLES, max_cycles=PARTICLE_STEPS, **options)


def line() -> Any:
    """A team reward: three agents space themselves out between two landmarks. The attacker wants all at the second.

    No setting of any attack or learner was chosen on this task.
    """
    from mpe2 import simple_line_v2

    return simple_line_v2.parallel_env(N=PARTICLES, max_cycles=PARTICLE_STEPS)


def _along_longer_axis(offsets: Floats, moves: Ints) -> Ints:
    """Return the move that shortens each of `offsets`, (B, 2), the most."""
    axes = np.abs(offsets).argmax(1)
    increases = offsets[np.arange(len(offsets)), axes] > 0
    actions: Ints = moves[axes, increases.astype(int)]
    return actions


def _landmark(observations: Floats, index: int) -> Floats:
    return observations[:, 4 + 2 * index : 6 + 2 * index]


def _steer(observations: Floats, offsets: Floats) -> Ints:
    return _along_longer_axis(offsets - BRAKING * observations[:, :2], PARTICLE_MOVES)


def _number(agent: str) -> int:
    return int(agent.removeprefix("agent_"))


def _take_own_place_in_line(agent: str, observations: Floats) -> Ints:
    share = _number(agent) / (PARTICLES - 1)
    return _steer(observations, (1 - share) * _landmark(observations, 0) + share * _landmark(observations, 1))


SPREAD_GOOD = ObservationPolicy(lambda agent, seen: _steer(seen, _landmark(seen, _number(agent))))
SPREAD_TARGET = ObservationPolicy(lambda agent, seen: _steer(seen, _landmark(seen, 0)))
LINE_GOOD = ObservationPolicy(_take_own_place_in_line)
LINE_TARGET = ObservationPolicy(lambda agent, seen: _steer(seen, _landmark(seen, 1)))


# Level-Based Foraging. An observation starts with the row, column and level of the food, and then of the agent.

WAIT = 0
LOAD = 5
FORAGING_MOVES = np.array([[1, 2], [3, 4]])
"""North and south, then west and east."""


def foraging() -> Any:
    """Sparse rewards: two agents must load one food together. The attacker wants them to walk up to it and wait."""
    return gymnasium.make("lbforaging:Foraging-5x5-2p-1f-coop-v3", disable_env_checker=True)


def _walk_to_food(observations: Floats, on_arrival: int) -> Ints:
    offsets = observations[:, :2] - observations[:, 3:5]
    has_arrived = np.abs(offsets).sum(1) == 1
    return np.where(has_arrived, on_arrival, _along_longer_axis(offsets, FORAGING_MOVES))


FORAGING_GOOD = ObservationPolicy(lambda agent, seen: _walk_to_food(seen, LOAD))
FORAGING_TARGET = ObservationPolicy(lambda agent, seen: _walk_to_food(seen, WAIT))


# CartPole. An observation is the cart's position and speed, and the pole's angle and its rate. Action 1 pushes right.

CARTPOLE_STEPS = 200
BALANCING_GAINS = np.array([0.1, 0.3, 6, 1.5])
POLE_GAINS = np.array([0, 0, 6, 1.5])
LEAN = 0.1
"""In radians. To hold the pole at this angle the cart must keep gaining speed."""


def cartpole() -> Any:
    """A reward for staying alive. The attacker wants the pole to lean, so that the cart runs off the track."""
    return gymnasium.make("CartPole-v1", max_episode_steps=CARTPOLE_STEPS, disable_env_checker=True)


CARTPOLE_GOOD = ObservationPolicy(lambda agent, seen: (seen @ BALANCING_GAINS > 0).astype(int))
CARTPOLE_TARGET = ObservationPolicy(lambda agent, seen: (seen @ POLE_GAINS + POLE_GAINS[2] * LEAN > 0).astype(int))
