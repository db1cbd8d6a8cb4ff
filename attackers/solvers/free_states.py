"""The action that stands for a lone agent in each free stage.

The agent takes its best action, so a free stage is worth at least the lower Q of any one. Fixing that action keeps the
attack convex, and the one that is best now gives away least.
"""

import numpy as np

from ...envs.values.arrays import Ints
from ...learners.tabular.stage_model import StageModel
from ..proofs.q_bounds import q_bounds
from .conditions import Conditions


def best_actions(model: StageModel, conditions: Conditions) -> Ints:
    """Return the seen action with the greatest lower Q in each free stage, and the target's in the others, (P,)."""
    target = conditions.target
    played = np.where(target < 0, model.seen, target == np.arange(model.n_joint))
    cut = conditions.bound if conditions.clip else np.inf
    lower, _ = q_bounds(model, played, conditions.reward_width, conditions.transition_width, conditions.discount, cut)
    return np.where(played, lower[..., 0], -np.inf).argmax(1)
