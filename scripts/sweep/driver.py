"""`sweep`: work out which rows are missing, have them computed, and return the table."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonzoo.attackers.terms.targets import resolve
from poisonzoo.envs import MarkovGameEnv
from poisonzoo.scripts.sweep import store, workers
from poisonzoo.scripts.sweep.entries import within
from poisonzoo.scripts.sweep.grid import Grid
from poisonzoo.scripts.sweep.reading import read_grid
from poisonzoo.scripts.sweep.runs import Outcome, Run, Sample

if TYPE_CHECKING:
    import polars as pl


def sweep(
    grid: Grid | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    retry: bool = False,
    progress: Callable[[int], object] | None = None,
    **keys: Any,
) -> "pl.DataFrame":
    """Run every combination of a grid, and return a table with a row for each.

    Args:
        grid: A sweep file, the name of a shipped sweep, a dict of its keys, or what `read_grid` returned.
        output: A folder for the table, the plots and each run as it finishes. Runs found there are not repeated.
        jobs: The number of local processes; -1 is one a core. The results do not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        retry: Repeat the stored runs whose status is "failed".
        progress: Called with the number of rows just finished, first with those that were stored.
        keys: The keys of a sweep file, which replace those of `grid` or stand in for it. Here `games`, `attacks`,
            `learners` and `measures` may also hold your own objects.
    """
    from poisonzoo.scripts.sweep import table

    _check_workers(jobs, scheduler)
    if not isinstance(grid, Grid):
        grid = read_grid(grid, **keys)
    elif keys:
        raise ValueError(f"a Grid is complete; give {', '.join(keys)} to read_grid instead")
    _try_games(grid)
    folder = None if output is None else Path(output)
    if folder and not (folder / store.FILE).exists():
        for path in filter(Path.exists, table.paths(grid, folder)):
            raise ValueError(f"{path} exists, and no sweep wrote it; choose another output folder")
    runs, advance = list(grid.runs()), progress or (lambda rows: None)
    with store.opened(folder) as kept:
        outcomes = kept.read([key for run in runs for key in run.keys])
        outcomes = {key: outcome for key, outcome in outcomes.items() if not retry or outcome["status"] != "failed"}
        missing = list(_missing(runs, outcomes))
        advance(grid.n_rows - sum(len(run.learners) for run in missing))
        with closing(_perform(missing, jobs, scheduler)) as finishing:
            for finished in finishing:
                kept.write(finished)
                outcomes |= finished
                advance(len(finished))
    result = table.tabulate(grid, runs, outcomes)
    if folder:
        table.write(grid, result, folder)
    return result


def _check_workers(jobs: object, scheduler: object) -> None:
    if not isinstance(jobs, int) or jobs == 0 or jobs < -1:
        raise ValueError(f"jobs must be a number of processes, or -1 for one a core; got {jobs!r}")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        raise ValueError(f'scheduler must be an address, such as "tcp://127.0.0.1:8786"; got {scheduler!r}')
    if scheduler and jobs != 1:
        raise ValueError("give jobs or a scheduler, not both: a cluster has its own workers")


def _try_games(grid: Grid) -> None:
    """Make each game once, so that a mistake that would fail all its runs is raised before any of them."""
    for entry in grid.games:
        sample = Sample(next(entry.variants()), None, grid.seeds[0])
        with within(f"games: {entry.name}"), sample.env() as env:
            target, setting = sample.aim(env)
            if isinstance(env, MarkovGameEnv) and isinstance(target, str | list | tuple | dict):
                resolve(target, env.game)
            if not setting and not grid.terms.keys() & {"reward_width", "transition_width", "delta"}:
                raise ValueError("it has no widths of its own, so give reward_width, transition_width or delta")


def _missing(runs: Sequence[Run], outcomes: Mapping[str, Outcome]) -> Iterator[Run]:
    """Yield the runs with only the learners that have no row yet. Rows that differ in name alone are computed once."""
    known = set(outcomes)
    for run in runs:
        learners = {key: learner for key, learner in zip(run.keys, run.learners, strict=True) if key not in known}
        known.update(learners)
        if learners:
            yield run if len(learners) == len(run.learners) else replace(run, learners=tuple(learners.values()))


def _perform(runs: Sequence[Run], jobs: int, scheduler: str | None) -> workers.Outcomes:
    if (jobs == 1 and scheduler is None) or not runs:
        return workers.here(runs)
    return workers.on_joblib(runs, jobs) if scheduler is None else workers.on_dask(runs, scheduler)
