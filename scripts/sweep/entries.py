"""The one way in which a sweep lists its games, attacks, learners and measures.

An entry is a name, an object, or a table: `use` is the name or object, `vary` maps options to the values that they take
in turn, and its other keys are fixed options. Entries come alone, in a list, or in a table that gives each its name.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from poisonzoo.envs.values.labels import listing
from poisonzoo.envs.values.limits import check_size
from poisonzoo.scripts.sweep.fingerprint import fingerprint, users_code

MAX_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Entry:
    """A game, attack, learner or measure, with its options."""

    name: str
    use: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of variants."""
        return math.prod(map(len, self.vary.values()))

    def variants(self) -> Iterator["Entry"]:
        """Yield the entry with each combination of its varied options among the fixed ones."""
        for values in itertools.product(*self.vary.values()):
            chosen = dict(zip(self.vary, values, strict=True))
            yield Entry(self.name, self.use, {**self.options, **chosen}, {key: [v] for key, v in chosen.items()})

    def columns(self, kind: str) -> dict[str, Any]:
        """Return what the table says of a variant."""
        return {kind: self.name} | {f"{kind}_{option}": values[0] for option, values in self.vary.items()}

    @cached_property
    def key(self) -> str:
        """A digest of what the entry does, whatever it is called."""
        return fingerprint(self.use, dict(sorted(self.options.items())))

    def __getstate__(self) -> bytes:
        state = {**vars(self), "key": self.key}
        return bytes(cloudpickle.dumps((state, users_code([self.use, self.options]))))

    def __setstate__(self, packed: bytes) -> None:
        """Refuse to stand for other code: a module is imported anew, and a worker may hold an older copy of it."""
        state, code = cloudpickle.loads(packed)
        vars(self).update(state)
        if users_code([self.use, self.options]) - code:
            raise ValueError(f"it has another version of the code of {self.name}")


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
            raise ValueError(f"unknown {what} {key!r}; choose from {listing(list(known), 40) if known else 'none'}")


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


def entries(given: Any) -> list[Entry]:
    """Return the entries that `given` lists."""
    if isinstance(given, Mapping) and "use" not in given:
        return [_entry(item, str(name)) for name, item in several(list(given.items()))]
    found = [_entry(item, None) for item in several(given)]
    with within("to tell entries apart, give them in a table of name = entry"):
        distinct([entry.name for entry in found])
    return found


def _entry(item: Any, name: str | None) -> Entry:
    options = {str(key): value for key, value in item.items()} if isinstance(item, Mapping) else {"use": item}
    if "use" not in options:
        raise ValueError(f'{name or "a table"} needs the key "use", which says what to run')
    use, varied = options.pop("use"), options.pop("vary", {})
    name = _name(use, options) if name is None else name
    if not isinstance(varied, Mapping):
        raise ValueError(f"{name}: vary must be a table of option = [values], got {varied!r}")
    vary = {}
    for option, values in varied.items():
        with within(f"{name}: vary.{option}"):
            if option in options:
                raise ValueError("it also has a fixed value")
            vary[str(option)] = distinct(several(values))
    return Entry(name, use, options, vary)


def _name(use: Any, options: Mapping[str, Any]) -> str:
    """Return a name such as "exact(concept=nash)", which is the same in every process."""
    base = use if isinstance(use, str) else getattr(getattr(use, "func", use), "__name__", type(use).__name__)
    shown = [f"{key}={value}" for key, value in options.items() if isinstance(value, int | float | str)]
    return f"{base}({', '.join(shown)})" if shown else str(base)
