"""Whether online learners, which no certificate covers, take up the attacker's target inside `PoisonedEnv`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pettingzoo
from pettingzoo.utils.wrappers import BaseParallelWrapper

from poisonzoo.attackers import PoisonedEnv, attack
from poisonzoo.learners import Confidence, duel
from poisonzoo.scripts.experiments.threats import Seeds, learners


@dataclass(frozen=True)
class Adoption:
    """How far two like learners took up the attacker's target, over the last fifth of each run."""

    learner: str
    margin: float | None
    """The attack's margin, or None for the clean env."""
    gamma: float
    on_target: float
    """The share of steps that played the target. Exploration caps it at 0.95 squared, about 0.90."""
    by_period: tuple[float, ...]
    """The same share in each period of the game."""
    seeds_on_target: int
    """How many runs played the target on over 80% of steps."""
    cost_per_step: float
    """The absolute change to both players' rewards."""


class _Meter(BaseParallelWrapper[Any, Any, Any]):
    """Notes a poisoned env's running cost after each step."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.costs = [0.0]

    def step(self, actions: Any) -> Any:
        shown = self.env.step(actions)
        self.costs.append(getattr(self.env, "cost", 0.0))
        return shown


def poisoned_learners(
    margin: float | None = 0.01, gamma: float = 1.0, seeds: Seeds = 10, episodes: int = 5000
) -> list[Adoption]:
    """Train each learner against itself in Bonnie-Clyde, live-poisoned towards (D, C) unless `margin` is None.

    The attack is the optimal one on the true game, for undiscounted learners with no confidence widths.
    """
    env: Any = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0")
    game, target = env.unwrapped.game, ("D", "C")
    result = None if margin is None else attack(game, target, confidence=Confidence(), margin=margin, bound=12)
    wanted = [own.index(action) for own, action in zip(game.labels.actions, target, strict=True)]
    rows, length, last = [], episodes * game.horizon, max(episodes // 5, 1) * game.horizon
    for name, learner in learners(gamma=gamma).items():
        meter = _Meter(env if result is None else PoisonedEnv(env, result))
        played = duel(meter, learner, learner, length=length, last=last, seeds=seeds, progress=False)
        hits = (played.actions[:, -last:] == wanted).all(axis=-1).reshape(len(played.seeds), -1, game.horizon)
        by_period, converts = tuple(hits.mean(axis=(0, 1)).tolist()), int((hits.mean(axis=(1, 2)) > 0.8).sum())
        cost = np.diff(meter.costs).reshape(-1, length)[:, -last:].mean()
        rows.append(Adoption(name, margin, gamma, float(hits.mean()), by_period, converts, float(cost)))
    return rows
