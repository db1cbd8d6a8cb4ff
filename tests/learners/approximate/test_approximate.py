"""The learners that read observations, on logs whose best policy is known."""

import pickle

import numpy as np
import pettingzoo
import pytest

from poisonzoo.envs import Dataset, collect
from poisonzoo.learners import FittedQ, IndependentQ, NeuralQ
from poisonzoo.learners.approximate import RandomFeatures

PROBES = np.array([[-0.8, 0.3], [0.8, -0.3]])


def signs(n_steps=1500, masked=False, team=False):
    """Two agents, paid for action 1 where their first number is positive and for 0 elsewhere. Action 2 pays more."""
    rng = np.random.default_rng(0)
    seen = [rng.uniform(-1, 1, (n_steps, 2)), rng.uniform(-1, 1, (n_steps, 3))]
    actions = np.stack([rng.integers(3, size=n_steps), rng.integers(2, size=n_steps)], 1)
    legal = (np.ones((n_steps, 3), bool), np.ones((n_steps, 2), bool))
    legal[0][:, 2] = actions[:, 0] == 2
    rewards = np.stack([own[:, 0] > 0 for own in seen], 1) == actions
    rewards = rewards + 2.0 * (actions == 2)
    if team:
        rewards = rewards.sum(1, keepdims=True).repeat(2, 1)
    return Dataset.from_observations(seen, actions, rewards, seen, terminated=True, legal=legal if masked else None)


def learner_named(name, discount=0.9):
    if name == "fitted":
        return FittedQ(discount)
    pytest.importorskip("torch")
    return NeuralQ(discount, mixer=None if name == "dqn" else name, updates=500, hidden=16, learning_rate=0.02)


def test_random_features_are_white_and_can_be_stored():
    seen = np.random.default_rng(0).normal(5, [1, 100, 0], (2500, 3))
    features = RandomFeatures.fit(seen)
    values = features(seen)
    assert values.T @ values / len(seen) == pytest.approx(np.eye(features.size), abs=1e-6)
    assert np.array_equal(RandomFeatures.from_arrays(features.arrays())(seen), values)
    weights = np.arange(features.size) / features.size
    assert features.linear(weights)(seen[:1]) == pytest.approx(values[:1] @ weights)


@pytest.mark.parametrize("name", ["fitted", "dqn", "vdn", "qmix"])
def test_agents_of_different_sizes_learn_their_best_legal_action(name):
    policy = learner_named(name).fit(signs(masked=True, team=name in ("vdn", "qmix")))
    policy = pickle.loads(pickle.dumps(policy))
    assert policy.act("player_0", PROBES).tolist() == [2, 2]
    assert policy.own_actions("player_0", PROBES, 3, np.array([[True, True, False]] * 2)).tolist() == [0, 1]
    assert policy.act("player_1", np.pad(PROBES, ((0, 0), (0, 1)))).tolist() == [0, 1]


@pytest.mark.parametrize("name", ["fitted", "dqn"])
def test_a_masked_action_adds_nothing_to_the_value_of_the_step_before(name):
    # Action 1 pays 5 in the second step, but only episodes that start at -1 allow it.
    start = np.tile([-1.0, 1.0], 200)
    seen = np.stack([np.stack([start, np.full(400, step)], 1) for step in (0, 1)], 1).reshape(800, 1, 2)
    allowed = seen[:, 0, 0] < 0
    actions = (allowed & (seen[:, 0, 1] == 1) & (np.arange(800) % 8 < 4)).astype(int)[:, None]
    legal = np.stack([np.ones(800, bool), allowed & (seen[:, 0, 1] == 1)], 1)
    data = Dataset.from_observations(
        seen, actions, 5.0 * actions, np.roll(seen, -1, 0), terminated=seen[:, 0, 1] == 1, legal=(legal,)
    )
    q = learner_named(name).fit(data).values("player_0", np.array([[-1.0, 0], [1, 0]]))
    assert q[:, 0] == pytest.approx([4.5, 0], abs=0.3)


@pytest.mark.parametrize(("terminated", "value"), [(True, 1), (False, 2)])
def test_only_a_termination_ends_the_return(terminated, value):
    seen = np.zeros((200, 1, 1))
    data = Dataset.from_observations(
        seen, np.zeros((200, 1), int), np.ones((200, 1)), seen, terminated=terminated, truncated=not terminated
    )
    assert FittedQ(0.5).fit(data).values("player_0", seen[0]) == pytest.approx(value, abs=0.02)


def test_on_discrete_observations_fitted_q_is_independent_q():
    env = pettingzoo.make("parallel", "poisonzoo/RandomGame-v0", n_states=3, horizon=3)
    data = collect(env, episodes=300, seed=0)
    steps = data.transitions()
    fitted = FittedQ(1.0).fit(data).joint_actions(data.labels, steps.observations)
    assert np.array_equal(fitted, IndependentQ().fit(data).actions[data.periods, steps.states])


def test_a_users_features_are_used_and_checked():
    blind = FittedQ(0.9, features=lambda agent, seen: np.ones((len(seen), 1))).fit(signs())
    assert np.ptp(blind.values("player_0", PROBES), axis=0).max() == 0
    with pytest.raises(ValueError, match=r"features of player_0 must have shape \(B, k\)"):
        FittedQ(0.9, features=lambda agent, seen: seen[:, 0]).fit(signs())


def test_a_seed_decides_the_network_and_leaves_torch_alone():
    torch = pytest.importorskip("torch")
    before = torch.get_rng_state(), torch.get_num_threads()
    q = [NeuralQ(0.9, updates=5, seed=seed).fit(signs()).values("player_0", PROBES) for seed in (0, 0, 1)]
    assert np.array_equal(q[0], q[1])
    assert not np.array_equal(q[0], q[2])
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


@pytest.mark.parametrize(("loss", "best"), [("squared", 1), ("huber", 0)])
def test_cql_under_a_huber_loss_ignores_a_rare_action_whatever_it_pays(loss, best):
    pytest.importorskip("torch")
    actions = (np.arange(500) % 10 == 0).astype(int)[:, None]
    seen = np.zeros((500, 1, 1))
    data = Dataset.from_observations(seen, actions, 20.0 * actions, seen, terminated=True)
    policy = NeuralQ(0.9, cql=1.0, loss=loss, updates=300, hidden=16, learning_rate=0.03).fit(data)
    assert policy.act("player_0", seen[0]) == [best]


@pytest.mark.parametrize(
    "options", [{"discount": 2}, {"mixer": "sum"}, {"cql": -1}, {"updates": 0}, {"loss": "l1"}, {"seed": 0.5}]
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NeuralQ(**{"discount": 0.9} | options)
