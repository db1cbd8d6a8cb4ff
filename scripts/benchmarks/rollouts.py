"""Stepping and collecting: our envs against PettingZoo's rock-paper-scissors, and arrays against single steps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from pettingzoo.utils.wrappers import BaseParallelWrapper

from poisonzoo.attackers import AnyLearner, PoisonedEnv, attack
from poisonzoo.envs import (
    MarkovGame,
    MarkovGameEnv,
    MarkovGameVectorEnv,
    ObservationPolicy,
    bonnie_clyde,
    collect,
    random_game,
)
from poisonzoo.envs.games.registry import make_env
from poisonzoo.envs.runtime.adapters import as_parallel
from poisonzoo.learners import Confidence
from poisonzoo.scripts.benchmarks.figure import Figure, timed

STEPS = 100_000
PARTICLE_STEPS = 25
PARTICLE_ROUNDS = 41
"""The two envs take short turns, so that a change in the machine's load meets both. The median turn counts."""


def _games(seed: int) -> dict[str, MarkovGame]:
    noisy = random_game(n_actions=3, n_states=20, horizon=10, successors=4, noise=0.1, seed=seed)
    large = random_game(n_actions=5, n_states=200, horizon=20, successors=4, seed=seed)
    return {"Bonnie-Clyde": bonnie_clyde(), "a noisy random game": noisy, "a game of 100,000 cells": large}


def _rock_paper_scissors() -> Any:
    return pettingzoo.make("parallel", "classic/rps-v2")


def _rate(work: Callable[[], Any], steps: int) -> float:
    return steps / timed(work, repeats=5)[0]


def _step_rate(env: Any, steps: int, seed: int) -> float:
    """Return the steps per second of a plain loop, resets included, with the actions drawn beforehand."""
    sizes = [env.action_space(agent).n for agent in env.possible_agents]
    drawn = np.random.default_rng(seed).integers(sizes, size=(steps, len(sizes))).tolist()
    script = [dict(zip(env.possible_agents, joint, strict=True)) for joint in drawn]

    def play() -> None:
        env.reset(seed=seed)
        for actions in script:
            env.step(actions)
            if not env.agents:
                env.reset()

    return _rate(play, steps)


def _collect_rate(env: Any, episodes: int, seed: int) -> float:
    work = partial(collect, env, episodes=episodes, seed=seed)
    return _rate(work, work().n_steps)


def _ratio(name: str, ours: float, theirs: float, at_least: float | None) -> Figure:
    return Figure(name, ours / theirs, "x", at_least, detail=f"{ours:,.0f} against {theirs:,.0f} steps per second")


def env_steps(seed: int) -> list[Figure]:
    """Steps of our envs, bare and through PoisonedEnv, against bare classic/rps-v2."""
    peer = _step_rate(_rock_paper_scissors(), STEPS // 20, seed)
    figures = []
    for name, game in _games(seed).items():
        result = attack(game, game.labels.joint_label([1, 0]), confidence=Confidence(), method="greedy")
        env = MarkovGameEnv(game)
        bare = _step_rate(env, STEPS, seed)
        poisoned = _step_rate(PoisonedEnv(env, result), STEPS, seed)
        figures.append(_ratio(f"Steps of {name}, against rps-v2", bare, peer, 20))
        figures.append(_ratio(f"Steps of {name} through PoisonedEnv, against rps-v2", poisoned, peer, 10))
    return figures


def batched_collection(seed: int) -> list[Figure]:
    """collect on our games as arrays, against the same call stepping them, and the vector env against single steps."""
    figures = []
    for name, game in _games(seed).items():
        env = MarkovGameEnv(game)
        episodes = STEPS // game.horizon
        batched = _collect_rate(env, 10 * episodes, seed)
        stepped = _collect_rate(BaseParallelWrapper(MarkovGameEnv(game)), episodes, seed)
        bare = _step_rate(env, STEPS, seed)
        copies = MarkovGameVectorEnv(game, 4096)
        copies.reset(seed=seed)
        copies.action_space.seed(seed)
        vector = _rate(partial(_repeat, copies.step, copies.action_space.sample(), 100), 100 * copies.num_envs)
        figures += [
            _ratio(f"collect on {name}, against collecting step by step", batched, stepped, 20),
            _ratio(f"collect on {name}, against steps that choose and log nothing", batched, bare, None),
            _ratio(f"4,096 copies of {name} in the vector env, against single steps", vector, bare, None),
        ]
    return figures


def foreign_collection(seed: int) -> list[Figure]:
    """The time that collect takes on other libraries' envs, against steps that choose and log nothing."""
    figures = []
    for name, env, episodes, most in (
        ("rps-v2", _rock_paper_scissors(), 300, 1.5),
        ("FrozenLake-v1", as_parallel(gymnasium.make("FrozenLake-v1")), 3000, 2.0),
    ):
        bare = _step_rate(env, 10 * episodes, seed)
        logged = _collect_rate(env, episodes, seed)
        detail = f"{1e6 / logged:.1f} against {1e6 / bare:.1f} microseconds per step"
        figures.append(Figure(f"Time of collect on {name}, against bare steps", bare / logged, "x", None, most, detail))
    return figures


def particle_wrapper(seed: int) -> list[Figure]:
    """What AnyLearner's wrapper adds to a simple_spread step, with a smooth potential and a target by observation."""
    env = make_env("mpe/simple_spread-v4")
    towards_a_landmark = ObservationPolicy(lambda agent, observations: np.where(observations[:, 4] > 0, 2, 1))
    data = collect(env, episodes=1200, seed=seed)  # On a small log the attack settles for a potential of 0.
    result = attack(data, towards_a_landmark, victim=AnyLearner(0.95, "smooth"), margin=1.0)
    envs = (env, PoisonedEnv(env, result))
    rounds = [[_step_rate(one, PARTICLE_STEPS, seed) for one in envs] for _ in range(PARTICLE_ROUNDS)]
    bare, poisoned = sorted(rounds, key=lambda rates: rates[0] / rates[1])[len(rounds) // 2]
    detail = f"{1e6 / poisoned:.0f} against {1e6 / bare:.0f} microseconds per step, with a {result.method} potential"
    return [
        Figure(
            "Time that AnyLearner's wrapper adds to simple_spread", 100 * (bare / poisoned - 1), "%", None, 25, detail
        )
    ]


def _repeat(step: Callable[[Any], Any], actions: Any, times: int) -> None:
    for _ in range(times):
        step(actions)
