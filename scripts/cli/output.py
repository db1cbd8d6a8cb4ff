"""What commands print: tables, JSON, progress and errors. Users' text is never read as markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def printable(value: object) -> str:
    """Return `value` as text, with control characters other than newlines spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(value))


def say(text: object = "") -> None:
    """Print one line of plain text."""
    print(printable(text))


def complain(error: object) -> None:
    """Print an error to standard error."""
    print(f"error: {printable(error)}", file=sys.stderr)


def print_json(result: Any) -> None:
    """Print a result as one JSON document."""
    print(json.dumps(result, indent=2, allow_nan=False))


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print a table, styled on a terminal and plain when piped."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)
    table = Table(*map(printable, header), box=box.SIMPLE_HEAD if console.is_terminal else None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    if title:
        console.print(printable(title), style="bold")
    console.print(table)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal's standard error, and yield a function that advances it."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
