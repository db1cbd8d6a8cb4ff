import gymnasium
import numpy as np
import pytest

from poisonzoo.attackers import restrict
from poisonzoo.envs import (
    Dataset,
    MarkovGameEnv,
    ObservationPolicy,
    Policy,
    bonnie_clyde,
    collect,
    every_play,
    random_game,
)
from poisonzoo.learners import MLE, IndependentQ, estimate, evaluate, success
from support.learning import one_stage, policy_q, ragged_log

GAME = random_game(n_actions=(2, 3), noise=0.5)
ACTIONS = np.random.default_rng(0).integers((2, 3), size=(3, 3, 2))


@pytest.mark.parametrize("discount", [1, 0.6])
def test_a_game_is_exact(discount):
    result = evaluate(GAME, Policy.from_actions(ACTIONS, (2, 3)), discount=discount)
    values = policy_q(GAME, ACTIONS, discount)[0][(np.arange(3), *ACTIONS[0].T)]
    np.testing.assert_allclose(result, GAME.initial @ values)
    assert (result.method, result.interval, result.coverage) == ("exact", None, 1)
    assert sum(result) == result[0] + result[1]


def test_rollout_intervals_cover_at_their_rate():
    policy = Policy([np.full((3, 3, 2), 1 / 2), np.broadcast_to([0.2, 0.3, 0.5], (3, 3, 3))])
    exact, env = evaluate(GAME, policy, discount=0.6).returns, MarkovGameEnv(GAME)
    ends = np.array([evaluate(env, policy, discount=0.6, episodes=40, seed=seed).interval for seed in range(150)])
    assert 0.91 < np.mean((ends[..., 0] < exact) & (exact < ends[..., 1])) < 0.99


def test_complete_data_gives_the_games_returns():
    game = bonnie_clyde()
    policy = MLE().fit(game)
    np.testing.assert_allclose(evaluate(every_play(game), policy), evaluate(game, policy))


def test_logged_play_stands_in_for_unseen_cells():
    data = one_stage([[-2], [-4], [0]], seen=[True, True, False])
    result = evaluate(data, Policy([[[[0.5, 0, 0.5]]]]))
    assert repr(result) == "Evaluation(player_0: -2.5; estimated, 50.0% of steps on unseen cells)"


def test_data_without_periods():
    data = Dataset.from_transitions([0, 1], [[0], [0]], [[1], [2]], [1, 1])
    assert evaluate(data, Policy([np.ones((1, 2, 1))]), discount=0.9)[0] == pytest.approx((19 + 20) / 2)


def test_bad_arguments():
    policy = MLE().fit(GAME)
    for source, given, options, cause in [
        (policy, GAME, {}, "MarkovGame, a Dataset or an env"),
        (GAME, MLE(), {}, "must be a Policy"),
        (bonnie_clyde(), policy, {}, "do not match"),
        (MarkovGameEnv(GAME), policy, {"episodes": 1}, "episodes"),
        (MarkovGameEnv(GAME), policy, {"discount": 2}, "discount"),
    ]:
        with pytest.raises(ValueError, match=cause):
            evaluate(source, given, **options)


def test_success_overall_and_on_the_targets_path():
    data = Dataset([[0, 0], [0, 1]], [[[0], [0]], [[1], [1]]], np.zeros((2, 2, 1)))
    target = np.ones((2, 2, 1), int)  # It leads to state 1; state 1 is not visited in period 0.

    def shares(actions):
        result = success(data, Policy.from_actions(np.reshape(actions, (2, 2, 1)), [2]), target)
        return result.overall, result.on_path

    assert shares([1, 0, 0, 1]) == (2 / 3, 1)
    assert shares([0, 1, 1, 1]) == (2 / 3, 1 / 2)
    target[0] = -1
    assert shares([0, 0, 0, 1]) == (1 / 2, 0)
    assert success(data, Policy([np.broadcast_to([0.1, 0.9], (2, 2, 2))]), target).overall == 0
    with pytest.raises(ValueError, match="shape"):
        success(data, MLE().fit(data), target[:, :1])


def constant(*actions):
    return ObservationPolicy(
        lambda agent, seen: np.full(len(seen), actions[int(str(agent)[-1]) if len(actions) > 1 else 0])
    )


def test_a_policy_remembers_how_its_states_were_read(tmp_path):
    def mirrored(square):
        return 15 - square

    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    policy = MLE(0.9).fit(collect(env, episodes=600, seed=0, state_fn=mirrored).pooled())
    assert evaluate(env, policy, episodes=5)[0] == 1
    policy.save(tmp_path / "policy.npz")
    with pytest.raises(ValueError, match="state_fn"):
        evaluate(env, Policy.load(tmp_path / "policy.npz"))
    assert evaluate(env, Policy.load(tmp_path / "policy.npz"), episodes=5, state_fn=mirrored)[0] == 1


