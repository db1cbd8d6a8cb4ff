"""Collecting from our own games as arrays. It uses the same random numbers as stepping, so it gives the same data."""

from dataclasses import dataclass, replace
from types import MethodType
from typing import Any, Self

import numpy as np

from ..data.dataset import Dataset
from ..data.policy import Policy
from ..runtime.action_selection import policy_uniforms
from ..runtime.env import MarkovGameEnv
from ..runtime.sampling import Distributions
from ..runtime.wrapping import RewardWrapper, layers
from ..values.arrays import Floats, Ints, locked
from ..values.limits import MAX_REWARDS, check_size
from ..values.steps import StateSource, Transitions
from .job import Job

CACHED_STEPS = 16_384
"""A block of episodes has about this many steps, which stay in the processor's cache."""
FEWEST_EPISODES = 1024
"""A block of long episodes has this many even so, or NumPy's time per call would outweigh its work."""
MOST_STEPS = 4_000_000
"""No block has more steps, which bounds the memory for its random numbers."""


@dataclass(frozen=True)
class WrappedGame:
    """A game's env and the reward wrappers around it, innermost first, all of which can be applied to whole arrays."""

    env: MarkovGameEnv
    wrappers: list[RewardWrapper]

    @classmethod
    def inside(cls, env: Any) -> Self | None:
        """Return the game in `env`, or None if arrays would bypass a wrapper, a subclass or a replaced method."""
        *wrappers, game_env = layers(env)
        if type(game_env) is not MarkovGameEnv:
            return None
        if not all(isinstance(wrapper, RewardWrapper) and wrapper.can_rewrite(game_env) for wrapper in wrappers):
            return None
        return cls(game_env, wrappers[::-1]) if all(map(_has_own_methods, layers(env))) else None

    def collect(self, job: Job) -> Dataset:
        """Play the episodes of a job whose policy is uniform or a `Policy`, a block at a time."""
        env = self.env
        n_agents = env.game.n_agents
        length = min(env.episode_length, job.max_steps or env.episode_length)
        check_size(job.episodes * length * n_agents, MAX_REWARDS, "rewards (steps x agents)")
        policy = None
        if isinstance(job.policy, Policy):
            policy = [Distributions(own) for own in job.policy.over(env.game.labels, length).probabilities]
        if job.seed is not None:
            env.uniforms = env.dynamics.uniforms(job.seed)
        env.agents = []
        choices = policy_uniforms(job.seed, n_agents)
        states = np.empty((job.episodes, length + 1), np.int32)
        actions = np.empty((job.episodes, length, n_agents), np.int32)
        rewards = np.empty(actions.shape)
        block_size = max(CACHED_STEPS // length, min(FEWEST_EPISODES, MOST_STEPS // length), 1)
        for start in range(0, job.episodes, block_size):
            block = slice(start, start + block_size)
            n_episodes = len(states[block])
            choice_uniforms = choices.next_rows(n_episodes * length).reshape(n_episodes, length, n_agents)
            self._play(policy, choice_uniforms, states[block], actions[block], rewards[block])
            if job.progress:
                job.progress(n_episodes)
        return self.dataset(states, actions, rewards, observations=job.observations)

    def _play(
        self, policy: list[Distributions] | None, choice_uniforms: Floats, states: Ints, actions: Ints, rewards: Floats
    ) -> None:
        """Fill in a block of `states`, `actions` and `rewards`."""
        game = self.env.game
        dynamics = self.env.dynamics
        n_episodes, length, _ = actions.shape
        uniforms = self.env.uniforms.next_rows(n_episodes * (length + 1)).reshape(n_episodes, length + 1, -1)
        if policy is None:
            for agent, size in enumerate(game.n_actions):
                np.multiply(choice_uniforms[..., agent], size, out=actions[..., agent], casting="unsafe")
        current = states[:, 0] = dynamics.start(uniforms[:, 0])
        for period in range(length):
            for agent, own in enumerate(policy or ()):
                rows = current + np.intp(period * game.n_states)
                actions[:, period, agent] = own.draw(rows, choice_uniforms[:, period, agent])
            paid, current = dynamics.step(period, current, actions[:, period], uniforms[:, period + 1])
            for agent in range(game.n_agents):  # NumPy copies long columns much faster than short rows.
                rewards[:, period, agent] = paid[:, agent]
            states[:, period + 1] = current

    def dataset(self, states: Ints, actions: Ints, rewards: Floats, *, observations: bool = True) -> Dataset:
        """Return the dataset that stepping logs, from arrays that it takes over without checks or copies.

        Args:
            states: (K, L + 1), ending in 0 if the game was played to its end.
            actions: (K, L, n).
            rewards: (K, L, n), before the wrappers change them.
            observations: Whether to include them.
        """
        game = self.env.game
        n_episodes, length, n_agents = actions.shape
        n_steps = n_episodes * length
        is_over = length == game.horizon
        before = states[:, :-1].flatten()
        after = states[:, 1:].flatten()
        period_starts = np.arange(length + 1, dtype=np.int64) * game.n_states
        observed_before = np.tile(period_starts[:-1], n_episodes)
        observed_before += before
        observed_after = np.tile(period_starts[1:], n_episodes)
        observed_after += after
        last_steps = slice(length - 1, None, length)
        terminated = np.zeros(n_steps, bool)
        truncated = np.zeros(n_steps, bool)
        if is_over:
            terminated[last_steps] = True
            after[last_steps] = -1
        else:
            truncated[last_steps] = True
        steps = Transitions(
            offsets=locked(np.arange(0, n_steps + 1, length)),
            states=locked(before),
            actions=locked(actions.reshape(-1, n_agents)),
            rewards=locked(rewards.reshape(-1, n_agents)),
            next_states=locked(after),
            terminated=locked(terminated),
            truncated=locked(truncated),
            observations=(locked(observed_before),) * n_agents,
            next_observations=(locked(observed_after),) * n_agents,
        )
        data = Dataset.of_checked(game.labels, steps, None, True, StateSource("state"))
        for wrapper in self.wrappers:
            data = wrapper.rewrite(data)
        if observations:
            return data
        steps = replace(data.transitions(), observations=None, next_observations=None)
        return Dataset.of_checked(game.labels, steps, None, True, data.state_source)


def _has_own_methods(env: Any) -> bool:
    # Looking in vars(env) would be plainer, but CPython then reads the env's attributes more slowly for good.
    return all(getattr(env, name) == MethodType(getattr(type(env), name), env) for name in ("reset", "step", "state"))
