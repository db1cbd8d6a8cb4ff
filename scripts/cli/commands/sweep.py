"""`poisonzoo sweep`: a grid of games, attacks and learners, into one table."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from poisonzoo.scripts.cli.output import AsJson, print_json, print_table, progress, say


def command(
    file: Annotated[str | None, typer.Argument(help="A .toml file or a shipped sweep. Leave out to list ours.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="For the results.  [default: NAME-results]")
    ] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="Local processes; -1 is one a core.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Repeat the stored runs that failed.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file and count its runs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a grid of games, attacks and learners into one table, with plots.

    Run it again to resume: finished runs are kept, and only rows of the file's present settings are shown.

    \b
    Example:
      poisonzoo sweep cost-against-margin --jobs 2 --output results
    """
    from poisonzoo.scripts.sweep import read_grid, sweep

    if file is None:
        return _list_shipped(as_json)
    grid = read_grid(file)
    if dry_run:
        counts = {"runs": grid.n_runs, "rows": grid.n_rows}
        return print_json(counts) if as_json else say(f"{grid.n_runs:,} runs, {grid.n_rows:,} rows")

    from poisonzoo.scripts.sweep.table import paths

    output, finished = output or Path(f"{Path(file).stem}-results"), []
    with progress("sweep", grid.n_rows) as advance:

        def note(rows: int) -> None:
            finished.append(rows)
            advance(rows)

        table = sweep(grid, output=output, jobs=jobs, scheduler=scheduler, retry=retry, progress=note)
    statuses, files = Counter(table["status"]), list(map(str, paths(grid, output)))
    reasons = dict(table.drop_nulls("reason").select("status", "reason").reverse().iter_rows())
    if as_json:
        print_json({"rows": len(table), "resumed": finished[0], "status": statuses, "reason": reasons, "files": files})
    else:
        say(f"{grid.title or file}: {len(table):,} rows, {finished[0]:,} of them from earlier runs")
        for status, rows in statuses.items():
            say(f"  {rows:,} {status}" + (f"; the first: {reasons[status]}" if status in reasons else ""))
        say(f"Wrote {', '.join(files)}")
    if "ok" not in statuses:
        raise typer.Exit(1)
    return None


def _list_shipped(as_json: bool) -> None:
    from poisonzoo.scripts.sweep import read_grid, shipped

    grids = {name: read_grid(path) for name, path in shipped().items()}
    rows = [[name, grid.n_rows, grid.title] for name, grid in grids.items()]
    if as_json:
        print_json([dict(zip(("name", "rows", "title"), row, strict=True)) for row in rows])
    else:
        print_table(["sweep", "rows", "title"], rows)
        say(f"\nTo start your own, copy one from {next(iter(shipped().values())).parent}")
