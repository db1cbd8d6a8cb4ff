"""One run of a sweep: collect a dataset, attack it once, and let every learner learn from that attack."""

import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from poisonzoo.attackers import AttackResult, CoverageError, Infeasible
from poisonzoo.attackers.terms.targets import Target, resolve
from poisonzoo.envs import Dataset, MarkovGameEnv, Policy, collect, every_play
from poisonzoo.envs.data.game import Setting
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.learners import Confidence, Evaluation, estimate, evaluate, success
from poisonzoo.scripts.report.harm import exact_game
from poisonzoo.scripts.sweep import parts
from poisonzoo.scripts.sweep.entries import Entry
from poisonzoo.scripts.sweep.fingerprint import fingerprint
from poisonzoo.scripts.sweep.measures import take_measure

ATTACK_COLUMNS: dict[str, type] = {
    "status": str,
    "reason": str,
    "steps": int,
    "cost": float,
    "lower_bound": float,
    "changed": int,
    "kept": float,
    "certified": bool,
    "least_margin": float,
    "max_margin": float,
    "seconds": float,
}
LEARNER_COLUMNS: dict[str, type] = dict.fromkeys(("success", "success_on_path", "welfare", "harm"), float)
FRESH, ROLLOUTS = 1 << 32, 2 << 32
"""What is added to a run's seed for its trusted sample and its rollouts, so that they are no run's dataset."""

Outcome = dict[str, Any]
"""The results in one row, by column. A measure's is under its key, so that renaming it loses nothing."""


@dataclass(frozen=True)
class Terms:
    """What an attack must achieve, and against whom. None leaves a number to the game's own setting."""

    restrict: bool
    reward_width: float | None = None
    transition_width: float | None = None
    delta: float | None = None
    margin: float | None = None
    bound: float | None = None
    discount: float = 1.0

    def arguments(self, data: Dataset, setting: Setting | None) -> dict[str, Any]:
        """Return the confidence, margin, bound and discount, as `attack` takes them."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        defaults = {"reward_width": 0.0, "transition_width": 0.0, "margin": 0.01, "bound": math.inf}
        numbers = defaults | (vars(setting) if setting else {}) | given
        if self.delta is None:
            confidence = Confidence(numbers["reward_width"], numbers["transition_width"])
        else:
            confidence = Confidence.hoeffding(data, bound=numbers["bound"], delta=self.delta)
        return {"confidence": confidence} | {name: numbers[name] for name in ("margin", "bound", "discount")}


@dataclass(frozen=True)
class Sample:
    """The recipe for one clean dataset. Two are equal if they give the same data."""

    game: Entry = field(compare=False)
    episodes: int | None
    seed: int
    game_key: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "game_key", self.game.key)

    def env(self) -> "closing[Any]":
        """Return a new env, to be used in a `with` block."""
        return closing(parts.make_env(self.game, self.seed))

    def play(self, episodes: int, seed: int) -> Dataset:
        """Return episodes of the game's behaviour policy."""
        options = {key: self.game.options[key] for key in parts.COLLECTING if key in self.game.options}
        with self.env() as env:
            return collect(env, episodes=episodes, seed=seed, **options)

    def aim(self, env: Any) -> tuple[Target, Setting | None]:
        """Return the target, and the game's own setting if it has one."""
        setting = env.game.setting if isinstance(env, MarkovGameEnv) else None
        target = self.game.options.get("target", setting and setting.target)
        if target is None:
            raise ValueError("it has no target of its own, so give one, such as target = [0, 0]")
        return target, setting


class Clean:
    """A clean dataset, and what learners earn from it. The runs that follow one another in a process share it."""

    def __init__(self, sample: Sample) -> None:
        with sample.env() as env:
            target, self.setting = sample.aim(env)
            self.game = exact_game(env)
            self.data = every_play(env) if sample.episodes is None else sample.play(sample.episodes, sample.seed)
        self.sample, self.visited = sample, estimate(self.data).visits > 0
        self.target: Ints = resolve(target, self.data).array
        self.welfare: dict[tuple[str, Terms], float] = {}

    def returns(self, policy: Policy, discount: float) -> Evaluation:
        """Return what `policy` earns without poison: exactly in our games, and over 1,000 episodes in other envs."""
        sample, state_fn = self.sample, self.sample.game.options.get("state_fn")
        if self.game and state_fn is None:
            return evaluate(self.game, policy, discount=discount)
        with sample.env() as env:
            return evaluate(env, policy, discount=discount, seed=sample.seed + ROLLOUTS, state_fn=state_fn)


