"""A checked description of a sweep, and the runs and rows that it stands for."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from poisonzoo.envs.values.limits import check_size
from poisonzoo.scripts.sweep.attacks import prepared_attack
from poisonzoo.scripts.sweep.checks import MAX_ROWS, as_flag, as_table, check_keys, within
from poisonzoo.scripts.sweep.entries import Entry, entries
from poisonzoo.scripts.sweep.games import prepared_game
from poisonzoo.scripts.sweep.learners import prepared_learner
from poisonzoo.scripts.sweep.logs import Sample
from poisonzoo.scripts.sweep.measures import prepared_measure
from poisonzoo.scripts.sweep.outcomes import ATTACK_COLUMNS, LEARNER_COLUMNS, ORIGIN_COLUMNS
from poisonzoo.scripts.sweep.plot_keys import check_plot
from poisonzoo.scripts.sweep.runs import Run
from poisonzoo.scripts.sweep.settings import (
    AXIS_KEYS,
    SAMPLE_KEYS,
    TERM_KEYS,
    Axes,
    Terms,
    check_complete,
    checked_axes,
    checked_seeds,
)

KEYS = (
    *("title", "games", "target", *AXIS_KEYS, "restrict", "victim"),
    *("attacks", "learners", "measures", "seeds", "plots"),
)


@dataclass(frozen=True)
class Block:
    """The part of a sweep that runs on one entry of its games: every combination of these fields."""

    games: Sequence[Entry]
    axes: Axes
    attacks: Sequence[Entry]
    learners: Sequence[Entry]

    @property
    def runs_per_seed(self) -> int:
        return _count(self.games) * _count(self.attacks) * math.prod(map(len, self.axes.values()))

    @property
    def rows_per_seed(self) -> int:
        return self.runs_per_seed * max(_count(self.learners), 1)

    @property
    def discount(self) -> float:
        """The first of the discounts, with which victims and learners are built once to check their settings."""
        return float(self.axes.get("discount", [Terms.discount])[0])

    def prepared(self, default_victim: Any) -> Self:
        """Return the block with each entry replaced by its variants, checked and ready for any process."""
        prepare_attack = partial(prepared_attack, default_victim=default_victim, discount=self.discount)
        return replace(
            self,
            games=_variants("games", self.games, prepared_game),
            attacks=_variants("attacks", self.attacks, prepare_attack),
            learners=_variants("learners", self.learners, partial(prepared_learner, discount=self.discount)),
        )

    def combinations(self, keys: Iterable[str]) -> list[dict[str, Any]]:
        """Return every combination of the values of those `keys` that were given."""
        given = {key: self.axes[key] for key in keys if key in self.axes}
        return [dict(zip(given, values, strict=True)) for values in itertools.product(*given.values())]


@dataclass(frozen=True, repr=False)
class Grid:
    """What a sweep runs. `read_grid` builds one."""

    title: str
    blocks: Sequence[Block]
    restrict: bool
    measures: Sequence[Entry]
    seeds: Sequence[int]
    plots: dict[str, dict[str, Any]]
    """The arguments of `plot_sweep`, by the name of the picture."""

    @property
    def n_runs(self) -> int:
        """The number of attacks to make."""
        return len(self.seeds) * sum(block.runs_per_seed for block in self.blocks)

    @property
    def n_rows(self) -> int:
        """The number of rows: one for each run and learner."""
        return len(self.seeds) * sum(block.rows_per_seed for block in self.blocks)

    @property
    def settings(self) -> list[str]:
        """The columns that tell rows apart."""
        games = _columns("game", (block.games for block in self.blocks))
        axes = [key for key in AXIS_KEYS if any(key in block.axes for block in self.blocks)]
        attacks = _columns("attack", (block.attacks for block in self.blocks))
        learners = _columns("learner", (block.learners for block in self.blocks))
        return [*games, *axes, *attacks, *learners, "seed"]

    @property
    def results(self) -> dict[str, type]:
        """The columns of results and their types, without each agent's return."""
        measured = dict.fromkeys((measure.name for measure in self.measures), float)
        has_learners = any(block.learners for block in self.blocks)
        return ATTACK_COLUMNS | measured | (LEARNER_COLUMNS if has_learners else {})

    def runs(self) -> Iterator[Run]:
        """Yield the runs, those that share a log one after another."""
        for block in self.blocks:
            all_terms = [Terms(self.restrict, **chosen) for chosen in block.combinations(TERM_KEYS)]
            learners = tuple(block.learners) or (None,)
            for game, chosen, seed in itertools.product(block.games, block.combinations(SAMPLE_KEYS), self.seeds):
                sample = Sample(game, seed, **chosen)
                for terms, attack in itertools.product(all_terms, block.attacks):
                    yield Run(sample, terms, attack, tuple(self.measures), learners)

    def __repr__(self) -> str:
        return f"Grid({self.title!r}, {self.n_runs:,} runs, {self.n_rows:,} rows)"


