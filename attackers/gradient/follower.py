"""`FittedQ` itself, kept nearly trained while the search changes its rewards.

A smooth surrogate has useful gradients, but under much poison it no longer predicts the learner, whose greedy backups
seek out raised rewards. The follower tells the search where the learner still plays well.
"""

from dataclasses import dataclass

from ...envs.values.arrays import Floats
from ...learners.approximate.fitted_q import GreedyBackup, return_range

BACKUPS_PER_TURN = 2
"""A turn changes a sixteenth of the poison, so the last turn's weights are a close start."""


@dataclass(frozen=True, eq=False)
class Follower:
    """Fitted Q iteration with the learner's own ridge, on the share `fitted_share` of the steps."""

    backup: GreedyBackup
    discount: float
    lookahead: int
    fitted_share: float

    def caught_up(self, weights: Floats, rewards: Floats, moments: Floats) -> Floats:
        """Return `weights` after a few more backups of all steps' `rewards`, which have these `moments`."""
        limits = return_range(rewards, self.discount, self.lookahead)
        for _ in range(BACKUPS_PER_TURN):
            weights = self.backup.weights(moments * self.fitted_share, self.backup.values(weights, limits))
        return weights
