"""Arenas: an env together with the learner's opponent, for one seeded run of a duel.

Any env and agent can play step by step. Our own play compiled, in the same loop and with the same results.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from ...envs.threats.agents import Agent, Seat, Transition, seated
from ...envs.threats.registration import GYMNASIUM_ENVS, TWO_PLAYER_ENVS
from .learners import OnlineLearner
from .loop import duel_loop
from .nodes import Table
from .packed_agent import PackedAgent, node_of, rules
from .spaces import action_values, indexer, refuse_masks, size_of
from .table_arena import POSITION, TableArena


class Arena(Protocol):
    """A run that is under way."""

    def play(self, actions: NDArray[np.int32], rewards: Table) -> None:
        """Play the next rounds into `actions` and `rewards`, both (rounds, 2)."""


def seats_of(env: Any) -> list[Seat]:
    """Return the seats of a two-player parallel env, or the one seat of a Gymnasium env."""
    if isinstance(env, ParallelEnv):
        names = env.possible_agents
        if len(names) != 2:
            raise ValueError(f"a duel needs two players, but the env has {list(names)}")
        states = [size_of(env.observation_space(name), f"observations of {name}") for name in names]
        first, second = (size_of(env.action_space(name), f"actions of {name}") for name in names)
        return [Seat(states[0], first, second), Seat(states[1], second, first)]
    opponents_space = _opponents_space(env)
    seat = Seat(
        size_of(env.observation_space, "observations"),
        size_of(env.action_space, "actions"),
        0 if opponents_space is None else size_of(opponents_space, "actions of the opponent"),
    )
    declared = getattr(env.unwrapped, "seat", None)
    if not (isinstance(declared, Seat) and declared.episode_rounds):
        return [seat]
    if seat != Seat(declared.states, declared.actions, declared.other_actions):
        raise ValueError(f"wrappers must keep a grid's states and actions, {declared}, but they make it {seat}")
    return [declared]


def open_arena(env: Any, seats: Sequence[Seat], learner: Agent, opponent: Agent | None, seed: int) -> Arena:
    """Start a run of a seated learner, compiled unless a wrapper, a subclass or a user's agent must really be called.

    `opponent` is None if the env has its own.
    """
    if isinstance(learner, OnlineLearner) and learner.plays_as_its_node() and not learner.packed.has_externals:
        opponents = _packed_opponents(env, seats, opponent, seed)
        if opponents and not any(packed.has_externals for packed in opponents):
            return CompiledArena(env, learner.packed, opponents, seed)
    if opponent is None:
        return GymnasiumArena(env, seats[0], learner, seed)
    return ParallelArena(env, seats[0], learner, seated(opponent, seats[1], _opponents_rng(seed)), seed)


def _opponents_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 2])


def _opponents_space(env: Any) -> Any:
    """Return the `opponent_action_space` that a Gymnasium env has if it reveals an opponent, else None."""
    return getattr(env.unwrapped, "opponent_action_space", None)


def _packed_opponents(env: Any, seats: Sequence[Seat], opponent: Agent | None, seed: int) -> list[PackedAgent]:
    """Return the opponents with the random streams that they would have step by step; none unless the env is ours."""
    if type(env) in TWO_PLAYER_ENVS.values():
        return [PackedAgent(opponent, node_of(opponent, seats[1]), seats[1], _opponents_rng(seed))]
    if type(env) in GYMNASIUM_ENVS.values():
        seat = seats[0].opposite()
        pairs = zip(env.given_opponents, np.random.default_rng(seed).spawn(seats[0].n_opponents), strict=True)
        return [PackedAgent(agent, node_of(agent, seat), seat, rng) for agent, rng in pairs]
    return []


class CompiledArena:
    """One of our envs, played from its table of outcomes."""

    def __init__(self, env: Any, learner: PackedAgent, opponents: Sequence[PackedAgent], seed: int) -> None:
        self._learner = learner
        self._env_rng = np.random.default_rng(seed)
        self._opponent_rngs = [opponent.rng for opponent in opponents]
        self._start_states = np.array(getattr(env, "start_states", [0]), np.int64)
        rounds = learner.seat.episode_rounds
        self._opponent_at = np.array(rounds.opponent_at if rounds else [], np.int64)
        move_at = np.array(rounds.move_at if rounds else [], np.int64)
        self._game = env.outcomes, int(env.max_cycles), self._opponent_at, move_at
        self._opponent_arrays = [
            _stacked([getattr(opponent.tree, name) for opponent in opponents])
            for name in ("nodes", "tables", "policies")
        ]
        self._position = np.zeros(1, POSITION)

    def play(self, actions: NDArray[np.int32], rewards: Table) -> None:
        nodes, tables, policies = self._opponent_arrays
        arena = TableArena(*self._game, nodes, tables, policies, *self._draws(len(rewards)), self._position)
        rules().play(tuple(arena), tuple(self._learner.tree), self._learner.rng, actions, rewards)

    def _draws(self, n_rounds: int) -> tuple[NDArray[np.int64], Table]:
        """Return each round's start state, and the draw of the opponent who is met there."""
        if len(self._opponent_rngs) == 1:
            return self._start_states.repeat(n_rounds), self._opponent_rngs[0].random(n_rounds)
        start_states = self._start_states[(len(self._start_states) * self._env_rng.random(n_rounds)).astype(int)]
        opponents = self._opponent_at[start_states]
        uniforms = np.empty(n_rounds)
        for number, rng in enumerate(self._opponent_rngs):
            is_met = opponents == number
            uniforms[is_met] = rng.random(is_met.sum())
        return start_states, uniforms


