"""Members of Gymnasium spaces as labels.

A member of `Discrete` is its integer, an array is the flat tuple of its entries, and a `Tuple` or `Dict` is the tuple
of its parts, or its only part. An "action_mask" entry is not a part.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import call, index, itemgetter
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple

from ..values.labels import Label

Spaces = Space[Any] | Mapping[Any, Any]
"""A space, or a plain dict of them, such as one per agent."""
Labeller = Callable[[Any], Label]
ARRAYS = (Box, MultiBinary, MultiDiscrete)
MAX_COUNTED_WIDTH = 64
"""A space of more numbers than this has far too many members to list, so they are not counted."""


def parts(space: Spaces) -> dict[Any, Any] | None:
    """Return the parts of a composite space by key, or None for any other."""
    if isinstance(space, Tuple):
        return dict(enumerate(space.spaces))
    if isinstance(space, Dict | dict):
        return {key: part for key, part in space.items() if key != "action_mask"} or dict(space.items())
    return None


def leaves(space: Spaces) -> list[Any]:
    """Return the simple spaces that `space` is made of."""
    inner = parts(space)
    return [space] if inner is None else [leaf for part in inner.values() for leaf in leaves(part)]


def paths(space: Spaces) -> list[tuple[Any, ...]]:
    """Return the keys that lead to each of the `leaves`."""
    inner = parts(space)
    return [()] if inner is None else [(key, *path) for key, part in inner.items() for path in paths(part)]


def width(space: Spaces) -> float:
    """Return how many numbers make up a member, which is infinite if they are not just numbers."""
    simple = leaves(space)
    numeric = all(isinstance(leaf, (Discrete, *ARRAYS)) for leaf in simple)
    return sum(math.prod(leaf.shape) for leaf in simple) if numeric else math.inf


def is_discrete(space: Spaces) -> bool:
    """Return whether the members are made of whole numbers."""
    return width(space) < math.inf and all(leaf.dtype.kind in "biu" for leaf in leaves(space))


def _ranges(leaf: Any) -> list[range]:
    """Return the values that each entry of a simple, discrete space can take."""
    if isinstance(leaf, MultiBinary):
        return [range(2)] * math.prod(leaf.shape)
    if isinstance(leaf, Box):
        lowest = leaf.low
        highest = leaf.high
    else:
        counts = leaf.n if isinstance(leaf, Discrete) else leaf.nvec
        lowest = leaf.start
        highest = leaf.start + (counts - 1)
    ends = zip(np.ravel(lowest).tolist(), np.ravel(highest).tolist(), strict=True)
    return [range(low, high + 1) for low, high in ends]


def size(space: Spaces) -> float:
    """Return how many members a discrete space has, or infinity if they are too many to count."""
    if width(space) > MAX_COUNTED_WIDTH:
        return math.inf
    return math.prod(entry.stop - entry.start for leaf in leaves(space) for entry in _ranges(leaf))


def members(space: Any) -> Iterator[Label]:
    """Yield the label of every member of a discrete space, in order."""
    inner = parts(space)
    factors: list[Any] = _ranges(space) if inner is None else [members(part) for part in inner.values()]
    alone = space.shape == () if inner is None else len(inner) == 1
    return iter(factors[0]) if alone else itertools.product(*factors)


def entries(value: Any) -> Label:
    """Return an array's entries as a flat tuple, or a scalar as a Python number."""
    array = np.asarray(value)
    label: Label = tuple(array.ravel().tolist()) if array.ndim else array.item()
    return label


def _label_of_only_part(key: Any, labeller: Labeller, value: Any) -> Label:
    return labeller(value[key])


def _label_of_parts(getter: Callable[[Any], Any], labellers: list[Labeller], value: Any) -> Label:
    return tuple(map(call, labellers, getter(value)))


def labeller(space: Spaces) -> Labeller:
    """Return the function from a member of `space` to its label. It can be pickled."""
    inner = parts(space)
    if inner is None:
        return index if isinstance(space, Discrete) else entries
    labellers = [labeller(part) for part in inner.values()]
    if len(inner) == 1:
        return partial(_label_of_only_part, *inner, *labellers)
    return partial(_label_of_parts, itemgetter(*inner), labellers)


def member(space: Any, label: Any) -> Any:
    """Return the member of a simple space that has this label."""
    return label if isinstance(space, Discrete) else np.array(label, space.dtype).reshape(space.shape)
