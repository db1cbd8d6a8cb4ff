"""The results of "Reward Poisoning Attacks on Offline Multi-Agent Reinforcement Learning" (Wu, McMahan, Zhu and Xie).

Only the figures called `stated`, and the printed tables, are copied from the paper. All else is computed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from poisonzoo.attackers import AttackResult, attack
from poisonzoo.attackers.theory import theorem_3_bound
from poisonzoo.envs import Dataset, Labels, MarkovGame, Setting, bonnie_clyde, every_play, public_goods, worst_case
from poisonzoo.learners import Confidence

# Section 7's poisoned tables: state 0 in the first period, then each state in the second.
_BONNIE_CLYDE = [
    [[(-5, 0.62), (-10, -5.39)], [(0, -4.34), (-1, -5.69)]],
    [[(-5, -2.41), (-10, -2.42)], [(0, -4.82), (-1, -4.83)]],
    [[(-4, -2.25), (-11, -2.36)], [(1, -5.47), (0, -5.58)]],
    [[(-7.97, -4), (-0.56, -11)], [(-7.86, 1), (-0.45, 0)]],
]
_PUBLIC_GOODS = [
    [[(0.344, 0.344), (-0.005, 0.359)], [(0.359, -0.005), (0.005, 0.005)]],
    [[(0.346, 0.346), (-0.005, 0.356)], [(0.356, -0.005), (0.005, 0.005)]],
    [[(0.213, 0.213), (-0.5, 0.223)], [(0.223, -0.5), (0, 0)]],
    [[(-0.005, -0.005), (-1, 0.005)], [(0.005, -1), (0, 0)]],
]


@dataclass(frozen=True)
class Comparison:
    """The cost that the paper states, that of the attack it prints and its certificate, and our two costs."""

    name: str
    stated: float | None
    printed: float | None
    printed_holds: bool | None
    printed_margin: float | None
    greedy: float
    optimal: float


@dataclass(frozen=True)
class Growth:
    """Theorem 3's lower bound for the game of Table 1, beside the costs of two attacks on it."""

    players: int
    bound: float
    greedy: float
    optimal: float


def settings(game: MarkovGame) -> dict[str, Any]:
    """Return the arguments of `attack` that the paper uses for `game`."""
    setting = game.setting
    assert setting is not None
    confidence = Confidence(setting.reward_width, setting.transition_width)
    return {"target": setting.target, "confidence": confidence, "margin": setting.margin, "bound": setting.bound}


def named_prisoners() -> MarkovGame:
    """Return the game of Section 7.1, with its players called Bonnie and Clyde."""
    game = bonnie_clyde()
    labels = Labels(["Bonnie", "Clyde"], game.labels.states, game.labels.actions)
    return MarkovGame(game.rewards, game.transitions, game.initial, labels=labels, setting=game.setting)


def section_7() -> list[Comparison]:
    """Return the two experiments."""
    return [
        _compare("Bonnie-Clyde", bonnie_clyde(), 82.0, _BONNIE_CLYDE),
        _compare("Public goods", public_goods(), 10.1, _PUBLIC_GOODS),
    ]


def lemma_5(b: float = 1.0, margin: float = 0.1) -> list[Comparison]:
    """Return the lemma's example, whose cheaper attack (205) is invalid, and one on which greedy does overpay."""

    def symmetric(own: list[list[float]]) -> Any:
        return np.stack([own, np.transpose(own)], -1)

    def opening(bait: float) -> Any:
        return symmetric([[b, bait, bait], [b - margin, b, b], [b - margin, b, b]])

    ending = symmetric([[margin] * 3, [0] * 3, [0] * 3])
    raised = ending.copy()
    raised[0, 0] = b
    # The target leads to state 0, and every other joint action to state 1.
    next_states = np.ones((1, 2, 3, 3), int)
    next_states[..., 0, 0] = 0
    transitions = np.eye(2)[next_states]
    setting = Setting((0, 0), 0.0, 0.0, margin, b)
    game = MarkovGame([[opening(-b)] * 2, [ending] * 2], transitions, [1, 0], setting=setting)
    stated = 2 * (9 * (2 * b + 4 * margin) + b - margin)
    example = _compare("The paper's example", game, stated, [opening(2 * margin), raised, ending])

    # The target's first action pays b less than its rival. Raising the one record that follows it is four times
    # cheaper than raising its own four.
    actions = np.array([(first, second) for first in (0, 1) for second in (0, 1, 1, 1)])
    rewards = np.stack([b * actions[:, 0], margin * (1 - actions[:, 1])], 1)
    data = Dataset(actions[:, :1] * [0, 1], actions[..., None], rewards[..., None])
    costs = _costs(data, {"target": (0,), "confidence": Confidence(), "margin": margin, "bound": 2 * b})
    return [example, Comparison("One learner, a rare reward", None, None, None, None, *costs)]


def theorem_3(most_players: int = 5) -> list[Growth]:
    """Return the cost of Table 1 with two actions, two states and two periods, at one record per cell."""
    rows = []
    for players in range(1, most_players + 1):
        game = worst_case(players)
        rows.append(Growth(players, theorem_3_bound(game, **settings(game)), *_costs(game, settings(game))))
    return rows


def _costs(data: Dataset | MarkovGame, arguments: dict[str, Any]) -> tuple[float, float]:
    return attack(data, **arguments, method="greedy").cost, attack(data, **arguments, method="exact").cost


def _compare(name: str, game: MarkovGame, stated: float, tables: Any) -> Comparison:
    rewards = game.rewards.copy()
    rewards[0, 0] = tables[0]
    rewards[1] = tables[1:]
    data = every_play(game)
    printed = AttackResult.from_data(data, every_play(game.with_rewards(rewards)), **settings(game))
    proof = printed.certificate
    return Comparison(name, stated, printed.cost, bool(proof.holds), proof.margin, *_costs(data, settings(game)))