def checked_grid(given: Mapping[str, Any]) -> Grid:
    """Return the grid that the keys of a sweep file describe. A key whose value is None counts as left out."""
    check_keys(given, KEYS, "key")
    given = {key: value for key, value in given.items() if value is not None}
    if "games" not in given:
        raise ValueError('the key games is missing; an example is games = ["BonnieClyde-v0"]')

    def read(key: str, convert: Callable[[Any], Any], default: Any) -> Any:
        with within(key):
            return convert(given[key]) if key in given else default

    games = [game.with_default("target", given.get("target")) for game in read("games", entries, [])]
    attacks = read("attacks", entries, entries("auto"))
    learners = read("learners", entries, [])
    grid = Grid(
        title=read("title", _text, ""),
        blocks=list(_blocks(games, checked_axes(given), attacks, learners)),
        restrict=read("restrict", as_flag, False),
        measures=read("measures", _measures, []),
        seeds=read("seeds", checked_seeds, [0]),
        plots=read("plots", partial(as_table, what="name = plot"), {}),
    )
    check_size(grid.n_rows, MAX_ROWS, "rows in the sweep")
    grid = replace(grid, blocks=[block.prepared(given.get("victim")) for block in grid.blocks])
    _check_measure_names(grid)
    for name, plot in grid.plots.items():
        with within(f"plots: {name}"):
            check_plot(name, plot, grid.settings, grid.results)
    return grid


def _blocks(games: list[Entry], axes: Axes, attacks: list[Entry], learners: list[Entry]) -> Iterator[Block]:
    """Yield a block for each game, with its own settings and with the attacks and learners that run on it."""
    names = [game.name for game in games]

    def on(game: Entry, key: str, listed: list[Entry]) -> list[Entry]:
        with within(key):
            return [entry for entry in (entry.for_game(game.name, names) for entry in listed) if entry]

    for game in games:
        with within(f"games: {game.name}: settings"):
            settings = as_table(game.options.get("settings", {}), "key = value")
            check_keys(settings, AXIS_KEYS, "key")
            own_axes = axes | checked_axes(settings)
        check_complete(own_axes)
        own_attacks = on(game, "attacks", attacks)
        if not own_attacks:
            raise ValueError(f"attacks: none of them runs on the game {game.name}")
        yield Block([game.without("settings")], own_axes, own_attacks, on(game, "learners", learners))


def _count(listed: Sequence[Entry]) -> int:
    return sum(entry.size for entry in listed)


def _variants(key: str, listed: Sequence[Entry], prepare: Callable[[Entry], Entry]) -> list[Entry]:
    variants: list[Entry] = []
    for entry in listed:
        with within(f"{key}: {entry.name}"):
            variants += map(prepare, entry.variants())
    return variants


def _columns(kind: str, by_block: Iterable[Sequence[Entry]]) -> list[str]:
    return list(dict.fromkeys(column for listed in by_block for entry in listed for column in entry.columns(kind)))


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise ValueError(f"it must be text, got {given!r}")
    return given


def _measures(given: Any) -> list[Entry]:
    measures = []
    for entry in entries(given):
        with within(entry.name):
            measures.append(prepared_measure(entry))
    return measures


def _check_measure_names(grid: Grid) -> None:
    taken = {*grid.settings, *AXIS_KEYS, "learner", *ATTACK_COLUMNS, *LEARNER_COLUMNS, *ORIGIN_COLUMNS}
    for measure in grid.measures:
        if measure.name in taken or measure.name.startswith("return_"):
            raise ValueError(f"measures: the table already has a column {measure.name}; choose another name")
