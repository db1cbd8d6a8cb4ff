"""`duel`: a learner against an opponent over many seeds."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, cast

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ...envs.games.registry import find_env, make_env
from ...envs.runtime.adapters import as_parallel
from ...envs.threats.agents import Agent, check_agent
from ...envs.threats.grid import CELLS
from ...envs.threats.opponents import scripted
from ...envs.threats.registration import GYMNASIUM_ENVS, TWO_PLAYER_ENVS
from ...envs.values.arrays import count
from ...envs.values.limits import check_size
from ..intervals import student_interval
from .learners import OpponentAware
from .mind import rooms_of
from .rules import Floats
from .runs import Run, seats_of

MAX_ROUNDS = 50_000_000
_LONGEST_SPAN = 20_000
_BELIEF_SAMPLES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Duel:
    """The record of a duel. A round is a step, or on the grids an episode; the last axis is (learner, opponent)."""

    seeds: tuple[int, ...]
    unit: str
    """What a round is: "step" or "episode"."""
    last: int
    """How many final rounds the summaries cover."""
    rewards: Floats
    """(seeds, rounds, 2). The opponent's are NaN if the env does not reveal them."""
    actions: NDArray[np.int32]
    """(seeds, rounds, 2) indices; on the grids, the box opened and the prize's box. -1 is none, or not revealed."""
    learners: tuple[Agent, ...]
    """The trained learner of each seed."""
    beliefs: dict[str, Floats]
    """Each opponent type's weight, (seeds, len(belief_rounds), rooms); empty unless the learner averages over types."""
    belief_rounds: NDArray[np.int64]

    @property
    def seed_means(self) -> Floats:
        """The learner's mean reward a round over the last rounds, for each seed."""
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
    """Play `length` rounds for each seed, and summarise the last `last` of them, by default a fifth.

    `env` is a two-player PettingZoo parallel env, whose first player is the learner; a Gymnasium env, which has any
    opponent built in; or the name of either, made with `env_options`. `opponent` is an agent or a scripted one's name.
    `seeds` is a count or a list. Every run starts from fresh copies of the agents, so those given never change. The
    progress bar shows only on a terminal. Our own envs and agents run compiled, with the same result as step by step.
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
    rooms = rooms_of(seats[0])

    types = list(learner._types()) if isinstance(learner, OpponentAware) else []
    span = min(-(-length // _BELIEF_SAMPLES) if types else length, _LONGEST_SPAN)
    stops = [*range(span, length, span), length]
    actions, rewards = np.empty((len(seeds), length, 2), np.int32), np.empty((len(seeds), length, 2))
    beliefs = np.empty((len(types), len(seeds), len(stops), rooms))
    runs = [Run(env, seats, learner, rival, *own) for own in zip(seeds, actions, rewards, strict=True)]
    for i, j in _tracked(list(product(range(len(runs)), range(len(stops)))), progress):
        if j == 0:
            playing = runs[i].play(list(pairwise([0, *stops])))
        next(playing)
        for room in range(rooms if types else 0):
            beliefs[:, i, j, room] = list(cast(OpponentAware, runs[i].learner).belief(room * CELLS).values())
    trained, unit = tuple(run.learner for run in runs), "episode" if seats[0].on_grid else "step"
    return Duel(seeds, unit, last, rewards, actions, trained, dict(zip(types, beliefs, strict=True)), np.array(stops))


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


def _tracked(work: Sequence[tuple[int, int]], progress: bool) -> Iterable[tuple[int, int]]:
    """Return the pieces of work, behind a bar if standard error is a terminal."""
    if not (progress and sys.stderr.isatty()):
        return work
    from rich.console import Console
    from rich.progress import track

    return track(work, "Duel", console=Console(stderr=True), transient=True)
