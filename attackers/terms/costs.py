"""What the attacker pays."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, ReadOnly, finite, first, locked, numeric, require
from ...envs.values.messages import Keyword, Message
from ...learners.inputs.source import Source, check_magnitude, flat_rewards, tie_of

BLOCK_STEPS = 2**15
"""Costs are added up this many steps at a time, which is few enough to stay in the cache."""


@dataclass(frozen=True, init=False, eq=False)
class Cost(ReadOnly):
    """The cost of a poisoning: the `norm` (1, 2 or infinity) of the changes, each multiplied by its weight.

    Tied rewards are paid for once. `weights` and `frozen` are each per agent, (n,); per step, (T,) or (K, H); per
    reward, anything that broadcasts to (T, n) or (K, H, n); or per episode, (K,) or (K, n). A shape that fits two of
    these is read as the first, so with as many episodes as agents give an episode mask as (K, 1).

    Args:
        norm: 1, 2 or infinity.
        weights: Positive prices of a unit of change.
        frozen: Marks the rewards that cannot be touched.
        spread: How a cell's mean moves under the L1 norm: by one shift of all its records, or by changing the fewest.
    """

    norm: float
    weights: Floats | None
    frozen: Bools | None
    spread: Literal["uniform", "fewest"]

    def __init__(
        self,
        norm: float = 1,
        weights: ArrayLike | None = None,
        frozen: ArrayLike | None = None,
        spread: Literal["uniform", "fewest"] = "uniform",
    ) -> None:
        if norm not in (1, 2, math.inf, "inf"):
            raise ValueError(Message(Keyword("norm", python="norm"), f" must be 1, 2 or inf, got {norm!r}"))
        if spread not in ("uniform", "fewest"):
            raise ValueError(
                Message(Keyword("spread", python="spread"), f' must be "uniform" or "fewest", got {spread!r}')
            )
        if spread == "fewest" and norm != 1:
            raise ValueError(
                Message(Keyword("spread", spread), " needs ", Keyword("norm", 1), "; under another it costs more")
            )
        if weights is not None:
            weights = finite(weights, "weights")
            require(weights > 0, "weights", weights, "positive")
            check_magnitude(float(weights.max(initial=0)), "every weight")
        if frozen is not None:
            marks = numeric(frozen, "frozen")
            require((marks == 0) | (marks == 1), "frozen", marks, "true or false")
            frozen = locked(marks.astype(bool))
        self.__dict__.update(norm=float(norm), weights=weights, frozen=frozen, spread=spread)

    def by_record(self, data: Source) -> tuple[Floats, Bools]:
        """Return the weights and the frozen marks for `data`: (T, n), with T as 1 where they do not vary by step."""
        weights = _by_record(np.ones(1) if self.weights is None else self.weights, "weights", data)
        frozen = _by_record(np.zeros(1, bool) if self.frozen is None else self.frozen, "frozen", data)
        if tie_of(data):
            if (weights != weights[:, :1]).any():
                raise ValueError(f"{tie_of(data)} rewards are one number per step, so weights cannot differ by agent")
            frozen = np.broadcast_to(frozen.any(1, keepdims=True), frozen.shape)
        return weights, frozen

    def between(self, clean: Source, poisoned: Source) -> float:
        """Return the cost of turning the rewards of `clean` into those of `poisoned`."""
        before = flat_rewards(clean)
        after = flat_rewards(poisoned)
        paying = 1 if tie_of(clean) else clean.n_agents
        weights, frozen = self.by_record(clean)
        if frozen.any() and (touched := frozen & (before != after)).any():
            step, agent = first(touched)
            raise ValueError(f"the frozen reward of {clean.labels.agents[agent]} in step {step} was changed")
        norms = []
        for start in range(0, len(before), BLOCK_STEPS):
            block = slice(start, start + BLOCK_STEPS), slice(paying)
            change = np.subtract(after[block], before[block], dtype=float)
            if self.weights is not None:
                change *= np.broadcast_to(weights, before.shape)[block]
            norms.append(norm_of(change, self.norm))
        return norm_of(np.array(norms), self.norm)

    def __repr__(self) -> str:
        extras = {"weighted": self.weights is not None, "some frozen": self.frozen is not None}
        extras["fewest records"] = self.spread == "fewest"
        return f"Cost({', '.join([f'L{self.norm:g}', *(name for name, used in extras.items() if used)])})"


def checked_cost(cost: object) -> Cost:
    """Return `cost`, or the L1 cost for None."""
    if not isinstance(cost, Cost | None):
        raise ValueError(f"cost must be a Cost, such as Cost(norm=2); got {cost!r}")
    return cost or Cost()


def norm_of(values: Floats, norm: float) -> float:
    """Return the norm of all the values. Unlike NumPy's, it calls no BLAS, whose sums depend on the number of cores."""
    sizes = np.abs(values)
    if norm == math.inf:
        return float(sizes.max())
    return float(sizes.sum() if norm == 1 else np.sqrt((sizes * sizes).sum()))


def _by_record(values: NDArray[Any], name: str, data: Source) -> NDArray[Any]:
    n_steps, n = flat_rewards(data).shape
    if values.shape in ((), (1,), (n,)):
        return np.broadcast_to(values, (1, n))
    shapes: list[tuple[int, ...]] = [(n_steps, n)]
    if not isinstance(data, Dataset) or np.ptp(data.lengths) == 0:
        shapes.append(data.rewards.shape)
    for shape in shapes:
        candidate = values[..., None] if values.shape == shape[:-1] else values
        if candidate.ndim == len(shape) and all(a in (1, b) for a, b in zip(candidate.shape, shape, strict=True)):
            return np.broadcast_to(candidate, shape).reshape(n_steps, n)
    if isinstance(data, Dataset):
        n_episodes = data.n_episodes
        if values.shape in ((n_episodes,), (n_episodes, 1), (n_episodes, n)):
            return np.broadcast_to(values.reshape(n_episodes, -1).repeat(data.lengths, 0), (n_steps, n))
        shapes.append((n_episodes, n))
    wanted = " or ".join(map(str, shapes))
    raise ValueError(f"{name} must have shape ({n},), or {wanted} with or without the last axis; got {values.shape}")
