"""The maximum-likelihood learner."""

from dataclasses import dataclass

from ...envs import Policy
from .estimate import Modelled, model_of
from .planning import plan_stages


@dataclass(frozen=True)
class MLE:
    """Plays a Markov perfect equilibrium of the estimated game.

    Args:
        discount: In [0, 1]. Data without periods needs one below 1.
    """

    discount: float = 1.0

    def fit(self, data: Modelled) -> Policy:
        """Return the policy learned from a dataset, a game or an estimate."""
        model = model_of(data)
        return plan_stages(model, model.rewards, self.discount).policy
