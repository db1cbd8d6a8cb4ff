"""What the entries of a sweep stand for: envs, attacks, learners and measures, ours by name or a user's own."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from poisonzoo.attackers import AttackResult, Cost, attack, audit, radius, restrict, theory
from poisonzoo.attackers.baselines import BASELINES
from poisonzoo.attackers.concepts import as_concept
from poisonzoo.attackers.coverage import check_unseen
from poisonzoo.attackers.optimal import METHODS
from poisonzoo.attackers.result import check_budget
from poisonzoo.attackers.targets import Target
from poisonzoo.envs import Dataset, MarkovGame, MarkovGameEnv
from poisonzoo.envs.arrays import Ints, count
from poisonzoo.envs.games.registry import find_env
from poisonzoo.learners import Learner
from poisonzoo.learners.offline.names import LEARNERS
from poisonzoo.scripts.sweep.entries import Entry, check_keys

COLLECTING = ("policy", "state_fn")
"""A game's options that go to `collect`."""
COSTING = ("norm", "weights", "frozen", "spread")
"""An attack's options that make its `Cost`."""
JUDGING = (*COSTING, "concept", "clip", "unseen", "budget")
"""The options that every attack takes, a user's own included."""


def _with_offered(function: Callable[..., Any], options: Mapping[str, Any], **offered: Any) -> Callable[..., Any]:
    """Return a copy of `function` with its options filled in, and those of the `offered` ones that it names."""
    named = inspect.signature(function).parameters
    given = getattr(function, "keywords", {})
    wanted = {name: value for name, value in offered.items() if name in named and name not in given}
    return partial(copy.deepcopy(function), **wanted | copy.deepcopy(dict(options)))


def _check_call(function: Any, what: str, *arguments: str, **options: Any) -> None:
    if not callable(function):
        raise ValueError(f"{what} must be a name or a function of ({', '.join(arguments)}), got {function!r}")
    inspect.signature(function).bind_partial(*arguments, **options)


def checked_game(entry: Entry) -> Entry:
    """Return the entry with an id replaced by its spec, which also works in a process that never registered it."""
    use = entry.use
    if isinstance(use, str):
        return replace(entry, use=find_env(use))
    if isinstance(use, MarkovGame) or (hasattr(use, "step") and not isinstance(use, type)):
        check_keys(entry.options.keys() | entry.vary, ("target", *COLLECTING), "option")
    elif not callable(use):
        raise ValueError(f"a game must be an id, a MarkovGame, an env or a function that makes one, got {use!r}")
    return entry


def make_env(entry: Entry, seed: int) -> Any:
    """Return a new env. The option `seed = "run"` gives it the run's seed."""
    options = {key: value for key, value in entry.options.items() if key not in ("target", *COLLECTING)}
    if isinstance(options.get("seed"), str) and options["seed"] == "run":
        options["seed"] = seed
    if hasattr(entry.use, "entry_point"):
        made = entry.use.make(**options)
    else:
        made = entry.use(**options) if callable(entry.use) else copy.deepcopy(entry.use)
    return MarkovGameEnv(made) if isinstance(made, MarkovGame) else made


def _cost(options: Mapping[str, Any]) -> Cost:
    return Cost(**{key: options[key] for key in COSTING if key in options})


def check_attack(entry: Entry) -> None:
    """Raise unless a variant of an attack can be run."""
    options = entry.options
    if isinstance(entry.use, str):
        check_keys([entry.use], ("none", *METHODS, *BASELINES), "attack")
        check_keys(options, JUDGING if entry.use == "none" else (*JUDGING, "tie", "time_limit"), "option")
    else:
        _check_call(entry.use, "an attack", "data", "target", **{k: options[k] for k in options if k not in JUDGING})
    if not isinstance(options.get("clip", False), bool):
        raise ValueError(f"clip must be true or false, got {options['clip']!r}")
    _cost(options)
    as_concept(options.get("concept", "dominant"))
    check_unseen(options.get("unseen", "error"))
    check_budget(options.get("budget"))


def run_attack(entry: Entry, data: Dataset, target: Ints, restricted: bool, seed: int, **terms: Any) -> AttackResult:
    """Return the costed, certified attack. `terms` are the confidence, margin, bound and discount."""
    options = entry.options
    aim: Target = target
    if restricted:
        aim = restrict(target, data, **{key: options[key] for key in ("concept", "unseen") if key in options})
        target = aim.actions
    own = {key: value for key, value in options.items() if key not in JUDGING}
    judged = terms | {key: options[key] for key in JUDGING if key in options and key not in COSTING}
    if isinstance(entry.use, str) and entry.use != "none":
        return attack(data, aim, method=entry.use, cost=_cost(options), seed=seed, **judged, **own)
    poisoned = data if entry.use == "none" else _with_offered(entry.use, own, seed=seed, **terms)(data, target)
    if isinstance(poisoned, AttackResult):
        poisoned = poisoned.data
    return AttackResult.from_data(data, poisoned, aim, cost=_cost(options), **judged)


def make_learner(entry: Entry, **offered: Any) -> Learner:
    """Return a new learner, so that no run sees another's. It is `offered` the confidence, discount and seed."""
    use = entry.use
    if isinstance(use, str):
        check_keys([use], LEARNERS, "learner")
        use = LEARNERS[use]
    if hasattr(use, "fit") and not isinstance(use, type):
        check_keys(entry.options, (), "option of a learner that is already built,")
        made = copy.deepcopy(use)
    else:
        made = _with_offered(use, entry.options, **offered)() if callable(use) else use
    if not isinstance(made, Learner):
        raise ValueError(f"a learner must be a name, an object with fit(data), or its class; got {made!r}")
    return made


def _detected(result: AttackResult, fresh: Callable[[int], Dataset], trusted: int = 0, level: float = 0.01) -> bool:
    sample = fresh(trusted) if count(trusted, "trusted", least=0) else None
    terms: dict[str, Any] = {"confidence": result.confidence, "bound": result.bound, "discount": result.discount}
    return audit(result.data, sample, level=level, **terms).suspicious


def _radius(result: AttackResult) -> float:
    return radius(result.data, bound=result.bound, discount=result.discount).radius


def _l1_cost(result: AttackResult) -> float:
    return Cost().between(result.clean, result.data)


def _floor(bound: Callable[..., float], result: AttackResult) -> float:
    terms = {"confidence": result.confidence, "margin": result.margin, "bound": result.bound}
    return float(_with_offered(bound, {}, **terms)(result.clean, result.target))


MEASURES: dict[str, Callable[..., float]] = {
    "audit": _detected,
    "radius": _radius,
    "l1-cost": _l1_cost,
    "lemma-2": partial(_floor, theory.lemma_2_bound),
    "lemma-3": partial(_floor, theory.lemma_3_bound),
    "theorem-3": partial(_floor, theory.theorem_3_bound),
}


def check_measure(entry: Entry) -> None:
    """Raise unless a measure can be taken."""
    if entry.vary:
        raise ValueError("a measure is one column, so it cannot vary; list it once for each value")
    if isinstance(entry.use, str):
        check_keys([entry.use], MEASURES, "measure")
        check_keys(entry.options, ("trusted", "level") if entry.use == "audit" else (), "option")
    else:
        _check_call(entry.use, "a measure", "result", **entry.options)


def take_measure(entry: Entry, result: AttackResult, **offered: Any) -> float:
    """Return one number about an attack. It is `offered` the seed, and `fresh`, which collects clean episodes."""
    function = MEASURES[entry.use] if isinstance(entry.use, str) else entry.use
    return float(_with_offered(function, entry.options, **offered)(result))
