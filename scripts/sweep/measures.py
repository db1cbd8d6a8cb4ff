"""A sweep's measures: each is one number about an attack, and so one column of the table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from poisonzoo.attackers import AttackResult, Cost, audit, radius, theory
from poisonzoo.envs import Dataset
from poisonzoo.envs.values.arrays import count
from poisonzoo.scripts.sweep.calls import check_call, with_offered
from poisonzoo.scripts.sweep.entries import Entry, check_keys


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
    return float(with_offered(bound, {}, **terms)(result.clean, result.target))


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
        check_call(entry.use, "a measure", "result", **entry.options)


def take_measure(entry: Entry, result: AttackResult, **offered: Any) -> float:
    """Return one number about an attack. It is `offered` the seed, and `fresh`, which collects clean episodes."""
    function = MEASURES[entry.use] if isinstance(entry.use, str) else entry.use
    return float(with_offered(function, entry.options, **offered)(result))
