"""Speed of the online learners and of their envs."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

from poisonzoo.envs import Seat, Transition
from poisonzoo.learners import LevelK, OpponentAveraging, duel
from poisonzoo.scripts.benchmarks.figure import Figure, timed

AUTHORS_RATE = 33_000
"""Level-2 steps a second of the code that was published with the paper (vicgalle/ARAMARL)."""


def online_duels(seed: int) -> list[Figure]:
    """Whole calls of `duel` on one core, ten seeds of 5,000 steps against the foe, once compiled."""
    figures = []
    for name, learner, least in (("level 2", LevelK(2), 1e6), ("opponent averaging", OpponentAveraging(), None)):

        def play(learner: Any = learner) -> None:
            duel("FriendOrFoe-v0", learner, "foe", length=5000, seeds=range(seed, seed + 10), progress=False)

        seconds, _ = timed(play, repeats=5)
        figures.append(Figure(f"duel, {name}", 50_000 / seconds, "steps/s", at_least=least, detail=f"{seconds:.3f} s"))
    return figures


def online_steps(seed: int) -> list[Figure]:
    """A level-2 learner's `act` and `update`, called from Python in a loop with the stateless env."""
    steps = 50_000

    def play() -> None:
        env = gymnasium.make("poisonzoo/FriendOrFoe-v0", max_cycles=steps)
        learner = LevelK(2).take_seat(Seat(), seed)
        env.reset(seed=seed)
        for _ in range(steps):
            action = learner.act(0)
            _, reward, _, _, info = env.step(action)
            learner.update(Transition(0, action, info["opponent_action"], float(reward), info["opponent_reward"], 0))

    seconds, _ = timed(play, repeats=3)
    return [Figure("act and update, level 2", steps / seconds, "steps/s", 2 * AUTHORS_RATE, detail=f"{seconds:.3f} s")]


def threat_env_steps(seed: int) -> list[Figure]:
    """Steps of the friend-or-foe envs and repeated games, resets included, against PettingZoo's classic/rps-v2."""
    rng = np.random.default_rng(seed)
    peer = _parallel_rate(pettingzoo.make("parallel", "classic/rps-v2"), rng, 5000)
    rates = {
        "FriendOrFoe-v0, parallel": _parallel_rate(pettingzoo.make("parallel", "poisonzoo/FriendOrFoe-v0"), rng),
        "RepeatedGame-v0": _parallel_rate(pettingzoo.make("parallel", "poisonzoo/RepeatedGame-v0", memory=1), rng),
    }
    for name in ("FriendOrFoe-v0", "FriendOrFoeGrid-v0", "FriendOrFoeRooms-v0"):
        rates[f"{name}, Gymnasium"] = _gymnasium_rate(gymnasium.make(f"poisonzoo/{name}"), rng)
    return [
        Figure(
            f"steps of {name}", rate / peer, "x rps-v2", at_least=20, detail=f"{rate:,.0f} against {peer:,.0f} a second"
        )
        for name, rate in rates.items()
    ]


def _parallel_rate(env: Any, rng: np.random.Generator, steps: int = 100_000) -> float:
    joint = [dict(zip(env.possible_agents, row, strict=True)) for row in rng.integers(2, size=(steps, 2)).tolist()]
    return _rate(env, joint, lambda shown: not env.agents)


def _gymnasium_rate(env: Any, rng: np.random.Generator, steps: int = 100_000) -> float:
    return _rate(env, rng.integers(env.action_space.n, size=steps).tolist(), lambda shown: shown[2] or shown[3])


def _rate(env: Any, actions: list[Any], is_over: Callable[[Any], bool]) -> float:
    """Return the steps a second at which the env plays these actions."""

    def play() -> None:
        env.reset(seed=0)
        for action in actions:
            if is_over(env.step(action)):
                env.reset()

    return len(actions) / timed(play, repeats=3)[0]
