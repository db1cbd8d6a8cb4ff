"""What the entries of a sweep stand for: envs, attacks and learners, ours by name or a user's own."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from poisonzoo.attackers import AttackResult, Cost, attack, restrict
from poisonzoo.attackers.baselines import BASELINES
from poisonzoo.attackers.solvers.propose import METHODS
from poisonzoo.attackers.terms.budget import checked_budget
from poisonzoo.attackers.terms.concepts import as_concept
from poisonzoo.attackers.terms.planners import check_unseen
from poisonzoo.attackers.terms.targets import Target
from poisonzoo.envs import Dataset, MarkovGame, MarkovGameEnv
from poisonzoo.envs.games.registry import find_env
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.learners import Learner
from poisonzoo.learners.registry import LEARNERS
from poisonzoo.scripts.sweep.calls import check_call, with_offered
from poisonzoo.scripts.sweep.entries import Entry, check_keys

COLLECTING = ("policy", "state_fn")
"""A game's options that go to `collect`."""
COSTING = ("norm", "weights", "frozen", "spread")
"""An attack's options that make its `Cost`."""
JUDGING = (*COSTING, "concept", "clip", "unseen", "budget")
"""The options that every attack takes, a user's own included."""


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
        check_call(entry.use, "an attack", "data", "target", **{k: options[k] for k in options if k not in JUDGING})
    if not isinstance(options.get("clip", False), bool):
        raise ValueError(f"clip must be true or false, got {options['clip']!r}")
    _cost(options)
    as_concept(options.get("concept", "dominant"))
    check_unseen(options.get("unseen", "error"))
    checked_budget(options.get("budget"))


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
    poisoned = data if entry.use == "none" else with_offered(entry.use, own, seed=seed, **terms)(data, target)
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
        made = with_offered(use, entry.options, **offered)() if callable(use) else use
    if not isinstance(made, Learner):
        raise ValueError(f"a learner must be a name, an object with fit(data), or its class; got {made!r}")
    return made
