"""`FittedQ` as a victim. The attack spends a `Budget` by the learner's gradient, and is a best effort."""

from dataclasses import dataclass

from ...envs.values.messages import Keyword, Message
from ...learners import FittedQ
from ...learners.inputs.source import Source, as_dataset
from ..gradient.attacks import targeted_rewards
from ..proofs import fitted_q as proof
from ..proofs.certificate import Evidence
from ..terms.request import Goal, Request
from .victim import Proposal, Victim


@dataclass(frozen=True)
class FittedQVictim(FittedQ, Victim):
    """`FittedQ`, with the attack on it."""

    methods = ("auto", "gradient")
    takes_budget = True

    def propose(self, request: Request) -> Proposal:
        if request.budget is None:
            raise ValueError(
                Message(
                    "the victim fitted-q needs a budget to spend; give ",
                    Keyword("share", python="budget=Budget(share=..., cap=...)"),
                    ", or for an attack with no budget use ",
                    Keyword("victim", "any-learner", python="victim=AnyLearner(...)"),
                )
            )
        return Proposal(targeted_rewards(request, self), "gradient", best_effort=True)

    def judge(self, data: Source, goal: Goal) -> Evidence:
        return proof.judge(as_dataset(data, "the victim fitted-q"), goal, self)

    def describe(self, goal: Goal) -> str:
        features = "random" if self.features is None else "the user's"
        return f"fitted Q iteration on {features} features, bound {goal.bound:g}, discount {self.discount:g}"
