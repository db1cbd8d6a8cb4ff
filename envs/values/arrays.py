"""Array types, and the checks that turn a caller's arrays into private, read-only ones."""

import math
import numbers
from collections.abc import Collection, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .messages import Keyword, Message

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
A = TypeVar("A", bound=NDArray[Any])
T = TypeVar("T")

SUM_TOLERANCE = 1e-6
"""How far probabilities may add up from 1, which allows for float32."""
EXACT_SUM_TOLERANCE = 1e-12
"""Probabilities that add up this nearly are kept as they are."""


def locked(array: A) -> A:
    """Make an array that we own read-only, and return it."""
    array.flags.writeable = False
    return array


def first(where: Bools | np.bool_) -> tuple[int, ...]:
    """Return the index of the first true entry."""
    return tuple(int(i) for i in np.unravel_index(np.argmax(where), where.shape))


def require(ok: Bools | np.bool_, name: str, values: NDArray[Any], rule: str) -> None:
    """Raise, naming the first place, unless every entry of `values` is `ok`."""
    if not ok.all():
        place = first(~np.asarray(ok))
        entry = f"{name}[{', '.join(map(str, place))}]" if place else "it"
        raise ValueError(f"{name} must be {rule}, but {entry} is {values[place]}")


def numeric(values: ArrayLike, name: str) -> NDArray[Any]:
    """Return `values` as an array of real numbers, without copying."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be a rectangular array, but {_first_odd_row(values, name)}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got {array.dtype} values such as {array.ravel()[:1]}")
    return array


def _first_odd_row(rows: Any, name: str) -> str:
    """Say where nested lists stop being rectangular."""
    shapes = []
    for k, row in enumerate(rows):
        try:
            shapes.append(np.shape(row))
        except ValueError:
            return _first_odd_row(row, f"{name}[{k}]")
        if shapes[k] != shapes[0]:
            return f"its rows differ in length: {name}[{k}] has shape {shapes[k]}, and {name}[0] has {shapes[0]}"
    return "its rows differ in length"


def finite(values: ArrayLike, name: str, *, keep_float32: bool = False) -> Floats:
    """Return a read-only float64 copy of finite `values`."""
    array = numeric(values, name)
    require(np.isfinite(array), name, array, "finite")
    return locked(np.array(array, np.float32 if keep_float32 and array.dtype == np.float32 else np.float64, order="C"))


def indices(values: ArrayLike, name: str, size: int | Sequence[int], *, lowest: int = 0) -> Ints:
    """Return a read-only int32 copy of `values`, which must be whole numbers in [lowest, size)."""
    array = numeric(values, name)
    if array.dtype.kind == "f":
        require(array == np.round(array), name, array, "whole numbers")
    if array.size and (array.min() < lowest or array.max() >= np.min(size)):
        require((array >= lowest) & (array < np.asarray(size)), name, array, f"indices below {size} and from {lowest}")
    return locked(np.array(array, np.int32, order="C"))


def distributions(values: ArrayLike, name: str) -> Floats:
    """Return a read-only copy of `values`, whose last axis must hold probabilities."""
    array = finite(values, name)
    require(array >= 0, name, array, "non-negative")
    total = array.sum(-1)
    require(np.abs(total - 1) <= SUM_TOLERANCE, f"the sums of {name}", total, "1")
    return array if np.all(np.abs(total - 1) <= EXACT_SUM_TOLERANCE) else locked(array / total[..., None])


def expect_shape(array: NDArray[Any], name: str, shape: tuple[int, ...], axes: str) -> None:
    """Raise unless `array` has `shape`, whose axes `axes` names."""
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {axes} = {shape}, got {array.shape}")


def refusal(name: str, rule: str, value: object) -> ValueError:
    """Return the error for an argument that breaks its rule."""
    return ValueError(Message(Keyword(name, python=name), f" must be {rule}, got {value!r}"))


def count(value: object, name: str, *, least: int = 1) -> int:
    """Return `value`, which must be a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise refusal(name, f"a whole number of at least {least}", value)
    return int(value)


def positive(value: object, name: str, *, or_infinite: bool = False) -> float:
    """Return `value`, which must be a number above 0."""
    if not isinstance(value, numbers.Real) or not float(value) > 0 or (math.isinf(value) and not or_infinite):
        raise refusal(name, "a positive number" if or_infinite else "a positive, finite number", value)
    return float(value)


def fraction(value: object, name: str, *, or_zero: bool = True) -> float:
    """Return `value`, which must be a number from 0 to 1."""
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1 or (value == 0 and not or_zero):
        raise refusal(name, "in [0, 1]" if or_zero else "in (0, 1]", value)
    return float(value)


def one_of(value: T, name: str, choices: Collection[object]) -> T:
    """Return `value`, which must be one of `choices`."""
    if not isinstance(value, Hashable) or value not in choices:
        raise refusal(name, f"one of {', '.join(map(repr, choices))}", value)
    return value


class ReadOnly:
    """Base of values whose arrays stay read-only through pickling and deep copies."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in state.values():
            for item in value if type(value) is tuple else (value,):
                if isinstance(item, np.ndarray):
                    locked(item)
        self.__dict__.update(state)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__ or isinstance(getattr(type(self), name, None), property):
            raise AttributeError(f"a {type(self).__name__} is read-only, so {name} cannot be set")
        self.__dict__[name] = value
