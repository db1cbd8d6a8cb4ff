"""Where a sweep's tasks run: in this process, on local processes or on a Dask cluster."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any

import cloudpickle

TASKS_PER_WORKER = 2
"""One runs and one waits, so that no worker idles and few logs are held at a time."""
INTERRUPT_CHECK_SECONDS = 0.2
"""Once polars has installed its signal handler, Ctrl-C does not end a wait that has no time limit."""
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Task:
    """A call for a worker to make, and what this process then does, which may be to add more tasks."""

    call: Callable[[], Any]
    on_result: Callable[[Any], None]
    result_if_fatal: Any
    """What stands for the result if the call ends its worker process."""


Perform = Callable[[deque[Task]], None]
"""Performs tasks from the left until none is left."""


@contextmanager
def started(jobs: int, scheduler: str | None) -> Iterator[Perform]:
    """Yield what performs tasks: the cluster at the address `scheduler`, or `jobs` processes, where 1 is this one."""
    if scheduler is None and jobs == 1:
        yield _perform_here
        return
    with _processes(jobs) if scheduler is None else _cluster(scheduler) as pool:
        yield pool.perform


def _perform_here(waiting: deque[Task]) -> None:
    while waiting:
        task = waiting.popleft()
        task.on_result(task.call())


@dataclass(frozen=True)
class _Pool:
    submit: Callable[[bytes], Future[Any]]
    n_workers: Callable[[], int]
    death: type[Exception]
    """What a task's future raises if its worker died, whichever task was the cause."""

    def perform(self, waiting: deque[Task]) -> None:
        running: dict[Future[Any], Task] = {}
        while waiting or running:
            room = TASKS_PER_WORKER * max(self.n_workers(), 1)
            while waiting and len(running) < room:
                task = waiting.popleft()
                running[self.submit(_packed(task))] = task
            if suspects := self._finish_next(running):
                self._find_the_fatal(suspects, running)

    def _find_the_fatal(self, suspects: list[Task], running: dict[Future[Any], Task]) -> None:
        """Let all tasks end, and repeat alone each whose worker died, so that only one that kills it again fails."""
        while running:
            suspects += self._finish_next(running)
        for task in suspects:
            if self._finish_next({self.submit(_packed(task)): task}):
                task.on_result(task.result_if_fatal)

    def _finish_next(self, running: dict[Future[Any], Task]) -> list[Task]:
        """Wait for tasks to end, remove them and hand on their results. Return those whose worker died instead."""
        lost = []
        for future in _next_done(running):
            task = running.pop(future)
            try:
                result = future.result()
            except self.death:
                lost.append(task)
            except CancelledError:
                raise ConnectionError("the scheduler was lost, or it cancelled a run") from None
            else:
                task.on_result(result)
        return lost


def _next_done(futures: Collection[Future[Any]]) -> set[Future[Any]]:
    while True:
        if done := wait(futures, INTERRUPT_CHECK_SECONDS, FIRST_COMPLETED).done:
            return done


def _packed(task: Task) -> bytes:
    """Return a task's call as bytes, so that a failure to send it or to load it is ours to explain."""
    try:
        return bytes(cloudpickle.dumps(task.call))
    except Exception as error:
        raise ValueError(f"a game, attack, learner or measure cannot be sent to a worker: {error}") from None


def _call_packed(packed: bytes) -> Any:
    try:
        call = cloudpickle.loads(packed)
    except Exception as error:
        advice = "Give the workers your modules, and restart them"
        raise ValueError(f"a worker cannot load a run: {error}. {advice}") from None
    return call()


@contextmanager
def _processes(jobs: int) -> Iterator[_Pool]:
    """Yield new processes, which import the user's modules as they are now, and share the cores among themselves."""
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

    n_workers = cpu_count() if jobs == -1 else jobs
    threads = str(max(cpu_count() // n_workers, 1))
    variables = {name: os.environ.get(name, threads) for name in THREAD_VARIABLES}
    lifeline, held_end = Pipe(duplex=False)

    def new_executor() -> Any:
        return ProcessPoolExecutor(n_workers, initializer=_end_with, initargs=(lifeline,), env=variables)

    executor = new_executor()

    def submit(packed: bytes) -> Any:
        nonlocal executor
        try:
            return executor.submit(_call_packed, packed)
        except BrokenProcessPool:
            executor = new_executor()
            return executor.submit(_call_packed, packed)

    try:
        with warnings.catch_warnings():
            # loky replaces a worker that has grown, as by importing PyTorch, and loses no task over it.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            yield _Pool(submit, lambda: n_workers, BrokenProcessPool)
    finally:
        executor.shutdown(kill_workers=True)
        held_end.close()
        lifeline.close()


def _end_with(lifeline: Any) -> None:
    """Make this worker end once the other end of a pipe closes, as it does however the sweep's process ends."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(scheduler: str) -> Iterator[_Pool]:
    """Yield the workers of a Dask cluster, which itself gives a lost worker's tasks to another."""
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError:
        raise ImportError('a sweep on a cluster needs Dask; run: pip install "poisonzoo[cluster]"') from None

    # Each task carries its log on purpose: one that was scattered would be lost with its worker.
    large_tasks = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
    with large_tasks, Client(scheduler, set_as_default=False) as client:
        executor = client.get_executor(pure=False)
        yield _Pool(
            submit=lambda packed: executor.submit(_call_packed, packed),
            n_workers=lambda: sum(client.nthreads().values()),
            death=KilledWorker,
        )
