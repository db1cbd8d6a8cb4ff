"""The part of descent's `Lagrangian` that keeps each V bound above the Q bounds that feed it, without periods.

An error in these constraints is paid again at every later step, so they must be far stiffer than the comparisons. That
is most true of an error that all the stages share, which therefore has a penalty of its own.
"""

import numpy as np

from ...envs.values.arrays import Floats
from . import tuning
from .bellman import Bellman


class FeedPenalty:
    """Its arrays are per Q bound of `Bellman.feeding`. The multipliers are the flows from the V bounds into those."""

    def __init__(self, bellman: Bellman) -> None:
        self._bellman = bellman
        self._fed = bellman.feeds[bellman.feeding]
        self._leaving = _chance_to_leave(bellman)[bellman.feeding]
        self.centre = np.zeros(len(self._fed))
        self.found = np.ones(len(self._fed))
        self.softness = np.ones(len(self._fed))
        self.shared_softness = 1.0
        """Of the sum of the excesses, each weighted by its centre."""

    def __call__(self, q: Floats, v: Floats) -> float:
        """Return the penalty on these bounds, and store its derivatives by the Q bounds in `found`."""
        excess = q[self._bellman.feeding] - v[self._fed]
        own = np.maximum(self.centre + excess / self.softness, 0)
        growth = max(float(self.centre @ excess), 0) / self.shared_softness
        self.found = own + growth * self.centre
        return (float(self.softness @ (own**2 - self.centre**2)) + self.shared_softness * growth**2) / 2

    def per_v(self, flows: Floats) -> Floats:
        """Return the sum of the flows that leave each V bound."""
        return np.bincount(self._fed, flows, self._bellman.n_v).astype(float)

    def shares(self) -> Floats:
        """Return each Q bound's share of the flow that was found to leave its V bound."""
        found = self.found + tuning.ROUNDING
        return found / self.per_v(found)[self._fed]

    def distance_moved(self) -> float:
        """Return this part of `Lagrangian.distance_moved`."""
        return float(self.softness @ (self.found - self.centre) ** 2) / 2

    def soften(self, smoothing: float, stiffness: Floats, reserve: Floats, paid: float) -> None:
        """Set the softnesses.

        Args:
            smoothing: The width over which kinks are smoothed.
            stiffness: Per Q bound.
            reserve: Per V bound, the flow to be ready for on top of the present one.
            paid: The sum of the comparisons' multipliers, which is what a shared error costs.
        """
        flow = (self.per_v(self.centre) + reserve)[self._fed]
        # A stage that seldom leaves magnifies an error in its V bound, so its penalty is scaled to match.
        own = softness_for(smoothing, stiffness[self._bellman.feeding], self._leaving * flow)
        self.softness = self._leaving**2 * own
        self.shared_softness = tuning.SHARED_SOFTNESS * smoothing * max(paid, 1)


def softness_for(smoothing: float, stiffness: Floats, multiplier: Floats) -> Floats:
    """Return a softness with which a small multiplier grows by a sum in each round, and a large one by a factor."""
    return smoothing / (stiffness + multiplier / tuning.DOUBLING_VIOLATION)


def _chance_to_leave(bellman: Bellman) -> Floats:
    """Return the discounted chance that each Q bound's transition does not lead back to the V bound that it feeds."""
    matrix = bellman.successors
    returns = matrix.indices == bellman.feeds[bellman.entry_q]
    stays = np.bincount(bellman.entry_q, matrix.data * returns, len(bellman))
    leaves: Floats = 1 - bellman.discount * (1 - bellman.movable_mass) * stays
    return leaves
