"""Turning one agent's observations, (B, d), into the inputs of a network or the features of a linear model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ...envs.values.arrays import Floats, Ints, numeric, require

Features = Callable[[Any, NDArray[Any]], ArrayLike]
"""A user's features: from an agent's label and its observations, (B, d), to (B, k)."""

N_RANDOM_FEATURES = 256
BIAS_SPREAD = 0.5
"""In standard deviations of a unit's input. With 1, fewer units bend inside the data, and `FittedQ` does worse."""
MOST_ONE_HOT = 256
"""More categories than this get random codes of this width, so that the inputs stay narrow."""
FITTING_ROWS = 10_000
"""Features are whitened on a sample of this many rows, which is over thirty per feature."""
LEAST_VARIANCE = 1e-5
"""Directions that vary less than this are dropped: whitening would magnify float32 rounding into a feature."""
CONSTANT_VARIANCE = 1e6
"""What the constant counts as having varied by, so that a penalty on rough functions leaves it almost free."""
BLOCK_ROWS = 512
"""Features are computed for this many rows at a time, so that the intermediate arrays stay in the cache."""


def is_categorical(observations: NDArray[Any]) -> bool:
    """Return whether observations are single integers, as those of a Discrete space are. Their order means nothing."""
    return observations.shape[1] == 1 and observations.dtype.kind in "biu"


def category_rows(categories: NDArray[Any], observations: NDArray[Any]) -> Ints:
    """Return the place of each observation, (B, 1), in the sorted `categories`, or -1 if it is not among them."""
    values = observations[:, 0]
    rows = np.searchsorted(categories, values).clip(max=len(categories) - 1)
    return np.where(categories[rows] == values, rows, -1)


def user_features(features: Features, agent: Any, observations: NDArray[Any]) -> Floats:
    """Return `features(agent, observations)` after checking it."""
    name = f"the features of {agent}"
    values = numeric(features(agent, observations), name)
    if values.ndim != 2 or len(values) != len(observations) or not values.shape[1]:
        raise ValueError(f"{name} must have shape (B, k) with B = {len(observations)}, got {values.shape}")
    require(np.isfinite(values), name, values, "finite")
    return values.astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class Encoder:
    """Standardises vectors, and gives each category a code. Every field is a plain array."""

    mean: Floats
    """(d,)"""
    scale: Floats
    """(d,)"""
    categories: Ints
    """(c,), sorted. It is empty unless the observations are categorical."""
    codes: Floats
    """(c + 1, width). The last row is zero, and stands for a category that was never logged."""

    @classmethod
    def fit(cls, observations: NDArray[Any], rng: np.random.Generator) -> Self:
        """Return the encoder for one agent's logged observations, (T, d)."""
        categories = np.unique(observations) if is_categorical(observations) else np.zeros(0, int)
        if len(categories) <= MOST_ONE_HOT:
            codes = np.eye(len(categories))
        else:
            codes = rng.normal(size=(len(categories), MOST_ONE_HOT)) / math.sqrt(MOST_ONE_HOT)
        varies = observations.min(0) != observations.max(0)
        scale = np.where(varies, observations.std(0, dtype=float), 1.0)
        return cls(observations.mean(0, dtype=float), scale, categories, np.pad(codes, ((0, 1), (0, 0))))

    @property
    def width(self) -> int:
        return int(self.codes.shape[1]) or len(self.mean)

    def __call__(self, observations: NDArray[Any]) -> Floats:
        """Return the inputs, (B, width)."""
        if observations.shape[1:] != self.mean.shape:
            raise ValueError(
                f"observations must have shape (B, {len(self.mean)}), as in the log; got {observations.shape}"
            )
        if len(self.categories):
            return self.codes[category_rows(self.categories, observations)]
        standardised: Floats = (observations - self.mean) / self.scale
        return standardised


