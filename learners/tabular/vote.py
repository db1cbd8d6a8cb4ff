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

    Args:
        partitions: The number of parts.
        learner: What fits each part. It must return a `Policy`.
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
        n_parts = min(self.partitions, data.n_episodes)
        ballots = np.zeros((n_parts, len(data.stages), sum(data.n_actions)))
        for index, ballot in enumerate(ballots):
            part = data.select(np.arange(index, data.n_episodes, n_parts))
            policy = self.learner.fit(part)
            if not isinstance(policy, Policy):
                raise ValueError(f"a vote by state needs a learner that returns a Policy, got {type(policy).__name__}")
            visited = data.stages.find(part.stages.periods, part.stages.states)
            ballot[visited] = np.hstack(policy.in_stages(data.labels, part.stages))
        rows = split(normalised(_winners(ballots), data.n_actions), data.n_actions)
        return Policy.from_stages(data.stages, rows, data.labels, state_source=data.state_source)


def _winners(ballots: Floats) -> Floats:
    """Return the sum of the `ballots`, (parts, P, sum(A)), that share the commonest support. Blank ones abstain."""
    supports = ballots > 0

    def backers(support: Bools) -> Bools:
        return np.asarray((supports == support).all(-1) & support.any(-1))

    votes = np.array([backers(support).sum(0) for support in supports])
    winner = np.take_along_axis(supports, votes.argmax(0)[None, ..., None], 0)
    return np.asarray((ballots * backers(winner)[..., None]).sum(0))
