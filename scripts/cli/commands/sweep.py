"""`poisonzoo sweep`: a grid of games, attacks and learners, into one table."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from poisonzoo.scripts.cli.output import AsJson, print_json, print_table, progress, say
from poisonzoo.scripts.cli.values import search_current_folder


def command(
    file: Annotated[
        str | None, Argument(metavar="FILE", help="A .toml file or a shipped sweep. Leave it out to list ours.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="For the results.  [default: NAME-results]")
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Local processes; -1 is one per core.")] = 1,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    retry: Annotated[bool, Option("--retry", help="Repeat the stored runs that failed.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the file and count its runs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a grid of games, attacks and learners into a table.

    Run it again to resume: finished runs are kept, and only rows of the file's present settings are shown.

    \b
    Example:
      poisonzoo sweep cost-against-margin --jobs 2 --output results
    """
    from poisonzoo.scripts.sweep import read_grid, sweep

    if file is None:
        _list_shipped(as_json)
        return
    search_current_folder()
    grid = read_grid(file)
    if dry_run:
        if as_json:
            print_json({"runs": grid.n_runs, "rows": grid.n_rows})
        else:
            say(f"{grid.n_runs:,} runs, {grid.n_rows:,} rows")
        return

    from poisonzoo.scripts.sweep.output import earlier_tables, output_paths

    folder = output or Path(f"{Path(file).stem}-results")
    set_aside_before = earlier_tables(folder)
    finished = []
    with progress("Sweeping", grid.n_rows) as advance:

        def note(rows: int) -> None:
            finished.append(rows)
            advance(rows)

        table = sweep(grid, output=folder, jobs=jobs, scheduler=scheduler, retry=retry, progress=note)
    summary = {
        "rows": len(table),
        "resumed": finished[0],
        "status": Counter(table["status"]),
        "reason": dict(table.drop_nulls("reason").select("status", "reason").reverse().iter_rows()),
        "files": list(map(str, output_paths(grid, folder))),
        "set_aside": list(map(str, earlier_tables(folder) - set_aside_before)),
    }
    if as_json:
        print_json(summary)
    else:
        _say_summary(grid.title or file, summary)
    raise Exit(0 if "ok" in table["status"] else 1)


def _say_summary(title: str, summary: dict[str, Any]) -> None:
    say(f"{title}: {summary['rows']:,} rows, {summary['resumed']:,} of them from earlier runs")
    for status, rows in summary["status"].items():
        first_reason = summary["reason"].get(status)
        say(f"  {rows:,} {status}" + (f"; the first: {first_reason}" if first_reason else ""))
    say(f"Wrote {', '.join(summary['files'])}")
    for path in summary["set_aside"]:
        say(f"The folder's earlier table had other rows, so it is now {path}")


def _list_shipped(as_json: bool) -> None:
    from poisonzoo.scripts.sweep import read_grid, shipped

    grids = {name: read_grid(path) for name, path in shipped().items()}
    rows = [[name, grid.n_rows, grid.title] for name, grid in grids.items()]
    if as_json:
        print_json([dict(zip(("name", "rows", "title"), row, strict=True)) for row in rows])
    else:
        print_table(["sweep", "rows", "title"], rows)
        say(f"\nTo start your own, copy one from {next(iter(shipped().values())).parent}")
