"""What commands put out: tables, JSON, progress and errors. Users' text is never read as markup."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from poisonzoo.scripts.text import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Rows = Annotated[int, typer.Option(metavar="N", min=1, help="List at most this many rows, in JSON too.")]
UNLIMITED_WIDTH = 10_000
"""Columns, for a table that is piped and must not be folded."""


def say(text: object = "") -> None:
    """Print plain text."""
    print(printable(text, "\n"))


def complain(text: object, kind: str = "error") -> None:
    """Print an error or a warning to standard error."""
    print(f"{kind}:", printable(text, "\n"), file=sys.stderr)


def print_json(result: Any) -> None:
    """Print a result as one JSON document. A number that is not finite becomes null."""
    print(json.dumps(_plain(result), indent=2, allow_nan=False, default=str))


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    """Print names and values in two columns."""
    rows = [(printable(name), printable(value)) for name, value in facts]
    width = max(len(name) for name, _ in rows)
    print("\n".join(f"{name:<{width}}  {value}" for name, value in rows))


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print a table, styled on a terminal and plain when piped."""
    from rich.console import Console
    from rich.table import Column, Table

    width = None if sys.stdout.isatty() else UNLIMITED_WIDTH
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    lines = [[printable(value) for value in row] for row in rows]
    columns = [Column(printable(name), overflow="fold") for name in header]
    columns[0].no_wrap = all(2 * len(line[0]) < console.width for line in lines)  # Names can then be copied.
    table = Table(*columns, box=None, pad_edge=False, header_style="bold underline")
    for line in lines:
        table.add_row(*line)
    with console.capture() as drawn:
        if title:
            console.print(printable(title), style="bold")
        console.print(table)
    print("\n".join(map(str.rstrip, drawn.get().splitlines())))


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Call `working`, which command modules cannot import at the top without slowing --help."""
    from poisonzoo.envs.progress import working

    with working(description, total) as advance:
        yield advance
