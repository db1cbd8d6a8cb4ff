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
from numpy.typing import NDArray

from ..values.labels import Label

Spaces = Space[Any] | Mapping[Any, Any]
"""A space, or a plain dict of them, such as one an agent."""
Labeller = Callable[[Any], Label]
ARRAYS = (Box, MultiBinary, MultiDiscrete)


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


def width(space: Spaces) -> float:
    """Return how many numbers make up a member, which is infinite if they are not just numbers."""
    simple = leaves(space)
    numeric = all(isinstance(leaf, (Discrete, *ARRAYS)) for leaf in simple)
    return sum(math.prod(leaf.shape) for leaf in simple) if numeric else math.inf


def is_discrete(space: Spaces) -> bool:
    """Return whether the members are made of whole numbers."""
    return width(space) < math.inf and all(leaf.dtype.kind in "biu" for leaf in leaves(space))


def _ranges(leaf: Any) -> list[range]:
    if isinstance(leaf, Box):
        low, high = leaf.low, leaf.high
    elif isinstance(leaf, MultiBinary):
        low, high = np.zeros(leaf.shape, int), np.ones(leaf.shape, int)
    else:
        low, high = leaf.start, leaf.start + ((leaf.n if isinstance(leaf, Discrete) else leaf.nvec) - 1)
    return [range(a, b + 1) for a, b in zip(np.ravel(low).tolist(), np.ravel(high).tolist(), strict=True)]


def size(space: Spaces) -> float:
    """Return how many members a discrete space has, or infinity if it is made of more than 64 numbers."""
    if width(space) > 64:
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


def _only(key: Any, labeller: Labeller, value: Any) -> Label:
    return labeller(value[key])


def _each(getter: Callable[[Any], Any], labellers: list[Labeller], value: Any) -> Label:
    return tuple(map(call, labellers, getter(value)))


def labeller(space: Spaces) -> Labeller:
    """Return the function from a member of `space` to its label. It can be pickled."""
    inner = parts(space)
    if inner is None:
        return index if isinstance(space, Discrete) else entries
    labellers = [labeller(part) for part in inner.values()]
    return partial(_only, *inner, *labellers) if len(inner) == 1 else partial(_each, itemgetter(*inner), labellers)


def _flat(label: Any) -> list[Any]:
    return [number for part in label for number in _flat(part)] if isinstance(label, tuple) else [label]


def as_array(space: Spaces, labels: list[Any]) -> NDArray[Any]:
    """Return the members with these labels, stacked. Those made of several parts become flat vectors."""
    simple = leaves(space)
    if len(simple) == 1:
        return np.array(labels, simple[0].dtype).reshape(len(labels), *simple[0].shape)
    return np.array([_flat(label) for label in labels], np.result_type(*(leaf.dtype for leaf in simple)))


def fits(space: Spaces, value: Any) -> bool:
    """Return whether `value` has the form of a member of `space`, whatever its bounds, and is made of numbers."""
    try:
        return width(space) < math.inf and as_array(space, [labeller(space)(value)]).size == width(space)
    except (LookupError, TypeError, ValueError, OverflowError):
        return False
