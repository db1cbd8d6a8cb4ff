"""What a benchmark reports, and how it measures time and memory."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
GIB = 2**30


@dataclass(frozen=True)
class Figure:
    """One measured number, the limit that it should meet, and the raw timings behind it."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        """Whether the value is within its limits."""
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the least wall-clock seconds that `work` took in `repeats` runs, and its last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def peak_memory(children: int = 1) -> float:
    """Return the most GiB that this process has held, plus `children` times the most that a finished child held.

    Windows keeps no record of finished children, so there they are left out.
    """
    if sys.platform == "win32":
        import psutil

        return float(psutil.Process().memory_info().peak_wset / GIB)
    import resource

    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    own, child = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return (own + children * child) * bytes_per_unit / GIB


def in_new_process(work: Callable[..., T], *arguments: Any) -> T:
    """Return `work(*arguments)` from a process that has no warm caches. `work` must be importable by name."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(1, get_context("spawn"), _end_with_parent) as pool:
        return pool.submit(work, *arguments).result()


def _end_with_parent() -> None:
    """Make this process end in silence on Ctrl-C, and as soon as its parent has ended."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def measured(work: Callable[..., T], *arguments: Any) -> tuple[float, float, T]:
    """Run `work(*arguments)` as `in_new_process` does, and return its seconds, its peak GiB and its result."""
    return in_new_process(_measured_here, work, *arguments)


def _measured_here(work: Callable[..., T], *arguments: Any) -> tuple[float, float, T]:
    seconds, result = timed(lambda: work(*arguments))
    return seconds, peak_memory(), result
