"""Reading the state of an env. The collector, policies and the poisoning wrapper all read it here."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..values.labels import Axis, Label, Labels, as_label
from ..values.steps import StateSource
from . import spaces
from .adapters import GymAdapter
from .env import ByAgent, Env, MarkovGameEnv
from .numbering import Numbering
from .roster import Roster
from .wrapping import wrappers_state_source

MAX_DECLARED_REWARDS = 50_000
"""A declared space numbers the states if states x joint actions x agents is at most this."""
StateFunction = Callable[[Any], Any]


def chosen_source(state_fn: StateFunction | None, remembered: StateSource | None) -> StateSource | None:
    """Return how to read states: by the user's `state_fn`, or else in the way that some data or policy remembers."""
    if state_fn is None:
        return remembered
    if not callable(state_fn):
        raise ValueError(f"state_fn must be a function of the observations, got {state_fn!r}")
    return StateSource("function", state_fn)


def lost_its_function(source: StateSource | None) -> bool:
    """Return whether states came from a `state_fn` that was then lost, as it is in a file."""
    return source is not None and source.kind == "function" and source.function is None


def require_function(source: StateSource | None, whose: str) -> None:
    """Ask for the `state_fn` behind `whose` states if it was lost."""
    if lost_its_function(source):
        raise ValueError(f"{whose} states came from a state_fn, which files do not store; pass it again as state_fn")


class StateReader:
    """Turns what an env shows into a state label. Build it after a reset, because it tries `env.state()`.

    Args:
        env: The env.
        roster: Its agents.
        source: How to read states. The default is a poisoning wrapper's `state_fn`; else `state()`, if that works and
            is discrete; else the joint observation, if that is discrete. Else there are no states.
        labels: For a source of the kind "memory", the labels in which joint actions are remembered.
    """

    read: Callable[[ByAgent], Label]
    """From the latest observations to the state. It gives None if there are no states, or one of our games is over."""

    def __init__(self, env: Env, roster: Roster, source: StateSource | None, labels: Labels | None = None) -> None:
        self._env = env
        self._roster = roster
        self._observation_spaces = {agent: env.observation_space(agent) for agent in roster.agents}
        self.source = source or wrappers_state_source(env) or self._default_source()
        self.states: Axis | None = None
        """Every state in order, where the env declares them and they are not too many."""
        self.horizon: int | None = None
        """The length of an episode, where the env is one of our games, unwrapped."""
        self.memory: ActionMemory | None = None
        """Where the state is the last joint actions, what must be told of them."""
        if self.source is None:
            self.read = _no_state
        elif self.source.kind == "function":
            self.read = self._from_function
        elif self.source.kind == "memory":
            self.memory = ActionMemory(self.source.memory, Numbering(labels or roster.labels(), roster))
            self.read = self.memory.read
        elif self.source.kind == "observations":
            self._use_observations()
        else:
            self._use_state()

    def read_final(self, observations: ByAgent) -> Label:
        """Return the state that an episode ended in, or None if the env shows none."""
        try:
            return self.read(observations)
        except Exception:  # Once it is over, an env may show nothing, or nothing that a state_fn was written for.
            return None

    def _default_source(self) -> StateSource | None:
        if _has_discrete_state(self._env):
            return StateSource("state")
        return StateSource("observations") if spaces.is_discrete(self._observation_spaces) else None

    def _use_observations(self) -> None:
        for agent, space in self._observation_spaces.items():
            if not spaces.is_discrete(space):
                raise ValueError(
                    f"the data's states were joint observations, but those of {agent} are not discrete here: {space}. "
                    "Pass state_fn, a function from the observations to the data's states"
                )
        self.read = spaces.labeller(self._observation_spaces)
        self._declare(self._observation_spaces)

    def _use_state(self) -> None:
        if not _has_discrete_state(self._env):
            raise ValueError(
                "the data's states came from state(), but this env has no discrete state(). "
                "Pass state_fn, a function from the observations to the data's states"
            )
        base: Any = self._env.unwrapped
        space = getattr(self._env, "state_space", None)
        if type(base).state is MarkovGameEnv.state and space in (None, base.state_space):
            self._use_game(base)
            return
        self.read = self._from_state
        self._label_of_state = _hashable if space is None else spaces.labeller(space)
        if space is not None:
            self._declare(space)

    def _use_game(self, game_env: MarkovGameEnv) -> None:
        self._game_env = game_env
        self._game_horizon = game_env.game.horizon
        self.states = self._game_states = game_env.game.labels.states
        if type(self._env) is MarkovGameEnv:
            self.read = self._from_game
            self.horizon = game_env.episode_length
        else:  # A wrapper may change the state, or shorten episodes, as one that repeats actions does.
            self.read = self._from_wrapped_game

    def _declare(self, space: spaces.Spaces) -> None:
        rewards_per_state = math.prod(self._roster.n_actions) * len(self._roster.agents)
        if spaces.size(space) <= MAX_DECLARED_REWARDS / rewards_per_state:
            self.states = Axis(spaces.members(space), "state")

    def _from_function(self, observations: ByAgent) -> Label:
        source: Any = self.source
        shown = self._env.join(observations) if isinstance(self._env, GymAdapter) else observations
        return _hashable(source.function(shown))

    def _from_state(self, observations: ByAgent) -> Label:
        return self._label_of_state(self._env.state())

    def _from_game(self, observations: ByAgent) -> Label:
        env = self._game_env
        return None if env.period == self._game_horizon else self._game_states[env.state_index]

    def _from_wrapped_game(self, observations: ByAgent) -> Label:
        period, state = self._env.state().tolist()
        return None if period == self._game_horizon else self._game_states[state]


class ActionMemory:
    """A state that is an episode's last `length` joint actions, oldest first, as in a table read with `memory=`."""

    def __init__(self, length: int, numbering: Numbering) -> None:
        self._length = length
        self._numbering = numbering
        self._history: tuple[Label, ...] = ()

    def clear(self) -> None:
        self._history = ()

    def remember(self, actions: ByAgent) -> None:
        """Note what the env's `step` is about to be given. An action that the labels lack is remembered as None."""
        by_agent = zip(self._numbering.labels.actions, self._numbering.joint(actions), strict=True)
        joint = tuple(known[action] if action >= 0 else None for known, action in by_agent)
        self._history = (*self._history, joint)[-self._length :] if self._length else ()

    def read(self, observations: ByAgent) -> Label:
        return self._history


def _no_state(observations: ByAgent) -> None:
    return None


def _hashable(state: Any) -> Label:
    """Return a state as a label. Most are that already, and are spared the conversion."""
    if isinstance(state, np.ndarray):
        return spaces.entries(state)
    label: Label = state if _can_hash(state) else as_label(state)
    if not _can_hash(label):
        raise ValueError(f"a state must be a number, text, a tuple or an array, got {state!r}")
    return label


def _can_hash(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _has_discrete_state(env: Env) -> bool:
    declared = getattr(env, "state_space", None)
    if declared is not None and not spaces.is_discrete(declared):
        return False
    try:
        state = env.state()
        return state is not None and (declared is not None or np.asarray(state).dtype.kind in "biuU")
    except Exception:  # Envs without a state raise all sorts: PettingZoo's own rock-paper-scissors gives a TypeError.
        return False
