"""Ending in good order when the reader of a pipe has gone."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

BROKEN_PIPE_STATUS = 141
"""As a shell reports SIGPIPE."""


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
