"""A sweep's attacks: what an entry's options mean, and how it is run.

An entry uses a victim, a method or a baseline of `attack`, "sabotage", "none", or a user's own function.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from poisonzoo.attackers import AttackResult, Cost, attack, restrict
from poisonzoo.attackers.baselines import BASELINES
from poisonzoo.attackers.sabotage import METHODS as SABOTAGE_METHODS
from poisonzoo.attackers.sabotage import SabotageResult, sabotage
from poisonzoo.attackers.terms.budget import Budget, checked_budget
from poisonzoo.attackers.victims.any_learner import AnyLearner
from poisonzoo.attackers.victims.model_based import ModelBased
from poisonzoo.attackers.victims.registry import VICTIMS
from poisonzoo.attackers.victims.victim import Victim
from poisonzoo.envs import Dataset
from poisonzoo.envs.values.arrays import positive
from poisonzoo.learners import Confidence
from poisonzoo.learners.inputs.resolved_target import ResolvedTarget
from poisonzoo.scripts.sweep.calls import check_call, takes, with_offered
from poisonzoo.scripts.sweep.checks import check_keys
from poisonzoo.scripts.sweep.entries import Entry
from poisonzoo.scripts.sweep.victims import is_victim, make_victim, portable_victim

NO_ATTACK = "none"
SABOTAGE = "sabotage"
COST_OPTIONS = ("norm", "weights", "frozen", "spread")
BUDGET_OPTIONS = ("share", "cap", "total")
ATTACK_OPTIONS = ("margin", "tie", "time_limit")
OTHER_OPTIONS = {NO_ATTACK: ("margin",), SABOTAGE: ("method", "tie")}
"""The options that go as they are to `attack`, and to what is called in its place."""
JUDGING_OPTIONS = ("concept", "clip", "unseen")
"""The victim's settings that stand beside a user's function, and never go to it."""
JUDGE_WITHOUT_STATES = {"use": AnyLearner, "potential": "zero"}
"""Who judges a baseline or a user's attack that names no victim, on a log that model-based learners cannot read."""

Result = AttackResult | SabotageResult


@dataclass(frozen=True)
class Attack:
    """A variant of an attack entry, with its options sorted by what they are for."""

    use: Any
    """The name of a method or a baseline, `NO_ATTACK`, `SABOTAGE`, or a user's function."""
    keywords: Mapping[str, Any]
    """What goes to `attack`, to `sabotage` or to that function."""
    victim: Any
    """As it was given, or None for the default."""
    victim_settings: Mapping[str, Any]
    cost: Cost
    budget: Budget | float | None

    @classmethod
    def of(cls, variant: Entry) -> Self:
        use = variant.use
        options = dict(variant.options)
        cost = Cost(**_take(options, *COST_OPTIONS))
        budget = _take_budget(options, with_limits=not _is_users(use))
        if _is_users(use):
            victim = options.pop("victim") if is_victim(options.get("victim")) else None
            judging = JUDGING_OPTIONS if takes(use, "tight") else (*JUDGING_OPTIONS, "tight")
            settings = _take(options, *judging)
            return cls(use, options, victim, settings, cost, budget)
        if is_victim(use):
            if "victim" in options:
                raise ValueError("it names its victim twice, in use and in victim")
            victim = use
            use = options.pop("method", "auto")
        else:
            victim = options.pop("victim", None)
        keywords = _take(options, *OTHER_OPTIONS.get(use, ATTACK_OPTIONS))
        return cls(use, keywords, victim, options, cost, budget)

    @property
    def needs_target(self) -> bool:
        return bool(self.use != SABOTAGE)

    def needs_widths(self, discount: float) -> bool:
        """Whether the attack is computed for the sweep's confidence, and not just judged by it."""
        if _is_users(self.use):
            return takes(self.use, "confidence") and "confidence" not in self.keywords
        unit = Confidence(1.0)
        victim = self.new_victim(False, confidence=unit, discount=discount, seed=0)
        return self.use in victim.methods and getattr(victim, "confidence", None) is unit

    def new_victim(self, restricted: bool, **offered: Any) -> Victim:
        """Return who is attacked. A `restricted` target is for learners that avoid unseen cells."""
        unseen = "avoided" if restricted else "error"
        victim = ModelBased if self.victim is None else self.victim
        return make_victim(victim, self.victim_settings, unseen=unseen, **offered)

    def run(self, data: Dataset, target: ResolvedTarget | None, restricted: bool, seed: int, **terms: Any) -> Result:
        """Return the result of `attack`, `from_data` or `sabotage`.

        Args:
            data: The clean log.
            target: It may be None for sabotage.
            restricted: Whether a model-based victim's target is cut down to what the log supports.
            seed: The run's.
            **terms: The confidence, margin, bound and discount.
        """
        if self.victim is None and not data.has_states and self.use not in ModelBased.methods:
            return replace(self, victim=JUDGE_WITHOUT_STATES).run(data, target, restricted, seed, **terms)
        victim = self.new_victim(restricted, confidence=terms["confidence"], discount=terms["discount"], seed=seed)
        shared: dict[str, Any] = {"victim": victim, "budget": self.budget, "cost": self.cost, "bound": terms["bound"]}
        if self.use == SABOTAGE:
            return sabotage(data, seed=seed, **shared, **self.keywords)
        assert target is not None
        shared |= {"target": target, "margin": terms["margin"]}
        if restricted and isinstance(victim, ModelBased):
            shared["target"] = restrict(target, data, concept=victim.concept, unseen=victim.unseen)
            target = shared["target"].supported
        if self.use == NO_ATTACK:
            return AttackResult.from_data(data, data, **shared | dict(self.keywords))
        if not _is_users(self.use):
            return attack(data, method=self.use, seed=seed, **shared | dict(self.keywords))
        offered = terms | {"seed": seed}
        if self.victim is not None:
            offered["victim"] = victim
        if isinstance(self.budget, Budget):
            offered["budget"] = self.budget
        poisoned = with_offered(self.use, self.keywords, **offered)(data, target.array)
        if isinstance(poisoned, Result):
            poisoned = poisoned.data
        return AttackResult.from_data(data, poisoned, **shared)


