"""Checks of the numbers that configure online agents and envs."""

from collections.abc import Sequence
from numbers import Real
from typing import TypeVar

T = TypeVar("T")


def fraction(value: object, name: str, *, or_zero: bool = True) -> float:
    if not (isinstance(value, Real) and (0 < float(value) <= 1 or (or_zero and value == 0))):
        raise ValueError(f"{name} must be in {'[' if or_zero else '('}0, 1], got {value!r}")
    return float(value)


def one_of(value: T, name: str, choices: Sequence[object]) -> T:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value
