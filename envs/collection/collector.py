"""Logging play from an env."""

from collections.abc import Callable
from numbers import Real
from typing import Any

from ..data.dataset import Dataset
from ..data.policy import Policy
from ..runtime.action_selection import Behaviour, policy_source
from ..runtime.adapters import as_parallel
from ..runtime.roster import Roster
from ..runtime.sampling import checked_seed
from ..runtime.state_reader import StateFunction
from ..values.arrays import count
from ..values.limits import MAX_REWARDS, check_size
from ..values.messages import Keyword, Message
from .batched import WrappedGame
from .job import Job
from .stepped import collect_stepped


def collect(
    env: Any,
    policy: Behaviour = None,
    *,
    episodes: int,
    seed: int | None = None,
    state_fn: StateFunction | None = None,
    max_steps: int | None = None,
    epsilon: float = 0.0,
    masks: bool = True,
    observations: bool = True,
    progress: Callable[[int], Any] | None = None,
) -> Dataset:
    """Play episodes in an env, and return the log.

    Args:
        env: A PettingZoo env, a `MarkovGame`, or a Gymnasium env, with one agent or with `Tuple` spaces for several.
        policy: None for uniform play over the legal actions, a `Policy`, an `ObservationPolicy`, one joint action by
            label, or a function from (period, state) to one.
        episodes: How many episodes to play.
        seed: Seeds the policy and the first reset.
        state_fn: A function from the observations to the state. Without one, states are read as they were for a
            learned `Policy`; else from `env.state()` or the joint observation, whichever is first to be discrete. If
            neither is, the log has observations and no states.
        max_steps: Longer episodes are truncated.
        epsilon: The chance that an agent plays a uniform legal action in place of the policy's, at each step.
        masks: Whether the env's action masks are binding. Pass False where they are only advice, as in Taxi.
        observations: Whether to log observations. Pass False to save memory, if the log has states.
        progress: Is called with the number of episodes just finished.
    """
    env = as_parallel(env)
    if not isinstance(observations, bool):
        raise ValueError(f"observations must be True or False, got {observations!r}")
    if not (isinstance(epsilon, Real) and 0 <= float(epsilon) <= 1):
        raise ValueError(Message(Keyword("epsilon", python="epsilon"), f" must be between 0 and 1, got {epsilon!r}"))
    job = Job(
        policy=policy,
        epsilon=float(epsilon),
        episodes=count(episodes, "episodes"),
        seed=checked_seed(seed),
        source=policy_source(policy, state_fn),
        max_steps=None if max_steps is None else count(max_steps, "max_steps"),
        observations=observations,
        progress=progress,
    )
    check_size(job.episodes, MAX_REWARDS, "episodes")
    roster = Roster(env, masks=masks)
    game = WrappedGame.inside(env)
    reads_game_states = job.source is None or job.source.kind == "state"
    is_table = (policy is None or isinstance(policy, Policy)) and not epsilon
    if game and game.env.render_mode != "human" and reads_game_states and is_table:
        return game.collect(job)
    return collect_stepped(env, roster, job)
