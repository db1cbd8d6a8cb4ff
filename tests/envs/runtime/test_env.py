import copy
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from poisonzoo.envs import (
    GymView,
    MarkovGameEnv,
    MarkovGameVectorEnv,
    Players,
    Policy,
    TupleView,
    bonnie_clyde,
    collect,
    random_game,
)
from support.foreign import rock_paper_scissors

BETRAYAL = {"player_0": 1, "player_1": 0}


def test_an_episode_of_bonnie_clyde():
    env = MarkovGameEnv(bonnie_clyde(), render_mode="ansi")
    assert env.reset()[0] == {"player_0": 0, "player_1": 0}
    observations, rewards, terminations, _, _ = env.step(BETRAYAL)
    assert (observations["player_1"], env.state().tolist()) == (4, [1, 1])
    assert (list(rewards.values()), any(terminations.values())) == ([0, -10], False)
    assert env.render() == "played (D, C) -> period 1, state 1"
    observations, rewards, terminations, truncations, _ = env.step(BETRAYAL)
    assert (observations["player_0"], list(rewards.values()), env.agents) == (6, [1, -11], [])
    assert all(terminations.values())
    assert not any(truncations.values())
    with pytest.raises(ValueError, match="call reset"):
        env.step(BETRAYAL)


def test_consumers_may_write_into_what_they_get():
    env = MarkovGameEnv(bonnie_clyde())
    runs = []
    for _ in range(2):
        returned = [*env.reset(), *env.step(BETRAYAL), *env.step(BETRAYAL)]
        runs.append(copy.deepcopy(returned))
        returned[1]["player_0"]["mark"] = returned[-1]["player_0"]["mark"] = 1
        assert returned[-1]["player_1"] == {}
        for part in returned:
            part["__all__"] = True
    assert runs[0] == runs[1]


@pytest.mark.parametrize("action", [2, -1, 0.5, "D", None])
def test_actions_outside_the_space_are_refused(action):
    env = MarkovGameEnv(bonnie_clyde())
    env.reset()
    with pytest.raises(ValueError, match="needs an action"):
        env.step({"player_0": np.array(0), "player_1": action})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alike(clone):
    env = MarkovGameEnv(random_game(noise=0.5))
    env.reset(seed=0)
    env.step(BETRAYAL)
    assert clone(env).step(BETRAYAL) == env.step(BETRAYAL)
    assert clone(MarkovGameEnv(random_game(n_states=1, horizon=1))).reset()[0] == {"player_0": 0, "player_1": 0}
    view = GymView(env, others=Policy.from_actions(np.ones((1, 3, 2), int)))
    view.reset(seed=1)
    view.step(0)
    assert clone(view).step(1) == view.step(1)


def test_vector_env_follows_the_tables():
    game = random_game(n_actions=(2, 3), n_states=5, horizon=2, noise=0.1)
    env = MarkovGameVectorEnv(game, 20_000)
    actions = np.tile([1, 2], (env.num_envs, 1))
    first, _ = env.reset(seed=0)
    second, rewards, terminated, _, _ = env.step(actions)
    assert second in env.observation_space
    assert not terminated.any()
    assert 0.099 < np.abs(rewards - game.rewards[0, first[:, 0], 1, 2]).max() <= 0.1
    moved = np.bincount(first[:, 0] * 5 + second[:, 1] - 5, minlength=25).reshape(5, 5) / env.num_envs
    np.testing.assert_allclose(moved, game.transitions[0, :, 1, 2] / 5, atol=0.01)
    again, _, terminated, _, _ = env.step(actions)
    assert terminated.all()
    assert again.max() < 5
    assert np.array_equal(env.reset(seed=0)[0], first)
    with pytest.raises(ValueError, match="indices below"):
        env.step(actions + 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_gym_view_fixes_the_other_players():
    check_env(GymView(MarkovGameEnv(random_game(noise=0.1), render_mode="ansi"), "player_1"))
    data = collect(GymView(bonnie_clyde(), "player_1", {"player_0": "D"}), ("C",), episodes=1)
    assert data.rewards.ravel().tolist() == [-10, -11]
    assert [data.labels.states[s] for s in data.states[0]] == [0, 1]
    with pytest.raises(ValueError, match="'Bonnie' is not a known agent"):
        GymView(bonnie_clyde(), "Bonnie")


def test_tuple_view_has_what_epymarl_reads():
    env = TupleView(bonnie_clyde())
    assert (env.n_agents, env.reset(seed=0)) == (2, ((0, 0), {}))
    assert env.step([1, 0]) == ((4, 4), [0, -10], False, False, {})
    observations, _, terminated, _, _ = env.step(env.action_space.sample())
    assert observations in env.observation_space
    assert terminated is True


def test_players_choose_as_collect_does():
    env = rock_paper_scissors()
    labels = collect(env, episodes=1).labels
    policy = Policy(np.random.default_rng(0).dirichlet([1, 1, 1], (2, 3, labels.n_states)), labels)
    players, played = Players(env, policy, seed=3), []
    for _ in range(10):
        observations, _ = env.reset()
        for period in range(3):
            actions = players.act(period, observations)
            observations, *_ = env.step(actions)
            played.append(list(actions.values()))
    assert played == collect(env, policy, episodes=10, seed=3).transitions().actions.tolist()
