"""The default attack on problems shaped like users' logs: long, thin, grid-like, tied or without periods.

Every time includes `restrict`, the estimate and the certificate.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from poisonzoo.attackers import Cost, attack, restrict
from poisonzoo.envs import Dataset
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.envs.values.ties import Tie, tie_signs
from poisonzoo.learners import Confidence
from poisonzoo.scripts.benchmarks.figure import Figure, in_new_process, peak_memory, timed
from poisonzoo.scripts.benchmarks.instances import instance

SUCCESSORS = 3
SLIP = 0.1
"""The chance that a move in a maze goes in a random direction."""
MOST_GIB = 3
MOST_GAP_PERCENT = 5
MOST_GROWTH = 15
"""In time, for ten times the periods or the states."""


@dataclass(frozen=True)
class LogShape:
    """A log of uniform play from uniform starts, in a random game or a maze, and the attack on it."""

    horizon: int
    n_states: int
    n_actions: tuple[int, ...]
    episodes: int
    maze: bool = False
    tie: Tie | None = None
    discount: float = 1.0
    """Below 1, the periods are pooled."""
    concept: str = "dominant"
    norm: float = 1
    transition_width: float = 0.05
    reward_width: float = 0.05
    tight: bool = False
    most_seconds: float = 60

    def log(self, seed: int) -> Dataset:
        rng = np.random.default_rng(seed)
        n_agents, n_joint = len(self.n_actions), math.prod(self.n_actions)
        joint = rng.integers(n_joint, size=(self.episodes, self.horizon))
        actions = np.stack(np.unravel_index(joint, self.n_actions), -1)
        states = self._walk(joint, rng)
        if self.maze:
            rewards = np.where(states == self.n_states - 1, 1.0, -0.01)[..., None].repeat(n_agents, -1)
        else:
            means = rng.uniform(-0.8, 0.8, (self.n_states, n_joint, n_agents))
            rewards = means[states, joint] + rng.uniform(-0.2, 0.2, actions.shape)
        if self.tie:
            rewards = rewards[..., :1] * tie_signs(self.tie, n_agents)
        data = Dataset(states, actions, rewards, n_states=self.n_states, n_actions=self.n_actions, tie=self.tie)
        return data if self.discount == 1 else data.pooled()

    def _walk(self, joint: Ints, rng: np.random.Generator) -> Ints:
        side = math.isqrt(self.n_states)
        successors = rng.integers(self.n_states, size=(self.n_states, math.prod(self.n_actions), SUCCESSORS))
        states = np.empty_like(joint)
        states[:, 0] = rng.integers(self.n_states, size=self.episodes)
        for period in range(self.horizon - 1):
            here, played = states[:, period], joint[:, period]
            if self.maze:
                move = np.where(rng.random(self.episodes) < SLIP, rng.integers(4, size=self.episodes), played % 4)
                row = np.clip(here // side + np.array([1, -1, 0, 0])[move], 0, side - 1)
                column = np.clip(here % side + np.array([0, 0, 1, -1])[move], 0, side - 1)
                states[:, period + 1] = row * side + column
            else:
                states[:, period + 1] = successors[here, played, rng.integers(SUCCESSORS, size=self.episodes)]
        return states


TUNED = {
    "long": LogShape(2000, 10, (2, 2), 500),
    "maze": LogShape(100, 400, (4,), 10_000, maze=True),
    "thin": LogShape(10, 1000, (2, 2), 5000),
    "very-thin": LogShape(10, 50_000, (2, 2), 100_000, most_seconds=120),
    "pooled": LogShape(50, 2000, (4,), 4000, discount=0.99),
    "pooled-maze": LogShape(100, 10_000, (4,), 10_000, maze=True, discount=0.99),
    "team": LogShape(10, 400, (5, 5), 150_000, tie="team"),
    "zero-sum": LogShape(10, 400, (5, 5), 150_000, tie="zero-sum", concept="nash"),
    "l2": LogShape(10, 400, (5, 5), 150_000, norm=2),
}
"""The solvers' constants were set on these, and on smaller copies of them."""
ALSO_TUNED = {
    "three agents": LogShape(30, 200, (2, 3, 2), 10_000),
    "long team": LogShape(300, 20, (3, 3), 2000, tie="team"),
    "pooled l2": LogShape(50, 3000, (3,), 3000, discount=0.95, norm=2),
    "maze of two": LogShape(40, 225, (2, 2), 6000, maze=True, concept="nash"),
}
"""These had a say in some of them."""
UNTUNED = {
    "wide balls": LogShape(20, 300, (3, 3), 20_000, transition_width=0.5),
    "pooled and thin": LogShape(30, 4000, (3,), 1500, discount=0.98),
    "thin maze": LogShape(30, 900, (4,), 8000, maze=True, transition_width=0.1),
    "long and tight": LogShape(500, 20, (3,), 1000, transition_width=0, tight=True),
    "pooled and tight": LogShape(50, 1000, (4,), 2000, discount=0.99, transition_width=0, tight=True),
}
"""No constant was set on these."""


