"""Collecting from any parallel env, one step at a time."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Ints
from ..dataset import Dataset
from ..labels import Axis, Label, as_label, listing, ordered
from ..limits import MAX_LABELS, MAX_REWARDS, check_size
from ..steps import StateSource
from . import spaces
from .adapt import TURN_BASED
from .choice import Behaviour, chooser, policy_uniforms
from .env import ByAgent, Env
from .reader import StateReader
from .seats import Masks, Seats

ENDLESS = 100_000
"""Without `max_steps`, an episode of this many steps is taken to have no end."""
WIDEST = 1024
"""Observations are logged if each agent's is made of at most this many numbers."""


class Column:
    """A log of values that mostly repeat: each distinct one is kept once, and `codes` numbers them as they came."""

    def __init__(self) -> None:
        self.code: dict[Any, int] = defaultdict(itertools.count().__next__)
        self.codes: list[int] = []
        self.finals: list[int] = []
        """The codes of the values after each episode's last step, or -1."""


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
    seats = Seats(env)
    agents, values, n, limit = seats.agents, seats.values, len(seats.agents), max_steps or ENDLESS
    observations, infos = env.reset(seed=seed)
    _expect_all(env, agents, "at the start")
    reader = StateReader(env, seats, source)
    agency = chooser(policy, seats, reader, policy_uniforms(seed, n), max_steps)
    views = {agent: env.observation_space(agent) for agent in agents}
    logged = max(map(spaces.width, views.values())) <= WIDEST
    look = spaces.labeller(views) if logged and reader.source.kind != "observations" else None
    states, seen, legal, joints = Column(), Column(), Column(), Column()
    rewards, lengths, ended = array("d"), array("i"), array("b")
    read, masks_of, choose, step = reader.read, seats.masks, agency.choose, env.step
    moves: list[ByAgent] = []  # Each distinct joint action, as the env takes it.
    for episode in range(episodes):
        if episode:
            observations, infos = env.reset()
        for period in range(limit):
            if len(env.agents) != n:
                _expect_all(env, agents, f"in period {period} of episode {episode}")
            state, masks = read(observations), masks_of(observations, infos)
            states.codes.append(states.code[state])
            legal.codes.append(legal.code[masks])
            if look:
                seen.codes.append(seen.code[look(observations)])
            joint = choose(period, state, masks)
            joints.codes.append(move := joints.code[joint])
            if move == len(moves):
                moves.append(dict(zip(agents, map(getitem, values, joint), strict=True)))
            try:
                observations, paid, terminations, truncations, infos = step(moves[move].copy())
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
                ended.append(_terminated(agents, terminations, truncations, period, episode))
                break
        else:
            if max_steps is None:
                raise ValueError(f"episode {episode} has not ended after {limit:,} steps; pass max_steps to cut it off")
            ended.append(False)
        lengths.append(period + 1)
        shown = len(observations) >= n
        state = read(observations) if shown else None
        states.finals.append(-1 if state is None else states.code[state])
        if look:
            seen.finals.append(seen.code[look(observations)] if shown else -1)
        if len(rewards) > MAX_REWARDS or len(states.code) > MAX_LABELS:
            check_size(len(rewards), MAX_REWARDS, "rewards (steps x agents)")
            check_size(len(states.code), MAX_LABELS, "states")
        if progress:
            progress(1)
    axis, numbers = _numbered(list(states.code), reader.states)
    if not agency.recognised:
        raise ValueError(f"the policy knows none of the states met, {listing(axis)}; read them as its data did")
    before, after = _observations(views, seen if look else states, np.cumsum(lengths) - 1) if logged else (None, None)
    return Dataset.from_episodes(
        lengths,
        numbers[np.asarray(states.codes)],
        np.array(list(joints.code), np.int32)[np.asarray(joints.codes)],
        np.reshape(rewards, (-1, n)),
        terminated=ended,
        final_states=numbers[np.asarray(states.finals)],
        labels=seats.labels(axis),
        observations=before,
        next_observations=after,
        legal=_legal(list(legal.code), np.asarray(legal.codes), seats),
        state_source=reader.source,
    )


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


def _numbered(met: list[Label], declared: Axis | None) -> tuple[Axis, Ints]:
    """Return the states in their fixed order, and the index of each of `met`, followed by -1 for no state."""
    if declared is None or not set(declared).issuperset(met):
        declared = Axis(ordered({*map(as_label, met), *(declared or ())}), "state")
    index = {label: k for k, label in enumerate(declared)}
    return declared, np.array([*map(index.__getitem__, met), -1], np.int32)


def _observations(
    views: ByAgent, seen: Column, last: Ints
) -> tuple[tuple[NDArray[Any], ...], tuple[NDArray[Any], ...] | None]:
    """Return what each agent saw before each step, and after it if the env showed every episode's end."""
    own = zip(*seen.code, strict=True) if len(views) > 1 else [tuple(seen.code)]
    tables = [spaces.as_array(space, list(labels)) for space, labels in zip(views.values(), own, strict=True)]
    before = np.asarray(seen.codes)
    after = np.roll(before, -1)
    after[last] = seen.finals
    return tuple(table[before] for table in tables), tuple(t[after] for t in tables) if after.min() >= 0 else None


def _legal(distinct: list[Masks], codes: Ints, seats: Seats) -> tuple[Bools, ...] | None:
    if distinct == [seats.all_legal]:
        return None
    return tuple(
        np.frombuffer(b"".join(masks[i] or b"\1" * size for masks in distinct), bool).reshape(-1, size)[codes]
        for i, size in enumerate(seats.sizes)
    )
