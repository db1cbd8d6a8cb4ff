"""One line on the terminal that says how long work is going. It goes to the log "poisonzoo" too, at level INFO."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

QUIET_SECONDS = 1.0
"""Work that ends sooner shows nothing, so that a loop of small calls does not flicker."""

_LOG = logging.getLogger("poisonzoo")
_terminal = threading.Lock()
_shown: list[tuple[str, Any]] = []


def report(text: str) -> None:
    """Say how far the present work has come. Any thread may call this."""
    _LOG.info(text)
    for title, status in _shown:
        status.update(_plain(f"{title}: {text}"))


@contextmanager
def working(title: str) -> Iterator[None]:
    """Show `title` and the latest `report` while the block runs, if stderr is a terminal that is not yet in use."""
    if not (sys.stderr and sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield
        return
    from rich.console import Console

    status = Console(stderr=True).status(_plain(title))
    delay = threading.Timer(QUIET_SECONDS, status.start)
    _shown.append((title, status))
    delay.start()
    try:
        yield
    finally:
        delay.cancel()
        delay.join()
        status.stop()
        _shown.clear()
        _terminal.release()


def _plain(text: str) -> Any:
    """Return text in which a user's labels cannot be taken for markup or control codes."""
    from rich.text import Text

    return Text("".join(filter(str.isprintable, text)))