def prepared_attack(variant: Entry, default_victim: Any, discount: float) -> Entry:
    """Return a variant that any process can run, after checking all that needs no data."""
    variant = variant.with_imports()
    if is_victim(variant.use):
        variant = replace(variant, use=portable_victim(variant.use))
    else:
        variant = variant.with_default("victim", default_victim)
    if _is_users(variant.use):
        check_call(variant.use, "an attack", "data", "target")
        variant = variant.with_imports("victim")
    else:
        variant = variant.with_imports(*variant.options)
    if isinstance(variant.use, str):
        check_keys([variant.use], _attack_names(), "attack")
    if (victim := Attack.of(variant).victim) is not None and "victim" in variant.options:
        variant = replace(variant, options={**variant.options, "victim": portable_victim(victim)})
    _check(Attack.of(variant), discount)
    return variant


def _check(planned: Attack, discount: float) -> None:
    victim = planned.new_victim(False, confidence=Confidence(), discount=discount, seed=0)
    if _is_users(planned.use):
        check_call(planned.use, "an attack", "data", "target", **planned.keywords)
    elif planned.use == SABOTAGE:
        if planned.victim is None or not isinstance(planned.budget, Budget):
            raise ValueError("sabotage needs a victim, and a budget of share, cap or total")
        check_keys([planned.keywords.get("method", "auto")], SABOTAGE_METHODS, "method of sabotage,")
    else:
        check_keys([planned.use], (*victim.methods, *BASELINES, NO_ATTACK), "method for this victim,")
        positive(planned.keywords.get("margin", 1.0), "margin")


def _attack_names() -> list[str]:
    methods = [method for victim in VICTIMS.values() for method in victim.methods]
    return list(dict.fromkeys([*methods, *VICTIMS, SABOTAGE, *BASELINES, NO_ATTACK]))


def _is_users(use: Any) -> bool:
    return not (isinstance(use, str) or is_victim(use))


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove these options, and return those that were there."""
    return {name: options.pop(name) for name in names if name in options}


def _take_budget(options: dict[str, Any], with_limits: bool) -> Budget | float | None:
    """Remove the option `budget`, and `with_limits` those of `BUDGET_OPTIONS` too, and return what they describe."""
    budget = options.pop("budget", None)
    limits = _take(options, *BUDGET_OPTIONS) if with_limits else {}
    if isinstance(budget, Mapping):
        check_keys(budget, BUDGET_OPTIONS, "limit of a budget")
        budget = Budget(**budget)
    if not limits:
        return None if budget is None else checked_budget(budget)
    if not isinstance(budget, Budget | None):
        raise ValueError(f"a number as the budget scales the attack down, so it cannot go with {', '.join(limits)}")
    return replace(budget or Budget(), **limits)
