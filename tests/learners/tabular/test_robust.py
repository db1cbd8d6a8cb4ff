import numpy as np
import pytest
from scipy.stats import trim_mean

from poisonzoo.envs import Dataset, MarkovGameEnv, collect, matrix_game
from poisonzoo.learners import MLE, MedianOfMeans, PartitionVote, TrimmedMean
from support.learning import ragged_log


def assert_same(policy, other):
    for own, expected in zip(policy.probabilities, other.probabilities, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-9)


@pytest.mark.parametrize("learner", [MedianOfMeans(1), TrimmedMean(0), PartitionVote(1)])
def test_reduces_to_mle(learner):
    data = ragged_log(1, episodes=200, tie="zero-sum")
    assert_same(learner.fit(data), MLE().fit(data))


@pytest.mark.parametrize(
    ("learner", "statistic"),
    [
        (TrimmedMean(0.2, 0.9), lambda own: trim_mean(own, 0.2)),
        (MedianOfMeans(3, 0.9), lambda own: np.median([own[k::3].mean(0) for k in range(min(3, len(own)))], 0)),
    ],
)
def test_is_mle_on_the_statistic(learner, statistic):
    data = ragged_log(2, episodes=150, tie="zero-sum")
    rewards = data.transitions().rewards
    replaced = [statistic(rewards[data.step_cells == cell]) for cell in data.step_cells]
    assert_same(learner.fit(data), MLE(0.9).fit(data.tied(None).with_rewards(replaced)))


@pytest.mark.parametrize("learner", [MedianOfMeans(), TrimmedMean(), PartitionVote()])
def test_resists_two_bad_records_but_not_a_shift_of_all(learner):
    actions = np.arange(100).reshape(100, 1, 1) % 2
    clean = Dataset(np.zeros((100, 1), int), actions, 1.0 - actions)
    few = clean.with_rewards(clean.rewards + 500 * np.isin(np.arange(100), [1, 3])[:, None, None])
    every = clean.with_rewards(clean.rewards + 1.1 * actions)
    assert [MLE().fit(few)(0, 0), learner.fit(few)(0, 0), learner.fit(every)(0, 0)] == [(1,), (0,), (1,)]


def test_the_vote_keeps_a_mixed_equilibrium():
    data = collect(MarkovGameEnv(matrix_game("rock-paper-scissors")), episodes=600, seed=0)
    np.testing.assert_allclose(PartitionVote().fit(data).probabilities, 1 / 3)


def test_parts_that_never_visit_a_state_abstain():
    data = Dataset.from_episodes([1, 1, 2], [0, 0, 0, 1], [[0], [0], [0], [1]], np.zeros((4, 1)))
    np.testing.assert_array_equal(PartitionVote(9).fit(data).probabilities[0][1], [[0.5, 0.5], [0, 1]])


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        (MedianOfMeans, [0], "groups"),
        (TrimmedMean, [0.5], "trim"),
        (PartitionVote, [1.5], "partitions"),
        (PartitionVote, [3, MLE], "such as MLE"),
    ],
)
def test_bad_arguments(kind, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kind(*arguments)
