"""The maximum-likelihood learner."""

from dataclasses import dataclass

from ...envs import Policy
from .estimate import estimate
from .planning import Source, plan


@dataclass(frozen=True)
class MLE:
    """Plays a Markov perfect equilibrium of the estimated game."""

    discount: float = 1.0

    def fit(self, data: Source) -> Policy:
        """Return the policy learned from a dataset, a game or an estimate."""
        model = estimate(data)
        return plan(model, model.rewards, self.discount).policy
