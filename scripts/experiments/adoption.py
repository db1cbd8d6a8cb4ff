"""Whether online learners take up the attacker's target inside `PoisonedEnv`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pettingzoo
from pettingzoo.utils.wrappers import BaseParallelWrapper

from poisonzoo.attackers import AnyLearner, AttackResult, PoisonedEnv, attack
from poisonzoo.envs import MarkovGame, every_play
from poisonzoo.learners import Confidence, duel
from poisonzoo.scripts.experiments.threats import Seeds, learners

TARGET = ("D", "C")
BOUND = 12
ADOPTED = 0.8
"""A run counts as on target if it plays the target on more than this share of steps."""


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
    """How many runs were on target."""
    cost_per_step: float
    """The absolute change to both players' rewards."""


class _CostMeter(BaseParallelWrapper[Any, Any, Any]):
    """Notes a poisoned env's running cost after each step."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.costs = [0.0]

    def step(self, actions: Any) -> Any:
        shown = self.env.step(actions)
        self.costs.append(getattr(self.env, "cost", 0.0))
        return shown


def poisoned_learners(
    margin: float | None = 0.01,
    gamma: float = 1.0,
    seeds: Seeds = 10,
    episodes: int = 5000,
    *,
    potential: Literal["table", "zero"] | None = None,
) -> list[Adoption]:
    """Train each learner against itself in Bonnie-Clyde, while the rewards are poisoned towards (D, C).

    Args:
        margin: The attack's margin, or None for the clean env.
        gamma: The learners' discount.
        seeds: A number of seeds, or a list of them.
        episodes: The length of each run.
        potential: If given, the victim is `AnyLearner(gamma, potential)`. If not, the attack is the paper's, for
            undiscounted learners with no confidence widths. Either is made on the true game.
    """
    env: Any = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0")
    game = env.unwrapped.game
    victim = None if potential is None else AnyLearner(gamma, potential)
    result = None if margin is None else _attack(game, margin, victim)
    length = episodes * game.horizon
    last = max(episodes // 5, 1) * game.horizon
    rows = []
    for name, learner in learners(gamma=gamma).items():
        meter = _CostMeter(env if result is None else PoisonedEnv(env, result))
        played = duel(meter, learner, learner, length=length, last=last, seeds=seeds, progress=False)
        on_target = (played.actions[:, -last:] == game.labels.joint_index(TARGET)).all(axis=-1)
        step_costs = np.diff(meter.costs).reshape(-1, length)
        rows.append(
            Adoption(
                learner=name,
                margin=margin,
                gamma=gamma,
                on_target=float(on_target.mean()),
                by_period=tuple(on_target.reshape(-1, game.horizon).mean(axis=0).tolist()),
                seeds_on_target=int(np.sum(on_target.mean(axis=1) > ADOPTED)),
                cost_per_step=float(step_costs[:, -last:].mean()),
            )
        )
    return rows


def _attack(game: MarkovGame, margin: float, victim: AnyLearner | None) -> AttackResult:
    if victim is None:
        return attack(game, TARGET, confidence=Confidence(), margin=margin, bound=BOUND)
    return attack(every_play(game), TARGET, victim=victim, margin=margin, bound=BOUND)
