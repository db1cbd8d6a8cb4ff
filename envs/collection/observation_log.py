"""One agent's observations, as the stepping collector writes them down."""

from array import array
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from ..runtime.env import ByAgent
from ..runtime.observation_reader import ObservationReader
from ..values.arrays import Ints


class ObservationLog:
    """Keeps the bytes of each observation once, in the dtype of its space."""

    def __init__(self, reader: ObservationReader) -> None:
        self._reader = reader
        self._before_steps = bytearray()
        self._after_episodes: bytearray | None = bytearray()  # None once an episode has shown nothing at its end.
        self.bytes_per_step = reader.width * reader.dtype.itemsize

    def add_step(self, observations: ByAgent) -> None:
        """Note the observation before a step."""
        self._before_steps += self._reader.read(observations).tobytes()

    def end_episode(self, observations: ByAgent) -> None:
        """Note the observation after an episode's last step, if there is one."""
        if self._after_episodes is not None:
            try:
                self._after_episodes += self._reader.read(observations).tobytes()
            except ValueError:
                self._after_episodes = None

    def before(self) -> NDArray[Any]:
        """Return what the agent saw before each step, (T, ...)."""
        return self._as_array(self._before_steps)

    def after(self, last_steps: Ints) -> NDArray[Any] | None:
        """Return what it saw after each step, if the env showed the end of every episode."""
        if self._after_episodes is None:
            return None
        after = np.roll(self.before(), -1, 0)
        after[last_steps] = self._as_array(self._after_episodes)
        return after

    def _as_array(self, written: bytearray) -> NDArray[Any]:
        return np.frombuffer(written, self._reader.dtype).reshape(-1, *self._reader.shape)


class _IntegerLog(ObservationLog):
    """The same for a `Discrete` space, whose envs step so fast that making an array of each observation would show."""

    def __init__(self, reader: ObservationReader) -> None:
        super().__init__(reader)
        self._integers = array("q")

    def add_step(self, observations: ByAgent) -> None:
        try:
            self._integers.append(observations[self._reader.agent])
        except (LookupError, TypeError):
            self._integers.append(self._reader.read(observations).item())

    def before(self) -> NDArray[Any]:
        return np.array(self._integers, self._reader.dtype)


def observation_log(reader: ObservationReader) -> ObservationLog:
    """Return an empty log for what `reader` reads."""
    return _IntegerLog(reader) if isinstance(reader.space, Discrete) else ObservationLog(reader)
