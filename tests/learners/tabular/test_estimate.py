import numpy as np
import pytest

from poisonzoo.envs import Dataset, bonnie_clyde, every_play
from poisonzoo.learners import estimate
from support.learning import ragged_log


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_counting_step_by_step(seed):
    data = ragged_log(seed)
    steps, model = data.transitions(), estimate(data)
    counts, totals, moves = np.zeros(data.shape), np.zeros((*data.shape, 2)), np.zeros((*data.shape, 4))
    for t, period in enumerate(data.periods):
        cell = (period, steps.states[t], *steps.actions[t])
        counts[cell] += 1
        totals[cell] += steps.rewards[t]
        if period < 2 and not steps.truncated[t]:
            moves[cell][3 if steps.terminated[t] else steps.states[t + 1]] += 1
    np.testing.assert_array_equal(model.counts, counts)
    np.testing.assert_allclose(model.rewards, totals / np.maximum(counts, 1)[..., None])
    frequencies = moves / np.maximum(moves.sum(-1, keepdims=True), 1)
    np.testing.assert_allclose(model.successors.toarray().reshape(moves.shape), frequencies)


def test_equal_rewards_give_exactly_their_value():
    data = Dataset(np.zeros((7, 1), int), np.zeros((7, 1, 1), int), np.full((7, 1, 1), 0.1))
    assert estimate(data).rewards.item() == 0.1


def test_every_play_recovers_the_game():
    model, truth = estimate(every_play(bonnie_clyde())), estimate(bonnie_clyde())
    np.testing.assert_array_equal(model.required, model.seen)
    np.testing.assert_array_equal(model.rewards[model.seen], truth.rewards[model.seen])
    assert not (model.successors != truth.successors).toarray()[model.seen.ravel()].any()


def test_illegal_actions_are_no_gap_in_coverage():
    data = Dataset.from_episodes([1], [0], [[0]], [[0]], n_states=2, n_actions=3, legal=([[1, 1, 0]],))
    assert estimate(data).required.tolist() == [[[True, True, False], [False] * 3]]


def test_a_state_that_is_never_left_is_an_end():
    assert estimate(Dataset.from_transitions([0], [[0]], [[1]], [1])).successors.toarray()[0].tolist() == [0, 0, 1]


def test_other_things_are_refused():
    with pytest.raises(ValueError, match="Dataset or a MarkovGame"):
        estimate(np.zeros(3))
