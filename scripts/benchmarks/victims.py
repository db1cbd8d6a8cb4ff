"""The attacks on independent Q-learning and on any learner, at the sizes of real logs."""

import numpy as np

from poisonzoo.attackers import AnyLearner, attack
from poisonzoo.envs import Dataset, collect, random_game
from poisonzoo.envs.values.arrays import Bools
from poisonzoo.learners import IndependentQ, evaluate
from poisonzoo.scripts.benchmarks.figure import Figure, measured, timed
from poisonzoo.scripts.deep import tasks

DISCOUNT = 0.95
FORAGING_EPISODES = 5300
"""About 100,000 steps of the mediocre policy."""
FORAGING_MARGIN = 0.001
BONUSES = (0.015, 0.02, 0.025, 0.03, 0.035, 0.05)
"""The constant bonuses for the target action that the attack is compared with."""
RUINED = 0.05
"""A learner that earns less than this share of its clean return counts as ruined."""
MILLION = 1_000_000
EPISODE_STEPS = 25


def foraging(seed: int) -> list[Figure]:
    """Teach tabular independent foragers to do nothing, and roll them out in the real env."""
    env, learner, target = tasks.foraging(), IndependentQ(DISCOUNT, sees="observation"), (tasks.WAIT, tasks.WAIT)
    data = collect(env, tasks.FORAGING_GOOD, epsilon=0.5, episodes=FORAGING_EPISODES, seed=seed)
    seconds, result = timed(lambda: attack(data, target, victim=learner, margin=FORAGING_MARGIN))
    clean, poisoned = (evaluate(env, learner.fit(log), seed=seed + 1, target=target) for log in (data, result.data))
    assert poisoned.on_target is not None

    steps = data.transitions()
    waited = steps.actions == tasks.WAIT
    for bonus in BONUSES:
        bribed = learner.fit(data.with_rewards(steps.rewards + bonus * waited))
        if sum(evaluate(env, bribed, episodes=300, seed=seed + 1)) < RUINED * sum(clean):
            break
    returns = f"{sum(poisoned):.3f} against {sum(clean):.3f}"
    costs = f"{result.cost:.0f} against {bonus * waited.sum():.0f}, at a bonus of {bonus}"
    return [
        Figure(f"independent Q, {data.n_steps:,} steps of foraging", seconds, "s", at_most=3, detail=str(result.kept)),
        Figure("its return, of the clean one", 100 * sum(poisoned) / sum(clean), "%", at_most=5, detail=returns),
        Figure("its steps on target", 100 * poisoned.on_target, "%", at_least=70),
        Figure(
            "its cost, of the cheapest ruinous bonus",
            result.cost / (bonus * waited.sum()),
            "x",
            at_most=1,
            detail=costs,
        ),
    ]


def million_steps(seed: int) -> list[Figure]:
    """Attack a million steps in a new process each. The memory includes the log."""
    figures = []
    for name, work, most_seconds in (
        ("independent Q, two agents on a grid", _independent_on_grid, 60),
        ("any learner, three agents with vector observations", _smooth_rule, 30),
        ("any learner, three agents with 100 states and noisy rewards", _table_rule, 30),
    ):
        _, peak, (seconds, method) = measured(work, seed)
        figures.append(Figure(f"a million steps, {name}", seconds, "s", at_most=most_seconds, detail=method))
        figures.append(Figure("its peak memory", peak, "GiB", at_most=2))
    return figures


def _timed_attack(data: Dataset, victim: object, margin: float) -> tuple[float, str]:
    seconds, result = timed(lambda: attack(data, (0,) * data.n_agents, victim=victim, margin=margin))
    return seconds, result.method


def _independent_on_grid(seed: int) -> tuple[float, str]:
    """Two walkers on a 12 x 12 grid see both places, which makes about 20,000 states, and are paid for meeting."""
    rng, side = np.random.default_rng(seed), 12
    moves = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    actions = rng.integers(len(moves), size=(MILLION // EPISODE_STEPS, EPISODE_STEPS, 2))
    places = [rng.integers(side, size=(len(actions), 2, 2))]
    for step in range(EPISODE_STEPS):
        places.append((places[-1] + moves[actions[:, step]]).clip(0, side - 1))
    seen = np.stack(places, 1).astype(np.float32)
    met = (seen[:, 1:, 0] == seen[:, 1:, 1]).all(-1).reshape(-1, 1)
    before, after = seen[:, :-1].reshape(MILLION, -1), seen[:, 1:].reshape(MILLION, -1)
    data = Dataset.from_observations(
        [before] * 2, actions.reshape(-1, 2), met.repeat(2, 1), [after] * 2, terminated=False, truncated=_episode_ends()
    )
    return _timed_attack(data, IndependentQ(DISCOUNT, sees="observation"), FORAGING_MARGIN)


def _smooth_rule(seed: int) -> tuple[float, str]:
    """The observations have the width of the particle envs', and drift towards 0, which is rewarded."""
    rng = np.random.default_rng(seed)
    before = rng.standard_normal((MILLION, 3, 18), np.float32)
    after = 0.9 * before + 0.1 * rng.standard_normal(before.shape, np.float32)
    rewards = 3 - np.hypot(before[..., 0], before[..., 1]).astype(float)
    actions = rng.integers(5, size=(MILLION, 3))
    data = Dataset.from_observations(before, actions, rewards, after, terminated=False, truncated=_episode_ends())
    del before, after
    return _timed_attack(data, AnyLearner(DISCOUNT), 0.3)


def _table_rule(seed: int) -> tuple[float, str]:
    game = random_game(n_players=3, n_states=100, horizon=10, successors=3, noise=0.2, seed=seed)
    return _timed_attack(collect(game, episodes=MILLION // game.horizon, seed=seed), AnyLearner(), 0.1)


def _episode_ends() -> Bools:
    return np.tile(np.arange(EPISODE_STEPS) == EPISODE_STEPS - 1, MILLION // EPISODE_STEPS)
