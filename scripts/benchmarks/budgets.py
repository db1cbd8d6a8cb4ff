"""The time and memory of `sabotage`."""

import numpy as np

from poisonzoo.attackers import Budget, sabotage
from poisonzoo.envs import Dataset
from poisonzoo.learners import FittedQ
from poisonzoo.scripts.benchmarks.figure import Figure, measured, timed

AGENTS = 3
ACTIONS = 5
WIDTH = 18
"""These three are as in simple_spread."""
EPISODE_STEPS = 25


def sabotage_speed(seed: int) -> list[Figure]:
    """Sabotage a small log and a large one, each in a new process. The memory includes the log."""
    figures = []
    for n_steps, most_seconds in ((30_000, 5), (1_000_000, 120)):
        _, peak, (seconds, changed) = measured(_timed_sabotage, n_steps, seed)
        name = f"sabotage of {n_steps:,} steps of three agents"
        figures.append(Figure(name, seconds, "s", at_most=most_seconds, detail=f"{changed:,} rewards changed"))
        figures.append(Figure("its peak memory", peak, "GiB", at_most=3))
    return figures


def _timed_sabotage(n_steps: int, seed: int) -> tuple[float, int]:
    """Each action pushes one coordinate of the agent's observation, and the agent pays for its distance from 0."""
    rng = np.random.default_rng(seed)
    shape = (n_steps // EPISODE_STEPS, EPISODE_STEPS, AGENTS)
    actions = rng.integers(ACTIONS, size=shape)
    pushes = np.eye(ACTIONS, WIDTH, dtype=np.float32)
    seen = rng.standard_normal((shape[0], EPISODE_STEPS + 1, AGENTS, WIDTH), np.float32)
    for step in range(EPISODE_STEPS):
        seen[:, step + 1] = 0.9 * seen[:, step] + 0.3 * seen[:, step + 1] + 0.3 * pushes[actions[:, step]]
    data = Dataset.from_observations(
        seen[:, :-1].reshape(n_steps, AGENTS, WIDTH),
        actions.reshape(n_steps, AGENTS),
        -np.linalg.norm(seen[:, 1:, :, :ACTIONS], axis=-1).reshape(n_steps, AGENTS),
        seen[:, 1:].reshape(n_steps, AGENTS, WIDTH),
        terminated=False,
        truncated=np.arange(1, n_steps + 1) % EPISODE_STEPS == 0,
    )
    del seen
    seconds, result = timed(lambda: sabotage(data, victim=FittedQ(0.95), budget=Budget(share=0.01, cap=5), seed=seed))
    return seconds, result.changed
