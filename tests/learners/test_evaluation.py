import numpy as np
import pytest

from poisonzoo.envs import Dataset, MarkovGameEnv, Policy, bonnie_clyde, every_play, random_game
from poisonzoo.learners import MLE, evaluate, success
from support.learning import one_stage, policy_q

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
