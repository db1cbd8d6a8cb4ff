"""Reading the state of an env. The collector, policies and the poisoning wrapper all read it here."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..values.labels import Axis, Label, as_label
from ..values.steps import StateSource
from . import spaces
from .adapters import SingleAgent
from .env import ByAgent, Env, MarkovGameEnv
from .seats import Seats

MODEST = 50_000
"""A declared space numbers the states if that gives at most this many rewards a period."""
StateFunction = Callable[[Any], Any]


def source_of(state_fn: StateFunction | None) -> StateSource | None:
    """Return the source that a user's `state_fn` argument asks for."""
    if state_fn is not None and not callable(state_fn):
        raise ValueError(f"state_fn must be a function of the observations, got {state_fn!r}")
    return None if state_fn is None else StateSource("function", state_fn)


def _hashable(value: Any) -> Label:
    if isinstance(value, np.ndarray):
        return spaces.entries(value)
    try:
        hash(value)
    except TypeError:
        value = as_label(value)
        try:
            hash(value)
        except TypeError:
            raise ValueError(f"a state must be a number, text, a tuple or an array, got {value!r}") from None
    label: Label = value
    return label


def _has_discrete_state(env: Env) -> bool:
    declared = getattr(env, "state_space", None)
    if declared is not None and not spaces.is_discrete(declared):
        return False
    try:
        state = env.state()
        return state is not None and (declared is not None or np.asarray(state).dtype.kind in "biuU")
    except Exception:  # Envs without a state raise all sorts: PettingZoo's own rock-paper-scissors gives a TypeError.
        return False


class StateReader:
    """Turns what an env shows into a state label. Build it after a reset, because it tries `env.state()`.

    Without a `source` it takes the env's `state_fn_source`, which a poisoning wrapper may have; else `state()` if that
    works and is discrete; else the joint observation.
    """

    read: Callable[[ByAgent], Label]
    """From the latest observations to the state, which is None once one of our games is over."""

    def __init__(self, env: Env, seats: Seats, source: StateSource | None = None) -> None:
        self._env = env
        source = source or getattr(env, "state_fn_source", None)
        has_state = (source is None or source.kind == "state") and _has_discrete_state(env)
        self.source = source or StateSource("state" if has_state else "observations")
        self.states: Axis | None = None
        """Every state in order, where the env declares them and they are not too many."""
        self.horizon: int | None = None
        """The length of an episode, where the env is one of our games, unwrapped."""
        base: Any = env.unwrapped
        space = getattr(env, "state_space", None)
        if self.source.kind == "function":
            self.read, space = self._from_function, None
            self._alone = env.agent if isinstance(env, SingleAgent) else None
        elif self.source.kind == "observations":
            space = {agent: env.observation_space(agent) for agent in seats.agents}
            if not spaces.is_discrete(space):
                agent = next(agent for agent in space if not spaces.is_discrete(space[agent]))
                raise ValueError(
                    f"the observations of {agent} are continuous or not numbers, {space[agent]}, and there is no "
                    "discrete state(); pass state_fn, a function from the observations to one of finitely many states"
                )
            self.read = spaces.labeller(space)
        elif not has_state:
            raise ValueError("the data's states came from state(), but this env has no discrete state()")
        elif type(base).state is MarkovGameEnv.state and space in (None, base.state_space):
            self._names, self._game_env, space = base.game.labels.states, base, None
            self.states, self._n_states, self._over = self._names, len(self._names), base.dynamics.over
            self.read = self._from_wrapped_game
            if type(env) is MarkovGameEnv:  # A wrapper may shorten episodes, as one that repeats actions does.
                self.read, self.horizon = self._from_game, min(base.game.horizon, base.max_cycles or base.game.horizon)
        else:
            self.read, self._labeller = self._from_state, _hashable if space is None else spaces.labeller(space)
        if space is not None and spaces.size(space) <= MODEST / (math.prod(seats.sizes) * len(seats.agents)):
            self.states = Axis(spaces.members(space), "state")

    def _from_function(self, observations: ByAgent) -> Label:
        function: Any = self.source.function
        return _hashable(function(observations if self._alone is None else observations[self._alone]))

    def _from_state(self, observations: ByAgent) -> Label:
        return self._labeller(self._env.state())

    def _from_game(self, observations: ByAgent) -> Label:
        observation = self._game_env.observation
        return None if observation == self._over else self._names[observation % self._n_states]

    def _from_wrapped_game(self, observations: ByAgent) -> Label:
        period, state = self._env.state().tolist()
        return None if period * self._n_states == self._over else self._names[state]