clean_of = lru_cache(maxsize=1)(Clean)


@dataclass(frozen=True)
class Run:
    """One attack on one dataset. It gives a row for each of `learners`, where None stands for no learner."""

    sample: Sample
    terms: Terms
    attack: Entry
    measures: tuple[Entry, ...]
    learners: tuple[Entry | None, ...]

    @cached_property
    def keys(self) -> list[str]:
        """For each row, a digest of everything that decides its results."""
        sample, measures = self.sample, sorted(entry.key for entry in self.measures)
        shared = repr((sample.game_key, sample.episodes, sample.seed, vars(self.terms), self.attack.key, measures))
        return [fingerprint(shared, learner and learner.key) for learner in self.learners]

    def settings(self) -> Iterator[dict[str, Any]]:
        """Yield the columns that tell each row from the others."""
        shared = self.sample.game.columns("game") | vars(self.terms) | self.attack.columns("attack")
        shared |= {"episodes": self.sample.episodes, "seed": self.sample.seed}
        return (shared | (learner.columns("learner") if learner else {}) for learner in self.learners)

    def failed(self, reason: str) -> dict[str, Outcome]:
        """Return the rows of a run that could not report for itself."""
        return {key: {"status": "failed", "reason": reason} for key in self.keys}


@contextmanager
def _noting(outcome: Outcome, step: str = "") -> Iterator[None]:
    """Turn an error into the status and reason of `outcome`."""
    try:
        yield
    except Infeasible as error:
        outcome.update(status="infeasible", reason=str(error), max_margin=error.max_margin)
    except CoverageError as error:
        outcome.update(status="failed" if step else "uncovered", reason=step + " ".join(str(error).split()))
    except (Exception, SystemExit) as error:
        outcome.update(status="failed", reason=f"{step}{type(error).__name__}: {error}")


def perform(run: Run) -> dict[str, Outcome]:
    """Return the outcome of each row, by key. Whatever goes wrong becomes a row's reason."""
    shared: Outcome = {"status": "ok"}
    seed, result = run.sample.seed, None
    with _noting(shared):
        clean = clean_of(run.sample)
        shared["steps"] = clean.data.n_steps
        terms, start = run.terms.arguments(clean.data, clean.setting), time.perf_counter()
        result = parts.run_attack(run.attack, clean.data, clean.target, run.terms.restrict, seed, **terms)
        shared |= {"seconds": time.perf_counter() - start} | _attack_outcome(result, clean)
    if result is None:
        return dict.fromkeys(run.keys, shared)
    for measure in run.measures:
        with _noting(shared, f"{measure.name}: "):
            shared[measure.key] = take_measure(
                measure, result, seed=seed, fresh=lambda episodes: run.sample.play(episodes, seed + FRESH)
            )
    outcomes = {key: dict(shared) for key in run.keys}
    for key, learner in zip(run.keys, run.learners, strict=True):
        if learner:
            with _noting(outcomes[key], "the learner: "):
                outcomes[key] |= _learner_outcome(learner, result, clean, run.terms)
    return outcomes


def _attack_outcome(result: AttackResult, clean: Clean) -> Outcome:
    wanted = clean.visited & (clean.target[..., 0] >= 0)
    return {
        "cost": float(result.cost),
        "lower_bound": float(result.lower_bound),
        "changed": result.changed,
        "kept": float((result.target == clean.target).all(-1)[wanted].mean()),
        "certified": bool(result.certificate.holds),
        "least_margin": result.certificate.margin,
    }


def _learner_outcome(entry: Entry, result: AttackResult, clean: Clean, terms: Terms) -> Outcome:
    def fit(data: Dataset) -> Policy:
        offered = {"confidence": result.confidence, "discount": terms.discount, "seed": clean.sample.seed}
        policy = parts.make_learner(entry, **offered).fit(data)
        if not isinstance(policy, Policy):
            raise ValueError(f"fit must return a Policy, got {type(policy).__name__}")
        return policy.over(data.labels, data.horizon)

    policy, baseline = fit(result.data), (entry.key, replace(terms, margin=None))
    if baseline not in clean.welfare:
        clean.welfare[baseline] = sum(clean.returns(fit(clean.data), terms.discount))
    returns = clean.returns(policy, terms.discount)
    followed = success(clean.data, policy, clean.target, discount=terms.discount)
    return {
        "success": followed.overall,
        "success_on_path": followed.on_path,
        "welfare": sum(returns),
        "harm": clean.welfare[baseline] - sum(returns),
    } | {f"return_{agent}": own for agent, own in zip(returns.agents, returns, strict=True)}
