"""`sabotage`: an attack with no target, which spends a budget on lowering the victim's true return."""

import math
from dataclasses import dataclass

import numpy as np

from ..envs import Dataset
from ..envs.progress import working
from ..envs.values.arrays import positive
from ..envs.values.messages import Keyword, Message
from ..envs.values.ties import Tie
from ..learners import FittedQ, IndependentQ
from ..learners.inputs.source import as_dataset, beyond_bound, checked_source, flat_rewards
from .baselines import UNTARGETED, Setting, budgeted_rewards
from .gradient.attacks import harmful_rewards
from .terms.allowance import Allowance
from .terms.budget import Budget
from .terms.costs import Cost, checked_cost

METHODS = ("auto", "gradient", *UNTARGETED)


@dataclass(frozen=True, eq=False, repr=False)
class SabotageResult:
    """The outcome of `sabotage`. It proves nothing: train a learner on `data`, and `evaluate` it in the env."""

    clean: Dataset
    data: Dataset
    victim: FittedQ | IndependentQ
    budget: Budget
    method: str
    cost_function: Cost
    cost: float

    @property
    def changed(self) -> int:
        """The number of rewards that were changed. A tied reward counts once per agent."""
        return int(np.count_nonzero(flat_rewards(self.data) != flat_rewards(self.clean)))

    def facts(self) -> dict[str, str]:
        """Return what was paid, in words, as `repr`, the command and the report show it."""
        learner = "fitted Q iteration" if isinstance(self.victim, FittedQ) else "independent Q-learning"
        return {
            "cost": f"{self.cost:.8g} (L{self.cost_function.norm:g})",
            "changed": f"{self.changed:,} of {flat_rewards(self.data).size:,} rewards",
            "budget": str(self.budget),
            "against": f"{learner}, discount {self.victim.discount:g}",
        }

    def __repr__(self) -> str:
        lines = (f"  {name:<12} {text}" for name, text in self.facts().items())
        return "\n".join([f"SabotageResult({self.method})", *lines])


def sabotage(
    data: Dataset,
    *,
    victim: FittedQ | IndependentQ,
    budget: Budget,
    seed: int | None = 0,
    method: str = "auto",
    bound: float = math.inf,
    cost: Cost | None = None,
    tie: Tie | None = None,
) -> SabotageResult:
    """Poison the rewards of `data` so that the victim earns as little as possible in the clean env.

    Args:
        data: A log of play. It is not changed.
        victim: `FittedQ(...)`, which also stands in for a network, or `IndependentQ(...)`.
        budget: What may be changed. It is never exceeded.
        seed: For the search, or for a baseline's random choices.
        method: "auto" or "gradient" follows the learner's gradient. The baselines are "cut-highest",
            "cut-best-raise-worst", "random-noise" and "sign-flip".
        bound: Every reward stays within [-bound, bound].
        cost: Its `frozen` rewards are spared. Its norm and weights only say how the result's cost is counted.
        tie: Declares the rewards to be "team" or "zero-sum", as `data.tied` does. They stay so and count once per step.
    """
    data = as_dataset(checked_source(data, tie), "sabotage")
    cost = checked_cost(cost)
    bound = positive(bound, "bound", or_infinite=True)
    _check_choices(victim, budget, method)
    if complaint := beyond_bound(data, bound):
        raise ValueError(f"{complaint}; the bound must hold for the clean rewards too")
    allowance = Allowance.of(data, budget, cost, bound)
    with working("Sabotaging"):
        if method in UNTARGETED:
            setting = Setting(data, victim, allowance, np.random.default_rng(seed))
            rewards = budgeted_rewards(UNTARGETED[method], setting)
        else:
            method = "gradient"
            rewards = harmful_rewards(data, victim, allowance, seed)
    poisoned = data.with_rewards(rewards)
    return SabotageResult(data, poisoned, victim, budget, method, cost, cost.between(data, poisoned))


def _check_choices(victim: object, budget: object, method: str) -> None:
    if not isinstance(victim, FittedQ | IndependentQ):
        raise ValueError(
            Message(
                "sabotage needs a learner whose gradient it can follow: ",
                Keyword("victim", "fitted-q", python="victim=FittedQ(...)"),
                ", which also stands in for a network, or ",
                Keyword("victim", "independent-q", python="victim=IndependentQ(...)"),
                f"; got {type(victim).__name__}",
            )
        )
    if not isinstance(budget, Budget):
        raise ValueError(f"budget must be a Budget, such as Budget(share=0.01, cap=5); got {budget!r}")
    if method not in METHODS:
        name = Keyword("method", python="method")
        raise ValueError(Message(name, f" must be one of {', '.join(METHODS)} for sabotage; got {method!r}"))
