"""Ending in good order on SIGTERM, or when the reader of a pipe has gone, with the status that a shell reports."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED_STATUS = 130
BROKEN_PIPE_STATUS = 141
TERMINATED_STATUS = 143


@contextmanager
def quiet_pipe() -> Iterator[None]:
    """End in silence if nobody reads the output any more. typer would too, but with status 1, which has a meaning."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(BROKEN_PIPE_STATUS) from None


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into an exception, so that files that are half written are removed and child processes ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(TERMINATED_STATUS))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
