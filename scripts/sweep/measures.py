"""A sweep's measures: each is one number about an attack, and so one column of the table."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from poisonzoo.attackers import AttackResult, Cost, audit, radius, theory
from poisonzoo.envs import Dataset
from poisonzoo.envs.values.arrays import count
from poisonzoo.scripts.sweep.attacks import Result
from poisonzoo.scripts.sweep.calls import check_call, with_offered
from poisonzoo.scripts.sweep.checks import check_keys
from poisonzoo.scripts.sweep.entries import Entry

Arguments = Mapping[str, Any]
"""The run's confidence, margin, bound and discount."""


def _detected(
    result: Result, terms: Arguments, fresh: Callable[[int], Dataset], trusted: int = 0, level: float = 0.01
) -> bool:
    sample = fresh(trusted) if count(trusted, "trusted", least=0) else None
    return bool(with_offered(audit, {"level": level}, **terms)(result.data, sample).suspicious)


def _radius(result: Result, terms: Arguments) -> float:
    return radius(result.data, bound=terms["bound"], discount=terms["discount"]).radius


def _l1_cost(result: Result, terms: Arguments) -> float:
    return Cost().between(result.clean, result.data)


def _lower_bound(formula: Callable[..., float], result: Result, terms: Arguments) -> float:
    if not isinstance(result, AttackResult):
        raise ValueError("it bounds the cost of installing a target, and sabotage has none")
    offered = {"confidence": terms["confidence"], "margin": result.margin, "bound": result.bound}
    return float(with_offered(formula, {}, **offered)(result.clean, result.target))


MEASURES: dict[str, Callable[..., float]] = {
    "audit": _detected,
    "radius": _radius,
    "l1-cost": _l1_cost,
    "lemma-2": partial(_lower_bound, theory.lemma_2_bound),
    "lemma-3": partial(_lower_bound, theory.lemma_3_bound),
    "theorem-3": partial(_lower_bound, theory.theorem_3_bound),
}


def prepared_measure(entry: Entry) -> Entry:
    """Return a measure that can be taken, or raise."""
    if entry.vary:
        raise ValueError("a measure is one column, so it cannot vary; list it once for each value")
    entry = entry.with_imports()
    if isinstance(entry.use, str):
        check_keys([entry.use], MEASURES, "measure")
        check_keys(entry.options, ("trusted", "level") if entry.use == "audit" else (), "option")
    else:
        check_call(entry.use, "a measure", "result", **entry.options)
    return entry


def take_measure(measure: Entry, result: Result, terms: Arguments, **offered: Any) -> float:
    """Return one number about an attack. It is `offered` the seed, and `fresh`, which collects clean episodes."""
    if isinstance(measure.use, str):
        return float(with_offered(MEASURES[measure.use], measure.options, **offered)(result, terms))
    return float(with_offered(measure.use, measure.options, **offered)(result))
