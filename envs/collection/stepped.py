"""Collecting from any parallel env, one step at a time."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..progress import working
from ..runtime.action_selection import Chooser, Exploration, TableChooser, chooser_for, reader_for
from ..runtime.adapters import TURN_BASED, GymAdapter
from ..runtime.env import ByAgent, Env
from ..runtime.roster import Roster
from ..runtime.state_reader import StateReader
from ..values.labels import listing
from ..values.messages import Keyword, Message
from .job import Job
from .log import Log, observation_logs

ENDLESS = 100_000
"""Without `max_steps`, an episode of this many steps is taken to have no end."""


def collect_stepped(env: Env, roster: Roster, job: Job) -> Dataset:
    """Play the episodes of a job through `env.reset` and `env.step`."""
    resets = _resets(env, job.seed)
    observations, infos = next(resets)
    _expect_all(env, roster.agents, "at the start")
    reader = reader_for(job.policy, env, roster, job.source)
    if reader.source is None and not job.observations:
        raise ValueError("this env has no discrete states, so with observations=False its log needs a state_fn")
    chooser = chooser_for(job.policy, env, roster, reader, seed=job.seed, max_steps=job.max_steps)
    log = Log(roster, reader, observation_logs(env, roster, reader, observations) if job.observations else [])
    exploration = Exploration(roster, job.seed, job.epsilon) if job.epsilon else None
    player = _EpisodePlayer(env, roster, reader, chooser, exploration, log, job.max_steps)
    with working("Collecting", job.episodes) as advance:
        for episode in range(job.episodes):
            if episode:
                observations, infos = next(resets)
            player.play(episode, observations, infos)
            advance(1)
            if job.progress:
                job.progress(1)
    if isinstance(chooser, TableChooser) and not chooser.has_known_a_state:
        met = listing(list(log.state_codes))
        raise ValueError(f"the policy knows none of the states met, {met}; pass the state_fn that its data had")
    return log.dataset()


@dataclass(frozen=True)
class _EpisodePlayer:
    env: Env
    roster: Roster
    reader: StateReader
    chooser: Chooser
    exploration: Exploration | None
    log: Log
    max_steps: int | None

    def play(self, episode: int, observations: ByAgent, infos: ByAgent) -> None:
        """Play and log the episode that a reset has just started."""
        env = self.env
        roster = self.roster
        memory = self.reader.memory
        if memory:
            memory.clear()
        for period in range(self.max_steps or ENDLESS):
            if len(env.agents) != len(roster.agents):
                _expect_all(env, roster.agents, f"in period {period} of episode {episode}")
            state = self.reader.read(observations)
            masks = roster.masks(observations, infos)
            joint = self.chooser.choose(period, state, observations, masks)
            if self.exploration:
                joint = self.exploration.explore(joint, masks)
            self.log.add_choice(state, observations, masks, joint)
            actions = roster.env_actions(joint)
            if memory:
                memory.remember(actions)
            try:
                observations, rewards, terminations, truncations, infos = env.step(actions)
            except AssertionError as error:
                if "expected agent" in str(error):  # PettingZoo's conversion from AEC met an irregular cycle.
                    raise ValueError(f"an agent left or moved out of turn, but {TURN_BASED}") from error
                raise
            self.log.add_rewards(rewards)
            if True in terminations.values() or True in truncations.values():
                terminated = _terminated(roster.agents, terminations, truncations, period, episode)
                self.log.end_episode(period + 1, terminated, observations)
                return
        if self.max_steps is None:
            complaint = f"episode {episode} has not ended after {ENDLESS:,} steps; pass "
            raise ValueError(Message(complaint, Keyword("max_steps", python="max_steps"), " to cut it off"))
        self.log.end_episode(self.max_steps, False, observations)


def _resets(env: Env, seed: int | None) -> Iterator[tuple[ByAgent, ByAgent]]:
    """Reset `env` again and again, seeding the first time only, because some envs remember earlier episodes.

    An env that makes itself a new random generator at every reset would then not repeat, so it gets a seed each time.
    """
    shown = env.reset(seed=seed)
    if not isinstance(shown, tuple | list):
        raise ValueError(f"the env's reset must return (observations, infos), got {type(shown).__name__}")
    yield shown
    attributes = vars(env.env.unwrapped if isinstance(env, GymAdapter) else env.unwrapped)
    kinds = (np.random.Generator, np.random.RandomState, random.Random)
    generators = {name: value for name, value in attributes.items() if isinstance(value, kinds)}
    shown = env.reset()
    if seed is not None and any(attributes.get(name) is not value for name, value in generators.items()):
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
