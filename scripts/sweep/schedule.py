"""The order of a sweep's work: a log, then each learner's fit to it, then the attacks. Each is computed once."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from poisonzoo.envs.progress import working
from poisonzoo.scripts.sweep import format_1
from poisonzoo.scripts.sweep.logs import Log
from poisonzoo.scripts.sweep.outcomes import Collected, Outcome, collect_log, failure, fit_clean, perform, version
from poisonzoo.scripts.sweep.runs import Run
from poisonzoo.scripts.sweep.store import Store, Table
from poisonzoo.scripts.sweep.workers import Perform, Task

DIED = "its worker process died, perhaps for lack of memory"


class Schedule:
    """Finds the outcome of every row, in the store or by setting tasks.

    Args:
        store: Where outcomes are looked for, and kept as they come.
        retry: Whether stored rows that went wrong are repeated.
        progress: Called with the number of rows that were stored, and then with those of each finished run.
    """

    def __init__(self, store: Store, retry: bool, progress: Callable[[int], object]) -> None:
        self._store = store
        self._retry = retry
        self._progress = progress
        self._tasks: deque[Task] = deque()
        self._rows: dict[str, Outcome] = {}

    def outcomes(self, runs: list[Run], perform_tasks: Perform) -> dict[str, Outcome]:
        """Return the outcome of each row of `runs`, by key."""
        by_log: dict[tuple[Any, ...], list[Run]] = {}
        for run in runs:
            by_log.setdefault((run.sample.game.key, run.sample.identity), []).append(run)

        if self._store.has_rows_of_format_1():
            self._store.rename_rows_of_format_1(format_1.renamed_keys(runs))

        # A stored row counts only if its log is still the same, so that log is collected again to see.
        for group in by_log.values():
            if self._store.has_rows(_keys(group)):
                self._collect(group, self._take_stored_rows, keep=False)
        with working("Collecting the stored rows' logs again, to compare them"):
            perform_tasks(self._tasks)

        missing = [group for group in map(self._missing, by_log.values()) if group]
        self._progress(len(_keys(runs)) - sum(len(_keys(group)) for group in missing))
        for group in missing:
            self._collect(group, self._start_clean_fits, keep=True)
        perform_tasks(self._tasks)
        return self._rows

    def _collect(self, runs: list[Run], then: Callable[[list[Run], Collected], None], keep: bool) -> None:
        call = partial(collect_log, runs[0].sample, keep)
        self._tasks.append(Task(call, partial(then, runs), Collected(failure(DIED))))

    def _take_stored_rows(self, runs: list[Run], collected: Collected) -> None:
        if "steps" in collected.outcome:
            self._store.adopt(_keys(runs), collected.digest, collected.outcome["steps"])
        self._note_rows(self._stored("rows", _keys(runs), collected.digest), collected.digest)

    def _stored(self, table: Table, keys: Iterable[str], digest: str) -> dict[str, Outcome]:
        stored = self._store.read(table, keys, digest)
        return {key: outcome for key, outcome in stored.items() if not (self._retry and _may_mend(outcome))}

    def _missing(self, runs: list[Run]) -> list[Run]:
        """Return the runs with only the learners that have no row. Rows that differ in name alone are computed once."""
        missing = []
        planned: set[str] = set()
        for run in runs:
            by_key = zip(run.keys, run.learners, strict=True)
            learners = {key: learner for key, learner in by_key if key not in self._rows and key not in planned}
            planned.update(learners)
            if len(learners) == len(run.learners):
                missing.append(run)
            elif learners:
                missing.append(replace(run, learners=tuple(learners.values())))
        return missing

    def _start_clean_fits(self, runs: list[Run], collected: Collected) -> None:
        log = collected.log
        digest = collected.digest
        if log is None:
            self._finish_rows(digest, dict.fromkeys(_keys(runs), collected.outcome))
            return
        fits = {fit.key: fit for run in runs for fit in run.clean_fits}
        done = self._stored("clean_fits", fits, digest)

        def start_runs_if_ready() -> None:
            if len(done) == len(fits):
                self._do_next([self._run_task(run, log, digest, done) for run in runs])

        def finish_fit(key: str, outcome: Outcome) -> None:
            self._store.write("clean_fits", {key: outcome}, digest)
            done[key] = outcome
            start_runs_if_ready()

        calls = {key: partial(fit_clean, fit, log) for key, fit in fits.items() if key not in done}
        self._do_next([Task(call, partial(finish_fit, key), failure(DIED)) for key, call in calls.items()])
        start_runs_if_ready()

    def _run_task(self, run: Run, log: Log, digest: str, clean_outcomes: dict[str, Outcome]) -> Task:
        needed = {fit.key: clean_outcomes[fit.key] for fit in run.clean_fits}
        if_fatal = dict.fromkeys(run.keys, failure(DIED))
        return Task(partial(perform, run, log, needed), partial(self._finish_rows, digest), if_fatal)

    def _do_next(self, tasks: list[Task]) -> None:
        """Put `tasks` before the logs that are still to be collected, so that few logs are in memory at a time."""
        self._tasks.extendleft(reversed(tasks))

    def _finish_rows(self, digest: str, outcomes: dict[str, Outcome]) -> None:
        self._store.write("rows", outcomes, digest)
        self._note_rows(outcomes, digest)
        self._progress(len(outcomes))

    def _note_rows(self, outcomes: dict[str, Outcome], digest: str) -> None:
        self._rows |= {key: outcome | {"data_digest": digest} for key, outcome in outcomes.items()}


def _keys(runs: list[Run]) -> list[str]:
    return [key for run in runs for key in run.keys]


def _may_mend(outcome: Outcome) -> bool:
    """Return whether trying again may help: the work failed, or another version of poisonzoo refused it."""
    return bool(outcome["status"] == "failed" or (outcome["status"] != "ok" and outcome["version"] != version()))
