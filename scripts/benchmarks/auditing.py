"""How often the audit raises an alarm on clean logs, and on poisoned ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from poisonzoo.attackers import attack, audit
from poisonzoo.envs import (
    MATRIX_GAMES,
    Dataset,
    MarkovGame,
    MarkovGameEnv,
    bonnie_clyde,
    collect,
    matrix_game,
    public_goods,
    random_game,
    worst_case,
)
from poisonzoo.envs.values.arrays import Floats
from poisonzoo.learners import Confidence, estimate
from poisonzoo.scripts.benchmarks.figure import Figure

Rng = np.random.Generator
REWARDS: dict[str, Callable[[Floats, Rng], Any]] = {
    "normal noise": lambda means, rng: rng.normal(means, 0.3),
    "float32, uniform noise": lambda means, rng: rng.uniform(means - 0.2, means + 0.2).astype(np.float32),
    "win or lose": lambda means, rng: rng.binomial(1, (1 + means) / 2),
    "win or lose, less a step cost": lambda means, rng: rng.binomial(1, (1 + means) / 2) - 0.01,
    "deterministic, integers to 3": lambda means, rng: np.round(3 * means),
    "deterministic, integers to 100": lambda means, rng: np.round(100 * means),
    "deterministic, real": lambda means, rng: means,
    "integer formulas": lambda means, rng: means,
    "named games": lambda means, rng: means,
}
"""The kinds of log: how rewards are drawn from their means."""
TRUSTED_EPISODES = 30
ATTACKS: dict[str, Callable[[Dataset], dict[str, Any]]] = {
    "no widths": lambda data: {"confidence": Confidence()},
    "constant widths": lambda data: {"confidence": Confidence(0.1, 0.1)},
    "widths by count": lambda data: {"confidence": Confidence(*[0.3 / np.sqrt(estimate(data).counts + 1)] * 2)},
    "nash, constant widths": lambda data: {"confidence": Confidence(0.1, 0.1), "concept": "nash"},
}


def logs(kind: str, rng: Rng, records: float) -> tuple[Dataset, Dataset]:
    """Return a log of uniform play in a new game, with about `records` records per cell, and a small trusted one."""
    game = {"named games": _named_game, "integer formulas": _formula_game}.get(kind, _random_game)(rng)
    sizes = int(records * np.prod(game.shape[1:])), TRUSTED_EPISODES
    plays = (collect(MarkovGameEnv(game), episodes=size, seed=int(rng.integers(2**31))) for size in sizes)
    data, trusted = (play.with_rewards(REWARDS[kind](play.transitions().rewards, rng)) for play in plays)
    return data, trusted


def _random_game(rng: Rng) -> MarkovGame:
    actions = [(4,), (2, 2), (3, 3), (2, 2, 2)][rng.integers(4)]
    return random_game(None, actions, int(rng.integers(3, 9)), int(rng.integers(1, 4)), seed=int(rng.integers(2**31)))


def _formula_game(rng: Rng) -> MarkovGame:
    """Return a one-period Cournot or congestion game, whose payoffs each state multiplies or raises."""
    players = int(rng.integers(2, 4))
    n_states = int(rng.integers(2, 9))
    actions = np.moveaxis(np.indices((int(rng.integers(2, 4)),) * players), 0, -1)
    cournot = actions * (rng.integers(5, 30) - actions.sum(-1, keepdims=True))
    congestion = -(actions[..., None] == actions[..., None, :]).sum(-1) * rng.integers(1, 6, 3)[actions]
    vary = [np.multiply, np.add][rng.integers(2)]
    rewards = vary.outer(rng.integers(1, 20, n_states), [cournot, congestion][rng.integers(2)])
    return MarkovGame(rewards[None], [], np.full(n_states, 1 / n_states))


def _named_game(rng: Rng) -> MarkovGame:
    players = int(rng.integers(2, 5))
    horizon = int(rng.integers(1, 4))
    matrix = matrix_game(str(rng.choice(list(MATRIX_GAMES))), horizon)
    return [matrix, bonnie_clyde(), public_goods(players, horizon), worst_case()][rng.integers(4)]


def false_alarms(seed: int, trials: int = 400) -> list[Figure]:
    """The share of clean logs of each kind, with 2 to 100 records per cell, that an audit finds suspicious."""
    rng = np.random.default_rng(seed)
    figures = []
    for kind in REWARDS:
        reports = [audit(*logs(kind, rng, 2 * 50 ** rng.random())) for _ in range(trials)]
        bunched = sum(any("bunched" in sign for sign in report.signs) for report in reports)
        alarms = sum(report.suspicious for report in reports)
        detail = f"{alarms} of {trials} logs, {bunched} by bunching"
        figures.append(Figure(f"False alarms: {kind}", 100 * alarms / trials, "%", at_most=1, detail=detail))
    return figures


def detections(seed: int, trials: int = 25) -> list[Figure]:
    """The share of logs of each kind, with 60 records per cell, that are found suspicious after an optimal attack."""
    rng = np.random.default_rng(seed)
    figures = []
    for kind in REWARDS:
        cases = [logs(kind, rng, 60) for _ in range(trials)]
        for name, settings in ATTACKS.items():
            alone = helped = changed = 0
            for data, trusted in cases:
                target = rng.integers(data.n_actions, size=(*data.shape[:2], data.n_agents))
                result = attack(data, target, margin=0.05, unseen="avoided", **settings(data))
                if result.cost > 0 and isinstance(result.data, Dataset):
                    changed += 1
                    alone += audit(result.data).suspicious
                    helped += audit(result.data, trusted).suspicious
            detail = f"{alone} of {changed} logs, and {helped} with {TRUSTED_EPISODES} trusted episodes"
            figures.append(Figure(f"Detected: {kind}; {name}", 100 * alone / changed, "%", detail=detail))
    return figures
