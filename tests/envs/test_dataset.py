from collections import Counter

import numpy as np
import pytest

from poisonzoo.envs import Dataset
from support.logs import flat, rich_dataset, story

STATES, ACTIONS, REWARDS = [[0, 1], [1, 2]], [[[0, 1], [1, 0]], [[0, 0], [1, 2]]], np.arange(8.0).reshape(2, 2, 2)
DATA = Dataset(STATES, ACTIONS, REWARDS)


def test_arrays_come_back_and_give_the_sizes():
    assert (DATA.states.tolist(), DATA.actions.tolist(), DATA.rewards.tolist()) == (STATES, ACTIONS, REWARDS.tolist())
    assert repr(DATA) == "Dataset(2 episodes, 4 steps, 2 periods, 3 states, actions 2 x 3)"
    assert Dataset(STATES, ACTIONS, REWARDS, n_states=5, n_actions=4).shape == (2, 5, 4, 4)
    assert DATA.transitions().next_states.tolist() == [1, -1, 2, -1]


def test_a_dataset_is_a_private_read_only_copy():
    rewards = REWARDS.copy()
    data = Dataset(STATES, ACTIONS, rewards)
    rewards[:] = 0
    assert np.array_equal(data.rewards, REWARDS)
    assert np.array_equal(data.with_rewards(rewards + 1).rewards, rewards + 1)
    assert np.array_equal(data.rewards, REWARDS)
    for value in vars(rich_dataset().select([1]).transitions()).values():
        assert not any(array.flags.writeable for array in (value if isinstance(value, tuple) else [value]))
    with pytest.raises(AttributeError, match="read-only"):
        data.tie = "team"


def test_float32_rewards_stay_float32():
    narrow = DATA.with_rewards(REWARDS / 3).as_float32()
    assert narrow.rewards.dtype == Dataset(STATES, ACTIONS, narrow.rewards).rewards.dtype == np.float32
    assert np.array_equal(narrow.rewards, np.float32(REWARDS / 3))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pooled", [False, True])
def test_cells_and_successors_agree_with_a_walk_through_the_steps(seed, pooled):
    data = rich_dataset(seed, final_states=[0, 1, -1, 2])
    assert data.horizon == 3
    data = data.pooled() if pooled else data
    steps, cells, moves = data.transitions(), [], Counter()
    stages = sorted(set(zip(data.periods.tolist(), steps.states.tolist(), strict=True)))
    for t, period in enumerate(data.periods):
        stage = stages.index((period, steps.states[t]))
        cells.append(np.ravel_multi_index((stage, *steps.actions[t]), (len(stages), *data.n_actions)))
        following = (0 if pooled else period + 1, steps.next_states[t])
        successor = len(stages) if steps.terminated[t] or following not in stages else stages.index(following)
        if steps.terminated[t] or steps.next_states[t] >= 0 if pooled else period < 2 and not steps.truncated[t]:
            moves[cells[-1], successor] += 1
    assert data.step_cells.tolist() == cells
    assert list(zip(*data.successor_counts, strict=True)) == sorted((*move, times) for move, times in moves.items())


def test_masks_can_be_dropped():
    data = rich_dataset()
    assert data.without_masks().transitions().legal is None
    assert data.transitions().legal is not None


def test_transitions_have_no_periods_and_may_reach_new_states():
    data = Dataset.from_transitions([0, 1], [[0], [0]], [[1], [2]], [1, 4], terminated=[False, True])
    assert (data.has_periods, data.shape) == (False, (1, 5, 1))
    assert [part.tolist() for part in data.successor_counts] == [[0, 1], [1, 2], [1, 1]]


def test_select_keeps_whole_episodes_and_the_labels():
    data = rich_dataset()
    part = data.select([3, 1])
    assert (part.lengths.tolist(), part.labels) == ([3, 1], data.labels)
    assert np.array_equal(flat(part), flat(data)[[6, 7, 8, 2]])
    assert story(data.select([True] * 4)) == story(data)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Dataset([0, 1], ACTIONS, REWARDS), r"states must have shape \(K, H\)"),
        (lambda: Dataset([[0], [1, 2]], ACTIONS, REWARDS), "rectangular"),
        (lambda: Dataset([["a", "b"]] * 2, ACTIONS, REWARDS), "real numbers"),
        (lambda: Dataset([[0, 0.5]] * 2, ACTIONS, REWARDS), r"whole numbers, but states\[0, 1\] is 0.5"),
        (lambda: Dataset([[0, np.nan]] * 2, ACTIONS, REWARDS), r"states\[0, 1\] is nan"),
        (lambda: Dataset([[0, -1]] * 2, ACTIONS, REWARDS), r"states\[0, 1\] is -1"),
        (lambda: Dataset([[0, 10**12]] * 2, ACTIONS, REWARDS), "too large"),
        (lambda: Dataset(STATES, ACTIONS, REWARDS, labels={"agents": "ab"}), "labels must be Labels"),
        (lambda: Dataset(STATES, STATES, REWARDS), "actions must have shape"),
        (lambda: Dataset(STATES, ACTIONS, REWARDS[..., :1]), "rewards must have shape"),
        (lambda: Dataset(STATES, ACTIONS, REWARDS + np.inf), "finite"),
        (lambda: Dataset(STATES, ACTIONS, REWARDS, n_actions=2), r"actions\[1, 1, 1\] is 2"),
        (lambda: Dataset(STATES, ACTIONS, REWARDS, n_actions=[3]), "1 are declared"),
        (lambda: Dataset(STATES, ACTIONS, REWARDS, n_actions=10**4).step_cells, "too large"),
        (lambda: DATA.tied("team"), "tied"),
        (lambda: DATA.tied("both"), "tie must be"),
        (lambda: DATA.with_rewards(REWARDS * 0).tied("zero-sum").with_rewards(REWARDS), "tied"),
        (lambda: DATA.with_rewards(REWARDS[:1]), r"\(K, H, n\)"),
        (lambda: DATA.with_rewards(REWARDS * 1e300).as_float32(), "finite"),
        (lambda: DATA.select([]), "at least one episode"),
        (lambda: DATA.select([2]), "2 episodes"),
        (lambda: DATA.select([0.5]), "2 episodes"),
        (lambda: Dataset.from_episodes([2], [0], [[0]], [[0]]), "lengths"),
        (lambda: rich_dataset().rewards, "1 to 3 steps"),
        (lambda: rich_dataset(terminated=[True]), "terminated must have shape"),
        (lambda: rich_dataset(final_states=[0, 0, 0, 3]), "next_states"),
        (lambda: rich_dataset(observations=(np.zeros(9),)), "2 arrays"),
        (lambda: rich_dataset(legal=(np.zeros((9, 2)), np.ones((9, 3)))), "legal"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
