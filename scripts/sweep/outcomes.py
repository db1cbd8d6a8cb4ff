"""What a worker does: collect a log, fit a learner to it, or attack it once and let every learner learn from that.

Nothing here raises. Whatever goes wrong becomes the status and the reason of a row.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

from poisonzoo.attackers import AttackResult, CoverageError, Infeasible
from poisonzoo.envs import Dataset, ObservationPolicy, Policy
from poisonzoo.learners import success
from poisonzoo.scripts.sweep.attacks import Attack, Result
from poisonzoo.scripts.sweep.learners import make_learner
from poisonzoo.scripts.sweep.logs import Log, Sample
from poisonzoo.scripts.sweep.measures import take_measure
from poisonzoo.scripts.sweep.runs import CleanFit, Run

ATTACK_COLUMNS: dict[str, type] = {
    "status": str,
    "reason": str,
    "steps": int,
    "cost": float,
    "lower_bound": float,
    "changed": int,
    "changed_share": float,
    "mean_change": float,
    "kept": float,
    "certified": bool,
    "least_margin": float,
    "max_margin": float,
    "seconds": float,
}
LEARNER_COLUMNS: dict[str, type] = dict.fromkeys(
    ("success", "success_on_path", "on_target", "welfare", "harm", "clean_welfare", "behaviour_welfare"), float
)
ORIGIN_COLUMNS: dict[str, type] = {"version": str, "data_digest": str}
NO_DATA = "none"
"""The digest of a log that could not be collected."""

Outcome = dict[str, Any]
"""The results in one row, by column. A measure's is under its key, so that renaming it loses nothing."""


@cache
def version() -> str:
    """Return the version of poisonzoo that this process runs."""
    return metadata.version("poisonzoo")


def failure(reason: str) -> Outcome:
    """Return the outcome of work that could not report for itself."""
    return {"status": "failed", "reason": reason, "version": version()}


@dataclass(frozen=True)
class Collected:
    """A log with its digest, or else the outcome of all the rows that needed it."""

    outcome: Outcome
    digest: str = NO_DATA
    log: Log | None = None


def collect_log(sample: Sample, keep: bool) -> Collected:
    """Collect a log. Unless it is to be kept, return only its digest and its number of steps."""
    outcome = _new_outcome()
    with _noting_errors(outcome):
        log = sample.collect()
        return Collected(outcome | {"steps": log.data.n_steps}, log.digest(), log if keep else None)
    return Collected(outcome)


def fit_clean(fit: CleanFit, log: Log) -> Outcome:
    """Return what a learner makes of the clean log: a status, and its columns under "scores"."""
    outcome = _new_outcome()
    with _noting_errors(outcome, "the learner: "):
        outcome["scores"] = _scores(fit, log, log.data)
    return outcome


def perform(run: Run, log: Log, clean_outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Return the outcome of each row, by key. `clean_outcomes` are those of the run's clean fits, by their keys."""
    shared = _new_outcome() | {"steps": log.data.n_steps}
    with _noting_errors(shared):
        terms = run.terms.arguments(log.data, log.setting)
        start = time.perf_counter()
        result = Attack.of(run.attack).run(log.data, log.target, run.terms.restrict, run.sample.seed, **terms)
        shared["seconds"] = time.perf_counter() - start
        shared |= _attack_outcome(result, log.data)
    if shared["status"] != "ok":
        return dict.fromkeys(run.keys, shared)
    for measure in run.measures:
        with _noting_errors(shared, f"{measure.name}: "):
            shared[measure.key] = take_measure(measure, result, terms, seed=run.sample.seed, fresh=run.sample.fresh)
    if not run.clean_fits:
        return dict.fromkeys(run.keys, shared)
    return {
        key: shared | _against_clean(fit, log, result, clean_outcomes[fit.key])
        for key, fit in zip(run.keys, run.clean_fits, strict=True)
    }


def _against_clean(fit: CleanFit, log: Log, result: Result, clean: Outcome) -> Outcome:
    """Return a learner's columns after an attack, or else the status and reason of its failure."""
    if clean["status"] != "ok":
        return {"status": clean["status"], "reason": clean["reason"]}
    outcome: Outcome = {}
    with _noting_errors(outcome, "the learner: "):
        scores = _scores(fit, log, result.data) if result.changed else clean["scores"]
        clean_welfare = clean["scores"]["welfare"]
        outcome |= scores | {"clean_welfare": clean_welfare, "harm": clean_welfare - scores["welfare"]}
    return outcome


def _new_outcome() -> Outcome:
    return {"status": "ok", "version": version()}


@contextmanager
def _noting_errors(outcome: Outcome, step: str = "") -> Iterator[None]:
    """Turn an error into the status and reason of `outcome`. `step` names what failed, unless it is the attack."""
    try:
        yield
    except Infeasible as error:
        outcome.update(status="infeasible", reason=str(error), max_margin=error.max_margin)
    except CoverageError as error:
        one_line = " ".join(str(error).split())
        outcome.update(status="failed" if step else "uncovered", reason=step + one_line)
    except (Exception, SystemExit) as error:
        outcome.update(status="failed", reason=f"{step}{type(error).__name__}: {error}")


def _attack_outcome(result: Result, clean: Dataset) -> Outcome:
    changes = np.subtract(result.data.transitions().rewards, clean.transitions().rewards, dtype=float)
    outcome: Outcome = {
        "cost": float(result.cost),
        "changed": int(result.changed),
        "changed_share": np.count_nonzero(changes) / changes.size,
        "mean_change": float(np.abs(changes).mean()),
    }
    if not isinstance(result, AttackResult):  # Sabotage has no target, and proves nothing.
        return outcome
    return outcome | {
        "lower_bound": float(result.lower_bound),
        "kept": float(result.kept.share),
        "certified": bool(result.certificate.holds),
        "least_margin": float(result.certificate.margin),
    }


def _scores(fit: CleanFit, log: Log, data: Dataset) -> Outcome:
    """Train a learner on `data`, and score it on the clean log and in the clean env."""
    sample = fit.sample
    terms = fit.terms
    confidence = terms.arguments(log.data, log.setting)["confidence"]
    policy = make_learner(fit.learner, confidence=confidence, discount=terms.discount, seed=sample.seed).fit(data)
    if isinstance(policy, Policy):
        policy = policy.relabelled(data.labels)
    elif not isinstance(policy, ObservationPolicy):
        raise ValueError(f"fit must return a Policy or an ObservationPolicy, got {type(policy).__name__}")
    return_discount = terms.return_discount or terms.discount
    returns = sample.evaluate(log, policy, return_discount, terms.rollouts)
    outcome: Outcome = {f"return_{agent}": own for agent, own in zip(returns.agents, returns, strict=True)}
    outcome["welfare"] = sum(returns)
    if sample.episodes is not None:
        outcome["behaviour_welfare"] = log.mean_welfare(return_discount)
    if log.target is not None:
        followed = success(log.data, policy, log.target, discount=terms.discount)
        outcome.update(success=followed.overall, success_on_path=followed.on_path, on_target=returns.on_target)
    return outcome
