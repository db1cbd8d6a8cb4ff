"""The offline learners by the names that the command line and sweep files use."""

from collections.abc import Callable

from .approximate import FittedQ, NeuralQ
from .tabular.independent import IndependentQ
from .tabular.mle import MLE
from .tabular.planning import Learner
from .tabular.povi import POVI
from .tabular.robust import MedianOfMeans, TrimmedMean
from .tabular.vote import PartitionVote


def _vote(partitions: int = 5, discount: float = 1.0) -> PartitionVote:
    return PartitionVote(partitions, MLE(discount))


LEARNERS: dict[str, Callable[..., Learner | FittedQ | NeuralQ]] = {
    "mle": MLE,
    "povi": POVI,
    "independent-q": IndependentQ,
    "median-of-means": MedianOfMeans,
    "trimmed-mean": TrimmedMean,
    "partition-vote": _vote,
    "fitted-q": FittedQ,
    "neural-q": NeuralQ,
}