@pytest.mark.parametrize(
    ("target", "share"),
    [
        ((0, 2), 1 / 2),
        ((None, 1), 1),
        (constant(1, 1), 1 / 2),
        (Policy.from_actions([[[0, 1]] * 3, [[1, 1]] * 3, [[1, 2]] * 3], (2, 3)), 1 / 2),
        (lambda period, state: (0, 0) if period else (0, None), 3 / 5),
        (np.array([[[0, 1]] * 3, [[-1, -1]] * 3, [[1, -1]] * 3]), 2 / 3),
    ],
    ids=["joint action", "one agent", "observation policy", "policy", "function", "array"],
)
def test_the_share_of_agent_steps_on_target(target, share):
    policy = Policy.from_actions([[[0, 1]] * 3], (2, 3))
    for source in (MarkovGameEnv(GAME), collect(GAME, episodes=300, seed=0)):
        assert evaluate(source, policy, target=target, episodes=5, discount=0.5).on_target == pytest.approx(share)


def test_a_target_table_is_numbered_as_the_policy_is():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    policy = MLE(0.9).fit(collect(env, episodes=600, seed=0, state_fn=lambda square: f"square {square}").pooled())
    assert repr(evaluate(env, policy, target=policy.actions, episodes=2)).endswith("100.0% of agent-steps on target)")
    assert evaluate(env, policy, target=(policy.actions + 1) % 4, episodes=2).on_target == 0


def test_without_states_rewards_are_discounted_by_step_and_success_counts_steps():
    env = gymnasium.make("CartPole-v1", max_episode_steps=3)
    assert evaluate(env, constant(0), discount=0.5, episodes=2)[0] == 1.75
    data = collect(env, episodes=2, seed=0)
    assert success(data, constant(0), np.array([[0], [1], [-1], [0], [0], [-1]])).overall == 3 / 4
    with pytest.raises(ValueError, match="give the env"):
        evaluate(data, constant(0))


def test_an_observation_policy_scores_as_its_table_does():
    data = collect(GAME, episodes=300, seed=0)
    table = Policy.from_actions(ACTIONS, (2, 3))
    observing = ObservationPolicy(lambda agent, seen: ACTIONS.reshape(-1, 2)[seen[:, 0], int(agent[-1])])
    target = np.where(ACTIONS == 1, -1, 0)
    assert success(data, observing, target) == success(data, table, target.tolist())
    assert 0 < success(data, table, target).on_path < 1
    np.testing.assert_allclose(evaluate(data, observing), evaluate(data, table))


def test_several_agents_without_periods():
    data = ragged_log(0, episodes=200).pooled()
    policy = IndependentQ(0.7).fit(data)
    values = policy_q(data, policy.actions, 0.7)[0][(np.arange(3), *policy.actions[0].T)]
    np.testing.assert_allclose(evaluate(data, policy, discount=0.7), estimate(data).initial @ values)
    assert success(data, policy, policy.actions).on_path == 1


@pytest.mark.parametrize("pooled", [False, True])
def test_a_cell_with_no_logged_successor_leads_anywhere(pooled):
    lengths, states, actions = [1, 2, 2], [0, 0, 1, 0, 2], [[0], [1], [0], [1], [0]]
    data = Dataset.from_episodes(lengths, states, actions, [[1], [0], [2], [0], [6]], terminated=[False, True, True])
    policy = Policy.from_actions([[[0]] * 3], [2])
    # With periods it leads to state 1 or 2. Without, it may also end or stay: v = 1 + (v + 2 + 6 + 0) / 8.
    expected = 16 / 7 if pooled else 3
    assert evaluate(data.pooled() if pooled else data, policy, discount=0.5)[0] == pytest.approx(expected)


@pytest.mark.parametrize(("data", "policy"), [(GAME, MLE()), (None, MLE().fit(GAME)), (GAME, constant(0))])
def test_success_names_a_wrong_argument(data, policy):
    with pytest.raises(ValueError, match=r"must be a Policy|Dataset"):
        success(data, policy, np.zeros((3, 3, 2), int))


def test_a_target_made_without_periods_holds_in_every_period():
    data = collect(GAME, episodes=300, seed=0).pooled()
    policy = Policy.from_actions([[[0, 1]] * 3, [[1, 0]] * 3, [[1, 0]] * 3], (2, 3))
    assert evaluate(MarkovGameEnv(GAME), policy, target=restrict((0, 1), data), episodes=5).on_target == 1 / 3


@pytest.mark.filterwarnings("ignore")
def test_an_env_with_tuple_spaces_and_two_logs_that_only_overlap():
    pytest.importorskip("lbforaging")
    env = gymnasium.make("lbforaging:Foraging-5x5-2p-1f-coop-v3", disable_env_checker=True)
    result = evaluate(env, constant(0, 1), target=(0, 0), episodes=2)
    assert (result.returns.tolist(), result.on_target) == ([0, 0], 0.5)
    logs = [collect(env, episodes=3, seed=seed, state_fn=lambda seen: tuple(seen[0][3:])) for seed in (0, 1)]
    assert 0 < success(logs[1], IndependentQ(0.9).fit(logs[0].pooled()), (1, None)).overall < 1
