"""The exports, judged by a table of Q values that is fitted to the targets that each library's learners compute."""

from collections import defaultdict

import gymnasium
import numpy as np
import pettingzoo
import pytest

from poisonzoo.attackers import attack
from poisonzoo.envs import Dataset, TupleView, collect, from_epymarl, to_epymarl, to_ogmarl
from poisonzoo.learners import Confidence


def ogmarl_samples(experience):
    """Return the first agent's (observation, action, reward, goes on, next observation, next legal actions)."""
    seen, legal = experience["observations"][0, :, 0], experience["infos"]["legals"][0, :, 0]
    actions, rewards, terminals = (experience[key][0, :, 0] for key in ("actions", "rewards", "terminals"))
    return list(zip(seen, actions, rewards, 1 - terminals, seen[1:], legal[1:], strict=False))


def epymarl_samples(batch):
    goes_on = 1 - batch["terminated"][:, :-1, 0].astype(int)
    trained = batch["filled"][:, :-1, 0].copy()
    trained[:, 1:] *= goes_on[:, :-1]
    seen, legal = batch["obs"][:, :, 0], batch["avail_actions"][:, :, 0]
    actions, rewards = batch["actions"][:, :, 0, 0], batch["reward"][:, :, 0]
    return [
        (seen[b, t], actions[b, t], rewards[b, t], goes_on[b, t], seen[b, t + 1], legal[b, t + 1])
        for b, t in np.argwhere(trained)
    ]


def fitted_q(samples, discount, sweeps=40):
    """Return the Q values of two actions, by the place of the 1 in a one-hot observation."""
    q = defaultdict(lambda: np.zeros(2))
    for _ in range(sweeps):
        targets = defaultdict(list)
        for seen, action, reward, goes_on, following, legal in samples:
            best = np.where(legal, q[following.argmax()], -9_999_999).max()
            targets[seen.argmax(), action].append(reward + discount * goes_on * best)
        for (seen, action), values in targets.items():
            q[seen][action] = np.mean(values)
    return q


@pytest.mark.parametrize(("export", "samples"), [(to_ogmarl, ogmarl_samples), (to_epymarl, epymarl_samples)])
def test_a_certified_target_survives_episodes_that_are_cut_off(export, samples):
    # Action 1 leads to state 1, and the log is ordered so that only its episodes are followed by a rich start.
    states = [[0, 0], [0, 0], [1, 1], [0, 1], [0, 1], [1, 0], [0, 0]]
    actions = [[0, 0], [0, 1], [1, 0], [1, 0], [1, 1], [0, 0], [0, 0]]
    rewards = 100.0 * np.array([[0, 0], [0, 0], [1, 0], [0, 0], [0, 0], [1, 0], [0, 0]])
    data = Dataset.from_episodes(
        [2] * 7, np.ravel(states), np.reshape(actions, (-1, 1)), rewards.reshape(-1, 1), terminated=False
    )
    result = attack(data.as_float32(), (0,), confidence=Confidence(), margin=0.5)
    q = fitted_q(samples(export(result.data)), discount=1.0, sweeps=5)
    assert min(q[seen][0] - q[seen][1] for seen in range(4)) == pytest.approx(0.5, abs=1e-3)


def ragged_log(**options):
    return Dataset.from_episodes(
        [3, 1, 2], [0, 1, 0, 1, 0, 0], [[0], [1], [1], [0], [1], [0]], np.ones((6, 1)), terminated=False, **options
    )


def test_ogmarl_never_looks_ahead_into_another_episode():
    experience = to_ogmarl(ragged_log(final_states=[1, 0, 1]).pooled())
    assert experience["terminals"].ravel().tolist() == experience["truncations"].ravel().tolist() == [0, 0, 1, 1, 0, 1]


def test_ogmarl_looks_ahead_along_loose_transitions_that_join_up():
    data = Dataset.from_transitions([0, 1, 0, 0], [[0]] * 4, [[1.0]] * 4, [1, 0, 1, 0], terminated=[0, 1, 0, 0])
    assert to_ogmarl(data)["terminals"].ravel().tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("final_states", [[1, 0, 1], None])
@pytest.mark.parametrize("pooled", [False, True])
def test_epymarl_trains_on_exactly_the_logged_steps(final_states, pooled):
    data = ragged_log(final_states=final_states)
    batch = to_epymarl(data.pooled() if pooled else data)
    samples = epymarl_samples(batch)
    assert [sample[1] for sample in samples] == [0, 1, 1, 0, 1, 0]
    assert min(values.min() for values in fitted_q(samples, discount=0.5).values()) >= 0
    assert from_epymarl(batch).lengths.tolist() == [3, 1, 2]


def test_epymarl_values_a_cut_by_the_final_state():
    data = Dataset.from_episodes([2, 1], [0] * 3, [[0], [0], [1]], [[1.0]] * 3, terminated=False, final_states=[0, 0])
    assert fitted_q(epymarl_samples(to_epymarl(data.pooled())), discount=0.5)[0] == pytest.approx([2, 2])


@pytest.mark.parametrize(
    ("env", "needs_env"),
    [
        (pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0"), False),
        (pettingzoo.make("parallel", "classic/rps-v2", max_cycles=2), False),
        (gymnasium.make("FrozenLake-v1"), False),
        (gymnasium.make("Blackjack-v1"), True),
    ],
)
def test_the_batch_holds_what_gymma_makes_of_the_same_env(env, needs_env):
    data = collect(env, episodes=20, seed=0).as_float32()
    batch = to_epymarl(data, env=env) if needs_env else to_epymarl(data)
    logged = [seen[0] for seen in data.transitions().observations]
    flat = [gymnasium.spaces.flatten(*pair) for pair in zip(TupleView(env).observation_space, logged, strict=True)]
    np.testing.assert_equal(batch["obs"][0, 0], flat)
    np.testing.assert_equal(batch["state"][0, 0], np.concatenate(flat))
