"""A checked description of a sweep, and the runs and rows that it stands for."""

import itertools
import math
import numbers
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from poisonzoo.envs.values.arrays import count
from poisonzoo.envs.values.limits import MAX_REWARDS, check_size
from poisonzoo.learners import Confidence
from poisonzoo.scripts.sweep import parts
from poisonzoo.scripts.sweep.entries import MAX_ROWS, Entry, check_keys, distinct, entries, several, within
from poisonzoo.scripts.sweep.measures import check_measure
from poisonzoo.scripts.sweep.runs import ATTACK_COLUMNS, LEARNER_COLUMNS, Run, Sample, Terms

EVERY_PLAY = "every-play"


def _episodes(value: Any) -> int | None:
    if value == EVERY_PLAY:
        return None
    check_size(count(value, f'each value other than "{EVERY_PLAY}"'), MAX_REWARDS, "episodes")
    return int(value)


def _seed(value: Any) -> int:
    if count(value, "each value", least=0) >= 2**32:
        raise ValueError(f"each value must be below 2^32, got {value}")
    return int(value)


def _number(value: Any, check: Callable[[float], bool], rule: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not check(float(value)):
        raise ValueError(f"each value must be a number {rule}, got {value!r}")
    return float(value)


_width = partial(_number, check=lambda x: 0 <= x < math.inf, rule="of at least 0")
TERMS: dict[str, Callable[[Any], float]] = {
    "reward_width": _width,
    "transition_width": _width,
    "delta": partial(_number, check=lambda x: 0 < x < 1, rule="between 0 and 1"),
    "margin": partial(_number, check=lambda x: 0 < x < math.inf, rule="above 0"),
    "bound": partial(_number, check=lambda x: x > 0, rule="above 0, or inf"),
    "discount": partial(_number, check=lambda x: 0 < x <= 1, rule="above 0 and at most 1"),
}
"""The numbers of `Terms`, each with its check."""
KEYS = ("title", "games", "target", "episodes", *TERMS, "restrict", "attacks", "learners", "measures", "seeds", "plots")


@dataclass(frozen=True, repr=False)
class Grid:
    """What a sweep runs. `read_grid` builds one."""

    title: str
    games: list[Entry]
    episodes: Sequence[int | None]
    """None stands for `every_play`."""
    terms: dict[str, Sequence[float]]
    """The values of those of `TERMS` that were given."""
    restrict: bool
    attacks: list[Entry]
    learners: list[Entry]
    measures: list[Entry]
    seeds: Sequence[int]
    plots: dict[str, dict[str, Any]]
    """The arguments of `plot_sweep`, by the name of the picture."""

    @property
    def n_runs(self) -> int:
        """The number of attacks to make."""
        sizes = [sum(entry.size for entry in listed) for listed in (self.games, self.attacks)]
        return math.prod([*sizes, *map(len, (self.episodes, self.seeds, *self.terms.values()))])

    @property
    def n_rows(self) -> int:
        """The number of rows: one for each run and learner."""
        return self.n_runs * max(sum(entry.size for entry in self.learners), 1)

    @property
    def settings(self) -> list[str]:
        """The columns that tell rows apart."""

        def of(kind: str, listed: list[Entry]) -> list[str]:
            names = ([kind, *(f"{kind}_{option}" for option in entry.vary)] for entry in listed)
            return list(dict.fromkeys(itertools.chain(*names)))

        games, attacks = of("game", self.games), of("attack", self.attacks)
        return [*games, "episodes", *self.terms, *attacks, *of("learner", self.learners), "seed"]

    @property
    def results(self) -> dict[str, type]:
        """The other columns and their types, without each agent's return."""
        measured = dict.fromkeys((entry.name for entry in self.measures), float)
        return ATTACK_COLUMNS | measured | (LEARNER_COLUMNS if self.learners else {})

    def runs(self) -> Iterator[Run]:
        """Yield the runs, those that share a dataset one after another."""
        games, attacks, learners = (
            tuple(variant for entry in listed for variant in entry.variants())
            for listed in (self.games, self.attacks, self.learners)
        )
        values = itertools.product(*self.terms.values())
        terms = [Terms(self.restrict, **dict(zip(self.terms, chosen, strict=True))) for chosen in values]
        for sample in itertools.starmap(Sample, itertools.product(games, self.episodes, self.seeds)):
            for chosen, attack in itertools.product(terms, attacks):
                yield Run(sample, chosen, attack, tuple(self.measures), learners or (None,))

    def __repr__(self) -> str:
        return f"Grid({self.title!r}, {self.n_runs:,} runs, {self.n_rows:,} rows)"


def checked_grid(given: Mapping[str, Any]) -> Grid:
    """Return the grid that the keys of a sweep file describe. A key whose value is None counts as left out."""
    check_keys(given, KEYS, "key")
    given = {key: value for key, value in given.items() if value is not None}
    for key, example in (("games", '["BonnieClyde-v0"]'), ("episodes", f'[1000, 10000] or "{EVERY_PLAY}"')):
        if key not in given:
            raise ValueError(f"the key {key} is missing; an example is {key} = {example}")
    if "delta" in given and given.keys() & {"reward_width", "transition_width"}:
        raise ValueError("delta asks for Hoeffding widths, so it cannot go with reward_width or transition_width")

    def read(key: str, convert: Callable[[Any], Any], default: Any = None) -> Any:
        with within(key):
            return convert(given[key]) if key in given else default

    def axis(check: Callable[[Any], Any]) -> Callable[[Any], Sequence[Any]]:
        return lambda values: distinct([check(value) for value in several(values)])

    grid = Grid(
        title=read("title", partial(_instance, str, "text"), ""),
        games=read("games", partial(_games, given.get("target"))),
        episodes=read("episodes", axis(_episodes)),
        terms={key: read(key, axis(check)) for key, check in TERMS.items() if key in given},
        restrict=read("restrict", partial(_instance, bool, "true or false"), False),
        attacks=read("attacks", entries, entries("auto")),
        learners=read("learners", entries, []),
        measures=read("measures", entries, []),
        seeds=read("seeds", lambda seeds: axis(_seed)(_counted(seeds)), [0]),
        plots=dict(read("plots", partial(_instance, Mapping, "a table of name = plot"), {})),
    )
    check_size(grid.n_rows, MAX_ROWS, "rows in the sweep")
    _check_entries(grid)
    for name, plot in grid.plots.items():
        with within(f"plots: {name}"):
            _check_plot(name, plot, grid)
    return grid


def _instance(kind: Any, what: str, value: Any) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"it must be {what}, got {value!r}")
    return value


