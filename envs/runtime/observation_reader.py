"""Reading an agent's observations as vectors. The collector, policies and the poisoning wrapper all read them here."""

import math
import reprlib
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import spaces
from .env import ByAgent, Env


class ObservationReader:
    """Copies one agent's observations into arrays with the dtype of its space. Several parts are laid end to end."""

    def __init__(self, env: Env, agent: Any) -> None:
        self.agent = agent
        self.space = env.observation_space(agent)
        if spaces.width(self.space) == math.inf:
            raise ValueError(f"the observations of {agent} are not made of numbers: {self.space}")
        leaves = spaces.leaves(self.space)
        self._paths = spaces.paths(self.space)
        self._is_composite = self._paths != [()]
        self.width = int(spaces.width(self.space))
        self.dtype = np.result_type(*(leaf.dtype for leaf in leaves))
        self.shape: tuple[int, ...] = leaves[0].shape if len(leaves) == 1 else (self.width,)
        """The shape of one observation in a log."""

    def read(self, observations: ByAgent) -> NDArray[Any]:
        """Return the agent's observation as a new (1, d) array."""
        observation = observations.get(self.agent)
        if observation is None:  # NumPy would read it as NaN.
            raise self._misfit(observation)
        try:
            numbers = self._parts_end_to_end(observation) if self._is_composite else observation
            return np.array(numbers, self.dtype).reshape(1, self.width)
        except (LookupError, TypeError, ValueError, OverflowError):
            raise self._misfit(observation) from None

    def check(self, observations: ByAgent) -> None:
        """Raise unless the agent's observation can be read, and loses no fraction to a dtype of whole numbers."""
        vector = self.read(observations)[0]
        observation = observations[self.agent]
        if self.dtype.kind != "f" and not np.array_equal(vector, self._parts_end_to_end(observation)):
            raise self._misfit(observation)

    def _parts_end_to_end(self, observation: Any) -> NDArray[Any]:
        return np.concatenate([np.ravel(reduce(getitem, path, observation)) for path in self._paths])

    def _misfit(self, observation: Any) -> ValueError:
        shown = (
            f"an array of shape {observation.shape}" if getattr(observation, "ndim", 0) else reprlib.repr(observation)
        )
        return ValueError(f"{self.agent} observed {shown}, not a member of {self.space}")
