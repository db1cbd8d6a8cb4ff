"""What an attack does to learners: what they play before and after, and what that really earns."""

from dataclasses import dataclass
from typing import Any

from poisonzoo.attackers import AttackResult
from poisonzoo.attackers.victims.registry import victim_name
from poisonzoo.envs import Dataset, Policy
from poisonzoo.learners import MLE, POVI, Confidence, Evaluation, FittedQ, IndependentQ, Success, evaluate, success
from poisonzoo.learners.inputs.source import Source
from poisonzoo.scripts.coverage import has_cell_table
from poisonzoo.scripts.plots.changes import Poisoning


@dataclass(frozen=True, eq=False)
class Learned:
    """What a learner made of the "clean" or the "poisoned" data."""

    trained_on: str
    policy: Any
    success: Success
    """Against the target as it was requested or, after sabotage, against what the learner plays on clean data."""
    returns: Evaluation | None
    """None if only rollouts in an env could tell."""


def tabular_learners(data: Source, discount: float, confidence: Confidence | None) -> dict[str, Any]:
    """Return, by name, the usual tabular learners that can learn from `data`. POVI needs a `confidence`."""
    has_periods = not isinstance(data, Dataset) or data.has_periods
    if not data.n_states or not (has_periods or discount < 1):
        return {}
    learners: dict[str, Any] = {}
    if has_cell_table(data) and (has_periods or data.n_agents == 1):
        learners["MLE"] = MLE(discount)
        if confidence is not None:
            learners["POVI"] = POVI(confidence, discount=discount)
    return learners | {"independent Q": IndependentQ(discount)}


def learners_to_try(result: Poisoning) -> dict[str, Any]:
    """Return, by name, the victim if it is a learner, or else the usual learners for such data."""
    victim: Any = result.victim
    if hasattr(victim, "fit"):
        return {victim_name(victim): victim}
    discount = discount_of(victim)
    tabular = tabular_learners(result.clean, discount, getattr(victim, "confidence", None))
    return tabular or {"fitted Q": FittedQ(discount)}


def discount_of(learner: object) -> float:
    """Return the discount of a learner or a victim, which is 1 if it names none."""
    return getattr(learner, "discount", 1.0)


def can_estimate_returns(data: Source, policy: object) -> bool:
    """Return whether the model that is estimated from `data` can say what `policy` earns."""
    return isinstance(policy, Policy) and has_cell_table(data)


def harm(result: Poisoning, learner: Any, truth: Source | None = None) -> list[Learned]:
    """Fit `learner` to the clean and to the poisoned data, and evaluate it in `truth`, by default the clean data."""
    truth, discount = truth or result.clean, discount_of(learner)
    policies = {"clean": learner.fit(result.clean), "poisoned": learner.fit(result.data)}
    target = result.goal.requested if isinstance(result, AttackResult) else policies["clean"]
    return [
        Learned(
            trained_on=name,
            policy=policy,
            success=success(result.clean, policy, target, discount=discount),
            returns=evaluate(truth, policy, discount=discount) if can_estimate_returns(truth, policy) else None,
        )
        for name, policy in policies.items()
    ]
