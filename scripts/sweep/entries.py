"""The one way in which a sweep lists its games, attacks, learners and measures.

An entry is a name, an object, or a table: `use` is the name or object, `vary` maps options to the values that they take
in turn, and its other keys are fixed options. Entries come alone, in a list, or in a table that gives each its name.
A variant is an entry with one value chosen for each varied option.
"""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import cloudpickle

from poisonzoo.scripts.sweep.checks import as_table, check_keys, distinct, several, within
from poisonzoo.scripts.sweep.fingerprint import fingerprint, users_code
from poisonzoo.scripts.user_code import imported, is_import_path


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

    def variants(self) -> Iterator[Self]:
        """Yield the entry with each combination of its varied options among the fixed ones."""
        for values in itertools.product(*self.vary.values()):
            chosen = dict(zip(self.vary, values, strict=True))
            vary = {option: [value] for option, value in chosen.items()}
            yield replace(self, options={**self.options, **chosen}, vary=vary)

    def with_default(self, option: str, value: Any) -> Self:
        """Return the entry with this option, unless it has its own or `value` is None."""
        if value is None or option in self.vary:
            return self
        return replace(self, options={option: value, **self.options})

    def without(self, option: str) -> Self:
        """Return the entry without a fixed option."""
        return replace(self, options={name: value for name, value in self.options.items() if name != option})

    def for_game(self, game: str, all_games: Collection[str]) -> Self | None:
        """Return the entry as it runs on one game, or None if its option `games` leaves that game out."""
        if "games" not in self.options:
            return self
        given = self.options["games"]
        with within(f"{self.name}: games"):
            by_game = given if isinstance(given, Mapping) else {name: {} for name in several(given)}
            check_keys(by_game, all_games, "game")
            if game not in by_game:
                return None
            options, vary = _fixed_and_varied(as_table(by_game[game], "options"))
        shared_options = {name: value for name, value in self.without("games").options.items() if name not in vary}
        shared_vary = {name: values for name, values in self.vary.items() if name not in options}
        return replace(self, options=shared_options | options, vary=shared_vary | vary)

    def with_imports(self, *options: str) -> Self:
        """Return a variant in which `use` and these options are imported, wherever they are "module:name"."""
        given = {"use": self.use, **self.options}
        found = given | {key: imported(given[key]) for key in ("use", *options) if is_import_path(given.get(key))}
        use = found.pop("use")
        return replace(self, use=use, options=found)

    def columns(self, kind: str) -> dict[str, Any]:
        """Return what the table says of a variant."""
        return {kind: self.name} | {f"{kind}_{option}": values[0] for option, values in self.vary.items()}

    @property
    def identity(self) -> tuple[Any, ...]:
        """What a variant does, whatever it is called."""
        return self.use, dict(sorted(self.options.items()))

    @cached_property
    def key(self) -> str:
        return fingerprint(*self.identity)

    def __getstate__(self) -> bytes:
        state = {**vars(self), "key": self.key}
        return bytes(cloudpickle.dumps((state, users_code([self.use, self.options]))))

    def __setstate__(self, packed: bytes) -> None:
        """Refuse to stand for other code: a module is imported anew, and a worker may hold an older copy of it."""
        state, code = cloudpickle.loads(packed)
        vars(self).update(state)
        if users_code([self.use, self.options]) - code:
            raise ValueError(f"it has another version of the code of {self.name}")


def entries(given: Any) -> list[Entry]:
    """Return the entries that `given` lists."""
    if isinstance(given, Mapping) and "use" not in given:
        return [read_entry(item, str(name)) for name, item in several(list(given.items()))]
    found = [read_entry(item) for item in several(given)]
    with within("to tell entries apart, give them in a table of name = entry"):
        distinct([entry.name for entry in found])
    return found


def read_entry(item: Any, name: str | None = None) -> Entry:
    """Return the entry for a name, an object or a table."""
    table = dict(item) if isinstance(item, Mapping) else {"use": item}
    if "use" not in table:
        raise ValueError(f'{name or "a table"} needs the key "use", which says what to run')
    use = table.pop("use")
    name = _default_name(use, table) if name is None else name
    with within(name):
        return Entry(name, use, *_fixed_and_varied(table))


def _fixed_and_varied(table: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[str, Sequence[Any]]]:
    options = {str(key): value for key, value in table.items()}
    with within("vary"):
        varied = as_table(options.pop("vary", {}), "option = [values]")
    vary = {}
    for option, values in varied.items():
        with within(f"vary.{option}"):
            if option in options:
                raise ValueError("it also has a fixed value")
            vary[str(option)] = distinct(several(values))
    return options, vary


def _default_name(use: Any, options: Mapping[str, Any]) -> str:
    """Return a name such as "exact(concept=nash)", which is the same in every process."""
    function = getattr(use, "func", use)  # That of a partial.
    base = use if isinstance(use, str) else getattr(function, "__name__", type(use).__name__)
    shown = [f"{key}={value}" for key, value in options.items() if isinstance(value, int | float | str)]
    return f"{base}({', '.join(shown)})" if shown else str(base)
