"""`poisonzoo sweep`: a grid of games, attacks and learners, into one table."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from poisonzoo.scripts.cli.output import AsJson, print_json, print_table, progress, say


def command(
    file: Annotated[
        str | None, Argument(metavar="FILE", help="A .toml file or a shipped sweep. Leave it out to list ours.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="For the results.  [default: NAME-results]")
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Local processes; -1 is one a core.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    retry: Annotated[bool, Option("--retry", help="Repeat the stored runs that failed.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the file and count its runs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a grid of games, attacks and learners into a table and plots.

    Run it again to resume: finished runs are kept, and only rows of the file's present settings are shown.

    \b
    Example:
      poisonzoo sweep cost-against-margin --jobs 2 --output results
    """
    from poisonzoo.scripts.sweep import read_grid, sweep

    if file is None:
        _list_shipped(as_json)
        return
    grid = read_grid(file)
    if dry_run:
        if as_json:
            print_json({"runs": grid.n_runs, "rows": grid.n_rows})
        else:
            say(f"{grid.n_runs:,} runs, {grid.n_rows:,} rows")
        return

    from poisonzoo.scripts.sweep.table import paths

    output, finished = output or Path(f"{Path(file).stem}-results"), []
    with progress("Sweeping", grid.n_rows) as advance:

        def note(rows: int) -> None:
            finished.append(rows)
            advance(rows)

        table = sweep(grid, output=output, jobs=jobs, scheduler=scheduler, retry=retry, progress=note)
    resumed, statuses, files = finished[0], Counter(table["status"]), list(map(str, paths(grid, output)))
    reasons = dict(table.drop_nulls("reason").select("status", "reason").reverse().iter_rows())
    if as_json:
        print_json({"rows": len(table), "resumed": resumed, "status": statuses, "reason": reasons, "files": files})
    else:
        say(f"{grid.title or file}: {len(table):,} rows, {resumed:,} of them from earlier runs")
        for status, rows in statuses.items():
            say(f"  {rows:,} {status}" + (f"; the first: {reasons[status]}" if status in reasons else ""))
        say(f"Wrote {', '.join(files)}")
    raise Exit(0 if "ok" in statuses else 1)


def _list_shipped(as_json: bool) -> None:
    from poisonzoo.scripts.sweep import read_grid, shipped

    grids = {name: read_grid(path) for name, path in shipped().items()}
    rows = [[name, grid.n_rows, grid.title] for name, grid in grids.items()]
    if as_json:
        print_json([dict(zip(("name", "rows", "title"), row, strict=True)) for row in rows])
    else:
        print_table(["sweep", "rows", "title"], rows)
        say(f"\nTo start your own, copy one from {next(iter(shipped().values())).parent}")
