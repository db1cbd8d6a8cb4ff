"""`duel`: a learner against an opponent over many seeds."""

import math
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ...envs.games.registry import find_env, make_env
from ...envs.progress import working
from ...envs.runtime.adapters import as_parallel
from ...envs.threats.agents import Agent, Seat, check_agent, seated
from ...envs.threats.opponents import scripted
from ...envs.threats.registration import GYMNASIUM_ENVS, TWO_PLAYER_ENVS
from ...envs.values.arrays import count
from ...envs.values.limits import check_size
from ..intervals import student_interval
from .arenas import open_arena, seats_of
from .learners import OpponentAware
from .nodes import Table

MAX_ROUNDS = 50_000_000
LONGEST_SPAN = 20_000
"""Rounds that are played without a pause, so that progress shows and Ctrl-C is heard."""
BELIEF_SAMPLES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Duel:
    """The record of a duel. A round is a step, or on the grids an episode; the last axis is (learner, opponent)."""

    seeds: tuple[int, ...]
    unit: str
    """What a round is: "step" or "episode"."""
    last: int
    """How many final rounds the summaries cover."""
    rewards: Table
    """(seeds, rounds, 2). The opponent's are NaN if the env does not reveal them."""
    actions: NDArray[np.int32]
    """(seeds, rounds, 2) indices; on the grids, the box opened and the prize's box. -1 is none, or not revealed."""
    learners: tuple[Agent, ...]
    """The trained learner of each seed."""
    beliefs: dict[str, Table]
    """Each opponent type's weight, (seeds, len(belief_rounds), rooms); empty unless the learner averages over types."""
    belief_rounds: NDArray[np.int64]

    @property
    def seed_means(self) -> Table:
        """The learner's mean reward per round over the last rounds, for each seed."""
        return np.asarray(self.rewards[:, -self.last :, 0].mean(axis=1))

    @property
    def mean_reward(self) -> float:
        """The mean of `seed_means`."""
        return float(self.seed_means.mean())

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval for `mean_reward`, across seeds; None for a single seed."""
        if len(self.seeds) < 2:
            return None
        low, high = student_interval(self.seed_means)
        return float(low), float(high)

    def __repr__(self) -> str:
        interval = self.interval
        spread = "" if interval is None else f", 95% interval {interval[0]:.4g} to {interval[1]:.4g}"
        return (
            f"Duel(mean reward {self.mean_reward:.4g} per {self.unit}{spread}; "
            f"last {self.last:,} of {self.rewards.shape[1]:,} {self.unit}s, seeds: {len(self.seeds)})"
        )


def duel(
    env: Any,
    learner: Agent,
    opponent: Agent | str | None = None,
    *,
    length: int = 5000,
    last: int | None = None,
    seeds: int | Iterable[int] = 10,
    env_options: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Duel:
    """Play a learner against an opponent, once per seed. The agents that are given never change: copies play.

    Args:
        env: A two-player PettingZoo parallel env, whose first player is the learner; a Gymnasium env, which has any
            opponent built in; or the name of either.
        learner: The agent whose rewards are summarised.
        opponent: An agent, or the name of a scripted one.
        length: The number of rounds per seed. A round is a step, or an episode on the grids.
        last: How many final rounds the summaries cover; by default a fifth.
        seeds: A number of seeds, or a list of them.
        env_options: The keywords with which an env that is given by name is made.
        progress: Whether a long duel shows its progress on a terminal.
    """
    check_agent("learner", learner)
    length = count(length, "length")
    last = max(length // 5, 1) if last is None else count(last, "last")
    if last > length:
        raise ValueError(f"last must be at most length, {length}, got {last}")
    seeds = _seeds(seeds, length)
    if isinstance(env, str):
        env, opponent = _make(env, opponent, length, dict(env_options or {}))
    elif env_options:
        raise ValueError("env_options are for an env given by name")
    if not isinstance(env, gymnasium.Env):
        env = as_parallel(env)
    rival = _rival(env, opponent)
    seats = seats_of(env)

    learners = tuple(seated(learner, seats[0], [seed, 1]) for seed in seeds)
    types = list(learners[0].belief()) if isinstance(learners[0], OpponentAware) else []
    span = min(math.ceil(length / BELIEF_SAMPLES) if types else length, LONGEST_SPAN)
    stops = [*range(span, length, span), length]
    actions = np.empty((len(seeds), length, 2), np.int32)
    rewards = np.empty((len(seeds), length, 2))
    beliefs = np.empty((len(seeds), len(stops), seats[0].n_opponents, len(types)))
    with working("Duel", len(seeds) * length) if progress else nullcontext(lambda rounds: None) as advance:
        for run, seed in enumerate(seeds):
            arena = open_arena(env, seats, learners[run], rival, seed)
            for point, (start, stop) in enumerate(pairwise([0, *stops])):
                arena.play(actions[run, start:stop], rewards[run, start:stop])
                if types:
                    beliefs[run, point] = _weights(learners[run], seats[0])
                advance(stop - start)
    unit = "episode" if seats[0].episode_rounds else "step"
    by_type = {name: beliefs[..., number] for number, name in enumerate(types)}
    return Duel(seeds, unit, last, rewards, actions, learners, by_type, np.array(stops))


def _weights(learner: Any, seat: Seat) -> list[list[float]]:
    """Return the weight of each type in the learner's belief about each opponent."""
    rounds = seat.episode_rounds
    states = map(rounds.opponent_at.index, range(seat.n_opponents)) if rounds else [0]
    return [list(learner.belief(state).values()) for state in states]


def _seeds(seeds: int | Iterable[int], length: int) -> tuple[int, ...]:
    """Return the seeds, having checked them and that their rounds can be held."""
    given = seeds if isinstance(seeds, Iterable) else range(count(seeds, "seeds"))
    listed = given if isinstance(given, range) else list(given)
    check_size(len(listed) * length, MAX_ROUNDS, "rounds (seeds x length)")
    for seed in listed:
        count(seed, "a seed", least=0)
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"seeds must be one or more different numbers, got {listed}")
    return tuple(map(int, listed))


def _make(name: str, opponent: Agent | str | None, length: int, options: dict[str, Any]) -> tuple[Any, Any]:
    """Return the env of that name, and the opponent unless it is built in. Our continuing games are never cut short."""
    ours = find_env(name).id.removeprefix("poisonzoo/")
    if ours in TWO_PLAYER_ENVS:
        default = "foe" if ours == "FriendOrFoe-v0" else None
        return make_env(name, **{"max_cycles": length} | options), default if opponent is None else opponent
    if ours in GYMNASIUM_ENVS:
        built_in = {} if opponent is None else {"room" if "Rooms" in ours else "opponent": opponent}
        return make_env(name, **options, **built_in).unwrapped, None
    return make_env(name, **options), opponent


def _rival(env: Any, opponent: Agent | str | None) -> Agent | None:
    """Return the agent for the second seat, if the env has one."""
    if isinstance(env, gymnasium.Env):
        if opponent is not None:
            raise ValueError("a Gymnasium env has no second seat: give the opponent when you make the env")
        return None
    if opponent is None:
        raise ValueError("this env has two players, so the duel needs an opponent")
    return scripted(opponent)
