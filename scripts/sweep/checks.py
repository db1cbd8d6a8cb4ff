"""The checks that every key of a sweep shares, and the place that their messages name."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from poisonzoo.envs.values.labels import listing
from poisonzoo.envs.values.limits import check_size
from poisonzoo.scripts.sweep.fingerprint import fingerprint

MAX_ROWS = 200_000
MAX_CHOICES_SHOWN = 40


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where in the sweep a mistake is. An option that Python itself refuses is such a mistake too."""
    try:
        yield
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{place}: {error}") from None


def check_keys(given: Iterable[object], known: Collection[str], what: str) -> None:
    """Raise unless each of `given` is `known`."""
    for key in given:
        if not isinstance(key, str) or key not in known:
            choices = listing(list(known), MAX_CHOICES_SHOWN) if known else "none"
            raise ValueError(f"unknown {what} {key!r}; choose from {choices}")


def as_flag(given: Any) -> bool:
    """Return `given`, which must be true or false."""
    if not isinstance(given, bool):
        raise ValueError(f"it must be true or false, got {given!r}")
    return given


def as_table(given: Any, what: str) -> dict[Any, Any]:
    """Return a copy of `given`, which must be a table of `what`."""
    if not isinstance(given, Mapping):
        raise ValueError(f"it must be a table of {what}, got {given!r}")
    return dict(given)


def several(given: Any) -> Sequence[Any]:
    """Return one value, or a list, tuple, range or array of them, as a sequence."""
    values = given.tolist() if isinstance(given, np.ndarray | np.generic) else given
    if not isinstance(values, list | tuple | range):
        return [values]
    if not values:
        raise ValueError("give at least one value")
    check_size(len(values[: MAX_ROWS + 1]), MAX_ROWS, "values or more")
    return values


def distinct(values: Sequence[Any]) -> Sequence[Any]:
    """Return `values`, none of which may come twice."""
    seen = set()
    for value in values:
        identity = value if isinstance(value, int | float | str) else fingerprint(value)
        if identity in seen:
            raise ValueError(f"{value!r} is listed twice")
        seen.add(identity)
    return values
