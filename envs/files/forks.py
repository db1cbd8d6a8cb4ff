"""polars' threads do not survive a fork, so a query in a forked worker would wait for them for ever."""

import os
import sys

_forked_with_polars = False


def _note_fork() -> None:
    global _forked_with_polars
    _forked_with_polars = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def require_polars_threads() -> None:
    """Raise if this process was forked from one that had loaded polars."""
    if _forked_with_polars:
        raise ValueError(
            "polars cannot run a lazy query in a forked worker; collect the frame before the fork, pass the file's "
            'path, or start the workers with multiprocessing.get_context("spawn")'
        )