@dataclass(frozen=True, eq=False)
class RandomFeatures:
    """One agent's default features: a constant, the encoded observation and random ReLU units, whitened.

    On the observations that they were fitted to, feature 0 is 1, and the others have mean 0, variance 1 and no
    correlation. `arrays` and `from_arrays` store them without pickle.
    """

    encoder: Encoder
    weights: Floats
    """(width, m): of the ReLU units."""
    biases: Floats
    """(m,)"""
    whitening: Floats
    """(1 + width + m, k): from the constant, the inputs and the units to the features."""
    variances: Floats
    """(k,): how much each feature varied before whitening. The smooth ones varied most."""

    @classmethod
    def fit(
        cls, observations: NDArray[Any], seed: int | np.random.Generator | None = 0, n_units: int = N_RANDOM_FEATURES
    ) -> Self:
        """Return the features for one agent.

        Args:
            observations: What the agent saw in the log, (T, d).
            seed: For the random units, and for the sample that they are whitened on.
            n_units: How many random units there are.
        """
        rng = np.random.default_rng(seed)
        encoder = Encoder.fit(observations, rng)
        if len(observations) > FITTING_ROWS:
            observations = observations[rng.choice(len(observations), FITTING_ROWS, replace=False)]
        inputs = encoder(observations)
        typical_norm = math.sqrt(np.square(inputs).sum(1).mean()) or 1.0
        weights = rng.normal(size=(encoder.width, n_units)) / typical_norm
        biases = rng.normal(scale=BIAS_SPREAD, size=n_units)
        raw = _raw_features(inputs, weights, biases)[:, 1:]
        mean = raw.mean(0)
        raw -= mean
        variances, directions = np.linalg.eigh(raw.T @ raw / len(raw))
        kept = variances > LEAST_VARIANCE
        scaled = directions[:, kept] / np.sqrt(variances[kept])
        whitening = np.block([[1.0, -mean @ scaled], [np.zeros((len(scaled), 1)), scaled]])
        return cls(encoder, weights, biases, whitening, np.append(CONSTANT_VARIANCE, variances[kept]))

    @property
    def size(self) -> int:
        """k: the number of features."""
        return len(self.variances)

    def __call__(self, observations: NDArray[Any], dtype: DTypeLike = float) -> Floats:
        """Return the features, (B, k). With `dtype=np.float32` they take half the time and memory."""
        return self._times(observations, self.whitening.astype(dtype, copy=False))

    def linear(self, coefficients: Floats) -> "LinearFunction":
        """Return the function `features(observations) @ coefficients`, which is quick as it skips the whitening."""
        return LinearFunction(self, self.whitening @ coefficients)

    def _times(self, observations: NDArray[Any], matrix: Floats) -> Floats:
        """Return the features before whitening, times `matrix`, in its precision."""
        weights = self.weights.astype(matrix.dtype, copy=False)
        biases = self.biases.astype(matrix.dtype, copy=False)
        product = np.empty((len(observations), *matrix.shape[1:]), matrix.dtype)
        for start in range(0, len(observations), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            np.matmul(_raw_features(self.encoder(observations[block]), weights, biases), matrix, out=product[block])
        return product

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return everything that defines these features, by name."""
        return vars(self.encoder) | {name: array for name, array in vars(self).items() if name != "encoder"}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Self:
        """Undo `arrays`."""
        encoder = Encoder(**{name: arrays[name] for name in Encoder.__dataclass_fields__})
        return cls(encoder, arrays["weights"], arrays["biases"], arrays["whitening"], arrays["variances"])


@dataclass(frozen=True, eq=False)
class LinearFunction:
    """A linear function of `RandomFeatures`, from observations, (B, d), to (B,) or (B, outputs)."""

    features: RandomFeatures
    raw_coefficients: Floats
    """Of the features before whitening."""

    def __call__(self, observations: NDArray[Any]) -> Floats:
        return self.features._times(observations, self.raw_coefficients)


def _raw_features(inputs: Floats, weights: Floats, biases: Floats) -> Floats:
    """Return a constant, the inputs and the ReLU units side by side, in the precision of the weights."""
    first_unit = 1 + len(weights)
    raw = np.empty((len(inputs), first_unit + len(biases)), weights.dtype)
    raw[:, 0] = 1
    raw[:, 1:first_unit] = inputs
    units = raw[:, 1:first_unit] @ weights
    units += biases
    np.maximum(units, 0, out=raw[:, first_unit:])
    return raw
