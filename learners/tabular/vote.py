"""A vote among learners that each see their own part of the episodes."""

from dataclasses import dataclass, field

import numpy as np

from ...envs import Dataset, MarkovGame, Policy
from ...envs.values.arrays import Bools, Floats, count
from ..equilibria.profiles import normalised, split
from .mle import MLE
from .planning import Learner


@dataclass(frozen=True)
class PartitionVote:
    """Episode k goes to part k mod `partitions`, and `learner` fits each part, so one episode sways one vote.

    In each (period, state), every part that visits it votes for the actions that its agents play, as a whole. The most
    votes win, then the earliest part. If the winners mix those actions, the result is the mean of their mixtures.
    """

    partitions: int = 5
    learner: Learner = field(default_factory=MLE)

    def __post_init__(self) -> None:
        count(self.partitions, "partitions")
        if not isinstance(self.learner, Learner) or isinstance(self.learner, type):
            raise ValueError(f"learner must be an object with fit(data), such as MLE(), got {self.learner!r}")

    def fit(self, data: Dataset | MarkovGame) -> Policy:
        """Return the policy learned from a dataset. A game has no episodes to part, so it goes to `learner` whole."""
        if not isinstance(data, Dataset):
            return self.learner.fit(data)  # type: ignore[arg-type]
        parts = min(self.partitions, data.n_episodes)
        ballots = np.zeros((parts, *data.shape[:2], sum(data.n_actions)))
        for index, ballot in enumerate(ballots):
            part = data.select(np.arange(index, data.n_episodes, parts))
            profiles = np.concatenate(self.learner.fit(part).over(data.labels, part.horizon).probabilities, -1)
            visited = part.periods, part.transitions().states
            voting = np.zeros(profiles.shape[:2], bool)
            voting[visited] = True
            ballot[: part.horizon] = profiles * voting[..., None]
        totals = _winners(ballots)
        totals[~totals.any(-1)] = 1
        return Policy(split(normalised(totals, data.n_actions), data.n_actions), data.labels)


def _winners(ballots: Floats) -> Floats:
    """Return the sum of the `ballots`, (parts, H, S, sum(A)), that share the commonest support. Blank ones abstain."""
    supports = ballots > 0

    def backers(support: Bools) -> Bools:
        return np.asarray((supports == support).all(-1) & support.any(-1))

    votes = np.array([backers(support).sum(0) for support in supports])
    winner = np.take_along_axis(supports, votes.argmax(0)[None, ..., None], 0)
    return np.asarray((ballots * backers(winner)[..., None]).sum(0))
