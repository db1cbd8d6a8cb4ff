"""What the stepping collector writes down, and the dataset that it makes."""

import warnings
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..runtime.env import ByAgent, Env
from ..runtime.observation_reader import ObservationReader
from ..runtime.roster import Masks, Roster
from ..runtime.state_reader import StateReader
from ..values.arrays import Bools, Ints
from ..values.labels import Axis, Label, as_label, ordered
from ..values.limits import MAX_LABELS, MAX_REWARDS, check_size
from .observation_log import ObservationLog, observation_log

MAX_OBSERVED_BYTES = 2**31
"""The most that a run's observations may take. The dataset holds them twice, as seen before and after each step."""
PerAgent = tuple[NDArray[Any], ...]


class Log:
    """The steps of a run so far."""

    def __init__(self, roster: Roster, reader: StateReader, observed: list[ObservationLog]) -> None:
        self._roster = roster
        self._reader = reader
        self._observed = observed
        self.state_codes: dict[Label, int] = {}
        """A number for each state, in the order in which they were met."""
        self._states: list[int] = []
        self._masks: list[Masks] = []
        self._actions: list[int] = []
        self._rewards = array("d")
        self._lengths: list[int] = []
        self._terminated: list[bool] = []
        self._final_states: list[int] = []
        self._bytes_per_step = sum(own.bytes_per_step for own in observed)
        self.most_steps = min(MAX_REWARDS // len(roster.agents), MAX_OBSERVED_BYTES // max(self._bytes_per_step, 1))
        self.n_steps = 0

    def add_choice(self, state: Label, observations: ByAgent, masks: Masks, joint: Sequence[int]) -> None:
        """Note what the agents saw and chose. Call it before the env steps, which may change its arrays."""
        for own in self._observed:
            own.add_step(observations)
        self._states.append(self.state_codes.setdefault(state, len(self.state_codes)))
        self._masks.append(masks)
        self._actions += joint
        self.n_steps += 1
        if self.n_steps > self.most_steps:
            self._refuse_size()

    def add_rewards(self, rewards: ByAgent) -> None:
        """Note what the last choice paid."""
        try:
            for agent in self._roster.agents:
                self._rewards.append(rewards[agent])
        except (KeyError, TypeError):
            raise ValueError(
                f"each agent needs one number as its reward, but period {self.n_steps - sum(self._lengths) - 1} of "
                f"episode {len(self._lengths)} gave {rewards}"
            ) from None

    def end_episode(self, length: int, terminated: bool, observations: ByAgent) -> None:
        """Note how an episode ended."""
        self._lengths.append(length)
        self._terminated.append(terminated)
        state = self._reader.read_final(observations)
        self._final_states.append(-1 if state is None else self.state_codes.setdefault(state, len(self.state_codes)))
        for own in self._observed:
            own.end_episode(observations)
        if len(self.state_codes) > MAX_LABELS:
            check_size(len(self.state_codes), MAX_LABELS, "states")

    def dataset(self) -> Dataset:
        """Return all that was noted."""
        has_states = self._reader.source is not None
        states, index_of_code = self._numbered_states()
        n_agents = len(self._roster.agents)
        return Dataset.from_episodes(
            self._lengths,
            index_of_code[self._states] if has_states else None,
            np.array(self._actions, np.int32).reshape(-1, n_agents),
            np.reshape(self._rewards, (-1, n_agents)),
            terminated=self._terminated,
            final_states=index_of_code[self._final_states] if has_states else None,
            labels=self._roster.labels(states if has_states else ()),
            observations=tuple(own.before() for own in self._observed) or None,
            next_observations=self._next_observations(),
            legal=self._legal(),
            state_source=self._reader.source,
        )

    def _refuse_size(self) -> None:
        check_size(self.n_steps * len(self._roster.agents), MAX_REWARDS, "rewards (steps x agents)")
        raise ValueError(
            f"the log is too large: observations take {self._bytes_per_step:,} bytes per step, so the limit of "
            f"{MAX_OBSERVED_BYTES:,} bytes allows {self.most_steps:,} steps. Collect fewer, or leave observations "
            "out of a log that has states with observations=False"
        )

    def _numbered_states(self) -> tuple[Axis, Ints]:
        """Return the states in their fixed order, and the index of each code, followed by -1 for no state."""
        states = self._reader.states
        if states is None or not set(states).issuperset(self.state_codes):
            states = Axis(ordered({*map(as_label, self.state_codes), *(states or ())}), "state")
        index_of_state = {state: index for index, state in enumerate(states)}
        return states, np.array([*(index_of_state[state] for state in self.state_codes), -1], np.int32)

    def _next_observations(self) -> PerAgent | None:
        last_steps = np.cumsum(self._lengths) - 1
        shown = [after for own in self._observed if (after := own.after(last_steps)) is not None]
        return tuple(shown) if len(shown) == len(self._roster.agents) else None

    def _legal(self) -> tuple[Bools, ...] | None:
        if self._masks.count(self._roster.all_legal) == self.n_steps:
            return None
        legal = []
        for position, size in enumerate(self._roster.n_actions):
            every_action = bytes([True]) * size
            rows = b"".join(masks[position] or every_action for masks in self._masks)
            legal.append(np.frombuffer(rows, bool).reshape(-1, size))
        return tuple(legal)


def observation_logs(env: Env, roster: Roster, reader: StateReader, first: ByAgent) -> list[ObservationLog]:
    """Return a log for each agent's observations, after checking the `first` ones.

    If they are not numbers, a dataset cannot hold them. That is an error unless the states come from elsewhere.
    """
    try:
        readers = [ObservationReader(env, agent) for agent in roster.agents]
        for own in readers:
            own.check(first)
    except ValueError as error:
        if reader.source is None or reader.source.kind == "observations":
            raise ValueError(f"{error}; pass state_fn, a function from the observations to a state") from None
        warnings.warn(f"{error}, so the log has none; pass observations=False to expect that", stacklevel=4)
        return []
    return [observation_log(own) for own in readers]
