"""d3rlpy pins Gymnasium, so these tests run only in an environment that is made for it."""

import numpy as np
import pettingzoo
import pytest

from poisonzoo.envs import Dataset, collect, from_d3rlpy, to_d3rlpy

d3rlpy = pytest.importorskip("d3rlpy")


def trained_on(buffer):
    """Return the fields of every transition that d3rlpy can sample."""
    picked = [buffer.transition_picker(*buffer.buffer[index]) for index in range(buffer.transition_count)]
    names = ("observation", "action", "reward", "next_observation", "terminal")
    return {name: np.array([getattr(transition, name) for transition in picked]) for name in names}


def foreign_buffer(observations, **options):
    step = np.arange(12)
    rewards = step.astype(np.float32)
    return d3rlpy.dataset.MDPDataset(observations, step % 3, rewards, step == 4, np.isin(step, [8, 11]), **options)


def assert_same_transitions(data, buffer, agent=0):
    steps, theirs = data.transitions(), trained_on(buffer)
    goes_on = ~steps.terminated
    np.testing.assert_equal(theirs["observation"], steps.observations[agent])
    np.testing.assert_equal(theirs["next_observation"][goes_on], steps.next_observations[agent][goes_on])
    np.testing.assert_equal(theirs["action"][:, 0], steps.actions[:, agent])
    np.testing.assert_equal(theirs["reward"][:, 0], steps.rewards[:, agent])
    np.testing.assert_equal(theirs["terminal"], steps.terminated)


def test_the_import_is_what_d3rlpy_trains_on_and_only_rewards_go_back():
    original = foreign_buffer(np.random.default_rng(0).normal(size=(12, 2)).astype(np.float32), action_size=5)
    data = from_d3rlpy(original)
    assert (data.has_states, data.n_actions, data.lengths.tolist()) == (False, (5,), [5, 3, 2])
    assert_same_transitions(data, original)
    before = trained_on(original)
    poisoned = to_d3rlpy(data.with_rewards(-data.transitions().rewards), like=original)
    np.testing.assert_equal(trained_on(poisoned), before | {"reward": -before["reward"]})
    np.testing.assert_equal(trained_on(original), before)
    assert poisoned.dataset_info == original.dataset_info


def test_each_agents_export_holds_exactly_the_logged_steps():
    rng = np.random.default_rng(0)
    before, rewards = rng.random((9, 2, 3), np.float32), rng.random((9, 2), np.float32)
    after = np.roll(before, -1, axis=0)
    after[5] = 7
    flags = {"terminated": np.arange(9) == 2, "truncated": np.isin(np.arange(9), [5, 6])}
    data = Dataset.from_observations(before, rng.integers(4, size=(9, 2)), rewards, after, **flags)
    assert_same_transitions(data, to_d3rlpy(data, agent="player_1"), agent=1)


def test_whole_numbers_are_states():
    assert from_d3rlpy(foreign_buffer(np.arange(12.0)[:, None] % 2)).labels.states == (0, 1)


def test_bad_input_is_named():
    data = collect(pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0"), episodes=3, seed=0)
    steering = d3rlpy.dataset.MDPDataset(np.zeros((2, 1)), np.array([0.5, 0.1]), np.zeros(2), np.array([0, 1]))
    for call, message in [
        (lambda: to_d3rlpy(data), "agent="),
        (lambda: to_d3rlpy(data, agent="nobody"), "not a known agent"),
        (lambda: to_d3rlpy(data, agent="player_0", like=foreign_buffer(np.zeros((12, 1)))), "differ"),
        (lambda: from_d3rlpy(data), "ReplayBuffer"),
        (lambda: from_d3rlpy(steering), "continuous actions"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
