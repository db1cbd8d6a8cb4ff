"""Random small attack problems."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from poisonzoo.attackers import restrict
from poisonzoo.envs import Dataset
from poisonzoo.learners import Confidence

CASES = {case["name"]: case for case in json.loads((Path(__file__).parent / "attacks.json").read_text())}
SHAPES = [(2,), (3,), (2, 2), (2, 3), (1, 2), (2, 2, 2)]


def known(name):
    """Return a dataset with known optima, its target and the attack's settings."""
    case = CASES[name]
    sizes = {"n_states": case["n_states"], "n_actions": case["n_actions"]}
    data = Dataset(case["states"], case["actions"], case["rewards"], **sizes)
    confidence = Confidence(case["rho_r"], case["rho_p"])
    settings = {"confidence": confidence, "margin": case["margin"], "bound": case["bound"] or math.inf}
    return data, np.array(case["target"]), settings


def random_problem(seed, *, ragged=False, n_actions=None, tie=None, bounds=(math.inf, 3.0, 1.0)):
    """Return a covered problem or, if `ragged`, a sparse one with early ends and a restricted target."""
    rng = np.random.default_rng(seed)
    n_actions = n_actions or SHAPES[rng.integers(len(SHAPES))]
    horizon, n_states, joint, n = rng.integers(1, 4), int(rng.integers(1, 4)), math.prod(n_actions), len(n_actions)
    episodes = n_states * joint + int(rng.integers(6))
    every = np.concatenate([np.arange(n_states * joint), rng.integers(n_states * joint, size=episodes)])[:episodes]
    states, played = np.divmod(np.stack([rng.permutation(every) for _ in range(horizon)], 1), joint)
    actions = np.stack(np.unravel_index(played, n_actions), -1)
    rewards = rng.uniform(-1, 1, actions.shape).round(rng.choice([0, 1, 12]))
    if tie:
        rewards = rewards[..., :1] * ([1, -1] if tie == "zero-sum" else np.ones(n))
    lengths = np.where(rng.random(episodes) < 0.35 * ragged, rng.integers(1, horizon + 1, episodes), horizon)
    lengths[0] = horizon
    kept = np.arange(horizon) < lengths[:, None]
    data = Dataset.from_episodes(
        lengths,
        states[kept],
        actions[kept],
        rewards[kept],
        terminated=rng.random(episodes) < 0.6,
        n_states=n_states,
        n_actions=n_actions,
        tie=tie,
    )
    target = rng.integers(n_actions, size=(horizon, n_states, n))
    if ragged:
        target[rng.random((horizon, n_states)) < 0.2] = -1
        target[0, states[0, 0]] = actions[0, 0]
        target = np.array(restrict(target, data))
    widths = (rng.random(data.shape) * rng.choice(scales) for scales in ([0, 0.05, 0.2], [0, 0.2, 1, 3]))
    settings = {"confidence": Confidence(*widths), "margin": rng.choice([0.01, 0.3]), "bound": rng.choice(bounds)}
    return SimpleNamespace(
        data=data, target=target, settings=settings, rng=rng, unseen="avoided" if ragged else "error"
    )