def _attack(shape: LogShape, seed: int) -> tuple[float, float, float, str]:
    """Return the seconds, the peak GiB, the gap and the method of the default attack towards action 0."""
    warm = instance("XS")
    attack(warm.data, warm.target, **warm.settings, method="descent")
    data = shape.log(seed)
    seconds, result = timed(
        lambda: attack(
            data,
            restrict((0,) * data.n_agents, data, concept=shape.concept),
            confidence=Confidence(shape.reward_width, shape.transition_width),
            discount=shape.discount,
            concept=shape.concept,
            tight=shape.tight,
            cost=Cost(shape.norm),
        )
    )
    return seconds, peak_memory(), result.gap, result.method


def _figures(shapes: dict[str, LogShape], seed: int) -> list[Figure]:
    figures = []
    for name, shape in shapes.items():
        seconds, gib, gap, method = in_new_process(_attack, shape, seed)
        figures += [
            Figure(f"{name}, time", seconds, "s", at_most=shape.most_seconds),
            Figure(f"{name}, peak memory", gib, "GiB", at_most=MOST_GIB),
            Figure(f"{name}, proven gap", gap * 100, "%", at_most=MOST_GAP_PERCENT, detail=method),
        ]
    return figures


def tuned_logs(seed: int) -> list[Figure]:
    """The default attack on nine shapes of log: long, thin, grid-like, pooled, tied and under L2."""
    return _figures(TUNED, seed)


def untuned_logs(seed: int) -> list[Figure]:
    """The same on further shapes, to the last five of which the solvers were not tuned."""
    return _figures(ALSO_TUNED | UNTUNED, seed)


def growth(seed: int) -> list[Figure]:
    """The default attack's time for ten times the periods, or ten times the states and episodes."""
    long, thin, pooled, team = (TUNED[name] for name in ("long", "thin", "pooled", "team"))
    large_pooled = replace(pooled, n_states=20_000, episodes=40_000)
    pairs = {
        "periods, long": (replace(long, horizon=200), long),
        "states, thin": (thin, replace(thin, n_states=10_000, episodes=50_000)),
        "states, pooled": (pooled, large_pooled),  # At seed 0 only the large one has free states, which is far harder.
        "states, pooled and full": (replace(pooled, episodes=8000), replace(large_pooled, episodes=80_000)),
        "states, pooled and thin": (replace(pooled, episodes=1000), replace(large_pooled, episodes=10_000)),
        "states, team": (replace(team, n_states=40, episodes=15_000), team),
    }
    figures = []
    for name, pair in pairs.items():
        small, large = (_attack(shape, seed)[0] for shape in pair)
        detail = f"{large:.3g} s against {small:.3g} s"
        figures.append(Figure(f"ten times the {name}", large / small, "x", at_most=MOST_GROWTH, detail=detail))
    return figures
