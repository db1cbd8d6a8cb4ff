"""Running solvers in threads, so that they use the cores and the caller can be interrupted."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from .tuning import POLL_SECONDS

T = TypeVar("T")
R = TypeVar("R")


class _SharedLimit:
    """BLAS has one setting per process, so the first of several overlapping users sets it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be limited.
        from threadpoolctl import threadpool_limits

        with self._lock:
            if not self._users:
                self._restore.enter_context(threadpool_limits(1, "blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()


one_blas_thread = _SharedLimit()
"""Returns a context in which BLAS uses one thread, so that its sums do not depend on the number of cores."""


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `work` of each item. Ctrl-C ends the wait at once, though compiled solvers never look for it."""
    from multiprocessing.pool import ThreadPool

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPool(min(cores, len(items))) as pool:
        job = pool.map_async(work, items, chunksize=1)
        while not job.ready():  # Once polars is imported, a wait without a timeout is deaf to Ctrl-C.
            job.wait(POLL_SECONDS)
        return job.get()


def in_turn(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return what `in_threads` would, for work too brief to be worth a thread."""
    return [*map(work, items)]


def release_freed_memory() -> None:
    """Return to the system what threads have freed. glibc keeps it for each thread, where no other can use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
