"""What the stepping collector writes down, and the dataset that it makes."""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..runtime import spaces
from ..runtime.env import ByAgent, Env
from ..runtime.seats import Seats
from ..runtime.state_reader import StateReader
from ..values.arrays import Bools, Ints
from ..values.labels import Axis, Label, as_label, ordered
from ..values.limits import MAX_LABELS, MAX_REWARDS, check_size

MAX_OBSERVED = 10_000_000
"""Observations of several numbers are left out of the log once they come to this many numbers."""
ByAgentArrays = tuple[NDArray[Any], ...]


class Column:
    """Values that mostly repeat: `code` numbers the distinct ones as they come, and `codes` has one a step."""

    def __init__(self) -> None:
        self.code: dict[Any, int] = defaultdict(itertools.count().__next__)
        self.codes: list[int] = []
        self.finals: list[int] = []
        """The code after each episode's last step, or -1."""

    def end_episode(self, read: Callable[[ByAgent], Label], observations: ByAgent) -> None:
        """Note the value after an episode's last step, if there is one."""
        try:
            value = read(observations)
        except Exception:  # Once it is over, an env may show nothing, or nothing that `read` was written for.
            value = None
        self.finals.append(-1 if value is None else self.code[value])


class Log:
    """The columns of a run. The collector appends to them itself, which saves a call a step."""

    def __init__(self, env: Env, seats: Seats, reader: StateReader, first: ByAgent) -> None:
        self._seats, self._reader = seats, reader
        self.states, self.seen, self.legal, self.joints = Column(), Column(), Column(), Column()
        self.rewards, self._lengths, self._terminated = array("d"), array("i"), array("b")
        self._spaces = {agent: env.observation_space(agent) for agent in seats.agents}
        self._seen_is_state = reader.source.kind == "observations"
        odd = [agent for agent, space in self._spaces.items() if not spaces.fits(space, first.get(agent))]
        if odd and self._seen_is_state:
            raise ValueError(f"{odd[0]} observed {first.get(odd[0])!r}, not a member of {self._spaces[odd[0]]}")
        width = spaces.width(self._spaces)
        self._room = 0 if odd else math.inf if width == len(seats.agents) else MAX_OBSERVED / width
        self._label = spaces.labeller(self._spaces)
        self.observes = bool(self._room) and not self._seen_is_state
        """Whether `observe` must be called before each step."""

    def observe(self, observations: ByAgent) -> None:
        """Note the observations before a step."""
        self.seen.codes.append(self.seen.code[self._label(observations)])
        self.observes = len(self.seen.codes) <= self._room

    def end_episode(self, length: int, terminated: bool, observations: ByAgent) -> None:
        """Note how an episode ended."""
        self._lengths.append(length)
        self._terminated.append(terminated)
        self.states.end_episode(self._reader.read, observations)
        if self.observes:
            self.seen.end_episode(self._label, observations)
        if len(self.rewards) > MAX_REWARDS or len(self.states.code) > MAX_LABELS:
            check_size(len(self.rewards), MAX_REWARDS, "rewards (steps x agents)")
            check_size(len(self.states.code), MAX_LABELS, "states")

    def dataset(self) -> Dataset:
        """Return all that was noted."""
        states, numbers = _numbered(list(self.states.code), self._reader.states)
        before, after = self._observations() if len(self.states.codes) <= self._room else (None, None)
        return Dataset.from_episodes(
            self._lengths,
            numbers[self.states.codes],
            np.array(list(self.joints.code), np.int32)[self.joints.codes],
            np.reshape(self.rewards, (-1, len(self._spaces))),
            terminated=self._terminated,
            final_states=numbers[self.states.finals],
            labels=self._seats.labels(states),
            observations=before,
            next_observations=after,
            legal=self._masks(),
            state_source=self._reader.source,
        )

    def _observations(self) -> tuple[ByAgentArrays, ByAgentArrays | None]:
        """Return what each agent saw before each step, and after it if the env showed every episode's end."""
        seen = self.states if self._seen_is_state else self.seen
        own = zip(*seen.code, strict=True) if len(self._spaces) > 1 else [tuple(seen.code)]
        tables = [spaces.as_array(space, list(met)) for space, met in zip(self._spaces.values(), own, strict=True)]
        before = np.array(seen.codes)
        after = np.roll(before, -1)
        after[np.cumsum(self._lengths) - 1] = seen.finals
        return tuple(t[before] for t in tables), tuple(t[after] for t in tables) if after.min() >= 0 else None

    def _masks(self) -> tuple[Bools, ...] | None:
        distinct = list(self.legal.code)
        if distinct == [self._seats.all_legal]:
            return None
        codes = np.array(self.legal.codes)
        return tuple(
            np.frombuffer(b"".join(masks[i] or b"\1" * size for masks in distinct), bool).reshape(-1, size)[codes]
            for i, size in enumerate(self._seats.sizes)
        )


def _numbered(met: list[Label], declared: Axis | None) -> tuple[Axis, Ints]:
    """Return the states in their fixed order, and the index of each of `met`, followed by -1 for no state."""
    if declared is None or not set(declared).issuperset(met):
        declared = Axis(ordered({*map(as_label, met), *(declared or ())}), "state")
    index = {label: k for k, label in enumerate(declared)}
    return declared, np.array([*map(index.__getitem__, met), -1], np.int32)
