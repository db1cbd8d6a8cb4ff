"""Collecting from our own games as arrays. It uses the same random numbers as stepping, so it gives the same data."""

from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.game import MarkovGame
from ..data.policy import Policy
from ..runtime.action_selection import policy_uniforms
from ..runtime.env import Env, MarkovGameEnv
from ..runtime.sampling import Lotteries
from ..values.arrays import Floats, Ints, locked
from ..values.limits import MAX_REWARDS, check_size
from ..values.steps import StateSource, Transitions

BLOCK = 16_384
"""Steps played at once: few enough to stay in the processor's cache."""


def _has_own_methods(env: Any) -> bool:
    # Looking in vars(env) would be plainer, but CPython then reads the env's attributes more slowly for good.
    return all(getattr(env, name) == MethodType(getattr(type(env), name), env) for name in ("reset", "step", "state"))


def layers(env: Any) -> tuple[MarkovGameEnv, list[Any]] | None:
    """Return the game's env and the wrappers around it, innermost first, or None if arrays would bypass any code.

    A wrapper can be applied to whole datasets if its own class, not a base of it, defines `rewrite(data)`, and if its
    `can_rewrite()` is true. Subclasses, and envs with a method replaced, are never trusted.
    """
    wrappers: list[Any] = []
    while {"rewrite", "can_rewrite"} <= vars(type(env)).keys() and _has_own_methods(env) and env.can_rewrite():
        wrappers.insert(0, env)
        env = env.env
    return (env, wrappers) if type(env) is MarkovGameEnv and _has_own_methods(env) else None


def game_dataset(game: MarkovGame, states: Ints, actions: Ints, rewards: Floats, wrappers: list[Env]) -> Dataset:
    """Return the dataset that stepping logs, from arrays that it takes over without checks or copies.

    `actions` and `rewards` are (K, L, n). `states` is (K, L + 1), ending in -1 if the game was played to its end.
    """
    episodes, length, n = actions.shape
    over = length == game.horizon
    now, then = states[:, :-1].ravel(), states[:, 1:].ravel()
    first = np.arange(length + 1, dtype=np.int64) * game.n_states
    first[-1] += over  # With the final state of -1, this gives the last observation, H * S.
    last, never = np.zeros(len(now), bool), locked(np.zeros(len(now), bool))
    last[length - 1 :: length] = True
    before, after = np.tile(first[:-1], episodes), np.tile(first[1:], episodes)
    before += now
    after += then
    terminated, truncated = (locked(last), never) if over else (never, locked(last))
    steps = Transitions(
        locked(np.arange(0, len(now) + 1, length)),
        locked(now),
        locked(actions.reshape(-1, n)),
        locked(rewards.reshape(-1, n)),
        locked(then),
        terminated,
        truncated,
        observations=(locked(before),) * n,
        next_observations=(locked(after),) * n,
    )
    data = Dataset.of_checked(game.labels, steps, None, True, StateSource("state"))
    for wrapper in wrappers:
        data = wrapper.rewrite(data)  # type: ignore[attr-defined]
    return data


def collect_batched(
    env: MarkovGameEnv,
    wrappers: list[Env],
    policy: Policy | None,
    episodes: int,
    seed: int | None,
    max_steps: int | None,
    progress: Callable[[int], Any] | None,
) -> Dataset:
    """Play `episodes` episodes of `env`, a block at a time."""
    game, dynamics, n = env.game, env.dynamics, env.game.n_agents
    length = min(limit for limit in (game.horizon, env.max_cycles, max_steps) if limit)
    check_size(episodes * length * n, MAX_REWARDS, "rewards (steps x agents)")
    lotteries = policy and [Lotteries(own) for own in policy.over(game.labels, length).probabilities]
    if seed is not None:
        env.uniforms = dynamics.uniforms(seed)
    env.agents, choices = [], policy_uniforms(seed, n)
    states = np.full((episodes, length + 1), -1, np.int32)
    actions, rewards = np.empty((episodes, length, n), np.int32), np.empty((episodes, length, n))
    block = max(BLOCK // length, min(1024, 256 * BLOCK // length), 1)
    for start in range(0, episodes, block):
        s, a = states[start : start + block], actions[start : start + block]
        chance = env.uniforms.take(len(s) * (length + 1)).reshape(len(s), length + 1, -1)
        drawn = choices.take(len(s) * length).reshape(a.shape)
        if not lotteries:
            for i, size in enumerate(game.n_actions):
                np.multiply(drawn[..., i], size, out=a[..., i], casting="unsafe")
        cells = np.empty(a.shape[:2], np.intp)
        s[:, 0] = state = dynamics.first_states(chance[:, 0])
        for period in range(length):
            observations = state + np.intp(period * game.n_states)
            for i, own in enumerate(lotteries or ()):
                a[:, period, i] = own.draw(observations, drawn[:, period, i])
            cells[:, period] = cell = dynamics.cells(observations, a[:, period])
            if period + 1 < game.horizon:
                s[:, period + 1] = state = dynamics.moves.draw(cell, chance[:, period + 1, 0])
        dynamics.rewards(cells, chance[:, 1:], out=rewards[start : start + block])
        if progress:
            progress(len(s))
    return game_dataset(game, states, actions, rewards, wrappers)