def _counted(seeds: Any) -> Any:
    return range(count(seeds, "a number of seeds")) if isinstance(seeds, numbers.Number) else seeds


def _games(target: Any, given: Any) -> list[Entry]:
    games = []
    for entry in entries(given):
        shared = {} if target is None or "target" in entry.vary else {"target": target}
        with within(entry.name):
            games.append(parts.checked_game(Entry(entry.name, entry.use, {**shared, **entry.options}, entry.vary)))
    return games


def _check_entries(grid: Grid) -> None:
    checks: dict[str, Callable[[Entry], object]] = {
        "attacks": parts.check_attack,
        "learners": partial(parts.make_learner, confidence=Confidence(), discount=1.0, seed=0),
        "measures": check_measure,
    }
    for key, check in checks.items():
        for entry in getattr(grid, key):
            with within(f"{key}: {entry.name}"):
                for variant in entry.variants():
                    check(variant)
    taken = {*grid.settings, *TERMS, "learner", *ATTACK_COLUMNS, *LEARNER_COLUMNS}
    for entry in grid.measures:
        if entry.name in taken or entry.name.startswith("return_"):
            raise ValueError(f"measures: the table already has a column {entry.name}; choose another name")


def _check_plot(name: Any, plot: Any, grid: Grid) -> None:
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise ValueError("a plot's name becomes a file's, so it must be up to 60 letters, digits, - and _")
    check_keys(_instance(Mapping, "a table with x and y", plot), ("x", "y", "rows", "panels", "log"), "key")
    if "x" not in plot or "y" not in plot:
        raise ValueError("a plot needs x and y")
    quantities = [column for column, kind in grid.results.items() if kind is not str]
    check_keys([plot["x"]], grid.settings, "x")
    ys = distinct(several(plot["y"]))
    if grid.learners:  # The agents, and so the columns of their returns, are known only once a game is played.
        quantities += [y for y in ys if isinstance(y, str) and y.startswith("return_")]
    check_keys(ys, quantities, "y")
    check_keys(distinct([plot[key] for key in ("x", "rows", "panels") if key in plot])[1:], grid.settings, "setting")
    check_keys([plot.get("log", "")], ("", "x", "y", "xy"), "log")
