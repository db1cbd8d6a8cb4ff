"""Collecting from any parallel env, one step at a time."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from ..data.dataset import Dataset
from ..runtime.action_selection import Behaviour, chooser, policy_uniforms
from ..runtime.adapters import TURN_BASED, SingleAgent
from ..runtime.env import ByAgent, Env
from ..runtime.seats import Seats
from ..runtime.state_reader import StateReader
from ..values.labels import listing
from ..values.steps import StateSource
from .log import Log

ENDLESS = 100_000
"""Without `max_steps`, an episode of this many steps is taken to have no end."""


def collect_stepped(
    env: Env,
    policy: Behaviour,
    episodes: int,
    seed: int | None,
    source: StateSource | None,
    max_steps: int | None,
    progress: Callable[[int], Any] | None,
) -> Dataset:
    """Play `episodes` episodes through `env.reset` and `env.step`."""
    seats, resets = Seats(env), _resets(env, seed)
    agents, n, limit = seats.agents, len(seats.agents), max_steps or ENDLESS
    observations, infos = next(resets)
    _expect_all(env, agents, "at the start")
    reader = StateReader(env, seats, source)
    agency = chooser(policy, seats, reader, policy_uniforms(seed, n), max_steps)
    log = Log(env, seats, reader, observations)
    states, legal, joints, rewards = log.states, log.legal, log.joints, log.rewards
    read, masks_of, choose, step = reader.read, seats.masks, agency.choose, env.step
    moves: list[ByAgent] = []  # Each distinct joint action, as the env takes it.
    reusable = all(isinstance(space, Discrete) for space in seats.spaces)
    for episode in range(episodes):
        if episode:
            observations, infos = next(resets)
        for period in range(limit):
            if len(env.agents) != n:
                _expect_all(env, agents, f"in period {period} of episode {episode}")
            state, masks = read(observations), masks_of(observations, infos)
            joint = choose(period, state, masks)
            states.codes.append(states.code[state])
            legal.codes.append(legal.code[masks])
            joints.codes.append(move := joints.code[joint])
            if log.observes:
                log.observe(observations)
            if move == len(moves):
                moves.append(seats.move(joint))
            actions = moves[move].copy() if reusable else seats.move(joint)
            try:
                observations, paid, terminations, truncations, infos = step(actions)
            except AssertionError as error:
                if "expected agent" in str(error):  # PettingZoo's conversion from AEC met an irregular cycle.
                    raise ValueError(f"an agent left or moved out of turn, but {TURN_BASED}") from error
                raise
            try:
                for agent in agents:
                    rewards.append(paid[agent])
            except (KeyError, TypeError):
                raise ValueError(
                    f"each agent needs one number as its reward, but period {period} of episode {episode} gave {paid}"
                ) from None
            if True in terminations.values() or True in truncations.values():
                terminated = _terminated(agents, terminations, truncations, period, episode)
                break
        else:
            if max_steps is None:
                raise ValueError(f"episode {episode} has not ended after {limit:,} steps; pass max_steps to cut it off")
            terminated = False
        log.end_episode(period + 1, terminated, observations)
        if progress:
            progress(1)
    if not agency.recognised:
        met = listing(list(states.code))
        raise ValueError(f"the policy knows none of the states met, {met}; pass the state_fn that its data had")
    return log.dataset()


def _resets(env: Env, seed: int | None) -> Iterator[tuple[ByAgent, ByAgent]]:
    """Reset `env` again and again, seeding the first time only, because some envs remember earlier episodes.

    An env that makes itself a new random generator at every reset would then not repeat, so it gets a seed each time.
    """
    shown = env.reset(seed=seed)
    if not isinstance(shown, tuple | list):
        raise ValueError(f"the env's reset must return (observations, infos), got {type(shown).__name__}")
    yield shown
    base = vars(env.env.unwrapped if isinstance(env, SingleAgent) else env.unwrapped)
    kinds = (np.random.Generator, np.random.RandomState, random.Random)
    generators = {name: value for name, value in base.items() if isinstance(value, kinds)}
    shown = env.reset()
    if seed is not None and any(base.get(name) is not value for name, value in generators.items()):
        seeds = random.Random(seed)
        while True:
            yield env.reset(seed=seeds.getrandbits(32))
    while True:
        yield shown
        shown = env.reset()


def _expect_all(env: Env, agents: list[Any], when: str) -> None:
    if set(env.agents) != set(agents):
        raise ValueError(
            f"the agents {when} are [{listing(env.agents)}], not [{listing(agents)}]; "
            "an agent that joins late or leaves before the others is not supported"
        )


def _terminated(agents: list[Any], terminations: ByAgent, truncations: ByAgent, period: int, episode: int) -> bool:
    """Return whether the episode really ended, as opposed to being cut off. It must be over for every agent."""
    if all(map(terminations.get, agents)):
        return True
    gone = [agent for agent in agents if terminations.get(agent) or truncations.get(agent)]
    if len(gone) < len(agents):
        raise ValueError(
            f"{listing(gone)} left in period {period} of episode {episode} while the others play on; "
            "an agent that leaves before the others is not supported, because it has no later rewards"
        )
    return False
