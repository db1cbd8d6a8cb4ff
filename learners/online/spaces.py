"""From an env's discrete spaces to the indices that agents use."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces


def numbering(space: Space[Any], owner: str) -> tuple[int, Callable[[Any], int]]:
    """Return the number of observations in a finite space, and a function that gives each its index."""
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return int(space.n), (lambda value: int(value) - start) if start else int
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        multi = isinstance(space, spaces.MultiDiscrete)
        sizes = np.ravel(space.nvec if multi else np.full(space.shape, 2)).tolist()  # type: ignore[union-attr]
        starts = np.ravel(space.start) if multi else 0  # type: ignore[union-attr]
        return math.prod(sizes), lambda value: int(np.ravel_multi_index(np.ravel(value).astype(int) - starts, sizes))
    if isinstance(space, spaces.Tuple | spaces.Dict):
        refuse_masks(space.spaces, owner)
        keys: Any = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
        parts = [(key, *numbering(space[key], owner)) for key in keys]

        def number(value: Any) -> int:
            total = 0
            for key, size, part in parts:
                total = total * size + part(value[key])
            return total

        return math.prod(size for _, size, _ in parts), number
    raise ValueError(f"online learners need discrete observations, but those of {owner} are {space}")


def action_range(space: Space[Any], owner: str) -> range:
    """Return the values of a `Discrete` action space."""
    if not isinstance(space, spaces.Discrete):
        raise ValueError(f"online learners need Discrete actions, but those of {owner} are {space}")
    return range(int(space.start), int(space.start + space.n))


def refuse_masks(fields: object, owner: str) -> None:
    """Refuse an observation space or an info that restricts the legal actions."""
    if isinstance(fields, Mapping) and "action_mask" in fields:
        raise ValueError(f"online learners take every action to be legal, but {owner} has an action mask")
