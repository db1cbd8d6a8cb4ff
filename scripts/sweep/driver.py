"""`sweep`: check what can be checked at once, have the missing rows computed, and return the table."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonzoo.envs import MarkovGameEnv
from poisonzoo.learners.inputs.targets import resolve
from poisonzoo.scripts.sweep import store, workers
from poisonzoo.scripts.sweep.attacks import Attack
from poisonzoo.scripts.sweep.checks import within
from poisonzoo.scripts.sweep.grid import Block, Grid
from poisonzoo.scripts.sweep.learners import learner_needs_widths
from poisonzoo.scripts.sweep.logs import Sample, setting_of
from poisonzoo.scripts.sweep.output import check_folder, write_output
from poisonzoo.scripts.sweep.reading import read_grid
from poisonzoo.scripts.sweep.schedule import Schedule
from poisonzoo.scripts.sweep.settings import WIDTHS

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
        jobs: The number of local processes; -1 is one per core. The results do not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        retry: Repeat the stored runs that failed, and those that another version of poisonzoo refused.
        progress: Called with the number of rows just finished, first with those that were stored.
        **keys: The keys of a sweep file, which replace those of `grid` or stand in for it. Here `games`, `victim`,
            `attacks`, `learners` and `measures` may also hold your own objects.
    """
    from poisonzoo.scripts.sweep.table import tabulate

    _check_workers(jobs, scheduler)
    if not isinstance(grid, Grid):
        grid = read_grid(grid, **keys)
    elif keys:
        raise ValueError(f"a Grid is complete; give {', '.join(keys)} to read_grid instead")
    for block in grid.blocks:
        _try_game(block, grid.seeds[0])
    folder = None if output is None else Path(output)
    if folder:
        check_folder(grid, folder)
    runs = list(grid.runs())
    with store.opened(folder) as stored:
        with workers.started(min(jobs, max(len(runs), 2)), scheduler) as perform_tasks:
            outcomes = Schedule(stored, retry, progress or (lambda rows: None)).outcomes(runs, perform_tasks)
        table = tabulate(grid, runs, outcomes)
        if folder:
            with stored.locked():
                write_output(grid, table, folder)
    return table


def _check_workers(jobs: object, scheduler: object) -> None:
    if not isinstance(jobs, int) or jobs == 0 or jobs < -1:
        raise ValueError(f"jobs must be a number of processes, or -1 for one per core; got {jobs!r}")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        raise ValueError(f'scheduler must be an address, such as "tcp://127.0.0.1:8786"; got {scheduler!r}')
    if scheduler and jobs != 1:
        raise ValueError("give jobs or a scheduler, not both: a cluster has its own workers")


def _try_game(block: Block, seed: int) -> None:
    """Make a block's game once, so that a mistake that would fail all its runs is raised before any of them."""
    sample = Sample(block.games[0], seed, episodes=None)
    attacks = [Attack.of(variant) for variant in block.attacks]
    with within(f"games: {sample.game.name}"), sample.env() as env:
        target = sample.target(env)
        if target is None and any(attack.needs_target for attack in attacks):
            raise ValueError("it has no target of its own, so give one, such as target = [0, 0]")
        if isinstance(env, MarkovGameEnv) and isinstance(target, str | list | tuple | dict):
            resolve(target, env.game)
        has_widths = setting_of(env) or block.axes.keys() & {*WIDTHS, "delta"}
        attacks_need_widths = any(attack.needs_widths(block.discount) for attack in attacks)
        needs_widths = attacks_need_widths or any(map(learner_needs_widths, block.learners))
        if needs_widths and not has_widths:
            raise ValueError(
                "it has no widths of its own, which model-based learners need, so give reward_width, "
                "transition_width or delta, or attack another victim"
            )
