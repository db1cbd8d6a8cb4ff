"""Performing runs in this process, on joblib's processes or on a Dask cluster. Outcomes come in any order."""

import itertools
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

import cloudpickle

from poisonzoo.scripts.sweep.runs import Outcome, Run, clean_of, perform

Outcomes = Generator[dict[str, Outcome], None, None]
DIED = "its worker process died, perhaps for lack of memory"
QUEUED = 5000
"""The runs that a Dask scheduler is given at a time."""


def here(runs: Sequence[Run]) -> Outcomes:
    """Perform `runs` one after another."""
    try:
        yield from map(perform, runs)
    finally:
        clean_of.cache_clear()


def _packed(run: Run) -> bytes:
    """Return `run` as bytes, so that a failure to send it or to load it is ours to explain."""
    try:
        return bytes(cloudpickle.dumps(run))
    except Exception as error:
        raise ValueError(f"a game, attack, learner or measure cannot be sent to a worker: {error}") from None


def _perform_packed(packed: bytes, index: int) -> tuple[int, dict[str, Outcome]]:
    try:
        run = cloudpickle.loads(packed)
    except Exception as error:
        raise ValueError(
            f"a worker cannot load a run: {error}. Give the workers your modules, and restart them"
        ) from None
    return index, perform(run)


def on_joblib(runs: Sequence[Run], jobs: int) -> Outcomes:
    """Perform `runs` on `jobs` processes. If one dies, the runs under way go one by one, to find the cause."""
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.externals.loky import BrokenProcessPool, get_reusable_executor

    jobs = min(effective_n_jobs(jobs), max(len(runs), 2))
    if jobs == 1:
        yield from here(runs)
        return
    waiting, started = iter(range(len(runs))), set[int]()

    def calls(indices: Iterable[int]) -> Iterator[Any]:
        for index in indices:
            started.add(index)
            yield delayed(_perform_packed)(_packed(runs[index]), index)

    def attempt(indices: Iterable[int]) -> Generator[dict[str, Outcome], None, bool]:
        # Larger batches would hold back finished runs, which a kill would then lose.
        parallel = Parallel(jobs, backend="loky", return_as="generator_unordered", batch_size=1)
        try:
            with closing(parallel(calls(indices))) as results:
                for index, outcomes in results:
                    started.remove(index)
                    yield outcomes
        except BrokenProcessPool:
            return False
        return True

    while not (yield from attempt(waiting)):
        for index in sorted(started):
            if not (yield from attempt([index])):
                started.discard(index)
                yield runs[index].failed(DIED)
    get_reusable_executor(reuse=True).shutdown()  # Or the next sweep would meet the user's modules as they are now.


def on_dask(runs: Sequence[Run], scheduler: str) -> Outcomes:
    """Perform `runs` on the cluster at the address `scheduler`, which gives a lost worker's runs to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import FutureCancelledError
    except ImportError:
        raise ImportError('a sweep on a cluster needs Dask; run: pip install "poisonzoo[cluster]"') from None

    with Client(scheduler, set_as_default=False) as client:
        waiting, sent = enumerate(runs), {}

        def submit(how_many: int) -> Iterator[Any]:
            for index, run in itertools.islice(waiting, how_many):
                future = client.submit(_perform_packed, _packed(run), index, pure=False, priority=-index)
                sent[future.key] = run
                yield future

        finished = as_completed(list(submit(QUEUED)), loop=client.loop)
        for future in finished:
            run = sent.pop(future.key)
            try:
                yield future.result()[1]
            except KilledWorker:
                yield run.failed(DIED)
            except FutureCancelledError:
                raise ConnectionError(f"the scheduler at {scheduler} was lost or cancelled a run") from None
            finished.update(list(submit(1)))
