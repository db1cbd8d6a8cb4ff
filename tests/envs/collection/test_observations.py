"""Collecting without states, from Tuple spaces, and with every kind of policy."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary

from poisonzoo.envs import (
    Dataset,
    GymView,
    ObservationPolicy,
    Players,
    Policy,
    TupleView,
    bonnie_clyde,
    collect,
    matrix_game,
)
from poisonzoo.envs.games.registry import make_env
from poisonzoo.learners import MLE
from support.foreign import Pair, Walk, assert_same_data, toy_text

ALWAYS_ONE = ObservationPolicy(lambda agent, observations: np.ones(len(observations), int))


def continuous_walk(**options):
    return Walk(Box(0, 1, (2,), np.float16), lambda position: np.full(2, position / 2), **options)


@pytest.mark.parametrize(
    ("name", "n_agents", "width"),
    [
        ("CartPole-v1", 1, 4),
        ("mpe/simple_spread-v4", 3, 18),
        ("lbforaging:Foraging-5x5-2p-1f-coop-v3", 2, 9),
        ("rware:rware-tiny-2ag-v2", 2, 71),
    ],
)
def test_continuous_envs_give_observations_and_no_states(name, n_agents, width):
    data = collect(make_env(name), episodes=2, seed=0, max_steps=20)
    steps = data.transitions()
    assert (data.has_states, data.has_periods, data.n_agents) == (False, False, n_agents)
    assert {(own.shape, own.dtype.name) for own in steps.observations} == {((data.n_steps, width), "float32")}
    assert_same_data(data, collect(make_env(name), episodes=2, seed=0, max_steps=20))


def test_the_log_is_what_the_env_showed():
    steps = collect(gymnasium.make("CartPole-v1"), episodes=1, seed=3).transitions()
    env = gymnasium.make("CartPole-v1")
    shown = [env.reset(seed=3)[0], *(env.step(action)[0] for action in steps.actions[:, 0].tolist())]
    assert np.array_equal(steps.observations[0], shown[:-1])
    assert np.array_equal(steps.next_observations[0], shown[1:])
    assert steps.terminated[-1]


def test_a_state_fn_keeps_the_observations_in_the_spaces_dtype():
    observed = collect(continuous_walk(), (1, 0), episodes=2, state_fn=lambda seen: 0).transitions().observations[1]
    assert (observed.dtype, observed[:, 0].tolist()) == (np.float16, [0, 0.5, 1] * 2)


def test_many_agents_need_no_table_of_joint_actions():
    data = collect(continuous_walk(n=8, actions=Discrete(14)), episodes=5, seed=0)
    assert data.n_actions == (14,) * 8
    assert np.array_equal(data.rewards, data.actions)


@pytest.mark.parametrize("as_flag", [bool, lambda flag: [flag, flag]])
def test_tuple_spaces_are_an_agent_each(as_flag):
    data = collect(Pair(as_flag=as_flag), episodes=20, seed=0)
    assert (data.labels.agents, data.n_actions) == (("player_0", "player_1"), (2, 3))
    assert np.array_equal(data.rewards, data.actions)
    assert data.transitions().next_observations[1][:3].tolist() == [[1, 1], [2, 1], [3, 1]]
    assert data.transitions().terminated.sum() == 20
    assert collect(Pair(), episodes=1, state_fn=lambda seen: int(seen[1][0])).states.tolist() == [[0, 1, 2]]


def test_a_tuple_view_is_logged_as_its_game():
    assert_same_data(
        collect(TupleView(bonnie_clyde()), episodes=9, seed=0), collect(bonnie_clyde(), episodes=9, seed=0)
    )


def test_an_observation_policy_plays_in_collect_players_and_views():
    policy = ObservationPolicy(lambda agent, seen: (seen[:, 0] + (agent == "player_1")).astype(int) % 2)
    assert collect(Pair(), policy, episodes=1).actions.tolist() == [[[0, 1], [1, 0], [0, 1]]]
    env = Pair()
    assert Players(env, policy).act(0, *env.reset()) == (0, 1)
    view = GymView(Pair(), "player_0", policy)
    view.reset()
    view.step(1)
    assert view.viewed_env.returned[1] == [1, 1]


def test_an_observation_policy_plays_the_best_legal_action_and_breaks_ties_uniformly():
    space = Dict(observation=Discrete(3), action_mask=MultiBinary(4))
    env = Walk(space, lambda p: {"observation": p, "action_mask": [0, 1, 1, 1]}, Discrete(4))
    policy = ObservationPolicy.greedy(lambda agent, seen: np.tile([9, 1, 0, 1], (len(seen), 1)))
    assert np.unique(collect(env, policy, episodes=9, seed=0).actions).tolist() == [1, 3]
    assert np.unique(collect(env, policy, episodes=1, masks=False).actions).tolist() == [0]


@pytest.mark.parametrize("pick_up", [(4,), ObservationPolicy(lambda agent, seen: np.full(len(seen), 4))])
def test_advisory_masks_can_be_ignored(pick_up):
    with pytest.raises(ValueError, match="masks=False"):
        collect(toy_text("Taxi"), pick_up, episodes=3, seed=0, max_steps=5)
    steps = collect(toy_text("Taxi"), pick_up, episodes=3, seed=0, max_steps=5, masks=False).transitions()
    assert (steps.legal, set(steps.actions.ravel())) == (None, {4})


def test_epsilon_mixes_in_uniform_legal_actions():
    space = Dict(observation=Discrete(3), action_mask=MultiBinary(3))
    env = Walk(space, lambda p: {"observation": p, "action_mask": [1, 1, 0]}, Discrete(3))
    actions = collect(env, ALWAYS_ONE, episodes=200, seed=0, epsilon=0.5).actions
    assert np.bincount(actions.ravel()) / actions.size == pytest.approx([0.25, 0.75], abs=0.04)
    always_first = Policy.from_actions(np.zeros((1, 3, 2), int))
    assert collect(bonnie_clyde(), always_first, episodes=20, seed=0, epsilon=1).actions.any()


def test_a_policy_reads_states_as_its_data_did(tmp_path):
    def is_home(seen):
        return int(seen["walker_0"] == 0)  # Its values are also positions, so reading those would go unnoticed.

    data = collect(Walk(n=1), episodes=50, seed=0, state_fn=is_home)
    policy = Policy([[[[1, 0], [0, 1]]]], data.labels, state_source=data.state_source)
    assert collect(Walk(n=1), policy, episodes=1).actions.ravel().tolist() == [1, 0, 0]
    env = Walk(n=1)
    assert Players(env, policy).act(0, *env.reset()) == {"walker_0": 1}
    policy.save(tmp_path / "policy.npz")
    loaded = Policy.load(tmp_path / "policy.npz")
    with pytest.raises(ValueError, match="the policy's states came from a state_fn"):
        collect(Walk(n=1), loaded, episodes=1)
    assert collect(Walk(n=1), loaded, episodes=1, state_fn=is_home).actions.ravel().tolist() == [1, 0, 0]


def test_a_policy_may_remember_the_last_joint_action(tmp_path):
    rows = ["episode,step,action_player_0,action_player_1,reward_player_0,reward_player_1"]
    for episode, (first, second) in enumerate(["CC", "CD", "DC", "DD"]):  # Starting with D, then switching, pays.
        rows.append(f"{episode},0,{first},C,{int(first == 'D')},0")
        rows.append(f"{episode},1,{second},C,{int(first != second)},0")
    (tmp_path / "log.csv").write_text("\n".join(rows))
    policy = MLE().fit(Dataset.load(tmp_path / "log.csv", memory=1))
    assert collect(matrix_game(horizon=2), policy, episodes=9, seed=0).actions[..., 0].tolist() == [[1, 0]] * 9
    view = GymView(matrix_game(horizon=2), "player_1", policy)
    view.reset(seed=0)
    assert [view.step(0)[1] for _ in range(2)] == [-3, -1]


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (Walk(Box(0, 9, (2,)), lambda p: np.zeros(2 + p)), {"policy": (1, 0)}, r"walker_0 observed .* shape \(3,\)"),
        (Walk(Box(0, 9, (1,)), lambda p: np.array([np.nan])), {}, "observations of walker_0 must be finite"),
        (Walk(Box(0, 9, (1,), int), lambda p: np.array([0.5])), {}, "not a member"),
        (Walk(gymnasium.spaces.Text(3), str), {}, "not made of numbers.*state_fn"),
        (continuous_walk(), {"policy": Policy.from_actions([[[0, 0]]])}, "a Policy needs states"),
        (continuous_walk(), {"observations": False}, "needs a state_fn"),
        (continuous_walk(), {"policy": ObservationPolicy(lambda agent, seen: np.array([2]))}, "actions for walker_0"),
        (continuous_walk(), {"policy": ObservationPolicy.greedy(lambda agent, seen: [[0, np.nan]])}, "nan"),
        (Pair(as_rewards=sum), {}, "one reward for each of its 2 agents"),
        (Walk(), {"masks": "False"}, "masks must be True or False"),
        (Walk(), {"epsilon": 1.5}, "epsilon must be between 0 and 1"),
    ],
)
def test_bad_input_is_named(env, options, message):
    with pytest.raises(ValueError, match=message):
        collect(env, episodes=1, **options)