def _stacked(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Stack arrays along a new first axis, padded with zeros to one shape."""
    stacked = np.zeros((len(arrays), *map(max, zip(*(array.shape for array in arrays), strict=True))), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return stacked


class SteppedArena:
    """Any env, played by calling it and the agents. A subclass says how to reset and step one kind of env."""

    def __init__(self, env: Any, seat: Seat, learner: Agent, seed: int) -> None:
        self._env = env
        self._learner = learner
        self._move_at = seat.episode_rounds.move_at if seat.episode_rounds else ()
        self._seed: int | None = seed
        self._state: int | None = None
        """The learner's state, or None if a new episode is due."""

    def play(self, actions: NDArray[np.int32], rewards: Table) -> None:
        _play_stepped(self, self._learner, self._move_at, actions, rewards)

    def begin_round(self, number: int) -> int:
        if self._state is None:
            self._state = self._reset(self._seed)
            self._seed = None
        return self._state

    def take_step(self, state: int, action: int) -> Transition:
        step = self._step(state, action)
        self._state = None if step.terminated or step.truncated else step.next_state
        return step

    def _reset(self, seed: int | None) -> int:
        raise NotImplementedError

    def _step(self, state: int, action: int) -> Transition:
        raise NotImplementedError


_play_stepped = duel_loop(
    SteppedArena.begin_round,
    SteppedArena.take_step,
    lambda learner, state: learner.act(state),
    lambda learner, step: learner.update(step),
)


class ParallelArena(SteppedArena):
    """A two-player parallel env, in which a new episode starts whenever either player's ends."""

    def __init__(self, env: Any, seat: Seat, learner: Agent, opponent: Agent, seed: int) -> None:
        super().__init__(env, seat, learner, seed)
        self._opponent = opponent
        self._names = env.possible_agents
        self._index, self._other_index = (indexer(env.observation_space(name)) for name in self._names)
        self._values, self._other_values = (action_values(env.action_space(name)) for name in self._names)
        self._other_state = 0

    def _reset(self, seed: int | None) -> int:
        first, second = self._names
        observations, infos = self._env.reset(seed=seed)
        for name in self._names:
            refuse_masks(infos.get(name))
        self._other_state = self._other_index(observations[second])
        return self._index(observations[first])

    def _step(self, state: int, action: int) -> Transition:
        first, second = self._names
        other_state = self._other_state
        other_action = self._opponent.act(other_state)
        joint = {
            first: _value(action, self._values, self._learner),
            second: _value(other_action, self._other_values, self._opponent),
        }
        observations, rewards, terminated, truncated, _ = self._env.step(joint)
        reward = float(rewards[first])
        other_reward = float(rewards[second])
        over = bool(terminated[first] or terminated[second] or truncated[first] or truncated[second])
        self._other_state = self._other_index(observations[second])
        other_end = terminated[second], over and not terminated[second]
        self._opponent.update(
            Transition(other_state, other_action, action, other_reward, reward, self._other_state, *other_end)
        )
        end = terminated[first], over and not terminated[first]
        return Transition(state, action, other_action, reward, other_reward, self._index(observations[first]), *end)


class GymnasiumArena(SteppedArena):
    """A Gymnasium env, which may reveal a built-in opponent in its `info`."""

    def __init__(self, env: Any, seat: Seat, learner: Agent, seed: int) -> None:
        super().__init__(env, seat, learner, seed)
        self._index = indexer(env.observation_space)
        self._values = action_values(env.action_space)
        self._other_action_index = indexer(_opponents_space(env)) if seat.other_actions else None

    def _reset(self, seed: int | None) -> int:
        observation, _ = self._env.reset(seed=seed)
        return self._index(observation)

    def _step(self, state: int, action: int) -> Transition:
        observation, reward, terminated, truncated, info = self._env.step(_value(action, self._values, self._learner))
        other_action = None
        if self._other_action_index and "opponent_action" in info:
            other_action = self._other_action_index(info["opponent_action"])
        other_reward = info.get("opponent_reward", 0.0 if self._move_at else None)
        next_state = self._index(observation)
        return Transition(state, action, other_action, float(reward), other_reward, next_state, terminated, truncated)


def _value(action: int, values: list[Any], agent: Agent) -> Any:
    """Return the env's value for an agent's choice."""
    if not (isinstance(action, int | np.integer) and 0 <= action < len(values)):
        raise ValueError(f"{agent!r} must choose an action index below {len(values)}, but chose {action!r}")
    return values[action]
