"""A trained network that plays without PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs.values.arrays import Floats
from .features import Encoder


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    """One agent's Q function in NumPy, which is quicker than PyTorch on the single rows of a rollout."""

    encoder: Encoder
    layers: list[tuple[Floats, Floats]]

    def __call__(self, observations: NDArray[Any]) -> Floats:
        units = self.encoder(observations)
        for weight, bias in self.layers[:-1]:
            units = np.maximum(units @ weight + bias, 0)
        weight, bias = self.layers[-1]
        return units @ weight + bias
