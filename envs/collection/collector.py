"""Logging play from an env."""

from collections.abc import Callable
from typing import Any

from ..data.dataset import Dataset
from ..data.policy import Policy
from ..runtime.action_selection import Behaviour
from ..runtime.adapters import as_parallel
from ..runtime.sampling import checked_seed
from ..runtime.state_reader import StateFunction, source_of
from ..values.arrays import count
from ..values.limits import MAX_REWARDS, check_size
from .batched import collect_batched, layers
from .stepped import collect_stepped


def collect(
    env: Any,
    policy: Behaviour = None,
    *,
    episodes: int,
    seed: int | None = None,
    state_fn: StateFunction | None = None,
    max_steps: int | None = None,
    progress: Callable[[int], Any] | None = None,
) -> Dataset:
    """Play `episodes` episodes in a PettingZoo env, a Gymnasium env or a `MarkovGame`, and return the log.

    `policy` is None for uniform play over the legal actions, a `Policy`, one joint action, or a function from
    (period, state) to a joint action, all by label. The state is `state_fn(observations)` if that is given, else
    `env.state()` if that is discrete, else the joint observation. `seed` seeds the policy and the first reset.
    `max_steps` truncates longer episodes. `progress` is called with the number of episodes just finished.
    """
    env, episodes, seed = as_parallel(env), count(episodes, "episodes"), checked_seed(seed)
    check_size(episodes, MAX_REWARDS, "episodes")
    max_steps = None if max_steps is None else count(max_steps, "max_steps")
    known = layers(env)
    if (
        known
        and known[0].render_mode != "human"
        and state_fn is None
        and (policy is None or isinstance(policy, Policy))
    ):
        return collect_batched(*known, policy, episodes, seed, max_steps, progress)
    return collect_stepped(env, policy, episodes, seed, source_of(state_fn), max_steps, progress)
