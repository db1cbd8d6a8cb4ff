"""Running solvers in threads, so that they use the cores and the caller can be interrupted."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def one_blas_thread() -> AbstractContextManager[object]:
    """Return a context in which BLAS uses one thread, so that its sums do not depend on the number of cores."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits


def in_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `work` of each item. Ctrl-C ends the wait at once, though compiled solvers never look for it."""
    from multiprocessing.pool import ThreadPool

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPool(min(cores, len(items))) as pool:
        job = pool.map_async(work, items, chunksize=1)
        while not job.ready():  # Once polars is imported, a wait without a timeout is deaf to Ctrl-C.
            job.wait(0.1)
        return job.get()
