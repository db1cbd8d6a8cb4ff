"""Lines on the terminal that say how long work is going. Reports go to the log "poisonzoo" too, at level INFO."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.table import Table

QUIET_SECONDS = 1.0
"""Work that ends sooner shows nothing, so that a loop of small calls does not flicker."""
BAR_COLUMNS = 24


@dataclass(eq=False)
class _Work:
    title: str
    total: float | None
    done: float = 0.0
    latest_report: str = ""
    start: float = field(default_factory=time.monotonic)

    def advance(self, amount: float) -> None:
        self.done += amount


_LOG = logging.getLogger("poisonzoo")
_terminal = threading.Lock()
_under_way: list[_Work] = []


def report(text: str) -> None:
    """Say how far the innermost work has come. Any thread may call this."""
    _LOG.info(text)
    for work in _under_way[-1:]:
        work.latest_report = text


@contextmanager
def working(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a line of progress while the block runs, if standard error is a terminal. Blocks may be nested.

    Args:
        title: What is being done, such as "Attacking".
        total: How much there is to do, if that is known.

    Yields:
        A function that takes the amount of `total` that has just been done.
    """
    work = _Work(title, total)
    _under_way.append(work)
    try:
        with _drawing():
            yield work.advance
    finally:
        _under_way.remove(work)


@contextmanager
def _drawing() -> Iterator[None]:
    """Keep the terminal up to date from another thread, unless an outer block already does."""
    if not (sys.stderr and sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield
        return
    finished = threading.Event()
    drawer = threading.Thread(target=_draw_until, args=[finished], daemon=True)
    drawer.start()
    try:
        yield
    finally:
        finished.set()
        _terminal.release()
        drawer.join()


def _draw_until(finished: threading.Event) -> None:
    if finished.wait(QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.live import Live

    shares_terminal = bool(sys.stdout and sys.stdout.isatty())
    with Live(get_renderable=_lines, console=Console(stderr=True), transient=True, redirect_stdout=shares_terminal):
        finished.wait()


def _lines() -> "Table":
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def plain(text: str) -> Text:
        """A user's labels must not be taken for markup or control codes."""
        return Text("".join(filter(str.isprintable, text)))

    lines = Table.grid(padding=(0, 1))
    for work in _under_way.copy():
        seconds = time.monotonic() - work.start
        if seconds >= QUIET_SECONDS:
            bar = ProgressBar(work.total, work.done, BAR_COLUMNS)
            share = f"{work.done / work.total:.0%}" if work.total else ""
            elapsed = str(timedelta(seconds=int(seconds)))
            lines.add_row(plain(work.title), bar, share, elapsed, plain(work.latest_report))
    return lines
